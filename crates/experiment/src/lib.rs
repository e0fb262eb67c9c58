//! srex as a library: starting and continuing runs, and loading agents.
//! It prints nothing and parses no arguments. What a user should hear goes to a [`Notify`] callback.
//!
//! - [`ConfigSpec`] is what a user asks for: configs, a game and single settings.
//! - [`RunPlan`] decides whether that is a new run, one to continue or a finished one, and changes nothing yet.
//!   A new one may start from a [`Source`]: the weights or the whole state of an earlier run.
//! - [`Session`] is a run under way. Each step is logged, and checkpoints are made when due.
//! - [`TrainedAgent`] is a trained network with its config, from a run's folder or a weights file.
//!
//! ```
//! use srex_experiment::{TrainedAgent, ConfigSpec, RunPlan};
//! use srex_learner::Device;
//!
//! let folder = tempfile::tempdir()?;
//! let notify = &mut |notice: &str| eprintln!("{notice}");
//! let spec = ConfigSpec { configs: vec!["smoke".into()], game: Some("freeway".into()), sets: vec![] };
//! let spec = spec.set("frames", 100).set("network.channels", 8).set("network.features", 8);
//!
//! let plan = RunPlan::make(&spec, None, Some(folder.path()), notify)?;
//! let mut session = plan.start(&Device::Cpu, notify, &mut |_stage, _done, _total| Ok(()))?;
//! while !session.is_finished() {
//!     session.step()?;
//! }
//! session.save_and_wait()?;
//!
//! assert_eq!(TrainedAgent::load(folder.path(), &[], &Device::Cpu, notify)?.frames, 100);
//! # anyhow::Ok(())
//! ```

mod agent;
mod callbacks;
mod config_spec;
mod episode_bonus;
mod gymnasium;
mod path_check;
mod predictions;
mod python_link;
mod rom;
mod train;

pub use agent::TrainedAgent;
pub use callbacks::{LogPoint, Notify, StartProgress};
pub use config_spec::ConfigSpec;
pub use episode_bonus::EpisodeBonus;
pub use gymnasium::{is_gymnasium_id, under_protocol_of};
pub use path_check::serve_path_check;
pub use predictions::log_predictions;
pub use python_link::PythonLink;
pub use rom::find_rom;
pub use train::{FoundTrajectory, RunPlan, Session, Source};
