//! The network that a config describes, and what it says about states.

use anyhow::Result;
use srex_compute::{Compute, Frames, Power, Streams, Window};
use srex_config::{Config, Encoder, Norm};
use srex_spaces::shape::{ACTIONS, STACK};
use tch::Tensor;

use crate::bonus::{self, Bonus, BonusInput};
use crate::decoder::Decoder;
use crate::layer::{LINEAR, Layer, RELU, Stack};
use crate::params::{Spec, Specs, Weights};

/// An encoder and its heads. It holds no values: θ and θ⁻ are `Weights` passed to it.
pub struct Network {
    specs: Vec<Spec>,
    /// The stride of the first convolution.
    block: i64,
    pub(crate) norm: Option<Power>,
    pub(crate) settings: srex_config::Learner,
    pub(crate) encoder: Stack,
    pub(crate) q: Stack,
    pub(crate) successor: Option<Stack>,
    pub(crate) decoder: Option<Decoder>,
    pub(crate) bonus: Option<Box<dyn Bonus>>,
}

/// What the agent acts on in N states.
pub struct Inference {
    /// q(s, ·; θ), `[N, 18]`.
    pub q: Tensor,
    /// The bonus before β, `[N]`; 0 without a bonus.
    pub bonus: Tensor,
    /// ‖ψ(s; θ⁻)‖, `[N]`; 0 without successor features.
    pub psi_norm: Tensor,
}

/// The representation of N states.
pub struct Features {
    /// `[N, F]`, wide.
    pub phi: Tensor,
    /// `[N, F]`, wide, if the network has that head.
    pub psi: Option<Tensor>,
}

/// The convolutions of Mnih et al. 2015, from blocks of 4 to `[B, 7, 7, channels]`.
pub(crate) fn nature_convolutions(
    specs: &mut Specs,
    prefix: &str,
    [inputs, channels]: [i64; 2],
    slope: f64,
) -> Vec<Layer> {
    let window = |stride| Window { stride, padding: 0 };
    vec![
        specs.first_conv(&format!("{prefix}conv1"), [inputs, channels / 2], 8, 4, slope),
        specs.conv(&format!("{prefix}conv2"), [channels / 2, channels], 4, window(2), slope),
        specs.conv(&format!("{prefix}conv3"), [channels, channels], 3, window(1), slope),
    ]
}

/// The thesis's convolutions, from blocks of 2 to `[B, 10, 10, channels]`.
fn thesis_convolutions(specs: &mut Specs, channels: i64) -> Vec<Layer> {
    let window = Window { stride: 2, padding: 2 };
    vec![
        specs.first_conv("conv1", [STACK, channels], 6, 2, RELU),
        specs.conv("conv2", [channels, channels], 6, window, RELU),
        specs.conv("conv3", [channels, channels], 6, window, RELU),
    ]
}

impl Network {
    /// A head whose loss has no weight is left out.
    pub fn new(config: &Config) -> Result<Network> {
        let (specs, channels, features) = (&mut Specs::default(), config.network.channels, config.network.features);
        let (mut encoder, block, side) = match config.network.encoder {
            Encoder::Thesis => (thesis_convolutions(specs, channels), 2, 10),
            Encoder::Nature => (nature_convolutions(specs, "", [STACK, channels], RELU), 4, 7),
        };
        encoder.push(specs.dense("features", [side * side * channels, features], RELU));
        let q = specs.dense("q", [features, ACTIONS], LINEAR);
        // The gaps between actions' values are far smaller than bf16 can hold.
        specs.weight_of(q).compute_dtype = false;
        let successor = (config.learner.sr_weight > 0.0).then(|| {
            Stack(vec![
                specs.dense("sr1", [features, 2 * features], RELU),
                specs.dense("sr2", [2 * features, features], RELU),
            ])
        });
        let decoder = (config.learner.recons_weight > 0.0).then(|| Decoder::new(specs, &config.network));
        let bonus = bonus::build(specs, config)?;
        let norm = match config.network.norm {
            Norm::L1 => Some(Power::One),
            Norm::L2 => Some(Power::Two),
            Norm::None => None,
        };
        let (specs, settings) = (std::mem::take(&mut specs.0), config.learner.clone());
        Ok(Network {
            specs,
            block,
            norm,
            settings,
            encoder: Stack(encoder),
            q: Stack(vec![q]),
            successor,
            decoder,
            bonus,
        })
    }

    /// Every parameter, in the order of `Weights`.
    pub fn specs(&self) -> &[Spec] {
        &self.specs
    }

    /// Assesses the states made of each sample's first four frames.
    pub fn infer(&self, compute: &Compute, online: &Weights, target: &Weights, frames: &Frames) -> Inference {
        let (states, streams) = (self.states(compute, frames, 0), Streams::new(compute));
        let novelty = streams.fork(&(), |()| {
            let zeros = || Tensor::zeros([states.size()[0]], (compute.master_dtype(), compute.device()));
            let psi_norm = self.successor.as_ref().map_or_else(zeros, |head| {
                let psi = head.apply(compute, target, &self.encoder.apply(compute, target, &states));
                psi.linalg_norm(self.norm.unwrap_or(Power::Two) as i64, 1, false, compute.master_dtype())
            });
            let input = BonusInput { compute, online, frames, psi_norm: &psi_norm };
            [self.bonus.as_ref().map_or_else(zeros, |bonus| bonus.value(&input)), psi_norm]
        });
        let q = self.q.apply(compute, online, &self.phi(compute, &self.encoder.apply(compute, online, &states)));
        let [bonus, psi_norm] = novelty.wait().each_ref().map(Tensor::shallow_clone);
        streams.join();
        Inference { q, bonus, psi_norm }
    }

    /// φ, and ψ if `with_psi`, of the states made of each sample's four frames from its `first` on.
    pub fn features(
        &self,
        compute: &Compute,
        weights: &Weights,
        frames: &Frames,
        first: i64,
        with_psi: bool,
    ) -> Features {
        let raw = self.encoder.apply(compute, weights, &self.states(compute, frames, first));
        let head = self.successor.as_ref().filter(|_| with_psi);
        let psi = head.map(|head| head.apply(compute, weights, &raw).to_kind(compute.master_dtype()));
        Features { phi: self.phi(compute, &raw), psi }
    }

    /// The frames predicted to follow one-hot actions, `[N, 84, 84, 1]` in grey levels, if there is a decoder.
    pub fn predict(&self, compute: &Compute, weights: &Weights, frames: &Frames, action: &Tensor) -> Option<Tensor> {
        let decoder = self.decoder.as_ref()?;
        let phi = self.features(compute, weights, frames, 0, false).phi;
        Some(decoder.forward(compute, weights, &phi, action).frame().shallow_clone())
    }

    pub(crate) fn states(&self, compute: &Compute, frames: &Frames, first: i64) -> Tensor {
        compute.gather(frames, first, self.block)
    }

    pub(crate) fn phi(&self, compute: &Compute, raw: &Tensor) -> Tensor {
        self.norm.map_or_else(|| raw.to_kind(compute.master_dtype()), |power| compute.normalise(raw, power))
    }
}
