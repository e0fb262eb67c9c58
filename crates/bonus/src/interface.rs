//! What a bonus on the host is given, and what it must do.

use anyhow::{Result, bail};
use srex_atari::{Action, Outcome, Ram};
use srex_config::Frames;
use srex_spaces::Frame;
use srex_stats::Metrics;

use crate::checkpointed::Checkpointed;

/// One emulator's step.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    /// The emulator's number.
    pub env: usize,
    /// Whether it is the first step of its episode.
    pub is_first: bool,
    pub action: Action,
    pub outcome: Outcome,
    /// The frame that was acted on.
    pub previous_frame: &'a Frame,
    /// What the step led to. Where it ended the episode, these are from before the reset.
    pub frame: &'a Frame,
    pub ram: &'a Ram,
    pub lives: i32,
}

impl Transition<'_> {
    /// A step of which only the frame that it led to is known.
    pub fn to(env: usize, frame: &Frame) -> Transition<'_> {
        let (action, outcome) = (Action::NOOP, Outcome::default());
        Transition { env, is_first: false, action, outcome, previous_frame: frame, frame, ram: &[0; 128], lives: 0 }
    }
}

/// Computes φ of the states that were acted on, by the latest weights: a row of `network.features` for each emulator.
pub type Features<'a> = &'a dyn Fn() -> Result<Vec<f32>>;

/// One step of the emulators.
pub struct HostBonusInput<'a> {
    /// In the order of the emulators. In training, every emulator has one.
    pub transitions: &'a [Transition<'a>],
    /// The run's frames before these steps. The warm-up has none.
    pub frame_count: Frames,
    /// It costs nothing unless it is called.
    pub features: Features<'a>,
    /// The run's threads. A result must not depend on them.
    pub threads: Option<&'a rayon::ThreadPool>,
    /// The mean of what is recorded here goes to TensorBoard.
    pub metrics: &'a mut Metrics,
}

impl<'a> HostBonusInput<'a> {
    /// For steps that no trainer took.
    pub fn outside_training(transitions: &'a [Transition], frame_count: Frames, metrics: &'a mut Metrics) -> Self {
        let features = &|| bail!("a bonus that reads the agent's features cannot be computed outside training");
        HostBonusInput { transitions, frame_count, features, threads: None, metrics }
    }

    /// The frame that each step led to.
    pub fn frames(&self) -> Vec<&'a Frame> {
        self.transitions.iter().map(|transition| transition.frame).collect()
    }
}

/// How much of a step a bonus reads. Python's `srex.Bonus` has those that need no trainer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    /// `env` and `frame`.
    Frames,
    /// Those, `is_first` and the game's reward.
    Rewards,
    Trainer,
}

/// A measure of novelty that may keep any state. It sees each step once, from the first of the warm-up on.
pub trait HostBonus: Checkpointed + Send + Sync {
    /// The intrinsic reward of each transition, before β. Each must be finite.
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>>;

    fn needs(&self) -> Needs {
        Needs::Trainer
    }
}
