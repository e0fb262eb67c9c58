//! The rules by which actions depart from the greedy ones. Each is one file here, named in the list below.

mod interface;
#[cfg(test)]
mod tests;

use anyhow::Result;
use srex_config::{Config, registered, registry};

pub use self::interface::{Choice, ExplorationRule};

type Build = fn(&Config) -> Result<Box<dyn ExplorationRule>>;

registry!(RULES: Build = [epsilon_greedy, ez, eigenoptions]);

/// Builds the rule that `exploration.kind` names, for one emulator.
pub fn build(config: &Config) -> Result<Box<dyn ExplorationRule>> {
    registered(RULES, &config.exploration.kind, "RULES in crates/actor/src/exploration/mod.rs")?(config)
}
