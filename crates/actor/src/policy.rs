//! The part that chooses each emulator's action.

use anyhow::Result;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_atari::Action;
use srex_bonus::Checkpointed;
use srex_config::{Config, Reset};
use srex_learner::{Decisions, Metrics};

use crate::exploration::{self, Choice, ExplorationRule};
use crate::part::{Changes, Part, afresh};
use crate::random::epsilon_greedy;

pub(crate) struct Policy {
    /// One for each emulator.
    pub rules: Vec<Box<dyn ExplorationRule>>,
    legal_actions: Vec<u8>,
    rng: Xoshiro256PlusPlus,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct PolicyState {
    pub rules: Vec<ByteBuf>,
    pub rng: Xoshiro256PlusPlus,
}

impl Policy {
    pub fn new(config: &Config, legal_actions: Vec<u8>, rng: Xoshiro256PlusPlus) -> Result<Policy> {
        let rules = (0..config.actor.envs).map(|_| exploration::build(config)).collect::<Result<_>>()?;
        Ok(Policy { rules, legal_actions, rng })
    }

    pub fn act_at_random(&mut self) -> Vec<Action> {
        self.rules.iter().map(|_| epsilon_greedy(&mut self.rng, 1.0, &self.legal_actions, 0)).collect()
    }

    pub fn act(&mut self, decisions: &Decisions, epsilon: impl Fn(usize) -> f64, metrics: &mut Metrics) -> Vec<Action> {
        let (rules, rng) = (self.rules.iter_mut().enumerate(), &mut self.rng);
        rules.map(|(env, rule)| rule.act(Choice { decisions, env, epsilon: epsilon(env), rng, metrics })).collect()
    }
}

impl Part for Policy {
    fn state(&self) -> Result<Vec<u8>> {
        let rules = self.rules.iter().map(|rule| rule.save().map(ByteBuf::from)).collect::<Result<_>>()?;
        PolicyState { rules, rng: self.rng.clone() }.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let PolicyState { rules, rng } = rmp_serde::from_slice(state)?;
        let [new_seed, new_rule] = [Reset::RandomStreams, Reset::ExplorationRule].map(|it| changes.reset(it));
        if !new_seed {
            self.rng = rng;
        }
        for (rule, bytes) in self.rules.iter_mut().zip(rules).filter(|_| !new_rule) {
            rule.restore(&bytes)?;
            if changes.reset(Reset::Episodes) {
                rule.end_episode();
            }
        }
        Ok(afresh([(new_seed, "the random streams"), (new_rule, "the exploration rule")]))
    }
}
