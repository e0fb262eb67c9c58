//! Saving a trainer, and taking a saved one over. Each part does that for itself.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_config::Config;
use srex_learner::Arrays;

use crate::checkpointed::Checkpointed;
use crate::part::{Changes, Part};
use crate::starts::Starts;
use crate::trainer::Trainer;

/// The names under which the parts are stored.
pub(crate) const PARTS: [&str; 5] = ["policy", "collector", "bonus", "sampling", "stats"];

/// Only a run that begins episodes at a search's states has this part.
const STARTS: &str = "starts";

/// Everything of a trainer but the learner's arrays and the replay's pixels.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TrainerState(pub(crate) BTreeMap<String, ByteBuf>);

impl Trainer {
    fn parts(&mut self) -> impl Iterator<Item = (&'static str, &mut dyn Part)> {
        let Trainer { policy, collector, bonus, sampling, stats, config: _, rom: _, learner: _ } = self;
        PARTS.into_iter().zip::<[&mut dyn Part; 5]>([policy, collector, bonus, sampling, stats])
    }

    pub fn save(&mut self) -> Result<TrainerState> {
        let starts = self.collector.starts.as_ref().map(|starts| (STARTS, starts.saved().save()));
        self.parts()
            .map(|(name, part)| (name, part.state()))
            .chain(starts)
            .map(|(name, state)| Ok((name.to_owned(), state?.into())))
            .collect::<Result<_>>()
            .map(TrainerState)
    }

    /// Takes over a trainer that was saved under the config `old`, with the same game, emulators and replay size. What
    /// the changes to the config make meaningless starts afresh, and the result names each such thing. The replay's
    /// pixels follow, through `restore_pixels`.
    pub fn restore(
        &mut self,
        old: &Config,
        saved: &TrainerState,
        weights: &Arrays,
        optimiser: &Arrays,
    ) -> Result<Vec<&'static str>> {
        let (changes, mut afresh) = (Changes { old, keys: old.differences(&self.config) }, Vec::new());
        for (name, part) in self.parts() {
            let state = saved.0.get(name).with_context(|| format!("it has no part called {name}"))?;
            afresh.extend(
                part.take_over(state, &changes).with_context(|| format!("cannot read its part called {name}"))?,
            );
        }
        if self.config.restarting_envs() > 0 && !changes.touch("starts.trajectory") {
            let restore = || {
                let state = rmp_serde::from_slice(saved.0.get(STARTS).context("it is missing")?)?;
                Starts::restore(&self.config, &self.rom, state, !changes.end_episodes())
            };
            self.collector.starts = Some(restore().with_context(|| format!("cannot read its part called {STARTS}"))?);
        }
        afresh.extend(self.learner.take_over(&changes.keys, weights, optimiser)?);
        self.sampling.catch_up(&mut self.collector.replay)?;
        Ok(afresh)
    }

    /// Gives a trainer that has not ticked yet other weights than those drawn from its seed.
    pub fn load_weights(&mut self, weights: &Arrays) -> Result<()> {
        self.learner.restore(weights, &self.learner.optimiser()?)
    }

    /// Puts back consecutive frames of the replay, the first of which has the number `first`.
    pub fn restore_pixels(&mut self, first: u64, pixels: &[u8]) -> Result<()> {
        self.learner.store(first, pixels)
    }

    /// Gives up the steps that need these frames, whose pixels cannot be put back.
    pub fn lose_pixels(&mut self, frames: Range<u64>) {
        self.collector.lose_pixels(frames);
    }
}
