//! Sorting runs into groups that differ only in their seeds and budgets.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_config::{Config, ConfigKind, EncoderShape, Frames, PYTHON_CODE};
use srex_input::format_count;
use srex_plot::one_line;

use super::published::{PublishedScore, published};
use super::titles::{is_built_in, title};
use crate::logs::{Ancestry, LoggedRun, nominal};

/// The settings that a protocol's name always gives. It gives the others only where they are not the thesis's.
const MAIN_PROTOCOL_KEYS: [&str; 2] = ["env.sticky", "env.frame_skip"];
/// What a label calls the name of a bonus in Python.
const BONUS: &str = "bonus";
/// The label of an agent that has learned from restored states always has this setting.
const TRAINED_WITH: &str = "trained_with";
/// The keys that may differ among the runs of one row. Each seed may have a search of its own.
const OF_ONE_RUN: [&str; 5] = ["game", "seed", PYTHON_CODE, "starts.trajectory", "starts.search_frames"];

/// A config, which is the same in all its games.
#[derive(Clone, Debug, Serialize)]
pub struct Agent {
    /// Its name, with the settings that tell it from others of that name.
    pub config: String,
    /// What a paper would call it. No two agents of a report have the same title.
    pub title: String,
    /// Its place among the report's agents, which gives it a column and a colour.
    #[serde(skip)]
    pub place: usize,
}

/// The runs of one game and config, by seed.
pub struct Group {
    pub game: String,
    pub game_title: String,
    pub agent: Agent,
    pub runs: Vec<LoggedRun>,
    /// How the game was played, such as `sticky=0.25 frame_skip=5`.
    pub protocol: String,
    /// Whether another group of the report has another protocol.
    pub protocols_differ: bool,
    /// The thesis's scores for this game and agent. There are none unless the runs are known to be of that agent, under
    /// the thesis's protocol.
    pub published: Vec<&'static PublishedScore>,
    /// Why the runs do not repeat a published experiment, to follow the agent's title in a sentence.
    pub unlike_published: Option<&'static str>,
    /// How many of the runs descend from the same run as another. Then they are not independent, and give no interval.
    pub related: usize,
    /// A sentence for each copy of a run that was left out.
    copies: Vec<String>,
}

/// The settings that affect learning, but for those of one run.
fn learning_settings(config: &Config) -> impl Iterator<Item = (String, String)> {
    let entries = config.entries().into_iter();
    let learning = entries.filter(|(key, _)| Config::affects_learning(key) && !OF_ONE_RUN.contains(&key.as_str()));
    learning.map(|(key, value)| (key, value.to_string().replace('"', "")))
}

/// All that runs must have in common to share a row, beside their game and name.
fn settings(run: &LoggedRun) -> BTreeMap<String, String> {
    let mut settings: BTreeMap<_, _> = learning_settings(&run.config).collect();
    let mut start = [None, None];
    if let Some(Ancestry { is_fork, frames, config, .. }) = &run.ancestry {
        start[usize::from(*is_fork)] = Some(format_count(nominal(*frames, config).0));
        let game = if config.game == run.config.game { "same" } else { &config.game };
        let of_source = learning_settings(config).chain([("game".to_owned(), game.to_owned())]);
        settings.extend(of_source.map(|(key, value)| (format!("source.{key}"), value)));
    }
    let [init, fork] = start;
    let others = [
        (BONUS, python_bonus(&run.config)),
        ("env_id", run.environment.clone()),
        ("folder", run.family.as_ref().map(|path| path.display().to_string())),
        ("forked_at", fork),
        ("init_at", init),
        (TRAINED_WITH, run.config.is_trained_with_restores().then(|| "restores".to_owned())),
        ("returns", run.may_be_clipped.then(|| "clipped".to_owned())),
    ];
    settings.extend(others.map(|(key, value)| (key.to_owned(), value.unwrap_or_default())));
    settings
}

/// The name of the bonus in Python, if there is one.
fn python_bonus(config: &Config) -> Option<String> {
    config.python_bonus().map(|it| if it.name.is_empty() { it.code } else { it.name })
}

/// Takes out each run that is a copy of another, and keeps the one that got furthest. The notes say which.
fn without_copies(runs: Vec<LoggedRun>) -> (Vec<LoggedRun>, Vec<String>) {
    let (mut kept, mut notes) = (Vec::<LoggedRun>::new(), Vec::new());
    for mut run in runs {
        let Some(original) = kept.iter_mut().find(|other| run.is_copy_of(other)) else {
            kept.push(run);
            continue;
        };
        if (run.logged, run.episodes.last_number()) > (original.logged, original.episodes.last_number()) {
            std::mem::swap(original, &mut run);
        }
        notes.push(format!(
            "{} is a copy of {}, and is not counted.",
            run.place().display(),
            original.place().display()
        ));
    }
    (kept, notes)
}

/// Groups by game, then config.
pub fn group(runs: Vec<LoggedRun>, game_title: fn(&str) -> String) -> Vec<Group> {
    let settings: Vec<_> = runs.iter().map(settings).collect();
    let mut values: BTreeMap<(String, &str), BTreeSet<&str>> = BTreeMap::new();
    for (run, settings) in runs.iter().zip(&settings) {
        for (key, value) in settings {
            values.entry((run.config.name.clone(), key)).or_default().insert(value);
        }
    }
    // The settings are part of the key, so that no choice of names can bring different configs together.
    let mut configs: BTreeMap<_, Vec<LoggedRun>> = BTreeMap::new();
    for (run, settings) in runs.into_iter().zip(&settings) {
        let name = &run.config.name;
        // No built-in name says which bonus Python gave.
        let is_named = |key: &str| {
            values[&(name.clone(), key)].len() > 1 || key == TRAINED_WITH || (key == BONUS && is_built_in(name))
        };
        let varying = settings.iter().filter(|(key, _)| is_named(key));
        let varying = varying.filter(|(_, value)| !value.is_empty());
        let label = varying.fold(name.clone(), |label, (key, value)| format!("{label} {key}={value}"));
        configs.entry((one_line(&label), settings)).or_default().push(run);
    }
    let agents = agents(configs.iter().map(|((label, _), runs)| (label.as_str(), &runs[..])));
    let mut groups: BTreeMap<_, Vec<LoggedRun>> = BTreeMap::new();
    for (place, runs) in configs.into_values().enumerate() {
        runs.into_iter().for_each(|run| groups.entry((run.config.game.clone(), place)).or_default().push(run));
    }
    let mut groups: Vec<Group> = groups
        .into_iter()
        .map(|((game, place), runs)| Group::new(game_title(&game), agents[place].clone(), runs))
        .collect();
    let protocols_differ = groups.iter().any(|group| group.protocol != groups[0].protocol);
    groups.iter_mut().for_each(|group| group.protocols_differ = protocols_differ);
    groups
}

/// An agent for each config's label and runs. Those that would share a title keep their labels instead.
fn agents<'a>(configs: impl Iterator<Item = (&'a str, &'a [LoggedRun])>) -> Vec<Agent> {
    let titled = |(label, runs): (&'a str, &[LoggedRun])| {
        (label, title(label, &runs[0].config).filter(|_| runs.iter().all(|run| run.is_described)))
    };
    let titles: Vec<(&str, Option<String>)> = configs.map(titled).collect();
    let mut agents: Vec<Agent> = Vec::new();
    for (place, (label, title)) in titles.iter().enumerate() {
        let is_shared = titles.iter().filter(|other| other.1 == *title).count() > 1;
        let mut title = title.clone().filter(|_| !is_shared).unwrap_or_else(|| label.to_string());
        while agents.iter().any(|earlier| earlier.title == title) {
            title.push('\'');
        }
        agents.push(Agent { config: label.to_string(), title, place });
    }
    agents
}

impl Group {
    fn new(game_title: String, agent: Agent, runs: Vec<LoggedRun>) -> Group {
        let (mut runs, copies) = without_copies(runs);
        runs.sort_by_key(|run| run.config.seed);
        let (own, game) = (&runs[0].config, runs[0].config.game.clone());
        let mut unusual = own.differences(&Config::default());
        unusual.retain(|key| ConfigKind::of_key(key) == Some(ConfigKind::Protocol) && key != "game");
        let named =
            own.entries().into_iter().filter(|(key, _)| MAIN_PROTOCOL_KEYS.contains(&&**key) || unusual.contains(key));
        let named: Vec<String> =
            named.map(|(key, value)| format!("{}={value}", key.trim_start_matches("env."))).collect();
        let has_protocol = runs.iter().all(|run| run.has_protocol);
        let protocol = if has_protocol {
            named.join(" ").replace('"', "")
        } else {
            runs[0].environment.clone().unwrap_or_else(|| "unknown".to_owned())
        };

        let (method, unlike_published) = match own.agent() {
            _ if !has_protocol || runs.iter().any(|run| !run.is_described) => {
                (None, Some("is not known to be one of these agents under their protocol"))
            }
            _ if runs[0].ancestry.is_some() => (None, Some("began from another run")),
            _ if !unusual.is_empty() => (None, Some("played under another protocol")),
            None => (None, Some("has another network or other settings than any of these")),
            // RND was published as a policy-gradient agent, and the pseudo-counts on the network of Mnih et al.
            Some(method @ ("rnd" | "cts" | "pixelcnn"))
                if method == "rnd"
                    || Some(own.encoder()) != EncoderShape::named("nature", own.network.channels).ok() =>
            {
                (Some(method), Some("has another network than the published one"))
            }
            method => (method, None),
        };
        let published = published(&game).filter(|score| Some(score.agent.as_str()) == method).collect();
        // A run that has a source shares it with itself.
        let related = runs.iter().filter(|run| runs.iter().filter(|it| run.shares_history(it)).count() > 1).count();
        Group {
            game,
            game_title,
            agent,
            runs,
            protocol,
            protocols_differ: false,
            published,
            unlike_published,
            related,
            copies,
        }
    }

    /// The score of each run that has one at `frames`.
    pub fn scores(&self, frames: Frames) -> Vec<f64> {
        self.runs.iter().filter_map(|run| run.score(frames)).collect()
    }

    pub fn budgets(&self) -> BTreeSet<Frames> {
        self.runs.iter().filter(|run| run.has_budget).map(|run| run.config.frames).collect()
    }

    /// What is amiss with single runs, and which were pooled on the evidence of their paths alone.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.runs.iter().flat_map(LoggedRun::notes).chain(self.copies.clone()).collect();
        let by_path = |run: &LoggedRun| run.family.is_some() && !run.has_seed;
        if self.runs.len() > 1 && self.runs.iter().any(by_path) {
            let places: Vec<String> = self.runs.iter().map(|run| run.place().display().to_string()).collect();
            notes.push(format!(
                "{} are pooled as seeds of {}, going by their paths.",
                places.join(", "),
                self.agent.config
            ));
        }
        for pair in self.runs.windows(2) {
            if !pair.iter().any(by_path) && self.related == 0 && pair[0].config.seed == pair[1].config.seed {
                let (first, second, seed) = (pair[0].place().display(), pair[1].place().display(), pair[0].config.seed);
                notes.push(format!("{first} and {second} have the same seed, {seed}, yet count as two."));
            }
        }
        notes.iter().map(|note| one_line(note)).collect()
    }
}
