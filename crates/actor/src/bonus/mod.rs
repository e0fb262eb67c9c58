//! The bonuses that are computed on the host, from each step's frames. Each is one file here, named in the list below.

mod interface;
pub(crate) mod stages;

use anyhow::Result;
use srex_config::{Config, registry};

pub use self::interface::{HostBonus, HostBonusInput};

type Build = fn(&Config) -> Result<Box<dyn HostBonus>>;

registry!(BONUSES: Build = [counts, cts, first_visits, sr_cells, sr_counts]);

/// Builds the bonus that `bonus.kind` names, if it is one of these. A file's name has `_` for any `-`.
pub fn build(config: &Config) -> Result<Option<Box<dyn HostBonus>>> {
    BONUSES
        .iter()
        .find(|(name, _)| *name == config.bonus.kind.replace('-', "_"))
        .map(|(_, build)| build(config))
        .transpose()
}
