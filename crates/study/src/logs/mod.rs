//! Reading what runs have logged.

mod beside;
mod episodes;
mod evaluations;
mod find;
mod identity;
mod layout;
mod monitor;
mod names;
mod options;
mod rooms;
mod run;
mod wrap;

pub(crate) use beside::Failures;
pub(crate) use episodes::Episodes;
pub(crate) use evaluations::{EvaluatedEpisode, read_evaluations};
pub(crate) use find::find_logs;
pub(crate) use monitor::{is_monitor, needs_frame_skip};
pub(crate) use names::{CONFIG, EPISODES};
pub use options::{GameLookup, ReadOptions};
pub(crate) use rooms::{RoomLog, SCREEN_WIDTH};
pub use run::LoggedRun;
