//! `evaluations.csv`: the episodes that `eval` played with a run's weights.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::Serialize;
use srex_config::Frames;

use super::beside::{Failures, optional_count, read_sheet};

/// One episode of an evaluation.
#[derive(Debug)]
pub struct LoggedEvaluation {
    /// The frames that the weights were trained for.
    pub frames: Frames,
    pub settings: EvaluationProtocol,
    pub score: f64,
    /// Its frames.
    pub length: Option<u64>,
    /// The rooms visited in it, in a game that has rooms.
    pub rooms: Option<u64>,
}

/// How an evaluation was made. Scores are averaged only where all of this is the same.
#[derive(Clone, Debug, PartialEq, PartialOrd, Serialize)]
pub struct EvaluationProtocol {
    /// What `--set` changed in the run's config, such as `env.sticky=0.0`.
    #[serde(rename = "settings")]
    pub changes: String,
    pub epsilon: f64,
    pub episodes_per_run: u64,
    pub seed: Option<u64>,
}

impl EvaluationProtocol {
    /// Whether it has a setting such as `epsilon=0.01`, `episodes=100`, `seed=0` or `env.sticky=0`.
    pub fn has(&self, setting: &str) -> bool {
        let EvaluationProtocol { changes, epsilon, episodes_per_run, seed } = self;
        let seed = seed.map(|seed| seed.to_string()).unwrap_or_default();
        let all = format!("epsilon={epsilon} episodes={episodes_per_run} seed={seed} {changes}");
        // A number may be written in any way.
        let parts = |setting: &str| {
            let (key, value) = setting.split_once('=').map(|(key, value)| (key.trim(), value.trim()))?;
            let number = value.parse().ok().or_else(|| Some(srex_input::parse_count(value).ok()? as f64));
            Some((key.to_owned(), number.ok_or_else(|| value.to_owned())))
        };
        all.split(' ').filter_map(parts).any(|own| Some(own) == parts(setting))
    }
}

/// As in `ε = 0.05, 30 episodes, seed 0, env.sticky=0.0`.
impl fmt::Display for EvaluationProtocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let episodes = if self.episodes_per_run == 1 { "episode" } else { "episodes" };
        let mut parts = vec![format!("ε = {}", self.epsilon), format!("{} {episodes}", self.episodes_per_run)];
        parts.extend(self.seed.map(|seed| format!("seed {seed}")));
        parts.extend((!self.changes.is_empty()).then(|| srex_plot::one_line(&self.changes)));
        f.write_str(&parts.join(", "))
    }
}

/// The evaluations beside an episode log.
pub fn read_evaluations(log: &Path, failures: &mut Failures) -> Vec<LoggedEvaluation> {
    let mut episodes = read_sheet(log, "evaluations.csv", &["frames", "score", "epsilon"], failures, |line| {
        let settings = EvaluationProtocol {
            changes: line.text("settings").to_owned(),
            epsilon: line.number("epsilon")?,
            episodes_per_run: optional_count(line, "episodes")?.unwrap_or(0),
            seed: optional_count(line, "seed")?,
        };
        let (frames, score) = (Frames(line.count("frames")?), line.number("score")?);
        let (length, rooms) = (optional_count(line, "length")?, optional_count(line, "rooms")?);
        Ok(LoggedEvaluation { frames, settings, score, length, rooms })
    });
    // A file that does not state the episodes has one evaluation for each number of frames.
    let unstated = episodes.iter_mut().filter(|episode| episode.settings.episodes_per_run == 0);
    let (mut counts, unstated) = (BTreeMap::<Frames, u64>::new(), Vec::from_iter(unstated));
    unstated.iter().for_each(|episode| *counts.entry(episode.frames).or_default() += 1);
    unstated.into_iter().for_each(|episode| episode.settings.episodes_per_run = counts[&episode.frames]);
    episodes
}
