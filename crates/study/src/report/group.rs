//! Sorting runs into groups that differ only in their seeds and budgets.

use std::collections::{BTreeMap, BTreeSet};

use srex_config::{Config, Frames};
use srex_plot::one_line;

use super::published::{PublishedScore, published};
use crate::logs::LoggedRun;

/// The settings that a protocol's name always gives. It gives the others only where they are not the thesis's.
const MAIN_PROTOCOL_KEYS: [&str; 2] = ["env.sticky", "env.frame_skip"];

/// The runs of one game and config, by seed.
pub struct Group {
    pub game: String,
    /// The config's name, with the settings that tell it from others of that name.
    pub config: String,
    pub runs: Vec<LoggedRun>,
    /// How the game was played, such as `sticky=0.25 frame_skip=5`.
    pub protocol: String,
    /// Whether another group of the report has another protocol.
    pub protocols_differ: bool,
    /// The thesis's scores for this game and agent. There are none unless the runs are known to be of that agent, under
    /// the thesis's protocol.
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
        let varying = varying.filter(|(_, value)| !value.is_empty());
        let label = varying.fold(name.clone(), |label, (key, value)| format!("{label} {key}={value}"));
        groups.entry((run.config.game.clone(), one_line(&label), settings)).or_default().push(run);
    }
    let mut groups: Vec<Group> =
        groups.into_iter().map(|((game, name, _), runs)| Group::new(game, name, runs)).collect();
    let protocols_differ = groups.iter().any(|group| group.protocol != groups[0].protocol);
    groups.iter_mut().for_each(|group| group.protocols_differ = protocols_differ);
    groups
}

impl Group {
    fn new(game: String, config: String, mut runs: Vec<LoggedRun>) -> Group {
        runs.sort_by_key(|run| run.config.seed);
        let own = &runs[0].config;
        let mut unusual = own.differences(&Config::default());
        unusual.retain(|key| key.starts_with("env."));
        let agent = own.agent().filter(|_| unusual.is_empty() && runs.iter().all(|run| run.is_described));
        let published = published(&game).filter(|score| Some(score.agent.as_str()) == agent).collect();
        let named =
            own.entries().into_iter().filter(|(key, _)| MAIN_PROTOCOL_KEYS.contains(&&**key) || unusual.contains(key));
        let protocol: Vec<String> = named.map(|(key, value)| format!("{}={value}", &key["env.".len()..])).collect();
        Group { game, config, runs, protocol: protocol.join(" ").replace('"', ""), protocols_differ: false, published }
    }

    pub fn budgets(&self) -> BTreeSet<Frames> {
        self.runs.iter().map(|run| run.config.frames).collect()
    }

    /// What is amiss with single runs, and which were pooled on the evidence of their paths alone.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.runs.iter().flat_map(LoggedRun::notes).collect();
        let by_path = |run: &LoggedRun| run.family.is_some() && !run.has_seed;
        if self.runs.len() > 1 && self.runs.iter().any(by_path) {
            let places: Vec<String> = self.runs.iter().map(|run| run.place().display().to_string()).collect();
            notes.push(format!("{} are pooled as seeds of {}, going by their paths.", places.join(", "), self.config));
        }
        for pair in self.runs.windows(2) {
            if !pair.iter().any(by_path) && pair[0].config.seed == pair[1].config.seed {
                let (first, second, seed) = (pair[0].place().display(), pair[1].place().display(), pair[0].config.seed);
                notes.push(format!("{first} and {second} have the same seed, {seed}, yet count as two."));
            }
        }
        notes.iter().map(|note| one_line(note)).collect()
    }
}
