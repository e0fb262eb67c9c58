//! The thesis's bonus, 1 / ‖ψ(s; θ⁻)‖. Learned by TD from zero, that norm grows with how often s was seen.

use srex_config::Config;
use tch::Tensor;

use super::{Bonus, BonusInput};
use crate::params::Specs;

/// ψ comes out of a ReLU, so it can be exactly 0.
const SMALLEST_NORM: f64 = 1e-6;

struct SuccessorNorm;

pub fn build(_: &mut Specs, _: &Config) -> Box<dyn Bonus> {
    Box::new(SuccessorNorm)
}

impl Bonus for SuccessorNorm {
    fn value(&self, input: &BonusInput) -> Tensor {
        input.psi_norm.clamp_min(SMALLEST_NORM).reciprocal()
    }
}
