//! The ways to choose steps from the replay. Each is one file here, named in the list below. That of the best
//! episodes goes beside any of those.

pub(crate) mod best;
mod interface;

use anyhow::Result;
use srex_config::{Config, registered, registry};

pub use self::interface::Sampler;

type Build = fn(&Config) -> Result<Box<dyn Sampler>>;

registry!(SAMPLERS: Build = [uniform, recent, prioritised]);

/// Builds the sampler that `sampler.kind` names.
pub fn build(config: &Config) -> Result<Box<dyn Sampler>> {
    registered(SAMPLERS, &config.sampler.kind, "SAMPLERS in crates/actor/src/sampler/mod.rs")?(config)
}
