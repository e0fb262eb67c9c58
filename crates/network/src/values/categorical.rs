//! What the forms share whose outputs are the logits of a distribution over evenly spaced values.

use anyhow::{Result, ensure};
use srex_config::within;
use tch::Tensor;

/// `count` values, from `first` on and `step` apart.
#[derive(Clone, Copy)]
pub struct Support {
    pub count: i64,
    pub first: f64,
    pub step: f64,
}

impl Support {
    /// The values, `[count]`, in the dtype and on the device of `like`.
    pub fn values(self, like: &Tensor) -> Tensor {
        Tensor::arange(self.count, (like.kind(), like.device())) * self.step + self.first
    }

    /// The means `[...]` of the distributions with these logits, `[..., count]`.
    pub fn mean(self, logits: &Tensor) -> Tensor {
        logits.softmax(-1, None).matmul(&self.values(logits).unsqueeze(1)).squeeze_dim(-1)
    }

    /// The place of each number among the values, from 0 to `count` − 1. Those beyond an end are moved to it.
    pub fn place(self, numbers: &Tensor) -> Tensor {
        ((numbers - self.first) / self.step).clamp(0.0, (self.count - 1) as f64)
    }
}

/// Refuses the keys `min` and `max` of a form, unless they are a range.
pub fn check_range(form: &str, min: f64, max: f64) -> Result<()> {
    within(&format!("values.{form}.min"), min, -1e6..=1e6)?;
    within(&format!("values.{form}.max"), max, -1e6..=1e6)?;
    ensure!(
        max - min >= 1e-3,
        "values.{form}.min is {min} and values.{form}.max is {max}\nRaise max to at least 0.001 above min."
    );
    Ok(())
}

/// The cross-entropy `[B]` from the distributions `target` to those with these `logits`, both `[B, W]`, and its gradient.
pub fn cross_entropy(logits: &Tensor, target: &Tensor) -> [Tensor; 2] {
    let log_probabilities = logits.log_softmax(1, None);
    [-(&log_probabilities * target).sum_dim_intlist(1, false, None), log_probabilities.exp() - target]
}
