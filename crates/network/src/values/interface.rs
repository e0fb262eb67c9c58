//! What a form of the action values must do.

use tch::Tensor;

use crate::losses::TdTarget;

/// How the network describes an action's value, in W numbers: quantiles of the return, say.
///
/// The methods are recorded in CUDA graphs, so they may not read a tensor's values on the host or copy any from it.
pub trait ActionValues {
    /// W.
    fn width(&self) -> i64;

    /// The values `[B, A]` that outputs `[B, A, W]` stand for.
    fn q(&self, outputs: &Tensor) -> Tensor;

    /// Each sample's penalty, `[B]`, which autograd differentiates. `taken` is θ's output for the action taken, and `next`
    /// is θ⁻'s for the action to bootstrap from. Both are `[B, W]`.
    fn penalty(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> Tensor;
}
