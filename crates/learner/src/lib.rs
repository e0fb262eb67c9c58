//! The online and target networks, the optimiser, the replay's frames on the device, and one update. It knows neither
//! the emulator nor files.
//!
//! A [`Model`] is the two networks, and gives [`Decisions`] for states. A [`Learner`] adds what training needs, and
//! reports its losses as [`Metrics`]. A [`SyntheticLearner`] feeds one with random steps, to time or to check it.
//!
//! ```
//! use srex_config::Config;
//! use srex_learner::{Device, Model};
//!
//! let config = Config::resolve(&["dqn".to_owned()], &[])?;
//! let decisions = Model::new(&config, &Device::Cpu)?.infer(&[0; 2 * srex_spaces::STATE_BYTES])?;
//! assert_eq!((decisions.q.len(), decisions.greedy(0)), (2, 0));
//! # anyhow::Ok(())
//! ```

mod batch;
mod check;
mod decisions;
mod learned_options;
mod learner;
mod model;
mod optimiser;
mod params;
mod store;
mod synthetic;
#[cfg(test)]
mod tests;

pub use check::{Comparison, PlainResults, compare_with_the_cpu};
pub use decisions::Decisions;
pub use learned_options::LearnedOptions;
pub use learner::{GRADIENT_NORM, Learner, Pending, SampleValues};
pub use model::{Model, Representation};
pub use params::Arrays;
pub use srex_compute::{Device, DeviceChoice};
pub use srex_network::{STATE_VALUE, TD_ERROR};
pub use srex_stats::Metrics;
pub use store::StagedFrames;
pub use synthetic::SyntheticLearner;
