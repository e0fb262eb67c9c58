//! The names of a run's files.

pub const CONFIG: &str = "config.toml";
pub const EPISODES: &str = "episodes.csv";
/// The log of the code that produced the thesis's results.
pub const ORIGINAL: &str = "episodeResults.csv";
/// How the name of a log of Stable-Baselines3 ends.
pub const MONITOR: &str = "monitor.csv";
