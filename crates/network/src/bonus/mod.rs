//! Exploration bonuses. Each is one file here, named in the list below; docs/method.md says how to add one.

use anyhow::{Context, Result};
use srex_compute::{Compute, Frames};
use srex_config::Config;
use tch::Tensor;

use crate::layer::Pass;
use crate::params::{Specs, Weights};

/// Declares each module, and offers its `build` function under the module's name.
macro_rules! bonuses {
    ($($name:ident),*) => {
        $(mod $name;)*
        const BONUSES: &[(&str, fn(&mut Specs, &Config) -> Box<dyn Bonus>)] = &[$((stringify!($name), $name::build)),*];
    };
}

bonuses!(sr, rnd);

/// What a bonus may look at in N states.
pub struct BonusInput<'a> {
    pub compute: &'a Compute,
    pub online: &'a Weights,
    /// Each state's four frames, oldest first.
    pub frames: &'a Frames,
    /// ‖ψ(s; θ⁻)‖, `[N]`.
    pub psi_norm: &'a Tensor,
}

/// A measure of novelty. Both methods are recorded in CUDA graphs, so they must keep all their state in parameters and
/// never read a tensor's values on the host.
pub trait Bonus {
    /// The bonus before β: `[N]`, wide and finite.
    fn value(&self, input: &BonusInput) -> Tensor;

    /// Learns from a batch of five frames each, and returns its loss. A bonus with no parameters needs none.
    fn learn(&self, _pass: &Pass, _frames: &Frames) -> Option<Tensor> {
        None
    }
}

/// Builds the bonus that `bonus.kind` names, adding its parameters.
pub fn build(specs: &mut Specs, config: &Config) -> Result<Option<Box<dyn Bonus>>> {
    let kind = &config.bonus.kind;
    if kind == "none" {
        return Ok(None);
    }
    let (_, build) = BONUSES.iter().find(|(name, _)| name == kind).with_context(|| {
        let names: Vec<&str> = BONUSES.iter().map(|(name, _)| *name).collect();
        format!("bonus.kind is {kind:?}, but it must be one of: none, {}", names.join(", "))
    })?;
    Ok(Some(build(specs, config)))
}
