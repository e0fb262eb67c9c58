//! A learner fed with random frames, for timing it apart from the emulators.

use std::time::Instant;

use crate::{Device, Learner};
use anyhow::Result;
use rand::{Rng, RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_config::Config;
use srex_replay::{Sample, StateRows};
use srex_spaces::{ACTIONS, PIXELS};

const FRAMES: u32 = 4096;

pub struct SyntheticLearner {
    pub learner: Learner,
    samples: Vec<Sample>,
    states: Vec<StateRows>,
}

impl SyntheticLearner {
    pub fn new(config: &Config, device: &Device) -> Result<SyntheticLearner> {
        let mut config = config.clone();
        config.replay.capacity = FRAMES.into();
        let (mut learner, mut rng) = (Learner::new(&config, device)?, Xoshiro256PlusPlus::seed_from_u64(0));
        let mut pixels = vec![0; FRAMES as usize * PIXELS];
        rng.fill_bytes(&mut pixels);
        learner.store(0, &pixels)?;
        let states = (0..config.actor.envs).map(|_| std::array::from_fn(|_| rng.random_range(0..FRAMES))).collect();
        let sample = |_| Sample {
            rows: std::array::from_fn(|_| rng.random_range(0..FRAMES)),
            action: rng.random_range(0..ACTIONS as u8),
            reward: rng.random(),
            not_terminal: true,
            mc_return: rng.random(),
        };
        Ok(SyntheticLearner { learner, samples: (0..config.learner.batch).map(sample).collect(), states })
    }

    /// The seconds that an update takes, as the mean of `updates`, and those that a decision takes.
    pub fn time(&mut self, updates: u32) -> Result<(f64, f64)> {
        let start = Instant::now();
        (0..updates).try_for_each(|_| self.learner.update(&self.samples))?;
        // Reading a frame back waits for the device.
        self.learner.pixels(&[0])?;
        let (update, start) = (start.elapsed().as_secs_f64() / f64::from(updates), Instant::now());
        self.learner.decide(&self.states)?.wait()?;
        Ok((update, start.elapsed().as_secs_f64()))
    }
}
