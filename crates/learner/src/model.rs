//! θ and θ⁻ on a device, and what they say about states given as pixels.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_compute::{Compute, Device, FrameBatch, Kernels, Options, guarded, to_vec};
use srex_config::{Config, Precision};
use srex_network::{Inference, Network, Spec};
use srex_spaces::ACTIONS;
use srex_spaces::shape::{SIDE, STACK};
use tch::{Kind, Tensor};

use crate::params::{Params, export, import, overwrite};
use crate::{Arrays, Decisions};

const TARGET: &str = "target.";

/// The online and target networks. A state given to it is four frames of bytes, oldest first.
pub struct Model {
    pub(crate) compute: Compute,
    pub(crate) network: Network,
    pub(crate) online: Params,
    pub(crate) target: Params,
    pub(crate) legal_actions: Vec<u8>,
    /// The same actions, as a batch's mask.
    pub(crate) action_mask: Option<Tensor>,
}

/// The online network's features of N states, a row of `network.features` values each.
pub struct Representation {
    pub phi: Vec<f32>,
    /// Empty without successor features.
    pub psi: Vec<f32>,
}

/// How a config asks to compute on a device.
pub(crate) fn options(config: &Config, device: &Device) -> Options {
    let learner = &config.learner;
    let bf16 = match learner.precision {
        Precision::Auto => matches!(device, Device::Gpu(gpu) if gpu.has_bf16()),
        chosen => chosen == Precision::Bf16,
    };
    Options {
        compute_dtype: if bf16 { Kind::BFloat16 } else { Kind::Float },
        kernels: if learner.fused { Kernels::Fused } else { Kernels::Plain },
        graph: learner.graph,
        deterministic: learner.deterministic,
        threads: config.threads(),
    }
}

impl Model {
    /// A new network, drawn from the config's seed, with θ⁻ = θ. It does not learn, so it has no use for bf16 unless
    /// that is asked for, and gives the same answers on every device.
    pub fn new(config: &Config, device: &Device) -> Result<Model> {
        let compute_dtype = if config.learner.precision == Precision::Bf16 { Kind::BFloat16 } else { Kind::Float };
        Model::on(config, Compute::new(device, Options { compute_dtype, ..options(config, device) })?)
    }

    /// Refuses a config that describes no network, and says whether the network computes its bonus.
    pub fn check(config: &Config) -> Result<bool> {
        Ok(Network::new(config)?.has_bonus())
    }

    pub(crate) fn on(config: &Config, compute: Compute) -> Result<Model> {
        let network = Network::new(config)?;
        let count: usize = network.specs().iter().map(Spec::count).sum();
        compute.require_memory("the network", 12 * count as u64, "Lower network.channels or network.features.")?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(config.seed);
        let (online, target) = guarded(|| {
            let draw = |spec: &Spec| {
                spec.arrange(&spec.draw(&mut rng)).to_kind(compute.master_dtype()).to_device(compute.device())
            };
            let master: Vec<Tensor> = network.specs().iter().map(draw).collect();
            let copy = master.iter().map(Tensor::copy).collect();
            (Params::new(&compute, network.specs(), master), Params::new(&compute, network.specs(), copy))
        })?;
        Ok(Model { compute, network, online, target, legal_actions: (0..ACTIONS as u8).collect(), action_mask: None })
    }

    /// Keeps the greedy choice to these actions. The network still has a value for all 18.
    pub fn restrict_actions(&mut self, legal: &[u8]) -> Result<()> {
        self.legal_actions.retain(|action| legal.contains(action));
        ensure!(!self.legal_actions.is_empty(), "no action is left to take");
        let mask = |action| if self.legal_actions.contains(&action) { 0.0 } else { f32::NEG_INFINITY };
        let (compute, mask) = (&self.compute, Vec::from_iter((0..ACTIONS as u8).map(mask)));
        let on_device = || Tensor::from_slice(&mask).to_kind(compute.master_dtype()).to_device(compute.device());
        self.action_mask = guarded(|| mask.contains(&f32::NEG_INFINITY).then(on_device))?;
        Ok(())
    }

    /// θ, and θ⁻ under `target.`, in PyTorch's layouts.
    pub fn weights(&self) -> Result<Arrays> {
        let all = |prefix, params: &Params| export(prefix, self.network.specs().iter().zip(&params.master.0));
        guarded(|| all("", &self.online).into_iter().chain(all(TARGET, &self.target)).collect())
    }

    /// The inverse of `weights`. With no `target.` tensors at all, θ⁻ is θ.
    pub fn load(&mut self, arrays: &Arrays) -> Result<()> {
        let target = if arrays.keys().any(|name| name.starts_with(TARGET)) { TARGET } else { "" };
        for (prefix, params) in [("", &self.online), (target, &self.target)] {
            import(prefix, self.network.specs().iter().zip(&params.master.0), arrays)?;
            guarded(|| params.refresh())?;
        }
        Ok(())
    }

    /// Whether only `learn_bonus` gives the bonus, and `infer` does not.
    pub fn bonus_comes_from_learning(&self) -> bool {
        self.network.bonus_comes_from_learning()
    }

    /// The bonus of each state as in training, where a density model learns from the states that it is asked about.
    pub fn learn_bonus(&mut self, states: &[u8]) -> Result<Vec<f32>> {
        guarded(|| to_vec(&self.infer_frames(&self.frames(states), true).bonus))
    }

    pub fn infer(&self, states: &[u8]) -> Result<Decisions> {
        let values =
            guarded(|| to_vec(&Tensor::cat(&Decisions::flatten(self.infer_frames(&self.frames(states), false)), 0)))?;
        Ok(Decisions::unflatten(&self.network, &self.legal_actions, &values))
    }

    pub fn represent(&self, states: &[u8], with_psi: bool) -> Result<Representation> {
        guarded(|| {
            let features = self.network.features(&self.compute, &self.online.read, &self.frames(states), with_psi);
            Representation { phi: to_vec(&features.phi), psi: features.psi.as_ref().map(to_vec).unwrap_or_default() }
        })
    }

    /// The frame predicted to follow each state and action, if the network has a decoder.
    pub fn predict(&self, states: &[u8], actions: &[u8]) -> Result<Option<Vec<u8>>> {
        guarded(|| {
            let actions = Tensor::from_slice(actions)
                .to_kind(Kind::Int64)
                .one_hot(ACTIONS as i64)
                .to_device(self.compute.device());
            let frames = self.network.predict(&self.compute, &self.online.read, &self.frames(states), &actions)?;
            Some(to_vec(&frames).into_iter().map(|grey| grey.round() as u8).collect())
        })
    }

    pub(crate) fn infer_frames(&self, frames: &FrameBatch, training: bool) -> Inference {
        self.network.infer(
            &self.compute,
            [&self.online.read, &self.target.read],
            frames,
            self.action_mask.as_ref(),
            training,
        )
    }

    pub(crate) fn copy_target(&self) {
        self.target.master.0.iter().zip(&self.online.master.0).for_each(|(to, from)| overwrite(to, from));
        self.target.refresh();
    }

    fn frames(&self, states: &[u8]) -> FrameBatch {
        let store = Tensor::from_slice(states).view([-1, SIDE, SIDE]).to_device(self.compute.device());
        let rows = Tensor::arange(store.size()[0], (Kind::Int64, store.device())).view([-1, STACK]);
        FrameBatch::new(store, rows)
    }
}
