//! C51 (Bellemare et al. 2017): a distribution of each action's returns, over a fixed set of atoms.

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, within};
use tch::Tensor;

use super::categorical::{Support, check_range, cross_entropy};
use super::interface::ActionValues;
use crate::losses::TdTarget;

#[derive(Deserialize)]
struct Keys {
    atoms: i64,
    min: f64,
    max: f64,
}

struct C51(Support);

pub fn build(config: &Config) -> Result<Box<dyn ActionValues>> {
    let Keys { atoms, min, max } = config.values_keys()?;
    within("values.c51.atoms", atoms, 2..=256)?;
    check_range("c51", min, max)?;
    Ok(Box::new(C51(Support { count: atoms, first: min, step: (max - min) / (atoms - 1) as f64 })))
}

impl ActionValues for C51 {
    fn width(&self) -> i64 {
        self.0.count
    }

    fn q(&self, outputs: &Tensor) -> Tensor {
        self.0.mean(outputs)
    }

    fn penalty(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> Tensor {
        let [penalties, _] = self.penalty_and_gradient(taken, next, target);
        penalties
    }

    /// The target moves each atom of `next`, whose probability is then shared between the two atoms that it lands between.
    fn penalty_and_gradient(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> [Tensor; 2] {
        let places = self.0.place(&target.of(&self.0.values(next).unsqueeze(0)));
        let atoms = Tensor::arange(self.0.count, (next.kind(), next.device()));
        // From each moved atom to each fixed one: [B, W, W].
        let shares = (places.unsqueeze(2) - atoms).abs_().neg_().g_add_scalar_(1.0).relu_();
        cross_entropy(taken, &next.softmax(1, None).unsqueeze(1).bmm(&shares).squeeze_dim(1))
    }

    /// Rainbow's priorities are its losses.
    fn penalty_is_the_error(&self) -> bool {
        true
    }
}
