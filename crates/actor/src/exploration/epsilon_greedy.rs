//! ε-greedy: with the chance ε any action, and otherwise the one with the highest value.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srex_atari::Action;
use srex_config::Config;

use super::interface::{Choice, ExplorationRule};
use crate::random::epsilon_greedy;

#[derive(Serialize, Deserialize)]
struct EpsilonGreedy;

pub fn build(_: &Config) -> Result<Box<dyn ExplorationRule>> {
    Ok(Box::new(EpsilonGreedy))
}

impl ExplorationRule for EpsilonGreedy {
    fn act(&mut self, choice: Choice) -> Action {
        epsilon_greedy(choice.rng, choice.epsilon, &choice.decisions.legal_actions, choice.decisions.greedy(choice.env))
    }
}
