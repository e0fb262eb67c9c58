//! Training: deciding and updating. On a GPU each call queues its work and returns at once.

use std::borrow::Borrow;
use std::ops::Range;

use anyhow::{Context, Result};
use srex_compute::{Compute, CudaGraph, Device, Download, FrameBatch, guarded, to_vec};
use srex_config::Config;
use srex_network::Spec;
use srex_replay::{Row, Sample, StateRows};
use srex_spaces::{ACTIONS, PIXELS, STACK};
use tch::Tensor;

use crate::batch::BatchBuffer;
use crate::model::options;
use crate::optimiser::Optimiser;
use crate::params::{export, overwrite};
use crate::store::{StagedFrames, StagingRoom, Store};
use crate::{Arrays, Decisions, Metrics, Model};

/// What cuDNN and cuBLAS take on a GPU, for their code and their workspaces.
const LIBRARY_BYTES: u64 = 1_000_000_000;

/// A model with its optimiser and the replay's pixels.
pub struct Learner {
    deciding: CudaGraph,
    updating: CudaGraph,
    model: Model,
    store: Store,
    /// The updates since the last decision.
    unreported_updates: u32,
    /// Whether `centre_inputs` has looked at the present weights.
    centred: bool,
    // The graphs read and write the tensors below, so those are only ever changed in place.
    pub(crate) optimiser: Optimiser,
    pub(crate) buffer: BatchBuffer,
    states: FrameBatch,
    /// Each metric's sum over the unreported updates.
    pub(crate) metric_sums: Tensor,
    /// The last `Decisions`, then `metric_sums`.
    answer: Tensor,
}

/// Decisions on their way from the device.
pub struct Pending {
    answer: Download,
    updates: u32,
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
        let model = Model::on(config, compute)?;
        let working = working_bytes(config, model.network.specs());
        model.compute.require_memory("learning", working, "Lower learner.batch or actor.envs.")?;
        let store = Store::new(&model.compute, &config.replay, working + LIBRARY_BYTES)?;
        guarded(|| {
            let Model { compute, network, online, .. } = &model;
            let zeros = |count: usize| Tensor::zeros([count as i64], (compute.master_dtype(), compute.device()));
            Learner {
                deciding: CudaGraph::default(),
                updating: CudaGraph::default(),
                unreported_updates: 0,
                centred: false,
                optimiser: Optimiser::new(compute, &config.learner, network.specs(), online),
                buffer: BatchBuffer::new(compute, &store, config),
                states: store.window(compute, config.actor.envs, STACK),
                metric_sums: zeros(network.metrics().len()),
                answer: zeros(config.actor.envs * Decisions::width(network) + network.metrics().len()),
                store,
                model,
            }
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Keeps the greedy choice and the TD target to these actions. Call it before the first update.
    pub fn restrict_actions(&mut self, legal: &[u8]) -> Result<()> {
        self.model.restrict_actions(legal)?;
        let (compute, mask) =
            (&self.model.compute, |action| if legal.contains(&action) { 0.0 } else { f32::NEG_INFINITY });
        let mask: Vec<f32> = (0..ACTIONS as u8).map(mask).collect();
        let on_device = || Tensor::from_slice(&mask).to_kind(compute.master_dtype()).to_device(compute.device());
        self.buffer.batch.action_mask = guarded(|| mask.contains(&f32::NEG_INFINITY).then(on_device))?;
        Ok(())
    }

    /// Gives an encoder that subtracts a mean frame, and has none yet, the mean of the frames stored so far. Before
    /// the first decision, those are the warm-up's.
    pub(crate) fn centre_inputs(&mut self) {
        let Model { network, online, target, .. } = &self.model;
        if !std::mem::replace(&mut self.centred, true)
            && let Some(id) = network.mean_frame()
            && to_vec(&online.master[id]).iter().all(|&grey| grey == 0.0)
        {
            let halved = self.store.mean_frame().unsqueeze(0).avg_pool2d(2, 2, 0, false, true, None).squeeze_dim(0);
            [online, target].into_iter().for_each(|params| overwrite(&params.master[id], &halved));
        }
    }

    /// Whether calls only queue their work, as on a GPU.
    pub fn is_asynchronous(&self) -> bool {
        self.model.compute.device().is_cuda()
    }

    /// Whether the replay's pixels are in the host's memory.
    pub fn stores_on_host(&self) -> bool {
        self.store.is_on_host()
    }

    /// Stores consecutive frames of the replay, the first of which has the number `first`.
    pub fn store(&mut self, first: u64, pixels: &[u8]) -> Result<()> {
        self.store_frames(first, pixels.as_chunks().0)
    }

    /// The same, for frames that lie apart.
    pub fn store_frames(&mut self, first: u64, frames: &[impl Borrow<[u8; PIXELS]>]) -> Result<()> {
        guarded(|| self.store.write(first, frames))
    }

    /// If the replay is on a GPU: room for some frames, from which `store_staged` takes them with no copy on the host.
    pub fn staging(&self, frames: usize) -> Result<Option<(StagedFrames, StagingRoom)>> {
        guarded(|| if self.stores_on_host() { None } else { self.model.compute.staging(frames) })
    }

    /// Like `store`, for the frames in these rows of that room.
    pub fn store_staged(&mut self, first: u64, staged: &mut StagedFrames, rows: Range<usize>) -> Result<()> {
        guarded(|| self.store.write_staged(first, staged, rows))
    }

    /// The frames in these rows of the replay.
    pub fn pixels(&self, rows: &[Row]) -> Result<Vec<u8>> {
        guarded(|| self.store.read(rows))
    }

    /// Starts the network on each emulator's state, with the weights as the updates so far leave them.
    pub fn decide(&mut self, states: &[StateRows]) -> Result<Pending> {
        guarded(|| {
            self.centre_inputs();
            self.store.show(&self.states, states.as_flattened());
            self.deciding.run(&self.model.compute, || {
                let mut parts = Decisions::flatten(self.model.infer_frames(&self.states, true));
                parts.push(self.metric_sums.shallow_clone());
                overwrite(&self.answer, &Tensor::cat(&parts, 0));
                let _ = self.metric_sums.zero_();
            });
            Pending { answer: Download::start(&self.answer), updates: std::mem::take(&mut self.unreported_updates) }
        })
    }

    /// Waits for decisions, but not for updates queued after them. The metrics are of the updates since the decisions
    /// before.
    pub fn receive(&self, pending: Pending) -> Result<(Decisions, Metrics)> {
        let (values, network) = (guarded(|| pending.answer.wait())?, &self.model.network);
        let (decisions, sums) = values.split_at(values.len() - network.metrics().len());
        let mut metrics = Metrics::default();
        for (name, &sum) in network.metrics().iter().zip(sums) {
            metrics.record_sum(name, sum.into(), pending.updates.into());
        }
        Ok((Decisions::unflatten(network, &self.model.legal_actions, decisions), metrics))
    }

    /// One step of the optimiser on a batch.
    pub fn update(&mut self, samples: &[Sample]) -> Result<()> {
        self.unreported_updates += 1;
        guarded(|| {
            self.centre_inputs();
            self.buffer.upload(&self.store, samples);
            let Model { compute, network, online, target, .. } = &self.model;
            self.updating.run(compute, || {
                let gradients = network.gradients(compute, [&online.read, &target.read], &self.buffer.batch);
                self.optimiser.apply_gradients(compute, online, &gradients.of_parameters);
                self.metric_sums += gradients.metrics;
            });
        })
    }

    /// θ⁻ ← θ.
    pub fn copy_target(&mut self) -> Result<()> {
        guarded(|| self.model.copy_target())
    }

    /// What is needed to continue, beside the weights and the replay: the optimiser's state, and under `metric.NAME`
    /// the sum and the count of each metric's unreported values.
    pub fn optimiser(&self) -> Result<Arrays> {
        guarded(|| {
            let mut arrays = self.optimiser.export(self.model.network.specs());
            for (name, sum) in self.model.network.metrics().iter().zip(to_vec(&self.metric_sums)) {
                arrays.insert(format!("metric.{name}"), (vec![2], vec![sum, self.unreported_updates as f32]));
            }
            arrays
        })
    }

    /// The optimiser's average of each parameter's gradient.
    pub(crate) fn mean_gradients(&self) -> Result<Arrays> {
        guarded(|| export("", self.optimiser.average(self.model.network.specs(), 0)))
    }

    /// Takes over what `Model::weights` and `optimiser` gave, on any device.
    pub fn restore(&mut self, weights: &Arrays, optimiser: &Arrays) -> Result<()> {
        self.model.load(weights)?;
        self.centred = false;
        self.optimiser.import(self.model.network.specs(), optimiser)?;
        let stored: Vec<_> = self.model.network.metrics().iter().map(|name| unreported(optimiser, name)).collect();
        let [_, updates] = stored.iter().flatten().next().context("it has no metrics")?;
        self.unreported_updates = *updates as u32;
        // A metric that is newer than the checkpoint starts from nothing.
        let sums: Vec<f32> = stored.iter().map(|stored| stored.map_or(0.0, |[sum, _]| sum)).collect();
        guarded(|| overwrite(&self.metric_sums, &Tensor::from_slice(&sums)))
    }
}

/// A metric's sum and count in a checkpoint. Format 1 has one array, `totals`, of five sums and then their count.
fn unreported(optimiser: &Arrays, metric: &str) -> Option<[f32; 2]> {
    if let Some((_, totals)) = optimiser.get("totals") {
        let place = Metrics::OF_FORMAT_1.iter().position(|name| *name == metric)?;
        return Some([*totals.get(place)?, *totals.last()?]);
    }
    optimiser.get(&format!("metric.{metric}"))?.1.as_slice().try_into().ok()
}
