//! Uniformly random play, through the pool that training uses.

use anyhow::Result;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Pool};
use srex_config::Config;

use crate::{RandomStream, World, rng};

/// Draws an action for each emulator of a pool.
pub struct RandomPolicy {
    envs: usize,
    choices: Vec<Action>,
    rng: Xoshiro256PlusPlus,
}

impl RandomPolicy {
    /// A policy, and the pool for it to play in.
    pub fn with_pool(world: &World, config: &Config, stream: RandomStream) -> Result<(Self, Pool)> {
        let (mut rng, envs) = (rng(config.seed, stream, 0), config.actor.envs);
        let pool = Pool::new(world.rom(), &srex_actor::protocol(&config.env), envs, config.threads(), rng.random())?;
        Ok((Self { envs, choices: world.actions().to_vec(), rng }, pool))
    }

    pub fn actions(&mut self) -> Vec<Action> {
        (0..self.envs).map(|_| *self.choices.choose(&mut self.rng).expect("a game has actions")).collect()
    }
}
