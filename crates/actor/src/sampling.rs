//! The part that draws each batch, and tells its sampler what became of it.

use anyhow::Result;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_bonus::Checkpointed;
use srex_config::{Config, Reset};
use srex_learner::{Learner, STATE_VALUE, SampleValues};
use srex_replay::{Replay, Row, Sample};

use crate::part::{Changes, Part, afresh};
use crate::sampler::{self, Sampler};

pub(crate) struct Sampling {
    sampler: Box<dyn Sampler>,
    pub best: Option<Box<dyn Sampler>>,
    rng: Xoshiro256PlusPlus,
    batch: usize,
    /// How many of a batch's samples come from the best episodes, once there are any.
    from_best: usize,
    /// Whether the sampler has yet to hear of the steps that were there before it.
    is_new: bool,
    /// The batches of this tick whose values are wanted: first those for the sampler, and then those for λ-returns.
    awaited: Vec<(Vec<Row>, SampleValues)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SamplingState {
    pub sampler: Option<ByteBuf>,
    #[serde(default)]
    pub best: Option<ByteBuf>,
    pub rng: Xoshiro256PlusPlus,
}

impl Sampling {
    pub fn new(config: &Config, learner: &mut Learner, rng: Xoshiro256PlusPlus) -> Result<Sampling> {
        let sampler = sampler::build(config)?;
        let wanted = [sampler.learns_from(), config.lambda().map(|_| STATE_VALUE)];
        learner.report_by_sample(wanted.into_iter().flatten().collect())?;
        let (batch, best) = (config.learner.batch, sampler::best::build(config));
        let from_best = ((batch as f64 * config.replay.best_share).round() as usize).min(batch - 1);
        Ok(Sampling { sampler, best, rng, batch, from_best, is_new: true, awaited: Vec::new() })
    }

    pub fn samplers(&mut self) -> impl Iterator<Item = &mut Box<dyn Sampler>> {
        std::iter::once(&mut self.sampler).chain(&mut self.best)
    }

    /// Makes up to `count` updates, and returns how many. None is made while no step can be sampled.
    pub fn update(&mut self, replay: &Replay, learner: &mut Learner, count: u64) -> Result<u64> {
        for made in 0..count {
            let of_best = self.best.as_mut().and_then(|best| best.sample(replay, &mut self.rng, self.from_best));
            let of_best = of_best.unwrap_or_default();
            let Some(mut samples) = self.sampler.sample(replay, &mut self.rng, self.batch - of_best.len()) else {
                return Ok(made);
            };
            // They come last, since the heads that learn from part of a batch take its first samples.
            samples.extend(of_best);
            let values = learner.update(&samples)?;
            self.awaited.extend(values.map(|values| (samples.iter().map(Sample::row).collect(), values)));
        }
        Ok(count)
    }

    /// Passes on the values of the updates so far, and tells the sampler which steps have become ready.
    pub fn catch_up(&mut self, replay: &mut Replay) -> Result<()> {
        for (rows, values) in self.awaited.drain(..) {
            let values = values.wait()?;
            let mut by_name = values.chunks(rows.len());
            if let Some(values) = self.sampler.learns_from().and_then(|_| by_name.next()) {
                self.sampler.learn(&rows, values);
            }
            by_name.for_each(|values| replay.revalue(&rows, values));
        }
        let mut rows = replay.take_newly_ready();
        if std::mem::take(&mut self.is_new) {
            rows = replay.ready_rows().collect();
        }
        self.sampler.add(&rows);
        Ok(())
    }
}

impl Part for Sampling {
    fn state(&self) -> Result<Vec<u8>> {
        let sampler = (!self.is_new).then(|| self.sampler.save().map(ByteBuf::from)).transpose()?;
        let best = self.best.as_ref().map(|best| best.save().map(ByteBuf::from)).transpose()?;
        SamplingState { sampler, best, rng: self.rng.clone() }.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let SamplingState { sampler, best, rng } = rmp_serde::from_slice(state)?;
        let [new_sampler, new_records] = [Reset::Sampler, Reset::Records].map(|it| changes.reset(it));
        if !changes.reset(Reset::RandomStreams) {
            self.rng = rng;
        }
        if let Some(bytes) = sampler.filter(|_| !new_sampler) {
            self.sampler.restore(&bytes)?;
            self.is_new = false;
        }
        if let Some((own, bytes)) = self.best.as_mut().zip(best).filter(|_| !new_records) {
            own.restore(&bytes)?;
        }
        Ok(afresh([(new_sampler, "the sampler"), (new_records && self.best.is_some(), "the best episodes")]))
    }
}
