//! What an exploration rule is given, and what it must do.

use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::Action;
use srex_bonus::Checkpointed;
use srex_learner::{Decisions, Metrics};

/// What one emulator's action is chosen from.
pub struct Choice<'a> {
    /// What the network says about every emulator's state.
    pub decisions: &'a Decisions,
    /// This emulator's place in `decisions`.
    pub env: usize,
    /// The schedule's ε at this step.
    pub epsilon: f64,
    /// The only source of chance that is saved with the run.
    pub rng: &'a mut Xoshiro256PlusPlus,
    /// The mean of what is recorded here goes to TensorBoard.
    pub metrics: &'a mut Metrics,
}

/// Chooses the actions of one emulator, after the warm-up. Each emulator has an instance of its own.
pub trait ExplorationRule: Checkpointed {
    fn act(&mut self, choice: Choice) -> Action;

    /// Hears that its emulator's episode has ended.
    fn end_episode(&mut self) {}
}
