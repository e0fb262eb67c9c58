//! Reading what runs have logged.

mod ancestry;
mod beside;
mod configs;
mod episodes;
mod evaluations;
mod find;
mod identity;
mod layout;
mod monitor;
mod monitor_files;
mod names;
mod options;
mod rooms;
mod run;
mod wrap;

pub(crate) use ancestry::Ancestry;
pub use beside::Failures;
pub(crate) use beside::{plain_or_compressed, read_decompressed};
pub(crate) use configs::{learning_settings, parse_config};
pub use episodes::{EpisodeRow, Episodes};
pub use evaluations::{EvaluationProtocol, LoggedEvaluation, read_evaluations};
pub use find::{find_logs, is_search};
pub(crate) use monitor::{is_of_one_life, lacks_frame_skip, needs_frame_skip};
pub(crate) use names::{CONFIG, EPISODES};
pub use options::{GameLookup, ReadOptions, ScoreSource};
pub(crate) use rooms::{RoomLog, SCREEN_HEIGHT, SCREEN_WIDTH};
pub use run::LoggedRun;
pub(crate) use run::nominal;
