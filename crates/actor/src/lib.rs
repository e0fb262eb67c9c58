//! The loops in which the emulator and the learner meet: training and evaluation. It knows no files.
//!
//! A [`Trainer`] ticks: its [`Collector`] steps every emulator into the replay, while the learner updates. Three of its
//! parts can be replaced, each with state that is saved with the run: an [`ExplorationRule`] chooses the actions, a
//! [`HostBonus`] can give the bonuses, and a [`Sampler`] draws the batches. An [`Evaluation`] plays with fixed weights.
//!
//! ```
//! use srex_atari::{Game, Rom};
//! use srex_config::{Config, Steps};
//!
//! let config = Config::resolve(&["smoke+dqn".to_owned()], &["actor.warmup_steps=0".to_owned()])?;
//! let rom = Rom::find(Game::parse("pong")?, &[])?;
//! let mut trainer = srex_actor::Trainer::new(&config, &rom, &srex_learner::Device::Cpu)?;
//! trainer.tick()?;
//! assert_eq!(trainer.stats().steps, Steps(4));
//! # anyhow::Ok(())
//! ```

mod assembly;
mod bonus_chain;
mod collector;
mod distinct_frames;
mod evaluate;
mod exploration;
mod footage;
mod migration;
mod part;
mod policy;
mod positions;
mod protocol;
mod random;
mod returns;
mod rooms;
mod sampler;
mod sampling;
mod saved_bonus;
mod saving;
mod stages;
mod starts;
mod stats;
#[cfg(test)]
mod tests;
mod trainer;

pub use collector::{Collector, Teacher};
pub use evaluate::{Evaluation, Moment, Played};
pub use exploration::{Choice, ExplorationRule};
pub use footage::Footage;
pub use migration::EarlierTrainerState;
pub use positions::PositionCounts;
pub use protocol::protocol;
pub use rooms::ReachedRoom;
pub use sampler::Sampler;
pub use saved_bonus::SavedBonus;
pub use saving::TrainerState;
pub use srex_bonus::{Checkpointed, HostBonus, HostBonusInput, Transition};
pub use stats::{Episode, RunStats};
pub use trainer::{Diverged, Tick, Trainer};
