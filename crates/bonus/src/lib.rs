//! The exploration bonuses that are computed on the host, for the trainer and for Python. It knows no libtorch.
//!
//! Each is a [`HostBonus`] in one file here, named in the list below. It is given a [`Transition`] of each emulator, and
//! its state is [`Checkpointed`].
//!
//! ```
//! let config = srex_config::Config::resolve(&["sr-cells".to_owned()], &[])?;
//! let bonus = srex_bonus::build(&config)?.expect("it is one of these");
//! assert_eq!(bonus.needs(), srex_bonus::Needs::Rewards);
//! # anyhow::Ok(())
//! ```

mod checkpointed;
mod interface;

use anyhow::Result;
use srex_config::{Config, registered, registry};

pub use checkpointed::Checkpointed;
pub use interface::{Features, HostBonus, HostBonusInput, Needs, Transition};

type Build = fn(&Config) -> Result<Box<dyn HostBonus>>;

registry!(BONUSES: Build = [counts, cts, first_visits, sr_cells, sr_counts]);

/// Builds the bonus that `bonus.kind` names, if it is one of these.
pub fn build(config: &Config) -> Result<Option<Box<dyn HostBonus>>> {
    registered(BONUSES, &config.bonus.kind, "").ok().map(|build| build(config)).transpose()
}
