//! The scores that `eval` measured, averaged over the runs of a group.

use std::collections::BTreeMap;

use serde::Serialize;
use srex_config::{Config, Frames};
use srex_stats::{mean, sd};

use super::group::{Agent, Group};
use crate::logs::{EvaluatedEpisode, Failures, read_evaluations};

/// One game and config at one number of frames and one ε, over the runs that were evaluated so.
#[derive(Debug, Serialize)]
pub struct EvaluationRow {
    pub game: String,
    #[serde(flatten)]
    pub agent: Agent,
    pub epsilon: f64,
    pub frames: Frames,
    pub seeds: usize,
    pub episodes: usize,
    /// Of the runs' mean scores.
    pub mean: f64,
    pub sd: Option<f64>,
    /// The mean number of rooms visited in an episode.
    pub rooms: Option<f64>,
}

/// A group's rows by ε, and then by frames.
pub fn rows(group: &Group, failures: &mut Failures) -> Vec<EvaluationRow> {
    // The bits of numbers from 0 up are in the numbers' own order.
    let mut points: BTreeMap<(u64, Frames), BTreeMap<usize, Vec<EvaluatedEpisode>>> = BTreeMap::new();
    for (index, run) in group.runs.iter().enumerate() {
        for episode in read_evaluations(&run.log, failures) {
            let point = (episode.epsilon.to_bits(), nominal(episode.frames, &run.config));
            points.entry(point).or_default().entry(index).or_default().push(episode);
        }
    }
    let row = |((epsilon, frames), runs): ((u64, Frames), BTreeMap<usize, Vec<EvaluatedEpisode>>)| {
        let means = |measure: fn(&EvaluatedEpisode) -> Option<f64>| -> Option<Vec<f64>> {
            runs.values().map(|run| run.iter().map(measure).collect::<Option<Vec<_>>>().map(mean)).collect()
        };
        let scores = means(|episode| Some(episode.score)).unwrap_or_default();
        EvaluationRow {
            game: group.game.clone(),
            agent: group.agent.clone(),
            epsilon: f64::from_bits(epsilon),
            frames,
            seeds: runs.len(),
            episodes: runs.values().map(Vec::len).sum(),
            mean: mean(scores.iter().copied()),
            sd: sd(&scores),
            rooms: means(|episode| Some(episode.rooms? as f64)).map(mean),
        }
    };
    points.into_iter().map(row).collect()
}

/// The milestone or the budget for which weights were saved at `frames`, or else `frames`. They are saved after the
/// step of all emulators that passes it, so each run has a slightly different count.
fn nominal(frames: Frames, config: &Config) -> Frames {
    let step = config.actor.envs as u64 * u64::from(config.env.frame_skip);
    let marks = config.checkpoint.milestones.iter().copied().chain([config.frames]);
    marks.filter(|mark| (mark.0..mark.0 + step).contains(&frames.0)).max().unwrap_or(frames)
}
