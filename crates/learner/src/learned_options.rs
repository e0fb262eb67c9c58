//! What the `eigenoptions` head says about one state.

use srex_config::Config;
use srex_spaces::ACTIONS;

use crate::decisions::{Decisions, best_action};

/// Option 2k climbs eigenvector k, and option 2k + 1 descends it. The constant eigenvector is left out.
pub struct LearnedOptions<'a> {
    /// Each eigenvector's value, the smoothest first.
    pub eigenvectors: &'a [f32],
    /// Each option's action values.
    pub q: &'a [[f32; ACTIONS]],
    legal_actions: &'a [u8],
}

impl<'a> LearnedOptions<'a> {
    /// Whether a config's network has that head.
    pub fn are_in(config: &Config) -> bool {
        config.heads.get("eigenoptions").and_then(|keys| keys.get("weight")?.as_float()).is_some_and(|it| it > 0.0)
    }

    /// The network that made the decisions must have the head.
    pub fn in_state(decisions: &'a Decisions, state: usize) -> LearnedOptions<'a> {
        LearnedOptions {
            eigenvectors: decisions.output("eigenoptions/eigenvectors", state),
            q: decisions.output("eigenoptions/q", state).as_chunks().0,
            legal_actions: &decisions.legal_actions,
        }
    }

    pub fn count(&self) -> usize {
        self.q.len()
    }

    /// An option's greedy action. It has none where it terminates, which is where no action has a positive value.
    pub fn action(&self, option: usize) -> Option<u8> {
        Some(best_action(&self.q[option], self.legal_actions)).filter(|&best| self.q[option][usize::from(best)] > 0.0)
    }
}
