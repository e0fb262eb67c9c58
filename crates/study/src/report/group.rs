//! Sorting runs into groups that differ only in their seeds and budgets.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_config::{Config, ConfigKind, EnvConfig, Frames, PYTHON_CODE};
use srex_input::format_count;
use srex_plot::one_line;

use super::published::{PublishedScore, published};
use super::titles::{is_built_in, title, with_rounded_settings};
use crate::games::Anchors;
use crate::logs::{Ancestry, EvaluationProtocol, LoggedRun, is_of_one_life, learning_settings, nominal};

/// The settings that a protocol's name always gives. It gives the others only where they are not the thesis's.
const MAIN_PROTOCOL_KEYS: [&str; 2] = ["env.sticky", "env.frame_skip"];
/// The thesis's cap on an episode's frames. Under a lower one, an agent can beat a human by stalling.
const SHORTEST_NORMALISED_CAP: u32 = 18_000;
/// What a label calls the name of a bonus in Python.
const BONUS: &str = "bonus";
/// The label of an agent that has learned from restored states always has this setting.
const TRAINED_WITH: &str = "trained_with";
/// The keys that may differ among the runs of one row. Each seed may have a search of its own.
const OF_ONE_RUN: [&str; 3] = [PYTHON_CODE, "starts.trajectory", "starts.search_frames"];

/// A config, which is the same in all its games.
#[derive(Clone, Debug, Serialize)]
pub struct AgentLabel {
    /// Its name, with the settings that tell it from others of that name.
    pub config: String,
    /// What a paper would call it. No two agents of a report have the same title.
    pub title: String,
    /// Its place among the report's agents, which gives it a column and a colour.
    #[serde(skip)]
    pub place: usize,
    /// Whether the user gave it its title.
    #[serde(skip)]
    pub is_renamed: bool,
    /// The built-in agent that has its network, losses and bonus.
    #[serde(skip)]
    built_in: Option<&'static str>,
}

impl AgentLabel {
    /// An agent of which a report has no runs.
    pub fn published(name: &str, title: String, place: usize) -> AgentLabel {
        AgentLabel { config: name.to_owned(), title, place, is_renamed: false, built_in: None }
    }
}

/// The evaluations that give a group its scores.
#[derive(Default)]
pub struct Evaluated {
    /// There are none if no run was evaluated.
    pub settings: Option<EvaluationProtocol>,
    /// Whether another group of the report has other settings.
    pub settings_differ: bool,
    pub by_frames: BTreeMap<Frames, Vec<RunEvaluation>>,
}

pub struct RunEvaluation {
    /// The run's place in its group.
    pub run: usize,
    pub score: f64,
    /// The frames of each episode.
    pub lengths: Vec<Option<u64>>,
}

/// The runs of one game and config, by seed.
pub struct Group {
    pub game: String,
    pub game_title: String,
    pub agent: AgentLabel,
    pub runs: Vec<LoggedRun>,
    /// Where its scores come from, unless that is training.
    pub evaluated: Option<Evaluated>,
    /// The settings of the episodes behind its scores.
    pub env: EnvConfig,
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

/// The settings that had an effect on learning, but for those of one run.
fn effective_settings(config: &Config) -> impl Iterator<Item = (String, String)> {
    let shared = learning_settings(config).into_iter().filter(|(key, _)| !OF_ONE_RUN.contains(&key.as_str()));
    shared.filter(|(key, _)| config.has_effect(key)).map(|(key, value)| (key, value.to_string().replace('"', "")))
}

/// All that runs must have in common to share a row, beside their game and name.
pub fn settings(run: &LoggedRun) -> BTreeMap<String, String> {
    let mut settings: BTreeMap<_, _> = effective_settings(&run.config).collect();
    let mut start = [None, None];
    if let Some(Ancestry { is_fork, frames, config, .. }) = &run.ancestry {
        start[usize::from(*is_fork)] = Some(format_count(nominal(*frames, config).0));
        let game = if config.game == run.config.game { "same" } else { &config.game };
        let of_source = effective_settings(config).chain([("game".to_owned(), game.to_owned())]);
        settings.extend(of_source.map(|(key, value)| (format!("source.{key}"), value)));
    }
    let [init, fork] = start;
    let others = [
        (BONUS, run.config.python_bonus().map(|it| if it.name.is_empty() { it.code } else { it.name })),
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
        let (copy, original) = (run.place().display(), original.place().display());
        notes.push(format!("{copy} is a copy of {original}, and is not counted."));
    }
    (kept, notes)
}

/// Groups by game, then config.
pub fn group(runs: Vec<LoggedRun>, game_title: fn(&str) -> String) -> Vec<Group> {
    // The settings are part of the key, so that no choice of names can bring different configs together.
    let mut configs: BTreeMap<_, Vec<LoggedRun>> = BTreeMap::new();
    runs.into_iter().for_each(|run| configs.entry((run.config.name.clone(), settings(&run))).or_default().push(run));
    let mut values: BTreeMap<(&str, &str), BTreeSet<&str>> = BTreeMap::new();
    for (name, settings) in configs.keys() {
        settings.iter().for_each(|(key, value)| _ = values.entry((name, key)).or_default().insert(value));
    }
    let label = |(name, settings): &(String, BTreeMap<String, String>)| {
        // No built-in name says which bonus Python gave.
        let is_needed = |key: &str| key == TRAINED_WITH || (key == BONUS && is_built_in(name));
        let named = settings.iter().filter(|(key, _)| is_needed(key) || values[&(&**name, &***key)].len() > 1);
        let named = named.filter(|(_, value)| !value.is_empty());
        one_line(&named.fold(name.clone(), |label, (key, value)| format!("{label} {key}={value}")))
    };
    let labels = Vec::from_iter(configs.keys().map(label));
    let mut configs = Vec::from_iter(labels.into_iter().zip(configs.into_values()));
    configs.sort_by(|a, b| a.0.cmp(&b.0));
    let mut groups = Vec::new();
    for (agent, (_, runs)) in agents(&configs).into_iter().zip(configs) {
        let (protocol, mut games) = (protocol(&runs[0].config), BTreeMap::<_, Vec<_>>::new());
        runs.into_iter().for_each(|run| games.entry(run.config.game.clone()).or_default().push(run));
        groups.extend(games.into_iter().map(|(id, runs)| Group::new(game_title(&id), agent.clone(), runs, &protocol)));
    }
    sort_groups(&mut groups);
    compare_protocols(&mut groups);
    groups
}

/// By game, and then by agent.
pub fn sort_groups(groups: &mut [Group]) {
    groups.sort_by(|a, b| (&a.game, a.agent.place).cmp(&(&b.game, b.agent.place)));
}

pub fn compare_protocols(groups: &mut [Group]) {
    let protocols_differ = groups.iter().any(|group| group.protocol != groups[0].protocol);
    groups.iter_mut().for_each(|group| group.protocols_differ = protocols_differ);
}

/// An agent for each config's label and runs. Those that would share a title keep their labels instead.
fn agents(configs: &[(String, Vec<LoggedRun>)]) -> Vec<AgentLabel> {
    let titles = Vec::from_iter(configs.iter().map(|(label, runs)| {
        let (config, built_in) = (&runs[0].config, runs[0].config.agent());
        (label, title(label, config, built_in).filter(|_| runs.iter().all(|run| run.is_described)), built_in)
    }));
    let mut agents: Vec<AgentLabel> = Vec::new();
    for (place, &(label, ref title, built_in)) in titles.iter().enumerate() {
        let is_shared = titles.iter().filter(|other| other.1 == *title).count() > 1;
        let mut title = title.clone().filter(|_| !is_shared).unwrap_or_else(|| label.clone());
        while agents.iter().any(|earlier| earlier.title == title) {
            title.push('\'');
        }
        agents.push(AgentLabel { config: label.clone(), title, place, is_renamed: false, built_in });
    }
    let rounded = Vec::from_iter(agents.iter().map(|agent| with_rounded_settings(&agent.title)));
    for (agent, own) in agents.iter_mut().zip(&rounded) {
        if rounded.iter().filter(|other| *other == own).count() == 1 {
            agent.title.clone_from(own);
        }
    }
    agents
}

/// The name of a config's protocol, and whether that is the thesis's.
pub fn protocol(config: &Config) -> (String, bool) {
    let usual = learning_settings(&Config::default());
    let mut named = learning_settings(config);
    named.retain(|it| MAIN_PROTOCOL_KEYS.contains(&&*it.0) || (!usual.contains(it) && config.has_effect(&it.0)));
    named.retain(|(key, _)| ConfigKind::of_key(key) == Some(ConfigKind::Protocol));
    let words = Vec::from_iter(named.iter().map(|(key, value)| format!("{}={value}", key.trim_start_matches("env."))));
    (words.join(" ").replace('"', ""), named.iter().all(|setting| usual.contains(setting)))
}

impl Group {
    fn new(game_title: String, agent: AgentLabel, runs: Vec<LoggedRun>, (protocol, is_usual): &(String, bool)) -> Self {
        let (mut runs, copies) = without_copies(runs);
        runs.sort_by_key(|run| run.config.seed);
        let game = runs[0].config.game.clone();
        let has_protocol = runs.iter().all(|run| run.has_protocol);
        let protocol = if has_protocol {
            protocol.clone()
        } else {
            runs[0].environment.clone().unwrap_or_else(|| "unknown".to_owned())
        };

        let (method, unlike_published) = match agent.built_in {
            _ if !has_protocol || runs.iter().any(|run| !run.is_described) => {
                (None, Some("is not known to be one of these agents under their protocol"))
            }
            _ if runs[0].ancestry.is_some() => (None, Some("began from another run")),
            _ if !is_usual => (None, Some("played under another protocol")),
            None => (None, Some("has another network or other settings than any of these")),
            // RND was published as a policy-gradient agent, and the pseudo-counts on the network of Mnih et al.
            own @ Some("rnd" | "cts" | "pixelcnn") => (own, Some("has another network than the published one")),
            own => (own, None),
        };
        let published = published(&game).filter(|score| Some(score.agent.as_str()) == method).collect();
        // A run that has a source shares it with itself.
        let related = runs.iter().filter(|run| runs.iter().filter(|it| run.shares_history(it)).count() > 1).count();
        Group {
            game,
            game_title,
            agent,
            env: runs[0].config.env.clone(),
            runs,
            evaluated: None,
            protocol,
            protocols_differ: false,
            published,
            unlike_published,
            related,
            copies,
        }
    }

    /// Each run that has a score at `frames`, with that score.
    pub fn scored(&self, frames: Frames) -> Vec<(&LoggedRun, f64)> {
        match &self.evaluated {
            None => self.runs.iter().filter_map(|run| Some((run, run.score(frames)?))).collect(),
            Some(all) => {
                all.by_frames.get(&frames).into_iter().flatten().map(|it| (&self.runs[it.run], it.score)).collect()
            }
        }
    }

    pub fn scores(&self, frames: Frames) -> Vec<f64> {
        self.scored(frames).into_iter().map(|(_, score)| score).collect()
    }

    /// The frames at which its scores are those of evaluations.
    pub fn evaluated_frames(&self) -> impl Iterator<Item = Frames> {
        self.evaluated.iter().flat_map(|evaluated| evaluated.by_frames.keys().copied())
    }

    /// Why its scores cannot be set against a human's, if they cannot.
    pub fn unlike_human(&self) -> Option<String> {
        let env = &self.env;
        let cap = Some(env.max_episode_frames).filter(|cap| *cap < SHORTEST_NORMALISED_CAP);
        let cap = cap.map(|cap| format!("a cap of {cap} frames"));
        let is_partial = |run: &LoggedRun| run.may_be_clipped || is_of_one_life(run.environment.as_deref());
        let partial = self.runs.iter().any(is_partial).then(|| "returns that may not be a game's score".to_owned());
        cap.or(partial).or_else(|| env.mode.0.or(env.difficulty.0).map(|_| "another mode or difficulty".to_owned()))
    }

    /// The scores of random and of human play, if its own can be set against them.
    pub fn anchors(&self) -> Option<&'static Anchors> {
        Anchors::of(&self.game).filter(|_| self.unlike_human().is_none())
    }

    /// Each run's score at `frames`, where random play is 0 and a human is 1. It is empty if there is no such scale.
    pub fn normalised(&self, frames: Frames) -> Vec<f64> {
        let Some(anchors) = self.anchors() else { return Vec::new() };
        self.scores(frames).into_iter().map(|score| anchors.normalise(score)).collect()
    }

    /// What is amiss with single runs, and which were pooled on the evidence of their paths alone.
    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = self.runs.iter().flat_map(LoggedRun::notes).chain(self.copies.clone()).collect();
        let by_path = |run: &LoggedRun| run.family.is_some() && !run.has_seed;
        if self.runs.len() > 1 && self.runs.iter().any(by_path) {
            let places: Vec<String> = self.runs.iter().map(|run| run.place().display().to_string()).collect();
            let (places, config) = (places.join(", "), &self.agent.config);
            notes.push(format!("{places} are pooled as seeds of {config}, going by their paths."));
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
