//! The heads on the encoder. Each is one file here, named in one of the two lists below.

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, registered, registry, within};

use crate::autograd::{Head, WeightedHead};
use crate::builder::Builder;
use crate::update::FusedHead;

type Build = fn(&mut Builder, &Config) -> Result<Box<dyn Head>>;
/// Gives `None` for a config that does not use the head.
type BuildFused = fn(&mut Builder, &Config) -> Option<Box<dyn FusedHead>>;

// Those that autograd differentiates. `[heads.NAME]` in a config adds one.
registry!(HEADS: Build = [eigenoptions]);

// Those with a backward pass of their own.
registry! { FUSED_HEADS: BuildFused = [successor, decoder] }

/// The key that every head of `HEADS` has.
#[derive(Deserialize)]
struct Keys {
    weight: f64,
}

pub fn build_fused(builder: &mut Builder, config: &Config) -> Vec<Box<dyn FusedHead>> {
    FUSED_HEADS.iter().filter_map(|(_, build)| build(builder, config)).collect()
}

/// Builds the heads that a config adds. One whose loss has no weight is left out.
pub fn build(builder: &mut Builder, config: &Config) -> Result<Vec<WeightedHead>> {
    let mut heads = Vec::new();
    for name in config.heads.keys() {
        let build = registered(HEADS, name, "HEADS in crates/network/src/heads/mod.rs")?;
        let Keys { weight } = config.head_keys(name)?;
        within(&format!("heads.{name}.weight"), weight, 0.0..=1e38)?;
        if weight > 0.0 {
            heads.push(WeightedHead::new(builder, name, weight, |builder| build(builder, config))?);
        }
    }
    Ok(heads)
}
