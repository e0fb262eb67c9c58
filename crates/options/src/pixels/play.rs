//! Uniformly random play, through the pool that training uses.

use anyhow::Result;
use rand::Rng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Pool};
use srex_config::Config;

use crate::{RandomStream, World, rng};

pub struct RandomPlay {
    pub pool: Pool,
    /// What each emulator played last.
    pub played: Vec<Action>,
    choices: Vec<Action>,
    rng: Xoshiro256PlusPlus,
}

impl RandomPlay {
    pub fn new(world: &World, config: &Config, stream: RandomStream) -> Result<Self> {
        let (mut rng, envs) = (rng(config.seed, stream, 0), config.actor.envs);
        let pool = Pool::new(world.rom(), &srex_actor::protocol(&config.env), envs, config.threads(), rng.random())?;
        Ok(Self { pool, played: vec![Action::NOOP; envs], choices: world.actions().to_vec(), rng })
    }

    /// Plays a step in every emulator.
    pub fn step(&mut self) -> Result<()> {
        self.played.fill_with(|| *self.choices.choose(&mut self.rng).expect("a game has actions"));
        self.pool.send(&self.played);
        self.pool.recv()
    }
}
