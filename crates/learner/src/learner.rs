//! Training: deciding and updating. On a GPU each call queues its work and returns at once.

use anyhow::{Context, Result};
use srex_compute::{Compute, CudaGraph, Device, Download, Frames, RmsProp, Tracked, guarded, to_vec, upload};
use srex_config::Config;
use srex_network::{Batch, ParamId, STATISTICS, Spec};
use srex_replay::{Row, Sample, StateRows};
use srex_spaces::{ACTIONS, STACK};
use tch::{Kind, Tensor};

use crate::model::options;
use crate::params::{export, import, overwrite};
use crate::store::Store;
use crate::{Arrays, Decisions, Model};

/// The prefixes of RMSProp's averages of a gradient and of its square.
const AVERAGES: [&str; 2] = ["mean.", "square."];
const TOTALS: &str = "totals";

/// A model with its optimiser and the replay's pixels.
pub struct Learner {
    deciding: CudaGraph,
    updating: CudaGraph,
    model: Model,
    store: Store,
    gamma: f64,
    rmsprop: RmsProp,
    /// For each trained parameter, as in `AVERAGES`.
    averages: Vec<Option<[Tensor; 2]>>,
    // The recordings read and write the tensors below, so those are only ever changed in place.
    batch: Batch,
    /// What the batch's real columns are views of, so that one copy fills them.
    columns: Tensor,
    states: Frames,
    /// `Totals` since the last decision.
    totals: Tensor,
    /// The last `Decisions`, then `Totals`.
    answer: Tensor,
}

/// Sums over some updates: of each weighted loss, and of the batch's mean q(s, a).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Totals {
    pub td: f32,
    pub sr: f32,
    pub recons: f32,
    pub bonus: f32,
    pub q: f32,
    pub updates: f32,
}

/// Decisions on their way from the device.
pub struct Pending(Download);

impl Pending {
    /// Waits for the decisions, but not for updates queued after them. The totals are of the updates before them.
    pub fn wait(self) -> Result<(Decisions, Totals)> {
        let values = guarded(|| self.0.wait())?;
        let (decisions, &[td, sr, recons, bonus, q, updates]) =
            values.split_last_chunk().expect("totals end the answer");
        Ok((Decisions::unflatten(decisions), Totals { td, sr, recons, bonus, q, updates }))
    }
}

/// A generous estimate of the memory that the optimiser, the gradients and the activations take.
fn working_bytes(config: &Config, specs: &[Spec]) -> u64 {
    let network = &config.network;
    let per_sample = 4 * (8000 * network.channels + 4000 * network.tail_channels + 100_000) as usize;
    (16 * specs.iter().map(Spec::count).sum::<usize>() + per_sample * (config.learner.batch + config.actor.envs)) as u64
}

impl Learner {
    /// A new learner for `actor.envs` states at a time and batches of `learner.batch`.
    pub fn new(config: &Config, device: &Device) -> Result<Learner> {
        Learner::on(config, Compute::new(device, options(config, device))?)
    }

    pub(crate) fn on(config: &Config, compute: Compute) -> Result<Learner> {
        let (model, settings) = (Model::on(config, compute)?, &config.learner);
        let (compute, specs) = (&model.compute, model.network.specs());
        let working = working_bytes(config, specs);
        compute.require_memory("learning", working, "Lower learner.batch or actor.envs.")?;
        // A graph has a memory pool of its own, and cuDNN and cuBLAS take workspaces.
        let store = Store::new(compute, &config.replay, 2 * working + 1_000_000_000)?;
        guarded(|| {
            let (compute, specs) = (&model.compute, model.network.specs());
            let zeros = |count: usize| Tensor::zeros([count as i64], (compute.master_dtype(), compute.device()));
            let (size, columns) = (settings.batch as i64, zeros(settings.batch * (ACTIONS + 3)));
            let column = |k: i64| columns.narrow(0, size * (ACTIONS as i64 + k), size);
            let batch = Batch {
                frames: store.window(compute, settings.batch, STACK + 1),
                action: columns.narrow(0, 0, size * ACTIONS as i64).view([size, -1]),
                reward: column(0),
                discount: column(1),
                mc_return: column(2),
            };
            let average =
                |(spec, weight): (&Spec, &Tensor)| spec.trained.then(|| [weight.zeros_like(), weight.ones_like()]);
            Learner {
                deciding: CudaGraph::default(),
                updating: CudaGraph::default(),
                gamma: settings.gamma,
                rmsprop: RmsProp {
                    rate: settings.learning_rate,
                    decay: settings.rmsprop_decay,
                    epsilon: settings.rmsprop_epsilon,
                },
                averages: specs.iter().zip(&model.online.master.0).map(average).collect(),
                batch,
                columns,
                states: store.window(compute, config.actor.envs, STACK),
                totals: zeros(STATISTICS + 1),
                answer: zeros(config.actor.envs * Decisions::WIDTH + STATISTICS + 1),
                store,
                model,
            }
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Whether the replay's pixels are in the host's memory.
    pub fn stores_on_host(&self) -> bool {
        self.store.is_on_host()
    }

    /// Stores consecutive frames of the replay, the first of which has the number `first`.
    pub fn store(&mut self, first: u64, pixels: &[u8]) -> Result<()> {
        guarded(|| self.store.write(first, pixels))
    }

    /// The frames in these rows of the replay.
    pub fn pixels(&self, rows: &[Row]) -> Result<Vec<u8>> {
        guarded(|| self.store.read(rows))
    }

    /// Assesses each emulator's state, with the weights as the updates so far leave them.
    pub fn decide(&mut self, states: &[StateRows]) -> Result<Pending> {
        guarded(|| {
            self.store.show(&self.states, states.as_flattened());
            self.deciding.run(&self.model.compute, || {
                let mut parts = Decisions::flatten(self.model.infer_frames(&self.states));
                parts.push(self.totals.shallow_clone());
                overwrite(&self.answer, &Tensor::cat(&parts, 0));
                let _ = self.totals.zero_();
            });
            Pending(Download::start(&self.answer))
        })
    }

    /// One step of RMSProp on a batch.
    pub fn update(&mut self, samples: &[Sample]) -> Result<()> {
        guarded(|| {
            self.upload_batch(samples);
            let Model { compute, network, online, target } = &self.model;
            let descend = |id: ParamId, gradient: &Tensor| {
                let [mean, square] = self.averages[id.0].as_ref().expect("only trained parameters have gradients");
                let tracked = Tracked { weight: &online.master[id], mean, square, copy: online.copy_of(id.0) };
                compute.rmsprop(tracked, gradient, self.rmsprop);
            };
            self.updating.run(compute, || {
                let statistics = network.learn(compute, [&online.read, &target.read], &self.batch, &descend);
                let _ = self.totals.narrow(0, 0, STATISTICS as i64).g_add_(&statistics);
                let _ = self.totals.get(STATISTICS as i64).g_add_scalar_(1.0);
            });
        })
    }

    /// θ⁻ ← θ.
    pub fn copy_target(&mut self) -> Result<()> {
        guarded(|| self.model.copy_target())
    }

    /// What is needed to continue, beside the weights and the replay: RMSProp's averages and the unreported totals.
    pub fn optimiser(&self) -> Result<Arrays> {
        guarded(|| {
            let mut arrays: Arrays = (0..2).flat_map(|k| export(AVERAGES[k], self.average(k))).collect();
            arrays.insert(TOTALS.to_owned(), (vec![STATISTICS + 1], to_vec(&self.totals)));
            arrays
        })
    }

    /// RMSProp's average of each parameter's gradient.
    pub fn gradients(&self) -> Result<Arrays> {
        guarded(|| export("", self.average(0)))
    }

    /// Takes over what `Model::weights` and `optimiser` gave, on any device.
    pub fn restore(&mut self, weights: &Arrays, optimiser: &Arrays) -> Result<()> {
        self.model.load(weights)?;
        (0..2).try_for_each(|k| import(AVERAGES[k], self.average(k), optimiser))?;
        let (_, totals) = optimiser.get(TOTALS).context("it has no totals")?;
        guarded(|| overwrite(&self.totals, &Tensor::from_slice(totals)))
    }

    pub(crate) fn average(&self, k: usize) -> impl Iterator<Item = (&Spec, &Tensor)> {
        let pairs = self.model.network.specs().iter().zip(&self.averages);
        pairs.filter_map(move |(spec, averages)| Some((spec, &averages.as_ref()?[k])))
    }

    #[cfg(test)]
    pub(crate) fn take_totals(&mut self) -> Vec<f64> {
        let totals = Vec::try_from(self.totals.to_kind(Kind::Double)).unwrap();
        let _ = self.totals.zero_();
        totals
    }

    fn upload_batch(&self, samples: &[Sample]) {
        self.store.show(&self.batch.frames, &samples.iter().flat_map(|sample| sample.rows).collect::<Vec<_>>());
        let one_hot = |sample: &Sample| {
            std::array::from_fn::<_, ACTIONS, _>(|action| f64::from(action == usize::from(sample.action)))
        };
        let values = (samples.iter().flat_map(one_hot))
            .chain(samples.iter().map(|sample| sample.reward))
            .chain(samples.iter().map(|sample| if sample.not_terminal { self.gamma } else { 0.0 }))
            .chain(samples.iter().map(|sample| sample.mc_return));
        match self.columns.kind() {
            Kind::Double => upload(&self.columns, &values.collect::<Vec<f64>>()),
            _ => upload(&self.columns, &values.map(|value| value as f32).collect::<Vec<f32>>()),
        }
    }
}
