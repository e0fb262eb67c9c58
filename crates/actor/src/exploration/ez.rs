//! εz-greedy (Dabney et al. 2021): with the chance ε, a random action is held for n steps, where P(n) ∝ 1/n².

use std::sync::LazyLock;

use anyhow::Result;
use rand::Rng;
use rand::distr::weighted::WeightedIndex;
use serde::{Deserialize, Serialize};
use srex_atari::Action;
use srex_config::Config;

use super::interface::{Choice, ExplorationRule};
use crate::random::epsilon_greedy;

const LONGEST_HOLD: u32 = 10_000;

/// The distribution of n − 1.
static FURTHER_STEPS: LazyLock<WeightedIndex<f64>> = LazyLock::new(|| {
    WeightedIndex::new((1..=LONGEST_HOLD).map(|n| 1.0 / f64::from(n * n))).expect("the weights are positive")
});

#[derive(Serialize, Deserialize)]
struct EzGreedy {
    action: Action,
    /// For how many more steps the action is held.
    steps_left: usize,
}

pub fn build(_: &Config) -> Result<Box<dyn ExplorationRule>> {
    Ok(Box::new(EzGreedy { action: Action::NOOP, steps_left: 0 }))
}

impl ExplorationRule for EzGreedy {
    fn act(&mut self, Choice { decisions, env, epsilon, rng, metrics }: Choice) -> Action {
        if self.steps_left == 0 {
            let explores = rng.random_bool(epsilon);
            self.action = epsilon_greedy(rng, explores.into(), &decisions.legal_actions, decisions.greedy(env));
            self.steps_left = if explores { 1 + rng.sample(&*FURTHER_STEPS) } else { 0 };
        }
        metrics.record("actor/option_share", f64::from(self.steps_left > 0));
        self.steps_left = self.steps_left.saturating_sub(1);
        self.action
    }

    fn end_episode(&mut self) {
        self.steps_left = 0;
    }
}
