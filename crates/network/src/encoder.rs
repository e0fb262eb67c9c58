//! The encoder: from a state's frames to its features φ.

use srex_compute::{Cells, Compute, FrameBatch, Patches, Power, to_vec};
use srex_config::{Config, Norm};
use tch::Tensor;

use crate::builder::Builder;
use crate::layer::{LINEAR, RELU};
use crate::params::{Init, ParamId, Weights};
use crate::pass::Pass;
use crate::trunk::{States, Trunk, TrunkTrace, convolutions};

/// The name of the parameter that holds the mean frame, in an encoder that subtracts one.
pub const MEAN_FRAME: &str = "input.mean";
/// What the halved frames are multiplied by.
pub const HALVED_SCALE: f64 = 1.0 / 32.0;

pub struct Encoder {
    trunk: Trunk,
    /// What is subtracted from halved frames.
    pub mean_frame: Option<ParamId>,
    norm: Norm,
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

impl Encoder {
    pub fn new(builder: &mut Builder, config: &Config) -> Encoder {
        let (shape, srex_config::NetworkConfig { features, norm, .. }) = (config.encoder(), config.network.clone());
        let (mut layers, outputs) = convolutions(builder, "", &shape, RELU);
        let mean_frame = shape.input.is_halved().then(|| builder.statistic(MEAN_FRAME, &[shape.input.side; 2], 0.0));
        layers.push(builder.dense("features", [outputs, features], if norm == Norm::Layer { LINEAR } else { RELU }));
        // Centred frames have larger values than frames over 255, and so get smaller weights.
        for &layer in layers.iter().filter(|_| mean_frame.is_some()) {
            let weight = builder.weight_of(layer);
            weight.init = Init::by_fan_in(&weight.shape, 1.0);
        }
        layers.extend((norm == Norm::Layer).then(|| builder.layer_norm("layer_norm", features, RELU)));
        Encoder { trunk: Trunk::new(builder, &shape, layers), mean_frame, norm }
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
        let window = self.trunk.input(first);
        match (self.mean_frame, self.trunk.windows(compute)) {
            (mean, Some(windows)) => {
                let scale = &[if mean.is_some() { HALVED_SCALE as f32 } else { 1.0 / 255.0 }];
                let mean = &mean.map_or_else(|| vec![0.0], |mean| to_vec(&weights[mean]));
                States::Patches(Patches::new(frames, Cells { window, mean, scale, limit: f32::INFINITY }, windows))
            }
            (None, None) => States::Maps(compute.gather(frames, window)),
            (Some(mean), None) => States::Maps(compute.gather_halved(frames, window, &weights[mean], HALVED_SCALE)),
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
