//! Training: deciding and updating. On a GPU each call queues its work and returns at once.

use std::borrow::Borrow;
use std::ops::Range;

use anyhow::Result;
use srex_compute::{Compute, CudaGraph, Device, Download, guarded, to_vec};
use srex_config::Config;
use srex_network::{ParamId, Spec};
use srex_replay::{Row, Sample, StateRows};
use srex_spaces::{PIXELS, STACK};
use tch::Tensor;

use crate::batch::BatchBuffer;
use crate::model::options;
use crate::optimiser::{Optimiser, global_norm};
use crate::params::{export, overwrite};
use crate::store::{StagedFrames, StagingBuffer, Store};
use crate::{Arrays, Decisions, Metrics, Model};

/// What cuDNN and cuBLAS take on a GPU, for their code and their workspaces.
const LIBRARY_BYTES: u64 = 1_000_000_000;

/// The metric of [`Learner::record_gradient_norm`].
pub const GRADIENT_NORM: &str = "gradient/norm";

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
    /// Each metric's sum over the unreported updates. Then the sum of the unreported gradient norms, and their count.
    pub(crate) metric_sums: Tensor,
    /// Those of the last update. A graph's replay leaves them in the tensors that it captured.
    gradients: Vec<(ParamId, Tensor)>,
    /// The last `Decisions`, then `metric_sums`.
    answer: Tensor,
    /// The names of the values that updates report for each sample, and those of the last one, `[names, B]`.
    by_sample: Option<(Vec<&'static str>, Tensor)>,
}

/// Decisions on their way from the device.
pub struct Pending {
    answer: Download,
    updates: u32,
}

/// An update's values for each sample, on their way from the device: all those of one name, and then of the next.
pub struct SampleValues(Download);

impl SampleValues {
    pub fn wait(self) -> Result<Vec<f32>> {
        guarded(|| self.0.wait())
    }
}

/// A generous estimate of the memory that the optimiser, the gradients and the activations take.
fn working_bytes(config: &Config, specs: &[Spec]) -> u64 {
    let network = &config.network;
    let maps = (8000 * network.channels).max(3 * config.encoder().outputs().sum::<i64>());
    let per_sample = 4 * (maps + 4000 * network.tail_channels + 100_000) as usize;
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
            let mut buffer = BatchBuffer::new(compute, &store, config, network.columns().len());
            buffer.batch.acted_on = store.window(compute, config.actor.envs, STACK);
            // Until the first decision they are black.
            store.show(&buffer.batch.acted_on, &vec![config.replay.capacity as Row; config.actor.envs * STACK]);
            Learner {
                deciding: CudaGraph::default(),
                updating: CudaGraph::default(),
                unreported_updates: 0,
                centred: false,
                optimiser: Optimiser::new(compute, &config.learner, network.specs(), online),
                buffer,
                metric_sums: zeros(network.metrics().len() + 2),
                gradients: Vec::new(),
                answer: zeros(config.actor.envs * Decisions::width(network) + network.metrics().len() + 2),
                by_sample: None,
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
        self.buffer.batch.action_mask = self.model.action_mask.as_ref().map(Tensor::shallow_clone);
        Ok(())
    }

    /// Has each update give the values of these names, such as [`crate::TD_ERROR`], for each sample. Call it before the first.
    pub fn report_by_sample(&mut self, names: Vec<&'static str>) -> Result<()> {
        let (count, column) = (names.len() as i64, &self.buffer.batch.mc_return);
        self.by_sample = guarded(|| (count > 0).then(|| (names, column.zeros_like().repeat([count, 1]))))?;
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
    pub fn staging(&self, frames: usize) -> Result<Option<(StagedFrames, StagingBuffer)>> {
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
            let acted_on = &self.buffer.batch.acted_on;
            self.store.show(acted_on, states.as_flattened());
            self.deciding.run(&self.model.compute, || {
                let mut parts = Decisions::flatten(self.model.infer_frames(acted_on, true));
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
        let (values, &[norm_sum, norm_count]) = values.split_last_chunk().expect("the norms come last");
        let (decisions, sums) = values.split_at(values.len() - network.metrics().len());
        let mut metrics = Metrics::default();
        metrics.record_sum(GRADIENT_NORM, norm_sum.into(), norm_count.into());
        for (name, &sum) in network.metrics().iter().zip(sums) {
            metrics.record_sum(name, sum.into(), pending.updates.into());
        }
        Ok((Decisions::unflatten(network, &self.model.legal_actions, decisions), metrics))
    }

    /// One step of the optimiser on a batch. The result is what `report_by_sample` has asked for.
    pub fn update(&mut self, samples: &[Sample]) -> Result<Option<SampleValues>> {
        self.unreported_updates += 1;
        guarded(|| {
            self.centre_inputs();
            self.buffer.upload(&self.store, self.model.network.columns(), samples);
            let Model { compute, network, online, target, .. } = &self.model;
            if !self.updating.is_captured() {
                self.gradients.clear();
            }
            self.updating.run(compute, || {
                let gradients = network.gradients(compute, [&online.read, &target.read], &self.buffer.batch);
                self.optimiser.apply_gradients(compute, online, &gradients.of_parameters);
                let _ = self.metric_sums.slice(0, 0, -2, 1).g_add_(&gradients.metrics);
                self.gradients = gradients.of_parameters;
                for (name, row) in self.by_sample.iter().flat_map(|(names, rows)| names.iter().zip(rows.unbind(0))) {
                    overwrite(&row, gradients.by_sample.get(name).unwrap_or_else(|| panic!("no head reports {name}")));
                }
            });
            self.by_sample.as_ref().map(|(_, values)| SampleValues(Download::start(&values.view([-1]))))
        })
    }

    /// Adds the norm of the last update's gradient, before any clipping, to the metrics of the next decisions. It is no
    /// part of a graph, and the host does not wait for it.
    pub fn record_gradient_norm(&mut self) -> Result<()> {
        guarded(|| {
            let _ = self.metric_sums.narrow(0, -2, 1).g_add_(&global_norm(&self.model.compute, &self.gradients));
            let _ = self.metric_sums.narrow(0, -1, 1).g_add_scalar_(1.0);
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
            let mut sums = to_vec(&self.metric_sums);
            arrays.insert(format!("metric.{GRADIENT_NORM}"), (vec![2], sums.split_off(sums.len() - 2)));
            for (name, sum) in self.model.network.metrics().iter().zip(sums) {
                arrays.insert(format!("metric.{name}"), (vec![2], vec![sum, self.unreported_updates as f32]));
            }
            arrays
        })
    }

    /// The optimiser's average of each parameter's gradient.
    pub(crate) fn mean_gradients(&self) -> Result<Arrays> {
        guarded(|| export("", self.optimiser.average(self.model.network.specs(), 0)))
    }

    /// Like `restore`, for arrays of another config. What they lack stays as it is.
    pub fn take_over(&mut self, weights: &Arrays, optimiser: Option<&Arrays>) -> Result<()> {
        let (mut all_weights, mut averages) = (self.model.weights()?, self.optimiser()?);
        all_weights.extend(weights.clone());
        averages.extend(optimiser.cloned().into_iter().flatten());
        self.restore(&all_weights, &averages)
    }

    /// Takes over what `Model::weights` and `optimiser` gave, on any device.
    pub fn restore(&mut self, weights: &Arrays, optimiser: &Arrays) -> Result<()> {
        self.model.load(weights)?;
        self.centred = false;
        self.optimiser.import(self.model.network.specs(), optimiser)?;
        // A metric that is newer than the checkpoint starts from nothing.
        let stored = |name: &str| optimiser.get(&format!("metric.{name}"))?.1.as_slice().try_into().ok();
        let unreported: Vec<[f32; 2]> =
            self.model.network.metrics().iter().map(|name| stored(name).unwrap_or_default()).collect();
        self.unreported_updates = unreported[0][1] as u32;
        let sums = unreported.iter().map(|[sum, _]| *sum).chain(stored(GRADIENT_NORM).unwrap_or_default());
        guarded(|| overwrite(&self.metric_sums, &Tensor::from_slice(&Vec::from_iter(sums))))
    }
}
