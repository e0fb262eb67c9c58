//! The norm of a successor representation (SR) over the places that the sprites have been in.

use anyhow::Result;
use srex_config::{Config, within};
use srex_counts::{CellRule, SuccessorCells};

use super::interface::{HostBonus, HostBonusInput, Needs};

pub fn build(config: &Config) -> Result<Box<dyn HostBonus>> {
    let rule: CellRule = config.bonus_keys()?;
    within("bonus.sr-cells.gamma", rule.gamma, 0.0..=0.9999)?;
    within("bonus.sr-cells.step_size", rule.step_size, 0.0..=1.0)?;
    within("bonus.sr-cells.lag", rule.lag, 1..=1000)?;
    Ok(Box::new(SuccessorCells::new(rule)))
}

impl HostBonus for SuccessorCells {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        let visits =
            input.transitions.iter().map(|it| self.learn(it.env, it.frame, it.is_first, it.outcome.reward > 0));
        let (bonuses, norms): (_, Vec<f32>) = visits.map(|visit| (visit.bonus, visit.norm)).unzip();
        if self.has_norm() {
            input.metrics.record_all("bonus/psi_norm", &norms);
        }
        Ok(bonuses)
    }

    fn needs(&self) -> Needs {
        Needs::Rewards
    }
}
