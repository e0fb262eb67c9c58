//! What the agent makes of each state of the episodes that it plays.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use srex_actor::Moment;
use srex_experiment::{EpisodeBonus, TrainedAgent};
use srex_inspect::{Decision, RecordedEpisode};
use srex_learner::Device;
use srex_lite::output::notify;

pub struct Recording<'a> {
    weights: &'a Path,
    device: &'a Device,
    /// An agent that is not playing, if its bonus is at hand. That may learn along an episode, so each gets a copy.
    idle: Option<TrainedAgent>,
    /// Those of the episodes under way.
    bonuses: BTreeMap<usize, Option<EpisodeBonus>>,
    episodes: BTreeMap<usize, RecordedEpisode>,
    /// Why the bonus is left out, if it is.
    notes: Vec<String>,
}

impl<'a> Recording<'a> {
    pub fn new(weights: &'a Path, sets: &[String], device: &'a Device) -> Result<Recording<'a>> {
        let (agent, mut notes) = (TrainedAgent::load(weights, sets, device, &mut |_| ())?, Vec::new());
        let first = EpisodeBonus::load(weights, &agent, device, &mut |note| notes.push(note.to_owned()))?;
        notes.iter().for_each(|note| notify(note));
        let idle = first.is_some().then_some(agent);
        Ok(Recording { weights, device, idle, bonuses: [(0, first)].into(), episodes: BTreeMap::new(), notes })
    }

    pub fn add(&mut self, moment: &Moment) -> Result<()> {
        let mut model = match (self.bonuses.remove(&moment.episode), &self.idle) {
            (None, Some(agent)) => EpisodeBonus::load(self.weights, agent, self.device, &mut notify)?,
            (own, _) => own.flatten(),
        };
        let values = moment.legal_actions.iter().map(|&action| moment.q[usize::from(action)]);
        let decision = Decision {
            action: moment.action,
            value: values.fold(f32::NEG_INFINITY, f32::max),
            bonus: model.as_mut().map(|model| model.of(moment)).transpose()?,
            psi_norm: model.as_ref().and_then(EpisodeBonus::psi_norm).or(moment.psi_norm),
        };
        self.bonuses.extend((!moment.is_last).then_some((moment.episode, model)));
        let episode = self.episodes.entry(moment.episode).or_default();
        episode.emulator_seed = moment.emulator_seed;
        episode.decisions.push(decision);
        Ok(())
    }

    /// The episodes in order, and the notes.
    pub fn finish(self) -> (Vec<RecordedEpisode>, Vec<String>) {
        (self.episodes.into_values().collect(), self.notes)
    }
}
