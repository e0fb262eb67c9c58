//! Sorting runs into groups that differ only in their seeds and budgets.

use std::collections::{BTreeMap, BTreeSet};

use srex_config::{Config, Frames};
use srex_input::format_count;
use srex_plot::one_line;

use super::published::{PublishedScore, published};
use crate::logs::LoggedRun;

/// The runs of one game and config, by seed.
pub struct Group {
    pub game: String,
    /// The config's name, with the settings that tell it from others of that name.
    pub config: String,
    pub runs: Vec<LoggedRun>,
    /// The thesis's scores for this game and agent. There are none if the protocol is not the thesis's.
    pub published: Vec<&'static PublishedScore>,
}

/// A run's settings that affect learning, but for its game and seed.
fn settings(run: &LoggedRun) -> BTreeMap<String, String> {
    let entries = run.config.entries().into_iter();
    let learning = entries.filter(|(key, _)| Config::affects_learning(key) && key != "game" && key != "seed");
    let mut settings: BTreeMap<_, _> = learning.map(|(key, value)| (key, value.to_string().replace('"', ""))).collect();
    settings
        .insert("folder".to_owned(), run.family.as_ref().map(|path| path.display().to_string()).unwrap_or_default());
    settings
}

/// Groups by game, then config.
pub fn group(runs: Vec<LoggedRun>) -> Vec<Group> {
    let settings: Vec<_> = runs.iter().map(settings).collect();
    let mut values: BTreeMap<(String, &str), BTreeSet<&str>> = BTreeMap::new();
    for (run, settings) in runs.iter().zip(&settings) {
        for (key, value) in settings {
            values.entry((run.config.name.clone(), key)).or_default().insert(value);
        }
    }
    // The settings are part of the key, so that no choice of names can bring different configs together.
    let mut groups: BTreeMap<_, Vec<LoggedRun>> = BTreeMap::new();
    for (run, settings) in runs.into_iter().zip(&settings) {
        let name = &run.config.name;
        let varying = settings.iter().filter(|(key, _)| values[&(name.clone(), key.as_str())].len() > 1);
        let label = varying.fold(name.clone(), |label, (key, value)| format!("{label} {key}={value}"));
        groups.entry((run.config.game.clone(), one_line(&label), settings)).or_default().push(run);
    }
    groups.into_iter().map(|((game, config, _), runs)| Group::new(game, config, runs)).collect()
}

impl Group {
    fn new(game: String, config: String, mut runs: Vec<LoggedRun>) -> Group {
        runs.sort_by_key(|run| run.config.seed);
        let own = &runs[0].config;
        let same_protocol = !own.differences(&Config::default()).iter().any(|key| key.starts_with("env."));
        let agent = own.agent().filter(|_| same_protocol);
        let published = published(&game).filter(|score| Some(score.agent.as_str()) == agent).collect();
        Group { game, config, runs, published }
    }

    /// The runs that have played this far.
    pub fn reaching(&self, frames: Frames) -> impl Iterator<Item = &LoggedRun> {
        self.runs.iter().filter(move |run| run.reached >= frames)
    }

    pub fn budgets(&self) -> BTreeSet<Frames> {
        self.runs.iter().map(|run| run.config.frames).collect()
    }

    /// What is amiss with single runs.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for run in &self.runs {
            let (place, budget) = (run.place().display(), format_count(run.config.frames.0));
            if !run.finished() {
                notes.push(format!("{place} is unfinished, at {} of {budget} frames.", format_count(run.reached.0)));
            }
            if run.episodes.count(run.reached) == 0 {
                notes.push(format!("{place} has no finished episode, and so no score."));
            }
            if self.game == LoggedRun::UNKNOWN_GAME {
                notes.push(format!("{place} does not say which game it played: name it with --game."));
            }
        }
        for pair in self.runs.windows(2) {
            if pair[0].family.is_none() && pair[0].config.seed == pair[1].config.seed {
                let (first, second, seed) = (pair[0].place().display(), pair[1].place().display(), pair[0].config.seed);
                notes.push(format!("{first} and {second} have the same seed, {seed}, yet count as two."));
            }
        }
        notes.iter().map(|note| one_line(note)).collect()
    }
}
