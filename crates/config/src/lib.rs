//! Every setting of a training run, and the built-in configs. It knows neither the emulator nor libtorch.
//!
//! A [`Config`] is always whole and checked. It is resolved from built-in configs, each of one [`ConfigKind`], from
//! files and from `KEY=VALUE` settings. [`Frames`] and [`Steps`] are the two clocks that its periods count in.
//!
//! ```
//! use srex_config::{Config, Frames};
//!
//! let config = Config::resolve(&["thesis+mmc".to_owned()], &["frames=5M".to_owned()])?;
//! assert_eq!((config.agent(), config.learner.batch, config.frames), (Some("mmc"), 32, Frames(5_000_000)));
//! # anyhow::Ok(())
//! ```

mod built_in;
mod check;
mod compare;
mod encoder;
mod keys;
mod migration;
mod number_or_default;
mod own_keys;
mod python_bonus;
mod registry;
mod resolve;
mod settings;
mod syntax;
#[cfg(test)]
mod tests;
mod units;

pub use built_in::{built_in_names, built_in_of_kind, is_recipe};
pub use check::within;
pub use compare::ConfigChange;
pub use encoder::{Convolution, EncoderInput, EncoderSetting, EncoderShape};
pub use keys::{ConfigKind, Reset};
pub use number_or_default::NumberOrDefault;
pub use python_bonus::{PYTHON_ADDED, PYTHON_BONUS, PYTHON_CODE, PythonBonus, python_json};
pub use registry::registered;
pub use resolve::MAX_FILE_BYTES;
pub use settings::*;
pub use syntax::{flatten, key_of, parse_toml};
pub use units::{Frames, Steps};
