//! Finding a sweep's runs again after a key was added to its grid or taken out.
//!
//! The grid's values are part of a run's name and folder. So the same settings may lie on disk under another name.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use srex_config::Config;

use super::file::setting;
use super::job::stored_config;
use crate::logs::CONFIG;

/// A config that a sweep has run, and the folder that it has under each game.
pub struct EarlierConfig {
    pub folder: OsString,
    pub config: Config,
}

/// The configs under a sweep's folder, by their [`signature`](Self::signature).
pub struct EarlierRuns<'a> {
    grid_keys: &'a [&'a str],
    found: HashMap<String, Vec<EarlierConfig>>,
}

impl<'a> EarlierRuns<'a> {
    /// Reads one run in each `out/GAME/CONFIG`, but for the config folders that the sweep has as its `own`.
    pub fn find(out: &Path, own: &HashSet<OsString>, grid_keys: &'a [&'a str]) -> EarlierRuns<'a> {
        let (mut earlier, mut seen) = (EarlierRuns { grid_keys, found: HashMap::new() }, own.clone());
        for path in entries(out).iter().flat_map(|game| entries(game)) {
            let folder = path.file_name().unwrap_or_default().to_owned();
            if !seen.contains(&folder)
                && let Some(config) = entries(&path).iter().find_map(|run| config_of(run))
            {
                seen.insert(folder.clone());
                earlier.found.entry(earlier.signature(&config)).or_default().push(EarlierConfig { folder, config });
            }
        }
        earlier
    }

    /// Those that are `config` under other names. `base` is its name without the grid's values.
    pub fn matching(&self, config: &Config, base: &str) -> Vec<&EarlierConfig> {
        if self.found.is_empty() {
            return Vec::new();
        }
        let values: Vec<String> = config.entries().iter().map(|(key, value)| setting(key, value)).collect();
        let is_same = |earlier: &&EarlierConfig| {
            let mut words = earlier.config.name.strip_prefix(base).unwrap_or("?").split(' ');
            words.next() == Some("") && words.all(|word| values.iter().any(|value| value == word))
        };
        self.found.get(&self.signature(config)).into_iter().flatten().filter(is_same).collect()
    }

    /// The settings that tell one of a sweep's configs from another.
    fn signature(&self, config: &Config) -> String {
        let counts = |key: &str| {
            (Config::affects_learning(key) && key != "game" && key != "seed") || self.grid_keys.contains(&key)
        };
        config.entries().iter().filter(|(key, _)| counts(key)).map(|(_, value)| value.to_string() + "\n").collect()
    }
}

/// In order, and none if the folder cannot be read.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The config of a run's folder `seed-N`, or the file `seed-N.toml` of a run that may still be queued.
fn config_of(path: &Path) -> Option<Config> {
    path.file_name()?.to_str()?.strip_prefix("seed-")?;
    let is_file = path.extension().is_some_and(|extension| extension == "toml");
    stored_config(path, &if is_file { path.to_owned() } else { path.join(CONFIG) })
}
