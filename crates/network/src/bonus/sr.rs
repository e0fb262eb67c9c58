//! The thesis's bonus, 1 / ‖ψ(s; θ⁻)‖. Learned by TD from zero, that norm grows with how often s was seen.

use anyhow::Result;
use srex_config::Config;
use tch::Tensor;

use super::interface::{BonusInput, DeviceBonus};
use crate::builder::Builder;

/// ψ comes out of a ReLU, so it can be exactly 0.
const SMALLEST_NORM: f64 = 1e-6;

struct SuccessorNorm;

pub fn build(_: &mut Builder, _: &Config) -> Result<Box<dyn DeviceBonus>> {
    Ok(Box::new(SuccessorNorm))
}

impl DeviceBonus for SuccessorNorm {
    fn value(&self, input: &BonusInput) -> Tensor {
        input.psi_norm.expect("a config with this bonus has successor features").clamp_min(SMALLEST_NORM).reciprocal()
    }
}
