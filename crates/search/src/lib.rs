//! Search for a high score by restoring the emulator's state, in the manner of Go-Explore (Ecoffet et al. 2021). It knows
//! no network, no files and no particular game. docs/search.md describes the method.
//!
//! A [`Search`] goes on in rounds. Each restores some rarely visited states from an archive, plays random actions or a
//! known crossing from them, and archives what is rare again. Its [`SearchState`] holds the best [`Trajectory`], and is all that
//! must be saved. A [`Route`] is that trajectory without its loops, for an agent to follow.
//!
//! ```
//! use srex_atari::{Game, Rom};
//! use srex_search::{Search, Settings};
//!
//! let rom = Rom::find(Game::parse("ms_pacman")?, &[])?;
//! let mut search = Search::new(&rom, Settings { game: rom.game(), seed: 0, memory: 500_000_000 }, 1)?;
//! while search.progress().frames < 50_000 {
//!     search.round()?;
//! }
//! assert!(search.progress().best.score > 0);
//! # anyhow::Ok(())
//! ```

mod archive;
mod crossings;
mod dive;
mod locator;
mod player;
mod postponed;
mod repeats;
mod rollout;
mod rooms;
mod route;
mod search;
#[cfg(test)]
mod tests;
mod time_limit;
mod trajectory;
mod walk;

pub use locator::PlayerLocator;
pub use rooms::{Room, Rooms};
pub use route::{Advance, Progress, Route, Waypoint};
pub use search::{LEAST_MEMORY, Search, SearchState, Settings};
pub use trajectory::{FRAME_SKIP, MAX_FRAMES, Trajectory};
