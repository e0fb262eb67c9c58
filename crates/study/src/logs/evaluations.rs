//! `evaluations.csv`: the episodes that `eval` played with a run's weights.

use std::path::Path;

use srex_config::Frames;

use super::beside::{Failures, read_sheet};

#[derive(Debug)]
pub struct EvaluatedEpisode {
    /// The frames that the weights were trained for.
    pub frames: Frames,
    pub epsilon: f64,
    pub score: f64,
    /// The rooms visited in it, in a game that has rooms.
    pub rooms: Option<u64>,
}

/// The evaluations beside an episode log.
pub fn read_evaluations(log: &Path, failures: &mut Failures) -> Vec<EvaluatedEpisode> {
    read_sheet(log, "evaluations.csv", &["frames", "score", "epsilon"], failures, |line| {
        let rooms = (!line.text("rooms").is_empty()).then(|| line.count("rooms")).transpose()?;
        let (frames, epsilon, score) = (Frames(line.count("frames")?), line.number("epsilon")?, line.number("score")?);
        Ok(EvaluatedEpisode { frames, epsilon, score, rooms })
    })
}
