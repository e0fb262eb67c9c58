//! Which steps can be sampled, with their n-step and Monte-Carlo returns. It knows neither tensors nor the emulator.
//!
//! The frames of all emulators enter one ring in the order in which they arrive, each stored once. A [`Replay`] keeps
//! the links between them and each [`Step`] taken, with its raw rewards. [`Returns`] says what is made of those. A
//! [`Sample`] names frames by their [`Row`] in that ring, and whoever holds the pixels looks the rows up.
//! The replay also marks the steps that leave the way to the [`Record`]. [`BestEpisodes`] keeps the episodes with the
//! highest scores from being overwritten.
//!
//! ```
//! use srex_replay::{Replay, Returns, Step};
//!
//! let mut replay = Replay::new(100, 1, Returns::of_one_step(0.5));
//! replay.begin(0);
//! replay.step(0, Step { action: 3, bonus: 0.25, ..Step::default() });
//! assert_eq!(replay.ready(), 0);
//! replay.step(0, Step { action: 1, game_reward: 100.0, terminated: true, ..Step::default() });
//! assert_eq!(replay.get(0).unwrap().mc_return, 0.25 + 0.5 * 1.0);
//! ```

mod best;
mod record;
mod replay;
mod returns;
mod sample;
mod slot;
mod stored;
#[cfg(test)]
mod tests;

pub use best::BestEpisodes;
pub use record::Record;
pub use replay::Replay;
pub use returns::{MonteCarlo, Returns, Rewards};
pub use sample::{IntrinsicReturn, NStep, Row, Sample, StateRows, Step};
pub use slot::Slot;
pub use stored::StoredReplay;
