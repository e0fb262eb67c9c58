//! The rules by which actions depart from the greedy ones. Each is one file here, named in the list below.

mod interface;
#[cfg(test)]
mod tests;

use anyhow::{Context, Result};
use srex_config::{Config, registry};

pub use self::interface::{Choice, ExplorationRule};

type Build = fn(&Config) -> Result<Box<dyn ExplorationRule>>;

registry!(RULES: Build = [epsilon_greedy, ez, eigenoptions]);

/// Builds the rule that `exploration.kind` names, for one emulator.
pub fn build(config: &Config) -> Result<Box<dyn ExplorationRule>> {
    let kind = &config.exploration.kind;
    let (_, build) = RULES.iter().find(|(name, _)| name == kind).with_context(|| {
        format!("the rule {kind} has a config but no code\nAdd it to RULES in crates/actor/src/exploration/mod.rs.")
    })?;
    build(config)
}
