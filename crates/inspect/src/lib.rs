//! Why an agent stalls: where it goes, dies and is paid, as one page. It knows no network and no files.
//!
//! A [`RecordedEpisode`] has an emulator's seed and each [`Decision`] of the agent. An [`Inspection`] plays those again, to
//! find the room or scene and the player's pixel at each step. Its [`Findings`] are the counts, and [`page`] draws them.
//!
//! ```
//! use srex_atari::{Action, Game, Protocol, Rom};
//! use srex_inspect::{Decision, Findings, Inspection, RecordedEpisode};
//!
//! // Walking left from the start of Montezuma's Revenge is a fall.
//! let rom = Rom::find(Game::parse("montezuma_revenge")?, &[])?;
//! let left = Decision { action: Action::LEFT, value: 0.0, bonus: None, psi_norm: None };
//! let episode = RecordedEpisode { emulator_seed: 0, decisions: vec![left; 15] };
//! let inspection = Inspection::new(&rom, Protocol::default(), vec![episode], &mut |_| ())?;
//! assert_eq!(Findings::of(&inspection).deaths[0].place, 1);
//! # anyhow::Ok(())
//! ```

mod findings;
mod inspection;
mod layers;
mod page;
mod places;
mod spots;
mod summary;
#[cfg(test)]
mod tests;

pub use findings::Findings;
pub use inspection::{Decision, Inspection, RecordedEpisode};
pub use page::page;
pub use summary::summary;
