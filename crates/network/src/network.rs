//! The network that a config describes: what it says about states, and its gradients on a batch.

use anyhow::Result;
use srex_compute::{Compute, FrameBatch, Power, Streams};
use srex_config::Config;
use tch::Tensor;

use crate::batch::{Batch, Column};
use crate::bonus::{self, BonusInput, DeviceBonus};
use crate::builder::Builder;
use crate::encoder::Encoder;
use crate::heads;
use crate::params::{ParamId, Spec, Weights};
use crate::pass::{Gradients, Pass};
use crate::update::{FusedHead, Update, Values};
use crate::values::head::ValueHead;
use crate::values::{self, ActionValues};

/// An encoder and its heads. It holds no values: θ and θ⁻ are `Weights` passed to it.
pub struct Network {
    pub(crate) declared: Builder,
    encoder: Encoder,
    pub(crate) heads: Vec<Box<dyn FusedHead>>,
    bonus: Option<Box<dyn DeviceBonus>>,
}

/// What the agent acts on in N states, in the master dtype.
pub struct Inference {
    /// q(s, ·; θ), `[N, 18]`.
    pub q: Tensor,
    /// The bonus before β, `[N]`; 0 without a bonus on the device.
    pub bonus: Tensor,
    /// In the order of [`Network::outputs`].
    pub outputs: Vec<Tensor>,
}

/// The representation of N states, in the master dtype.
pub struct Features {
    /// `[N, F]`.
    pub phi: Tensor,
    /// `[N, F]`, if the network has that head.
    pub psi: Option<Tensor>,
}

impl Network {
    /// A head whose loss has no weight is left out.
    pub fn new(config: &Config) -> Result<Network> {
        Network::with_values(config, values::build(config)?)
    }

    pub(crate) fn with_values(config: &Config, form: Option<Box<dyn ActionValues>>) -> Result<Network> {
        let mut builder = Builder { columns: Batch::common_columns(config), ..Builder::default() };
        let encoder = Encoder::new(&mut builder, config);
        let mut heads: Vec<Box<dyn FusedHead>> = vec![Box::new(ValueHead::new(&mut builder, config, form))];
        heads.extend(heads::build_fused(&mut builder, config));
        let bonus = bonus::build(&mut builder, config)?;
        let added = heads::build(&mut builder, config)?;
        if !added.is_empty() {
            heads.push(Box::new(added));
        }
        Ok(Network { declared: builder, encoder, heads, bonus })
    }

    /// What a [`Batch`] holds of each sample, beside its frames and its action.
    pub fn columns(&self) -> &[Column] {
        &self.declared.columns
    }

    /// Every parameter, in the order of `Weights`.
    pub fn specs(&self) -> &[Spec] {
        &self.declared.specs
    }

    /// The name of each number in [`Gradients::metrics`].
    pub fn metrics(&self) -> &[String] {
        &self.declared.metrics
    }

    /// The name and the width of each tensor in [`Inference::outputs`].
    pub fn outputs(&self) -> &[(String, usize)] {
        &self.declared.outputs
    }

    /// The parameter, `[42, 42]`, that should hold the mean of the frames, if the encoder subtracts one.
    pub fn mean_frame(&self) -> Option<ParamId> {
        self.encoder.mean_frame
    }

    /// Whether the config's bonus is one that the network computes.
    pub fn has_bonus(&self) -> bool {
        self.bonus.is_some()
    }

    /// Whether that bonus is given only while training.
    pub fn bonus_comes_from_learning(&self) -> bool {
        self.bonus.as_ref().is_some_and(|bonus| bonus.comes_from_learning())
    }

    /// The values, bonus and outputs of the states made of each sample's first four frames. `training` says that
    /// the agent is about to act in them, so that a bonus may learn from them. `action_mask` is as a [`Batch`]'s.
    pub fn infer(
        &self,
        compute: &Compute,
        [online, target]: [&Weights; 2],
        frames: &FrameBatch,
        action_mask: Option<&Tensor>,
        training: bool,
    ) -> Inference {
        let (input, streams) = (self.encoder.input(compute, online, frames, Batch::STATE), Streams::new(compute));
        let novelty = streams.fork(&(), |()| {
            let features = || self.encoder.unnormalised(compute, target, &input);
            let power = self.encoder.power().unwrap_or(Power::Two) as i64;
            let psi = self.heads.iter().find_map(|head| head.psi(compute, target, &features));
            let psi_norm = psi.map(|psi| psi.linalg_norm(power, 1, false, compute.master_dtype()));
            let bonus = match &self.bonus {
                Some(bonus) => {
                    bonus.value(&BonusInput { compute, online, frames, psi_norm: psi_norm.as_ref(), training })
                }
                None => Tensor::zeros([frames.rows.size()[0]], (compute.master_dtype(), compute.device())),
            };
            (bonus, psi_norm)
        });
        let phi = self.encoder.normalise(compute, &self.encoder.unnormalised(compute, online, &input));
        let values = self.heads.iter().find_map(|head| head.values(compute, online, &phi, action_mask));
        let Values { q, output } = values.expect("some head gives q");
        let (bonus, psi_norm) = novelty.wait();
        let mut outputs =
            Vec::from_iter(self.heads.iter().flat_map(|head| head.outputs(online, &phi, psi_norm.as_ref())));
        outputs.extend(output);
        outputs.sort_by_key(|(id, _)| id.0);
        assert!(outputs.iter().map(|(id, _)| id.0).eq(0..self.outputs().len()), "each output is given once");
        let bonus = bonus.shallow_clone();
        streams.join();
        Inference { q, bonus, outputs: outputs.into_iter().map(|(_, values)| values).collect() }
    }

    /// φ, and ψ if `with_psi`, of the states made of each sample's first four frames.
    pub fn features(&self, compute: &Compute, weights: &Weights, frames: &FrameBatch, with_psi: bool) -> Features {
        let features =
            self.encoder.unnormalised(compute, weights, &self.encoder.input(compute, weights, frames, Batch::STATE));
        let psi = self
            .heads
            .iter()
            .filter(|_| with_psi)
            .find_map(|head| head.psi(compute, weights, &|| features.shallow_clone()));
        let psi = psi.map(|psi| psi.to_kind(compute.master_dtype()));
        Features { phi: self.encoder.normalise(compute, &features), psi }
    }

    /// The frames predicted to follow one-hot actions, `[N, 84, 84, 1]` in grey levels, if there is a decoder.
    pub fn predict(
        &self,
        compute: &Compute,
        weights: &Weights,
        frames: &FrameBatch,
        action: &Tensor,
    ) -> Option<Tensor> {
        let phi = self.encoder.phi(compute, weights, frames, Batch::STATE);
        self.heads.iter().find_map(|head| head.predict(compute, weights, &phi, action))
    }

    /// The gradients of the whole loss on a batch, and its metrics. The host never waits for the device, and a GPU
    /// runs the target network and the built-in heads side by side.
    pub fn gradients(&self, compute: &Compute, [online, target]: [&Weights; 2], batch: &Batch) -> Gradients {
        let update = Update::new(Pass::new(compute, [online, target], self.metrics().len()), batch, &self.encoder);
        let begun = Vec::from_iter(self.heads.iter().map(|head| head.learn(&update)));
        if let Some(bonus) = &self.bonus {
            update.pass.fork(|pass| bonus.learn(pass, batch));
        }
        let encoding = self.encoder.forward(&update.pass, &batch.frames, Batch::STATE);
        let terms = Vec::from_iter(begun.into_iter().filter_map(|backward| backward(&encoding)));
        let dphi = terms.iter().map(|term| term.wait().shallow_clone()).reduce(add_to_first_rows);
        self.encoder.backward(&update.pass, &encoding, &dphi.expect("some head trains the encoder"));

        let gradients = update.pass.finish(self.metrics());
        for (k, spec) in self.specs().iter().enumerate() {
            let has_gradient = gradients.of_parameters.iter().any(|(id, _)| id.0 == k);
            assert_eq!(has_gradient, spec.trained, "{} must have a gradient exactly if it is trained", spec.name);
        }
        gradients
    }
}

/// Adds a gradient of the first samples, or of all, to one of all.
fn add_to_first_rows(sum: Tensor, term: Tensor) -> Tensor {
    if sum.size() == term.size() {
        return sum + term;
    }
    let _ = sum.narrow(0, 0, term.size()[0]).g_add_(&term);
    sum
}
