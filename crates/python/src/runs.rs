//! Reading runs as `srex report` does.

use std::path::PathBuf;

use pyo3::prelude::*;
use srex_atari::{game_id, game_title};
use srex_config::Frames;
use srex_study::logs::{Episodes, ReadOptions};
use srex_study::report::RunColumns;

use crate::errors::value_error;

/// The JSON of a `RunColumns`.
#[pyfunction]
pub fn read_runs(py: Python, paths: Vec<PathBuf>, game: Option<String>, frame_skip: Option<u32>) -> PyResult<String> {
    let read = || {
        let game = game.as_deref().map(game_id).transpose()?;
        let frame_skips = Vec::from_iter(frame_skip.map(|frames| (String::new(), frames)));
        let options = ReadOptions { lookup: game_id, title: game_title, game, frame_skips, ..ReadOptions::default() };
        Ok(serde_json::to_string(&RunColumns::read(&paths, &options)?)?)
    };
    py.detach(read).map_err(value_error)
}

/// The score that a log of episodes gives at these frames.
#[pyfunction]
pub fn read_score(log: PathBuf, frames: u64) -> PyResult<Option<f64>> {
    Ok(Episodes::read(&log).map_err(value_error)?.score(Frames(frames)))
}
