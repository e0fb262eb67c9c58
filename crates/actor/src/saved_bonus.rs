//! A run's bonus on the host, taken from its weights or its checkpoint to follow an evaluated episode.

use anyhow::Result;
use srex_atari::{Action, Observation, Outcome};
use srex_bonus::{HostBonus, HostBonusInput, Transition};
use srex_config::{Config, Frames};
use srex_learner::Metrics;

use crate::evaluate::{Moment, PSI_NORM};

/// A copy of the bonus, which goes on learning from one emulator's frames as it would in training.
pub struct SavedBonus {
    bonus: Box<dyn HostBonus>,
    /// The step that led to the next moment.
    last: Option<(Action, Outcome, Box<Observation>)>,
    frame_skip: u32,
    frame_count: Frames,
    /// What it recorded of the last moment.
    metrics: Metrics,
}

impl SavedBonus {
    /// For weights that were saved at `frame_count`. `None` unless the config's bonus is computed on the host. Only then
    /// is `state` asked for.
    pub fn load(
        config: &Config,
        frame_count: Frames,
        state: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Option<SavedBonus>> {
        let Some(mut bonus) = srex_bonus::build(config)? else { return Ok(None) };
        bonus.restore(&state()?)?;
        Ok(Some(SavedBonus {
            bonus,
            last: None,
            frame_skip: config.env.frame_skip,
            frame_count,
            metrics: Metrics::default(),
        }))
    }

    /// The bonus for reaching this moment's state, before β. It must be given each moment of an episode in turn.
    pub fn learn(&mut self, moment: &Moment) -> Result<f32> {
        let next = Outcome { reward: moment.reward, frames: self.frame_skip, end: None };
        let frame = moment.whole_observation;
        let last = self.last.replace((moment.action, next, Box::new(*frame)));
        let mut step = Transition { is_first: true, ram: &moment.ram, lives: moment.lives, ..Transition::to(0, frame) };
        if let Some((action, outcome, previous_frame)) = &last {
            step = Transition { is_first: false, action: *action, outcome: *outcome, previous_frame, ..step };
        }
        self.metrics = Metrics::default();
        Ok(self.bonus.rewards(HostBonusInput::outside_training(&[step], self.frame_count, &mut self.metrics))?[0])
    }

    /// ‖ψ‖ of the last moment that it learned, if the bonus has a successor representation that reports one.
    pub fn psi_norm(&self) -> Option<f32> {
        self.metrics.mean(PSI_NORM).map(|norm| norm as f32)
    }
}
