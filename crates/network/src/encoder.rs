//! The encoder: from a state's frames to its features φ.

use srex_compute::{Compute, FrameBatch, Power, Window};
use srex_config::{EncoderKind, Norm};
use srex_spaces::shape::STACK;
use tch::Tensor;

use crate::builder::Builder;
use crate::layer::{Layer, RELU, Stack, Trace};
use crate::params::Weights;
use crate::pass::Pass;

pub struct Encoder {
    layers: Stack,
    /// The stride of the first convolution.
    block: i64,
    pub norm: Option<Power>,
}

/// One pass through the encoder, with what its backward pass needs.
pub struct Encoding {
    trace: Trace,
    /// `[B, F]`, in the master dtype.
    pub phi: Tensor,
}

impl Encoding {
    /// The features before they are normalised: `[B, F]`, in the compute dtype.
    pub fn unnormalised(&self) -> &Tensor {
        self.trace.output()
    }
}

/// The convolutions of Mnih et al. 2015, from blocks of 4 to `[B, 7, 7, channels]`.
pub fn nature_convolutions(
    builder: &mut Builder,
    prefix: &str,
    [inputs, channels]: [i64; 2],
    slope: f64,
) -> Vec<Layer> {
    let window = |stride| Window { stride, padding: 0 };
    vec![
        builder.first_conv(&format!("{prefix}conv1"), [inputs, channels / 2], 8, 4, slope),
        builder.conv(&format!("{prefix}conv2"), [channels / 2, channels], 4, window(2), slope),
        builder.conv(&format!("{prefix}conv3"), [channels, channels], 3, window(1), slope),
    ]
}

/// The thesis's convolutions, from blocks of 2 to `[B, 10, 10, channels]`.
fn thesis_convolutions(builder: &mut Builder, channels: i64) -> Vec<Layer> {
    let window = Window { stride: 2, padding: 2 };
    vec![
        builder.first_conv("conv1", [STACK, channels], 6, 2, RELU),
        builder.conv("conv2", [channels, channels], 6, window, RELU),
        builder.conv("conv3", [channels, channels], 6, window, RELU),
    ]
}

impl Encoder {
    pub fn new(builder: &mut Builder, config: &srex_config::NetworkConfig) -> Encoder {
        let (mut layers, block, side) = match config.encoder {
            EncoderKind::Thesis => (thesis_convolutions(builder, config.channels), 2, 10),
            EncoderKind::Nature => (nature_convolutions(builder, "", [STACK, config.channels], RELU), 4, 7),
        };
        layers.push(builder.dense("features", [side * side * config.channels, config.features], RELU));
        let norm = match config.norm {
            Norm::L1 => Some(Power::One),
            Norm::L2 => Some(Power::Two),
            Norm::None => None,
        };
        Encoder { layers: Stack(layers), block, norm }
    }

    /// What the first layer reads of the states made of each sample's four frames from its `first` on.
    pub fn input(&self, compute: &Compute, frames: &FrameBatch, first: i64) -> Tensor {
        compute.gather(frames, first, self.block)
    }

    /// The features before they are normalised, with nothing kept for a backward pass.
    pub fn unnormalised(&self, compute: &Compute, weights: &Weights, input: &Tensor) -> Tensor {
        self.layers.apply(compute, weights, input)
    }

    /// φ, in the master dtype.
    pub fn normalise(&self, compute: &Compute, features: &Tensor) -> Tensor {
        self.norm.map_or_else(|| features.to_kind(compute.master_dtype()), |power| compute.normalise(features, power))
    }

    /// φ of the states from each sample's frame `first` on, with nothing kept for a backward pass.
    pub fn phi(&self, compute: &Compute, weights: &Weights, frames: &FrameBatch, first: i64) -> Tensor {
        self.normalise(compute, &self.unnormalised(compute, weights, &self.input(compute, frames, first)))
    }

    /// Encodes the states from each sample's frame `first` on, with the online weights.
    pub fn forward(&self, &Pass { compute, online, .. }: &Pass, frames: &FrameBatch, first: i64) -> Encoding {
        let trace = self.layers.forward(compute, online, &self.input(compute, frames, first));
        Encoding { phi: self.normalise(compute, trace.output()), trace }
    }

    /// Adds the layers' gradients to the pass, given that of φ.
    pub fn backward(&self, pass: &Pass, encoding: &Encoding, dphi: &Tensor) {
        let dfeatures = match self.norm {
            Some(power) => pass.compute.normalise_backward(encoding.unnormalised(), &dphi.contiguous(), power),
            None => dphi.to_kind(pass.compute.compute_dtype()).contiguous(),
        };
        self.layers.backward_to_weights(pass, &encoding.trace, dfeatures);
    }
}
