//! The successor representation (SR) as a count, over the tiles of `counts`.

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, within};
use srex_counts::SuccessorCounts;

use super::interface::{HostBonus, HostBonusInput, Needs};

#[derive(Deserialize)]
struct Keys {
    gamma: f32,
}

pub fn build(config: &Config) -> Result<Box<dyn HostBonus>> {
    let Keys { gamma } = config.bonus_keys()?;
    within("bonus.sr-counts.gamma", gamma, 0.0..=0.999)?;
    Ok(Box::new(SuccessorCounts::new(gamma)))
}

impl HostBonus for SuccessorCounts {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        Ok(self.learn(&Vec::from_iter(input.transitions.iter().map(|it| (it.env, it.frame)))))
    }

    fn needs(&self) -> Needs {
        Needs::Frames
    }
}
