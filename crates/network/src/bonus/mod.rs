//! The bonuses that are computed on the device, with the network. Each is one file here, named in the list below.

mod interface;
mod size;

use anyhow::Result;
use srex_config::{Config, registered, registry};

pub use self::interface::{BonusInput, DeviceBonus};
use crate::builder::Builder;

type Build = fn(&mut Builder, &Config) -> Result<Box<dyn DeviceBonus>>;

registry!(BONUSES: Build = [sr, rnd, pixelcnn]);

/// Builds the bonus that `bonus.kind` names, if it is one of these.
pub fn build(builder: &mut Builder, config: &Config) -> Result<Option<Box<dyn DeviceBonus>>> {
    registered(BONUSES, &config.bonus.kind, "").ok().map(|build| build(builder, config)).transpose()
}
