//! Pseudo-counts: how often a frame has in effect been seen. It knows no emulator, network or config.
//!
//! [`TileCounts`] counts the small tiles that a frame is made of, [`SuccessorCounts`] also looks at what they lead to,
//! [`SuccessorCells`] counts the places of the sprites in each of the [`Scenes`], and [`Cts`] is a density model of the pixels.
//! Each learns the frames that it is given, and says how novel they were.
//!
//! ```
//! use srex_spaces::PIXELS;
//!
//! let (mut counts, grey, white) = (srex_counts::TileCounts::default(), [128; PIXELS], [255; PIXELS]);
//! (0..10_000).for_each(|_| drop(counts.learn(&[&grey])));
//! let bonuses = counts.learn(&[&grey, &white]);
//! assert!(bonuses[0] < 0.25 && bonuses[1] > 9.0);
//! ```

mod cells;
mod coarse;
mod cts;
mod scenes;
mod successor;
mod tiles;
mod visits;

pub use cells::{CellRule, CellVisit, SuccessorCells};
pub use cts::{Cts, LogProbability};
pub use scenes::{MOST_CELLS, SceneId, Scenes, TileSums, View};
pub use successor::SuccessorCounts;
pub use tiles::{TILES, TileCounts, Tiles};
pub use visits::Visits;
