//! The running mean and deviation by which a bonus is rescaled.

use serde::{Deserialize, Serialize};

/// The averages are plain means up to this many steps, and moving averages of this span after.
const SPAN_STEPS: f64 = 100_000.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Moments {
    steps: f64,
    mean: f64,
    variance: f64,
}

impl Moments {
    /// Learns a value, and returns its excess over the new mean.
    pub fn learn(&mut self, value: f64) -> f64 {
        self.steps = (self.steps + 1.0).min(SPAN_STEPS);
        let surprise = value - self.mean;
        self.mean += surprise / self.steps;
        let excess = value - self.mean;
        self.variance += (surprise * excess - self.variance) / self.steps;
        excess
    }

    pub fn deviation(&self) -> f64 {
        self.variance.sqrt()
    }
}
