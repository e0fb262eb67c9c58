//! What a stage of the bonus must do.

use srex_bonus::{Checkpointed, Transition};

/// Reshapes the bonuses that the source, or the stage before, has given.
pub trait Stage: Checkpointed {
    /// Changes the bonus of each emulator's transition.
    fn apply(&mut self, transitions: &[Transition], bonuses: &mut [f32]);

    /// Hears that the episodes under way will not go on.
    fn abandon_episodes(&mut self) {}
}
