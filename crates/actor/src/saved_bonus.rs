//! A run's bonus on the host, taken from a checkpoint to follow an evaluated episode.

use anyhow::{Context, Result, bail};
use srex_atari::{Action, Observation, Outcome};
use srex_config::{Config, Frames};
use srex_learner::Metrics;

use crate::bonus::{self, HostBonus, HostBonusInput};
use crate::bonus_chain::BonusState;
use crate::collector::Transition;
use crate::evaluate::Moment;
use crate::saving::TrainerState;

/// A copy of the bonus, which goes on learning from one emulator's frames as it would in training.
pub struct SavedBonus {
    bonus: Box<dyn HostBonus>,
    threads: rayon::ThreadPool,
    /// The step that led to the next moment.
    last: Option<(Action, Outcome, Box<Observation>)>,
    frame_skip: u32,
    frame_count: Frames,
}

impl SavedBonus {
    /// For weights that were saved at `frame_count`. `None` unless the config's bonus is computed on the host. Only then is `saved` called.
    pub fn load(
        config: &Config,
        frame_count: Frames,
        saved: impl FnOnce() -> Result<TrainerState>,
    ) -> Result<Option<SavedBonus>> {
        let Some(mut bonus) = bonus::build(config)? else { return Ok(None) };
        let state: BonusState = rmp_serde::from_slice(saved()?.0.get("bonus").context("it has no part called bonus")?)?;
        bonus.restore(&state.source.context("it has no state of the bonus")?)?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        Ok(Some(SavedBonus { bonus, threads, last: None, frame_skip: config.env.frame_skip, frame_count }))
    }

    /// The bonus for reaching this moment's state, before β. It must be given each moment of an episode in turn.
    pub fn learn(&mut self, moment: &Moment) -> Result<f32> {
        let next = Outcome { reward: moment.reward, frames: self.frame_skip, end: None };
        let frame: &Observation = moment.observation.try_into()?;
        let last = self.last.replace((moment.action, next, Box::new(*frame)));
        let first = &[last.is_none()];
        let (action, outcome, previous_frame) = &last.unwrap_or((Action::NOOP, Outcome::default(), Box::new(*frame)));
        let transition = Transition {
            action: *action,
            outcome: *outcome,
            previous_frame,
            frame,
            ram: &moment.ram,
            lives: moment.lives,
        };
        let input = HostBonusInput {
            transitions: &[transition],
            first,
            frame_count: self.frame_count,
            features: &|| bail!("a bonus that reads the agent's features cannot be shown outside training"),
            threads: &self.threads,
            metrics: &mut Metrics::default(),
        };
        Ok(self.bonus.rewards(input)?[0])
    }
}
