//! The scores that `eval` measured, averaged over the runs of a group.

use serde::Serialize;
use srex_config::Frames;
use srex_stats::{mean, sd};

use super::group::{AgentLabel, Group};
use super::scores::truncation_mark;
use crate::logs::{EvaluationProtocol, Failures, LoggedEvaluation, nominal, read_evaluations};

/// One game and config at one number of frames, over the runs that were evaluated with the same settings.
#[derive(Debug, Serialize)]
pub struct EvaluationRow {
    pub game: String,
    #[serde(flatten)]
    pub agent: AgentLabel,
    #[serde(flatten)]
    pub settings: EvaluationProtocol,
    pub frames: Frames,
    pub seeds: usize,
    pub episodes: usize,
    /// Of the runs' mean scores.
    pub mean: f64,
    pub sd: Option<f64>,
    /// The mean number of rooms visited in an episode.
    pub rooms: Option<f64>,
    pub marks: Vec<String>,
}

/// The episodes of a group's evaluations, each with its run's place: by their settings, then by frames, then by run.
pub fn episodes(group: &Group, failures: &mut Failures) -> Vec<(usize, LoggedEvaluation)> {
    let mut all: Vec<(usize, LoggedEvaluation)> = Vec::new();
    for (index, run) in group.runs.iter().enumerate() {
        let episodes = read_evaluations(&run.log, failures).into_iter();
        let own = episodes.filter(|it| !run.inherited(it.frames) && !run.episodes.has_wrapped(it.score));
        all.extend(own.map(|it| (index, LoggedEvaluation { frames: nominal(it.frames, &run.config), ..it })));
    }
    all.sort_by(|(_, a), (_, b)| (&a.settings, a.frames).partial_cmp(&(&b.settings, b.frames)).expect("ε is a number"));
    all
}

/// The rows of `all` of a group's [`episodes`].
pub fn rows(group: &Group, all: &[(usize, LoggedEvaluation)]) -> Vec<EvaluationRow> {
    let row = |episodes: &[(usize, LoggedEvaluation)]| {
        let means = |measure: fn(&LoggedEvaluation) -> Option<f64>| -> Option<Vec<f64>> {
            let runs = episodes.chunk_by(|a, b| a.0 == b.0);
            runs.map(|run| run.iter().map(|(_, it)| measure(it)).collect::<Option<Vec<_>>>().map(mean)).collect()
        };
        let scores = means(|episode| Some(episode.score)).unwrap_or_default();
        let mut changes = episodes[0].1.settings.changes.split(' ');
        let cap = changes.find_map(|change| change.strip_prefix("env.max_episode_frames=")?.parse().ok());
        let cap = cap.unwrap_or(group.runs[0].config.env.max_episode_frames.into());
        EvaluationRow {
            game: group.game.clone(),
            agent: group.agent.clone(),
            settings: episodes[0].1.settings.clone(),
            frames: episodes[0].1.frames,
            seeds: scores.len(),
            episodes: episodes.len(),
            mean: mean(scores.iter().copied()),
            sd: sd(&scores),
            rooms: means(|episode| Some(episode.rooms? as f64)).map(mean),
            marks: truncation_mark(episodes.iter().map(|(_, it)| it.length >= Some(cap))).into_iter().collect(),
        }
    };
    all.chunk_by(|(_, a), (_, b)| a.settings == b.settings && a.frames == b.frames).map(row).collect()
}
