//! Named means: the way by which a logged value reaches TensorBoard and the checkpoint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// For each name, a sum and the number of values in it. The name is the tag in TensorBoard, such as `loss/td`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics(BTreeMap<String, (f64, f64)>);

impl Metrics {
    /// Adds one value to a metric's mean.
    pub fn record(&mut self, name: &str, value: f64) {
        self.record_sum(name, value, 1.0);
    }

    pub fn record_all(&mut self, name: &str, values: &[f32]) {
        self.record_sum(name, values.iter().map(|&value| f64::from(value)).sum(), values.len() as f64);
    }

    /// Adds `count` values by their sum.
    pub fn record_sum(&mut self, name: &str, sum: f64, count: f64) {
        if let Some(total) = self.0.get_mut(name) {
            *total = (total.0 + sum, total.1 + count);
        } else if count > 0.0 {
            self.0.insert(name.to_owned(), (sum, count));
        }
    }

    pub fn merge(&mut self, other: &Metrics) {
        other.0.iter().for_each(|(name, &(sum, count))| self.record_sum(name, sum, count));
    }

    /// `None` if nothing was recorded under that name.
    pub fn mean(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|(sum, count)| sum / count)
    }

    pub fn means(&self) -> impl Iterator<Item = (&str, f64)> {
        self.0.iter().map(|(name, (sum, count))| (name.as_str(), sum / count))
    }

    /// The means of the metrics under `loss/`.
    pub fn losses(&self) -> impl Iterator<Item = (&str, f64)> {
        self.means().filter(|(name, _)| name.starts_with("loss/"))
    }
}
