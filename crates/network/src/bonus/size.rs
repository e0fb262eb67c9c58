//! The size of a bonus that has networks of its own.

use serde::Deserialize;
use srex_config::Config;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    /// Small beside an encoder of halved frames, and otherwise as published.
    Auto,
    Small,
    Published,
}

impl Size {
    pub fn is_small(self, config: &Config) -> bool {
        match self {
            Size::Auto => config.encoder().input.is_halved(),
            Size::Small => true,
            Size::Published => false,
        }
    }
}
