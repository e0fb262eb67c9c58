//! The losses, each with its gradient. Tensors are in the master dtype unless a function says otherwise.

use srex_compute::{Compute, FrameBatch, TdInput};
use srex_config::Penalty;
use srex_spaces::shape::{SIDE, STACK};
use tch::{Reduction, Tensor};

/// A weighted loss, and its gradient with respect to the prediction.
pub struct Loss {
    pub value: Tensor,
    pub gradient: Tensor,
}

/// The TD loss, with the mean of q(s, a), and each sample's q(s, a) less its target.
pub struct TdLoss {
    pub loss: Loss,
    pub mean: Tensor,
    pub errors: Tensor,
}

/// The mixed Monte-Carlo target of B samples, as a function of the value x that is bootstrapped from:
/// (1 − τ)(r + γ x) + τ G. Where G lacks later rewards, x stands for them.
pub struct TdTarget<'a> {
    pub(crate) reward: &'a Tensor,
    pub(crate) discount: &'a Tensor,
    pub(crate) mc_return: &'a Tensor,
    pub(crate) mc_discount: &'a Tensor,
    pub(crate) tau: f64,
}

impl TdTarget<'_> {
    /// The target for each of the values `[B, any]`.
    pub fn of(&self, next: &Tensor) -> Tensor {
        let sum = |start: &Tensor, discount: &Tensor| start.unsqueeze(1).addcmul(&discount.unsqueeze(1), next);
        sum(self.reward, self.discount).lerp(&sum(self.mc_return, self.mc_discount), self.tau)
    }
}

/// The mean penalty on q(s, a) against the [`TdTarget`] for max q(s′, ·).
pub fn td_loss(compute: &Compute, input: TdInput, tau: f64, penalty: Penalty, weight: f64) -> TdLoss {
    if let Some([value, mean, gradient, errors]) = compute.td_loss(input, tau, weight, penalty == Penalty::Huber) {
        return TdLoss { loss: Loss { value, gradient }, mean, errors };
    }
    let TdInput { reward, discount, mc_return, mc_discount, .. } = input;
    let target =
        TdTarget { reward, discount, mc_return, mc_discount, tau }.of(&input.q_next.amax(1, true)).squeeze_dim(1);
    let taken = (input.q * input.action).sum_dim_intlist(1, false, None);
    let (errors, each) = (&taken - &target, input.importance * (weight / taken.numel() as f64));
    let (penalties, slopes) = match penalty {
        Penalty::Squared => (errors.square(), &errors * 2.0),
        Penalty::Huber => (taken.huber_loss(&target, Reduction::None, 1.0), errors.clamp(-1.0, 1.0)),
    };
    let loss = Loss { value: (penalties * &each).sum(None), gradient: input.action * (slopes * each).unsqueeze(1) };
    TdLoss { loss, mean: taken.mean(None), errors }
}

/// The mean squared error of ψ(s) against φ + γ ψ(s′). `discount` is `[B]`, and the others are `[B, F]`. Both ψ and
/// the gradient are in the compute dtype.
pub fn sr_loss(compute: &Compute, [psi, phi, psi_next]: [&Tensor; 3], discount: &Tensor, weight: f64) -> Loss {
    if let Some([losses, gradient]) = compute.sr_loss([psi, phi, psi_next], discount, weight / psi.numel() as f64) {
        return Loss { value: losses.sum(None), gradient };
    }
    let target = phi.addcmul(&discount.unsqueeze(1), &psi_next.to_kind(phi.kind()));
    let Loss { value, gradient } = squared_loss(psi, &target, weight);
    Loss { value, gradient: gradient.to_kind(psi.kind()) }
}

/// The mean of the squared errors, over every element.
pub fn squared_loss(prediction: &Tensor, target: &Tensor, weight: f64) -> Loss {
    let (error, each) = (prediction - target, weight / prediction.numel() as f64);
    Loss { value: error.square().sum(None) * each, gradient: error * (2.0 * each) }
}

/// The mean squared error, in grey levels, of `prediction` `[B, 84, 84, 1]` against the newest frame of s′.
pub fn recons_loss(compute: &Compute, prediction: &Tensor, frames: &FrameBatch, weight: f64) -> Loss {
    let each = weight / (prediction.size()[0] * SIDE * SIDE) as f64;
    let (gradient, losses) = compute.pixel_error(prediction, frames, STACK, each);
    Loss { value: losses.sum(None), gradient }
}

#[cfg(test)]
mod tests {
    use srex_compute::{Device, Kernels, Options, to_vec};
    use tch::Kind;

    use super::*;

    /// The plain twins, and the kernels with the blocks of a GPU.
    fn both_ways() -> [Compute; 2] {
        [Kernels::Plain, Kernels::Emulated].map(|kernels| {
            let options =
                Options { compute_dtype: Kind::Float, kernels, graph: false, deterministic: true, threads: 1 };
            Compute::new(&Device::Cpu, options).unwrap()
        })
    }

    fn parts(loss: Loss) -> (f32, Vec<f32>) {
        (to_vec(&loss.value)[0], to_vec(&loss.gradient))
    }

    #[test]
    fn td_mixes_the_one_step_target_with_the_return() {
        // Row 0: ¾(1 + ½·6) + ¼·8 = 5. Row 1 is terminal and ignores its 99: ¾·1 + ¼·1 = 1.
        let [reward, discount, mc_return] = &[[1f32, 1.0], [0.5, 0.0], [8.0, 1.0]].map(|row| Tensor::from_slice(&row));
        let [q, action, q_next] = &[[[7f32, 2.0], [1.5, 7.0]], [[0.0, 1.0], [1.0, 0.0]], [[-9.0, 6.0], [99.0, 0.0]]]
            .map(|rows| Tensor::from_slice2(&rows));
        let [mc_discount, importance, lacking, halved] =
            &[[0f32; 2], [1.0; 2], [0.5, 0.0], [1.0, 0.5]].map(|row| Tensor::from_slice(&row));
        let input = TdInput { q, action, q_next, reward, discount, mc_return, mc_discount, importance };
        for compute in both_ways() {
            // The errors are −3 and ½: Huber gives 2.5 and 0.125, and squaring 9 and 0.25.
            let TdLoss { loss: huber, mean, .. } = td_loss(&compute, input, 0.25, Penalty::Huber, 1.0);
            assert_eq!((parts(huber), to_vec(&mean)), ((1.3125, vec![0.0, -0.5, 0.25, 0.0]), vec![1.75]));
            let squared = td_loss(&compute, input, 0.25, Penalty::Squared, 2.0).loss;
            assert_eq!(parts(squared), (9.25, vec![0.0, -6.0, 1.0, 0.0]));
            // Row 0's return grows by ½·6, and so its target by ¾. Row 1 counts half.
            let input = TdInput { mc_discount: lacking, importance: halved, ..input };
            let TdLoss { loss, errors, .. } = td_loss(&compute, input, 0.25, Penalty::Huber, 1.0);
            assert_eq!((parts(loss), to_vec(&errors)), ((1.65625, vec![0.0, -0.5, 0.125, 0.0]), vec![-3.75, 0.5]));
        }
    }

    #[test]
    fn the_sr_does_not_bootstrap_past_the_end() {
        let (phi, psi_next) = (Tensor::from_slice2(&[[1f32, 0.0], [0.0, 1.0]]), Tensor::from_slice2(&[[4f32, 2.0]; 2]));
        for compute in both_ways() {
            // The targets are (3, 1) and (0, 1). The mean is over features as well as samples: 8 · (9 + 1 + 0 + 1) / 4.
            let loss =
                sr_loss(&compute, [&phi.zeros_like(), &phi, &psi_next], &Tensor::from_slice(&[0.5f32, 0.0]), 8.0);
            assert_eq!(parts(loss), (22.0, vec![-12.0, -4.0, 0.0, -4.0]));
        }
    }

    #[test]
    fn reconstruction_is_of_the_newest_frame_in_grey_levels() {
        let store = Tensor::from_slice(&[0u8, 1, 2, 3, 4]).view([5, 1, 1]).repeat([1, SIDE, SIDE]);
        let frames = FrameBatch::new(store, Tensor::from_slice2(&[[0i64, 0, 0, 1, 2], [0, 1, 2, 3, 4]]));
        let prediction = Tensor::ones([2, SIDE, SIDE, 1], tch::kind::FLOAT_CPU);
        for compute in both_ways() {
            // Against frames of 2 and 4 the errors are −1 and −3, so the mean square is 5.
            let (value, gradient) = parts(recons_loss(&compute, &prediction, &frames, 7056.0));
            assert_eq!((value, gradient[0], gradient[7056]), (5.0 * 7056.0, -1.0, -3.0));
        }
    }

    #[test]
    fn the_kernels_match_their_twins_on_more_rows_and_columns_than_threads() {
        let noise = |shape: &[i64], seed: f64| {
            (Tensor::arange(shape.iter().product::<i64>(), tch::kind::FLOAT_CPU) * 1.7 + seed).sin().view(shape) * 2.0
        };
        let [reward, discount, mc_return, mc_discount, importance] =
            &[1.0, 2.0, 3.0, 11.0, 12.0].map(|seed| noise(&[300], seed));
        let [q, q_next] = &[4.0, 5.0].map(|seed| noise(&[300, 18], seed));
        let action = &noise(&[300, 18], 6.0).argmax(1, false).one_hot(18).to_kind(Kind::Float);
        let features = [7.0, 8.0, 9.0].map(|seed| noise(&[3, 600], seed));
        let [plain, fused] = both_ways().map(|compute| {
            let input =
                TdInput { q, action, q_next, reward, discount, mc_return, mc_discount, importance: &importance.abs() };
            let TdLoss { loss: td, mean, errors } = td_loss(&compute, input, 0.1, Penalty::Huber, 3.0);
            let sr = sr_loss(&compute, features.each_ref(), &noise(&[3], 10.0), 1000.0);
            [td.value, td.gradient, mean, errors, sr.value, sr.gradient]
        });
        assert!(plain.iter().zip(&fused).all(|(plain, fused)| fused.allclose(plain, 1e-5, 1e-6, false)));
    }
}
