//! Reading what runs have logged.

mod episodes;
mod find;
mod run;

pub use episodes::Episodes;
pub use find::find_logs;
pub use run::{LoggedRun, Naming, Visits};

pub(crate) const CONFIG: &str = "config.toml";
pub(crate) const EPISODES: &str = "episodes.csv";
/// The log of the code that produced the thesis's results.
const ORIGINAL: &str = "episodeResults.csv";
