//! The episodes of many runs, for an analysis of one's own.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::group::Group;
use super::inputs::Inputs;
use crate::logs::{EpisodeRow, LoggedRun, ReadOptions, learning_settings};

/// The runs that a report would count, and its notes on them.
#[derive(Serialize)]
pub struct RunColumns {
    runs: Vec<Run>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Run {
    run: String,
    game: String,
    config: String,
    agent: String,
    seed: Option<u64>,
    /// As JSON for Python. There are none if its files do not describe it.
    settings: String,
    episode: Vec<u64>,
    frames: Vec<u64>,
    score: Vec<f64>,
    rooms_found: Vec<Option<u64>>,
    distinct_frames: Vec<Option<u64>>,
}

impl RunColumns {
    /// Reads the runs that `paths` name or hold, all of which must be readable.
    pub fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<RunColumns> {
        let Inputs { groups, notes, failures, .. } = Inputs::read(paths, options)?;
        failures.into_iter().next().map_or(Ok(()), |(_, error)| Err(error))?;
        ensure!(
            !groups.is_empty(),
            "there are only searches, which have no episodes\nEach has its result in search.json."
        );
        let runs = groups.iter().flat_map(|group| group.runs.iter().map(|run| Run::of(group, run))).collect();
        Ok(RunColumns { runs, notes })
    }
}

impl Run {
    fn of(group: &Group, run: &LoggedRun) -> Run {
        let all = run.episodes.ended_by(run.logged).iter();
        let rows: Vec<&EpisodeRow> = all.filter(|row| !run.episodes.has_wrapped(row.score)).collect();
        let settings = learning_settings(&run.config).into_iter().filter(|_| run.is_described);
        Run {
            run: run.place().display().to_string(),
            game: group.game.clone(),
            config: group.agent.config.clone(),
            agent: group.agent.title.clone(),
            seed: run.has_seed.then_some(run.config.seed),
            settings: srex_config::python_json(&BTreeMap::from_iter(settings)),
            episode: rows.iter().map(|row| row.number).collect(),
            frames: rows.iter().map(|row| row.frames.0).collect(),
            score: rows.iter().map(|row| row.score).collect(),
            rooms_found: rows.iter().map(|row| row.rooms_found).collect(),
            distinct_frames: rows.iter().map(|row| row.distinct_frames).collect(),
        }
    }
}
