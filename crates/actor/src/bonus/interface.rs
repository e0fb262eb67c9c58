//! What a bonus on the host is given, and what it must do.

use anyhow::Result;
use srex_atari::Observation;
use srex_config::Frames;
use srex_learner::Metrics;

use crate::checkpointed::Checkpointed;
use crate::collector::{Features, Transition};

/// One step of every emulator.
pub struct HostBonusInput<'a> {
    /// In the order of the emulators.
    pub transitions: &'a [Transition<'a>],
    /// Whether each is the first step of its episode.
    pub first: &'a [bool],
    /// The run's frames before these steps. The warm-up has none.
    pub frame_count: Frames,
    /// It costs nothing unless it is called.
    pub features: Features<'a>,
    /// The run's threads. A result must not depend on their number.
    pub threads: &'a rayon::ThreadPool,
    /// The mean of what is recorded here goes to TensorBoard.
    pub metrics: &'a mut Metrics,
}

impl<'a> HostBonusInput<'a> {
    /// The frame that each step led to.
    pub fn frames(&self) -> Vec<&'a Observation> {
        self.transitions.iter().map(|transition| transition.frame).collect()
    }
}

/// A measure of novelty that may keep any state. It sees each step once, from the first of the warm-up on.
pub trait HostBonus: Checkpointed {
    /// The intrinsic reward of each transition, before β. Each must be finite.
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>>;
}
