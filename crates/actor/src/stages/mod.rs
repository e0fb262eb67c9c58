//! The stages that a bonus passes through. Each is one file here, named in the list below in the order in which they apply.

mod interface;
mod moments;

use srex_config::{Config, registry};

pub use self::interface::Stage;

/// Gives `None` for a config that does not use the stage.
type Build = fn(&Config) -> Option<Box<dyn Stage>>;

registry!(STAGES: Build = [episodic, centred, normalised]);

/// The stages that a config uses. Each has the name of its key in `[bonus]`.
pub fn build(config: &Config) -> Vec<(&'static str, Box<dyn Stage>)> {
    STAGES.iter().filter_map(|(name, build)| Some((*name, build(config)?))).collect()
}
