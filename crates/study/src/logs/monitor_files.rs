//! Which files are logs of a `Monitor`, and which of those belong to one run.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use srex_input::{Sheet, read_start};

use super::names::MONITOR;

/// The columns of every monitor's log.
pub const COLUMNS: [&str; 3] = ["r", "l", "t"];
/// How much of a file is searched for them.
pub const HEADER_BYTES: u64 = 8192;
/// Words that mean one of a run's parallel environments where a number follows them, as in `env3`.
const ENVIRONMENT_WORDS: [&str; 4] = ["", "env", "rank", "worker"];

/// Whether a file has the name or the header of a monitor's log.
pub fn is_monitor(log: &Path) -> bool {
    let has_header = || read_start(log, HEADER_BYTES).is_ok_and(|start| Sheet::find(&start, &COLUMNS).is_some());
    // Reading the start of a pipe would use it up.
    before_ending(log).is_some() || (log.is_file() && has_header())
}

/// What a file's name has before `monitor.csv`, in lower case.
fn before_ending(log: &Path) -> Option<String> {
    log.file_name()?.to_string_lossy().to_lowercase().strip_suffix(MONITOR).map(str::to_owned)
}

/// The word and the numbers that tell a run's parallel environments apart. Stable-Baselines3 writes `3.monitor.csv`,
/// OpenAI Baselines `0.3.monitor.csv` with the process first, and people `env3.monitor.csv`.
pub fn environment_of(log: &Path) -> Option<(String, Vec<u32>)> {
    let name = before_ending(log)?;
    let name = name.strip_suffix(['.', '_', '-'])?;
    let (word, numbers) = name.split_at(name.find(|character: char| character.is_ascii_digit())?);
    let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    ENVIRONMENT_WORDS.contains(&word.trim_end_matches(['.', '_', '-'])).then(|| (word.to_owned(), numbers))
}

/// The logs of all the environments of the run that wrote `log`, in order. Any other log is a run by itself.
pub fn files_of_run(log: &Path) -> Result<Vec<PathBuf>> {
    let pattern = |file: &Path| environment_of(file).map(|(word, numbers)| (word, numbers.len()));
    let mut files = vec![log.to_owned()];
    if pattern(log).is_some() {
        let folder = log.with_file_name(".");
        let entries = fs::read_dir(&folder).with_context(|| format!("cannot read {}", folder.display()))?;
        let beside = entries.flatten().map(|entry| log.with_file_name(entry.file_name()));
        files.extend(beside.filter(|file| file != log && pattern(file) == pattern(log)));
        files.sort_by_key(|file| environment_of(file));
    }
    Ok(files)
}
