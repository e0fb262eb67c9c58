//! The value head's layer for a form with W numbers for each action.
//!
//! It has as many weights as a small encoder, and a sample learns from one action's. So a CPU sorts the batch by action,
//! and multiplies each part by its own block of the weight. A GPU, whose shapes are fixed, multiplies by all of it.

use srex_compute::{Compute, to_vec};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use super::interface::ActionValues;
use crate::layer::Layer;
use crate::params::Weights;
use crate::pass::Pass;

/// A linear layer at some weights. Its outputs are W for a dueling head's state, and then W for each action.
pub struct WideLayer<'a> {
    compute: &'a Compute,
    layer: Layer,
    dueling: bool,
    /// `[18, W, F]`. A dueling head's sum is linear, and is already taken here and in the bias.
    weight: Tensor,
    /// `[18, W]`.
    bias: Tensor,
}

/// A batch's samples, sorted by an action of each.
struct Groups {
    order: Tensor,
    sizes: Vec<i64>,
}

impl Groups {
    fn of(actions: &Tensor) -> Groups {
        let sizes = to_vec(&actions.bincount(None::<Tensor>, ACTIONS)).into_iter().map(|size| size as i64).collect();
        Groups { order: actions.argsort_stable(true, 0, false), sizes }
    }

    /// The rows of each action.
    fn split(&self, rows: &Tensor) -> Vec<Tensor> {
        rows.index_select(0, &self.order).split_with_sizes(&self.sizes[..], 0)
    }

    /// Each action's rows times its own of the `matrices`, `[18, K, N]`, in the order of the batch.
    fn multiply(&self, parts: &[Tensor], matrices: &Tensor) -> Tensor {
        let products = Vec::from_iter(parts.iter().zip(matrices.unbind(0)).map(|(part, matrix)| part.mm(&matrix)));
        let sorted = Tensor::cat(&products, 0);
        sorted.empty_like().index_copy_(0, &self.order, &sorted)
    }
}

impl<'a> WideLayer<'a> {
    pub fn new(compute: &'a Compute, layer: Layer, weights: &Weights, dueling: bool) -> WideLayer<'a> {
        let [weight, bias] = layer.parameters().map(|id| {
            let parts = weights[id].unflatten(0, [ACTIONS + i64::from(dueling), -1]);
            if !dueling {
                return parts;
            }
            let advantages = parts.narrow(0, 1, ACTIONS);
            &advantages + (parts.get(0) - advantages.mean_dim(0, false, None))
        });
        WideLayer { compute, layer, dueling, weight, bias }
    }

    /// `[B, A, W]`, for the A actions that have this weight and bias.
    fn outputs(&self, phi: &Tensor, weight: &Tensor, bias: &Tensor) -> Tensor {
        self.compute.matmul(phi, &weight.flatten(0, 1).tr()).unflatten(1, bias.size()).g_add_(bias)
    }

    /// q, `[B, 18]`. With a batch's action `mask`, it may be 0 for the actions that the agent may not take.
    pub fn q(&self, form: &dyn ActionValues, phi: &Tensor, mask: Option<&Tensor>) -> Tensor {
        let Some(mask) = mask.filter(|mask| !mask.device().is_cuda()) else {
            return form.q(&self.outputs(phi, &self.weight, &self.bias));
        };
        let legal = mask.eq(0.0).nonzero().squeeze_dim(1);
        let q = form.q(&self.outputs(phi, &self.weight.index_select(0, &legal), &self.bias.index_select(0, &legal)));
        q.new_zeros([q.size()[0], ACTIONS], (q.kind(), q.device())).index_copy_(1, &legal, &q)
    }

    /// The outputs `[B, W]` for one action of each sample. `actions` is `[B]`.
    pub fn of_actions(&self, phi: &Tensor, actions: &Tensor) -> Tensor {
        if phi.device().is_cuda() {
            let places = actions.view([-1, 1, 1]).expand([-1, 1, self.bias.size()[1]], false);
            return self.outputs(phi, &self.weight, &self.bias).gather(1, &places, false).squeeze_dim(1);
        }
        let groups = Groups::of(actions);
        groups.multiply(&groups.split(phi), &self.weight.transpose(1, 2)) + self.bias.index_select(0, actions)
    }

    /// Given the gradient `dy` of the outputs for the one-hot `actions`, adds the layer's to the pass and returns that of φ.
    pub fn backward(&self, pass: &Pass, phi: &Tensor, actions: &Tensor, dy: &Tensor) -> Tensor {
        let (dweight, dphi) = if phi.device().is_cuda() {
            let of_all = (actions.unsqueeze(2) * dy.unsqueeze(1)).flatten(1, 2);
            (of_all.tr().mm(phi).view_as(&self.weight), of_all.mm(&self.weight.flatten(0, 1)))
        } else {
            let (groups, dweight) = (Groups::of(&actions.argmax(1, false)), self.weight.empty_like());
            let parts = groups.split(dy);
            for ((dy, phi), block) in parts.iter().zip(groups.split(phi)).zip(dweight.unbind(0)) {
                let _ = dy.tr().mm_out(&block, &phi);
            }
            (dweight, groups.multiply(&parts, &self.weight))
        };
        for (id, mut gradient) in self.layer.parameters().into_iter().zip([dweight, actions.tr().mm(dy)]) {
            if self.dueling {
                let of_state = gradient.sum_dim_intlist(0, true, None);
                gradient -= &of_state / ACTIONS;
                gradient = Tensor::cat(&[of_state, gradient], 0);
            }
            pass.add_gradient(id, gradient.flatten(0, 1));
        }
        dphi
    }
}
