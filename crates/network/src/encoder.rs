//! The encoder: from a state's frames to its features φ.

use srex_compute::{Cells, Compute, FrameBatch, Patches, Power, Window, to_vec};
use srex_config::{Config, EncoderKind, Norm};
use srex_spaces::shape::{SIDE, STACK};
use tch::Tensor;

use crate::builder::Builder;
use crate::layer::{LINEAR, Layer, RELU};
use crate::params::{Init, ParamId, Weights};
use crate::pass::Pass;
use crate::trunk::{States, Trunk, TrunkTrace};

/// The name of the parameter that holds the mean frame, in an encoder that subtracts one.
pub const MEAN_FRAME: &str = "input.mean";
/// What the halved frames are multiplied by.
pub const HALVED_SCALE: f64 = 1.0 / 32.0;

pub struct Encoder {
    trunk: Trunk,
    input: Input,
    norm: Norm,
}

/// How a state's frames reach the first convolution.
#[derive(Clone, Copy)]
enum Input {
    /// All four, in blocks of that convolution's stride.
    Blocks(i64),
    /// The two newest at 42×42, less the mean frame in this parameter.
    Halved(ParamId),
}

/// One pass through the encoder, with what its backward pass needs.
pub struct Encoding {
    trace: TrunkTrace,
    /// `[B, F]`, in the master dtype.
    pub phi: Tensor,
}

/// One pass through the encoder with θ⁻, which has no backward pass.
pub struct TargetEncoding {
    pub input: States,
    pub unnormalised: Tensor,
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
    let window = |stride| Window::new(stride, 0);
    vec![
        builder.first_conv(&format!("{prefix}conv1"), [inputs, channels / 2], 8, 4, slope),
        builder.conv(&format!("{prefix}conv2"), [channels / 2, channels], 4, window(2), slope),
        builder.conv(&format!("{prefix}conv3"), [channels, channels], 3, window(1), slope),
    ]
}

/// The thesis's convolutions, from blocks of 2 to `[B, 10, 10, channels]`.
fn thesis_convolutions(builder: &mut Builder, channels: i64) -> Vec<Layer> {
    let window = Window::new(2, 2);
    vec![
        builder.first_conv("conv1", [STACK, channels], 6, 2, RELU),
        builder.conv("conv2", [channels, channels], 6, window, RELU),
        builder.conv("conv3", [channels, channels], 6, window, RELU),
    ]
}

/// The small convolutions, from blocks of 3 to `[B, 6, 6, channels]`.
pub fn small_convolutions(builder: &mut Builder, prefix: &str, [inputs, channels]: [i64; 2], slope: f64) -> Vec<Layer> {
    vec![
        builder.first_conv(&format!("{prefix}conv1"), [inputs, channels / 2], 6, 3, slope),
        builder.conv(&format!("{prefix}conv2"), [channels / 2, channels], 3, Window::new(2, 0), slope),
    ]
}

impl Encoder {
    pub fn new(builder: &mut Builder, Config { network: config, .. }: &Config) -> Encoder {
        let (mut layers, input, side) = match config.encoder {
            EncoderKind::Thesis => (thesis_convolutions(builder, config.channels), Input::Blocks(2), 10),
            EncoderKind::Nature => {
                (nature_convolutions(builder, "", [STACK, config.channels], RELU), Input::Blocks(4), 7)
            }
            EncoderKind::Small => {
                let layers = small_convolutions(builder, "", [2, config.channels], RELU);
                (layers, Input::Halved(builder.statistic(MEAN_FRAME, &[SIDE / 2, SIDE / 2], 0.0)), 6)
            }
        };
        let (shape, has_layer_norm) = ([side * side * config.channels, config.features], config.norm == Norm::Layer);
        layers.push(builder.dense("features", shape, if has_layer_norm { LINEAR } else { RELU }));
        if config.encoder == EncoderKind::Small {
            for &layer in &layers {
                let weight = builder.weight_of(layer);
                weight.init = Init::by_fan_in(&weight.shape, 1.0);
            }
        }
        layers.extend(has_layer_norm.then(|| builder.layer_norm("layer_norm", config.features, RELU)));
        Encoder { trunk: Trunk::new(builder, layers), input, norm: config.norm }
    }

    /// The parameter that holds the mean frame, in an encoder that subtracts one.
    pub fn mean_frame(&self) -> Option<ParamId> {
        if let Input::Halved(mean) = self.input { Some(mean) } else { None }
    }

    /// The norm that φ is divided by.
    pub fn power(&self) -> Option<Power> {
        match self.norm {
            Norm::L1 => Some(Power::One),
            Norm::L2 => Some(Power::Two),
            Norm::Layer | Norm::None => None,
        }
    }

    /// The states made of each sample's four frames from its `first` on.
    pub fn input(&self, compute: &Compute, weights: &Weights, frames: &FrameBatch, first: i64) -> States {
        let newest_two = first + STACK - 2;
        match (self.input, self.trunk.windows(compute)) {
            (Input::Blocks(4), Some(windows)) => {
                let cells = Cells::<_, 4, 4, false> { first, value: |grey, _| grey * (1.0 / 255.0) };
                States::Patches(Patches::new(frames, cells, windows))
            }
            (Input::Halved(mean), Some(windows)) => {
                let mean = to_vec(&weights[mean]);
                let value = |grey, pixel: usize| (grey - mean[pixel]) * HALVED_SCALE as f32;
                States::Patches(Patches::new(frames, Cells::<_, 2, 3, true> { first: newest_two, value }, windows))
            }
            (Input::Blocks(block), _) => States::Maps(compute.gather(frames, first, block)),
            (Input::Halved(mean), _) => {
                States::Maps(compute.gather_halved(frames, newest_two, 2, &weights[mean], HALVED_SCALE))
            }
        }
    }

    /// The features that ψ sums, from those before they are normalised and from φ. Under a layer norm they are scaled
    /// to unit length, so that ‖ψ‖ and β mean what they do for the thesis's φ.
    pub fn summed_by_sr(&self, compute: &Compute, features: &Tensor, phi: &Tensor) -> Tensor {
        if self.norm == Norm::Layer { compute.normalise(features, Power::Two) } else { phi.shallow_clone() }
    }

    /// The features before they are normalised, with nothing kept for a backward pass.
    pub fn unnormalised(&self, compute: &Compute, weights: &Weights, input: &States) -> Tensor {
        self.trunk.apply(compute, weights, input)
    }

    /// φ, in the master dtype.
    pub fn normalise(&self, compute: &Compute, features: &Tensor) -> Tensor {
        self.power()
            .map_or_else(|| features.to_kind(compute.master_dtype()), |power| compute.normalise(features, power))
    }

    /// φ of the states from each sample's frame `first` on, with nothing kept for a backward pass.
    pub fn phi(&self, compute: &Compute, weights: &Weights, frames: &FrameBatch, first: i64) -> Tensor {
        self.normalise(compute, &self.unnormalised(compute, weights, &self.input(compute, weights, frames, first)))
    }

    /// Encodes the states from each sample's frame `first` on, with θ⁻.
    pub fn by_target(&self, &Pass { compute, target, .. }: &Pass, frames: &FrameBatch, first: i64) -> TargetEncoding {
        let input = self.input(compute, target, frames, first);
        let unnormalised = self.unnormalised(compute, target, &input);
        TargetEncoding { phi: self.normalise(compute, &unnormalised), unnormalised, input }
    }

    /// Encodes the states from each sample's frame `first` on, with the online weights.
    pub fn forward(&self, &Pass { compute, online, .. }: &Pass, frames: &FrameBatch, first: i64) -> Encoding {
        let trace = self.trunk.forward(compute, online, self.input(compute, online, frames, first));
        Encoding { phi: self.normalise(compute, trace.output()), trace }
    }

    /// Adds the layers' gradients to the pass, given that of φ.
    pub fn backward(&self, pass: &Pass, encoding: &Encoding, dphi: &Tensor) {
        let dfeatures = match self.power() {
            Some(power) => pass.compute.normalise_backward(encoding.unnormalised(), &dphi.contiguous(), power),
            None => dphi.to_kind(pass.compute.compute_dtype()).contiguous(),
        };
        self.trunk.backward(pass, &encoding.trace, dfeatures);
    }
}
