//! The losses, each with its gradient. All tensors are wide.

use srex_compute::{Compute, Frames};
use srex_config::Penalty;
use srex_spaces::shape::{SIDE, STACK};
use tch::{Reduction, Tensor};

/// B steps from the replay.
pub struct Batch {
    /// Five frames each: the first four are s and the last four are s′.
    pub frames: Frames,
    /// One-hot, `[B, 18]`.
    pub action: Tensor,
    /// `[B]`, with the bonus.
    pub reward: Tensor,
    /// `[B]`: γ, or 0 on an episode's last step.
    pub discount: Tensor,
    /// `[B]`.
    pub mc_return: Tensor,
}

/// A weighted loss, and its gradient with respect to the prediction.
pub struct Loss {
    pub value: Tensor,
    pub gradient: Tensor,
}

/// The mixed Monte-Carlo target, (1 − τ)(r + γ max q(s′, ·)) + τ G. `q_next` is `[B, A]`; returns `[B]`.
pub fn td_target(q_next: &Tensor, batch: &Batch, tau: f64) -> Tensor {
    batch.reward.addcmul(&batch.discount, &q_next.amax(1, false)).lerp(&batch.mc_return, tau)
}

/// The SR's target, φ + γ ψ(s′). Both are `[B, F]`.
pub fn sr_target(phi: &Tensor, psi_next: &Tensor, batch: &Batch) -> Tensor {
    phi.addcmul(&batch.discount.unsqueeze(1), psi_next)
}

/// The mean penalty on the errors of `taken`, the values q(s, a) `[B]`.
pub fn td_loss(taken: &Tensor, target: &Tensor, penalty: Penalty, weight: f64) -> Loss {
    match penalty {
        Penalty::Squared => squared_loss(taken, target, weight),
        Penalty::Huber => Loss {
            value: taken.huber_loss(target, Reduction::Mean, 1.0) * weight,
            gradient: (taken - target).clamp(-1.0, 1.0) * (weight / taken.numel() as f64),
        },
    }
}

/// The mean of the squared errors, over every element.
pub fn squared_loss(prediction: &Tensor, target: &Tensor, weight: f64) -> Loss {
    let (error, each) = (prediction - target, weight / prediction.numel() as f64);
    Loss { value: error.square().sum(None) * each, gradient: error * (2.0 * each) }
}

/// The mean squared error, in grey levels, of `prediction` `[B, 84, 84, 1]` against the newest frame of s′.
pub fn recons_loss(compute: &Compute, prediction: &Tensor, frames: &Frames, weight: f64) -> Loss {
    let each = weight / (prediction.size()[0] * SIDE * SIDE) as f64;
    let (gradient, squares) = compute.pixel_error(prediction, frames, STACK, 2.0 * each);
    Loss { value: squares.sum(None) * each, gradient }
}

#[cfg(test)]
mod tests {
    use srex_compute::{Kernels, to_vec};
    use tch::Kind;

    use super::*;

    /// Row 1 is terminal. Each frame's grey level is its row of the store.
    fn batch() -> Batch {
        let store = Tensor::from_slice(&[0u8, 1, 2, 3, 4]).view([5, 1, 1]).repeat([1, SIDE, SIDE]);
        let frames = Frames { store, rows: Tensor::from_slice2(&[[0i64, 0, 0, 1, 2], [0, 1, 2, 3, 4]]) };
        let [reward, discount, mc_return] = [[1f32, 1.0], [0.5, 0.0], [8.0, 1.0]].map(|row| Tensor::from_slice(&row));
        Batch { frames, action: Tensor::new(), reward, discount, mc_return }
    }

    fn parts(loss: Loss) -> (f32, Vec<f32>) {
        (to_vec(&loss.value)[0], to_vec(&loss.gradient))
    }

    #[test]
    fn td_mixes_the_one_step_target_with_the_return() {
        // Row 0: ¾(1 + ½·6) + ¼·8 = 5. Row 1 ignores its 99: ¾·1 + ¼·1 = 1.
        let target = td_target(&Tensor::from_slice2(&[[6f32, -9.0], [0.0, 99.0]]), &batch(), 0.25);
        assert_eq!(to_vec(&target), [5.0, 1.0]);
        // The errors are −3 and ½: Huber gives 2.5 and 0.125, and squaring 9 and 0.25.
        let taken = Tensor::from_slice(&[2f32, 1.5]);
        assert_eq!(parts(td_loss(&taken, &target, Penalty::Huber, 1.0)), (1.3125, vec![-0.5, 0.25]));
        assert_eq!(parts(td_loss(&taken, &target, Penalty::Squared, 2.0)), (9.25, vec![-6.0, 1.0]));
    }

    #[test]
    fn the_sr_does_not_bootstrap_past_the_end() {
        let (phi, psi_next) = (Tensor::from_slice2(&[[1f32, 0.0], [0.0, 1.0]]), Tensor::from_slice2(&[[4f32, 2.0]; 2]));
        let target = sr_target(&phi, &psi_next, &batch());
        assert_eq!(to_vec(&target), [3.0, 1.0, 0.0, 1.0]);
        // A mean over features as well as samples: 8 · (9 + 1 + 0 + 1) / 4.
        assert_eq!(parts(squared_loss(&phi.zeros_like(), &target, 8.0)), (22.0, vec![-12.0, -4.0, 0.0, -4.0]));
    }

    #[test]
    fn reconstruction_is_of_the_newest_frame_in_grey_levels() {
        let compute = crate::tests::cpu(Kind::Float, Kernels::Fused);
        let prediction = Tensor::ones([2, SIDE, SIDE, 1], tch::kind::FLOAT_CPU);
        // Against frames of 2 and 4 the errors are −1 and −3, so the mean square is 5.
        let (value, gradient) = parts(recons_loss(&compute, &prediction, &batch().frames, 7056.0));
        assert_eq!((value, gradient[0], gradient[7056]), (5.0 * 7056.0, -1.0, -3.0));
    }
}
