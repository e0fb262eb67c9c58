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

    /// Each sample's penalty, `[B]`. `taken` is θ's output for the action taken, and `next` is θ⁻'s for the action to
    /// bootstrap from. Both are `[B, W]`.
    fn penalty(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> Tensor;

    /// The penalties, and the gradient of their sum for `taken`. Autograd finds it, unless the form has a quicker way.
    fn penalty_and_gradient(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> [Tensor; 2] {
        let leaf = taken.detach().set_requires_grad(true);
        let penalties = self.penalty(&leaf, next, target);
        [penalties.detach(), Tensor::run_backward(&[penalties.sum(None)], &[&leaf], false, false).remove(0)]
    }

    /// Whether a sampler is given the penalty as a sample's error, and not the difference between q and its target.
    fn penalty_is_the_error(&self) -> bool {
        false
    }
}
