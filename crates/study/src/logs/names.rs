//! The names of a run's files.

use std::path::Path;

pub const CONFIG: &str = "config.toml";
pub const EPISODES: &str = "episodes.csv";
/// The log of the code that produced the thesis's results.
pub const ORIGINAL: &str = "episodeResults.csv";
/// How the name of a log of Stable-Baselines3 ends.
pub const MONITOR: &str = "monitor.csv";

/// Whether a file has this name, in any case, compressed or not.
pub fn is_called(file: &Path, name: &str) -> bool {
    file.file_name()
        .is_some_and(|own| own.eq_ignore_ascii_case(name) || own.eq_ignore_ascii_case(format!("{name}.zst")))
}
