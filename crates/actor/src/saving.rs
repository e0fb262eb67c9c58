//! Saving a trainer, and taking a saved one over. Each part does that for itself.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_config::{Config, Reset};
use srex_learner::Arrays;

use crate::bonus_chain::BonusState;
use crate::part::{Changes, Part};
use crate::trainer::Trainer;

/// Everything of a trainer but the learner's arrays and the replay's pixels.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TrainerState(pub(crate) BTreeMap<String, ByteBuf>);

impl TrainerState {
    pub(crate) fn part(&self, name: &str) -> Result<&[u8]> {
        Ok(self.0.get(name).with_context(|| format!("it has no part called {name}"))?)
    }

    /// The state of its bonus on the host, if it has one of up to `most_bytes`.
    pub fn bonus_model(&self, most_bytes: usize) -> Result<Option<Vec<u8>>> {
        let part = Some(self.part("bonus")?).filter(|part| part.len() <= most_bytes);
        let state = part.map(rmp_serde::from_slice::<BonusState>).transpose()?;
        Ok(state.and_then(|state| state.source).map(ByteBuf::into_vec))
    }
}

impl Trainer {
    /// Each with the name under which it is stored.
    fn parts(&mut self) -> impl Iterator<Item = (&'static str, &mut dyn Part)> {
        let Trainer { policy, collector, starts, bonus, sampling, stats, config: _, rom: _, learner: _, locator: _ } =
            self;
        let names = ["policy", "collector", "starts", "bonus", "sampling", "stats"];
        names.into_iter().zip::<[&mut dyn Part; 6]>([policy, collector, starts, bonus, sampling, stats])
    }

    pub fn save(&mut self) -> Result<TrainerState> {
        let states = self.parts().map(|(name, part)| Ok((name.to_owned(), part.state()?.into())));
        states.collect::<Result<_>>().map(TrainerState)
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
        let (keys, mut afresh) = (old.differences(&self.config), Vec::new());
        let changes = Changes { old, resets: keys.iter().flat_map(|key| self.config.resets(key)).copied().collect() };
        for (name, part) in self.parts() {
            let taken = part.take_over(saved.part(name)?, &changes);
            afresh.extend(taken.with_context(|| format!("cannot read its part called {name}"))?);
        }
        if keys.is_empty() {
            self.learner.restore(weights, optimiser)?;
        } else {
            let keeps_averages = !changes.reset(Reset::Optimiser);
            self.learner.take_over(weights, keeps_averages.then_some(optimiser))?;
            afresh.extend((!keeps_averages).then_some("the optimiser"));
        }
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
        self.collector.replay.lose(frames);
    }
}
