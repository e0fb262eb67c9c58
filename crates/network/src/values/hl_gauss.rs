//! HL-Gauss (Farebrother et al. 2024): q is the mean of a histogram, which learns a Gaussian around the scalar target.

use std::f64::consts::SQRT_2;

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, within};
use tch::Tensor;

use super::categorical::{Support, check_range, cross_entropy};
use super::interface::ActionValues;
use crate::losses::TdTarget;

#[derive(Deserialize)]
struct Keys {
    bins: i64,
    min: f64,
    max: f64,
    sigma: f64,
}

struct HlGauss {
    centres: Support,
    edges: Support,
    /// The Gaussian's deviation, in bins.
    sigma: f64,
}

pub fn build(config: &Config) -> Result<Box<dyn ActionValues>> {
    let Keys { bins, min, max, sigma } = config.values_keys()?;
    within("values.hl-gauss.bins", bins, 2..=256)?;
    within("values.hl-gauss.sigma", sigma, 0.01..=100.0)?;
    check_range("hl-gauss", min, max)?;
    let edges = Support { count: bins + 1, first: min, step: (max - min) / bins as f64 };
    Ok(Box::new(HlGauss { centres: Support { count: bins, first: min + edges.step / 2.0, ..edges }, edges, sigma }))
}

impl ActionValues for HlGauss {
    fn width(&self) -> i64 {
        self.centres.count
    }

    fn q(&self, outputs: &Tensor) -> Tensor {
        self.centres.mean(outputs)
    }

    fn penalty(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> Tensor {
        let [penalties, _] = self.penalty_and_gradient(taken, next, target);
        penalties
    }

    fn penalty_and_gradient(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> [Tensor; 2] {
        let centre = self.edges.place(&target.of(&self.centres.mean(next).unsqueeze(1)));
        let edges = Tensor::arange(self.edges.count, (next.kind(), next.device()));
        let (below, bins) = (((edges - centre) / (SQRT_2 * self.sigma)).erf(), self.width());
        let masses = below.narrow(1, 1, bins) - below.narrow(1, 0, bins);
        cross_entropy(taken, &(&masses / masses.sum_dim_intlist(1, true, None)))
    }
}
