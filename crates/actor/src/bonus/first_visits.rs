//! A count of the places that the sprites have been in, which is paid once between two rewards.

use anyhow::Result;
use srex_config::Config;
use srex_counts::FirstVisits;

use super::interface::{HostBonus, HostBonusInput};

pub fn build(_: &Config) -> Result<Box<dyn HostBonus>> {
    Ok(Box::new(FirstVisits::default()))
}

impl HostBonus for FirstVisits {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        let steps = input.transitions.iter().zip(input.first).enumerate();
        Ok(steps.map(|(env, (step, &first))| self.learn(env, step.frame, first || step.outcome.reward != 0)).collect())
    }
}
