//! What a bonus on the device is given, and what it must do.

use srex_compute::{Compute, FrameBatch};
use tch::Tensor;

use crate::batch::Batch;
use crate::params::Weights;
use crate::pass::Pass;

/// What a bonus may look at in the N states acted on.
pub struct BonusInput<'a> {
    pub compute: &'a Compute,
    pub online: &'a Weights,
    /// Each state's four frames, oldest first.
    pub frames: &'a FrameBatch,
    /// ‖ψ(s; θ⁻)‖, `[N]`, if the network has successor features.
    pub psi_norm: Option<&'a Tensor>,
    /// Whether these are states of training, each seen once, and not of an evaluation.
    pub training: bool,
}

/// A measure of novelty. Both methods are recorded in CUDA graphs, so they must keep all their state in parameters and
/// never read a tensor's values on the host.
pub trait DeviceBonus {
    /// The intrinsic reward before β: `[N]`, finite, in the master dtype.
    fn value(&self, input: &BonusInput) -> Tensor;

    /// Whether a state has a bonus only while `training`, since that is measured by learning the state.
    fn comes_from_learning(&self) -> bool {
        false
    }

    /// Adds the gradients of its own parameters to the pass, if it has any.
    fn learn(&self, _pass: &Pass, _batch: &Batch) {}
}
