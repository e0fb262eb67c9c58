//! A count of the places that the sprites have been in: `sr-cells` with no discount, as its step size falls to 0.

use anyhow::Result;
use srex_config::Config;
use srex_counts::SuccessorCells;

use super::interface::HostBonus;

pub fn build(_: &Config) -> Result<Box<dyn HostBonus>> {
    Ok(Box::new(SuccessorCells::default()))
}
