//! The heads on the encoder: the three built-in ones, and those that `[heads.NAME]` in a config adds.

pub mod decoder;
pub mod successor;
pub mod values;

use anyhow::{Context, Result};
use serde::Deserialize;
use srex_config::{Config, registry, within};

use crate::autograd::{Head, WeightedHead};
use crate::builder::Builder;

type Build = fn(&mut Builder, &Config) -> Result<Box<dyn Head>>;

registry!(HEADS: Build = [eigenoptions]);

/// The key that every head has.
#[derive(Deserialize)]
struct Keys {
    weight: f64,
}

/// Builds the heads that a config adds. One whose loss has no weight is left out.
pub fn build(builder: &mut Builder, config: &Config) -> Result<Vec<WeightedHead>> {
    let mut heads = Vec::new();
    for name in config.heads.keys() {
        let (_, build) = HEADS.iter().find(|(known, _)| known == name).with_context(|| {
            format!("the head {name} has a config but no code\nAdd it to HEADS in crates/network/src/heads/mod.rs.")
        })?;
        let Keys { weight } = config.head_keys(name)?;
        within(&format!("heads.{name}.weight"), weight, 0.0..=1e38)?;
        if weight > 0.0 {
            heads.push(WeightedHead::new(builder, name, weight, |builder| build(builder, config))?);
        }
    }
    Ok(heads)
}
