//! Pseudo-counts from a context-tree switching (CTS) density model, after Bellemare et al. 2016.

use anyhow::Result;
use srex_config::Config;
use srex_counts::Cts;

use super::interface::{HostBonus, HostBonusInput, Needs};

pub fn build(_: &Config) -> Result<Box<dyn HostBonus>> {
    Ok(Box::new(Cts::default()))
}

impl HostBonus for Cts {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        let learned = self.learn(&input.frames(), input.threads);
        learned.iter().for_each(|frame| input.metrics.record("bonus/log_probability", frame.before));
        Ok(learned.into_iter().map(|frame| frame.bonus() as f32).collect())
    }

    fn needs(&self) -> Needs {
        Needs::Frames
    }
}
