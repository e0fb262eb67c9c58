//! How the library tells its caller what is going on.

use serde::Serialize;
use srex_actor::RunStats;

/// Hears each notice or warning for the user: whole sentences, with no newline at the end.
pub type Notify<'a> = &'a mut dyn FnMut(&str);

/// Hears how far a long stage of a run's start has come: its name, how much is done, and the total. A short stage is
/// not reported. An error from the callback cancels the start, and the run's folder stays as it was.
pub type StartProgress<'a> = &'a mut dyn FnMut(&'static str, u64, u64) -> anyhow::Result<()>;

/// Where a run stands at one point of its log.
#[derive(Debug, Serialize)]
pub struct LogPoint {
    pub frames: u64,
    /// The mean score of the last 100 episodes.
    pub score: Option<f64>,
    /// What TensorBoard was given at this point, by tag.
    pub metrics: Vec<(String, f64)>,
}

impl LogPoint {
    pub(crate) fn new<'a>(stats: &RunStats, metrics: impl Iterator<Item = (&'a str, Option<f64>)>) -> LogPoint {
        let metrics = metrics.filter_map(|(tag, value)| Some((tag.to_owned(), value?))).collect();
        LogPoint { frames: stats.frames.0, score: stats.score(), metrics }
    }
}
