//! What a sampler is given, and what it must do.

use rand_xoshiro::Xoshiro256PlusPlus;
use srex_bonus::Checkpointed;
use srex_learner::Metrics;
use srex_replay::{Replay, Row, Sample};

/// Chooses the steps that each update learns from. A step is named by its [`Row`], which the replay later reuses.
pub trait Sampler: Checkpointed {
    /// `count` of the replay's ready steps, or `None` if it has none. `rng` is the only source of chance that is saved
    /// with the run.
    fn sample(&mut self, replay: &Replay, rng: &mut Xoshiro256PlusPlus, count: usize) -> Option<Vec<Sample>>;

    /// Is called before each tick, which adds up to `coming` frames to the replay. It may add copies of the frames that it
    /// wants to keep, and returns the row that each is a copy of.
    fn keep(&mut self, _replay: &mut Replay, _coming: usize) -> Vec<Row> {
        Vec::new()
    }

    /// Is called after each tick of training.
    fn log(&self, _metrics: &mut Metrics) {}

    /// Hears of the steps that have become ready.
    fn add(&mut self, _rows: &[Row]) {}

    /// The name of the value for each sample, such as `TD_ERROR`, that `learn` is to be given.
    fn learns_from(&self) -> Option<&'static str> {
        None
    }

    /// Hears those values of one batch, at the end of its tick.
    fn learn(&mut self, _rows: &[Row], _values: &[f32]) {}
}
