//! Pseudo-counts from counts of the frame's tiles.

use anyhow::Result;
use srex_config::Config;
use srex_counts::TileCounts;

use super::interface::{HostBonus, HostBonusInput, Needs};

pub fn build(_: &Config) -> Result<Box<dyn HostBonus>> {
    Ok(Box::new(TileCounts::default()))
}

impl HostBonus for TileCounts {
    fn rewards(&mut self, input: HostBonusInput) -> Result<Vec<f32>> {
        Ok(self.learn(&input.frames()))
    }

    fn needs(&self) -> Needs {
        Needs::Frames
    }
}
