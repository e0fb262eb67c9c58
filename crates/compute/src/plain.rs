//! The plain twins of the fused kernels: the same functions, in libtorch's operations. `fused` documents them.

use srex_spaces::shape::SIDE;
use tch::{Kind, Tensor};

use crate::{FrameBatch, THIN_WIDTH};

const SMALLEST_SUM: f64 = 1e-12;
pub const LAYER_NORM_EPSILON: f64 = 1e-5;

/// The p of a p-norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    One = 1,
    Two = 2,
}

/// `[B, C, H, W]` to `[B, H / block, W / block, C × block²]`. A convolution with that stride becomes one with stride 1
/// and enough channels for tensor cores, when both its input and its weight are rearranged so.
pub fn space_to_depth(maps: &Tensor, block: i64) -> Tensor {
    maps.pixel_unshuffle(block).permute([0, 2, 3, 1]).contiguous()
}

pub fn gather_halved(frames: &Tensor, block: i64, mean: &Tensor, scale: f64) -> Tensor {
    let halved = frames.to_kind(mean.kind()).avg_pool2d(2, 2, 0, false, true, None);
    space_to_depth(&((halved - mean) * scale), block)
}

pub fn activate(y: &Tensor, bias: &Tensor, slope: f64) -> Tensor {
    let sum = y + bias;
    if slope == 1.0 { sum } else { sum.where_self(&sum.gt(0.0), &(&sum * slope)) }.to_kind(y.kind())
}

pub fn activate_backward(dy: Tensor, y: &Tensor, slope: f64, dtype: Kind) -> (Tensor, Tensor) {
    let dy = if slope == 1.0 { dy } else { dy.where_self(&y.gt(0.0), &(&dy * slope)) };
    let sums = dy.flatten(0, -2).sum_dim_intlist(0, true, dtype);
    (dy, sums)
}

fn power_sum(f: &Tensor, power: Power) -> Tensor {
    if power == Power::Two { f.square() } else { f.abs() }.sum_dim_intlist(1, true, None)
}

fn inverse_norm(f: &Tensor, power: Power) -> Tensor {
    let floored = power_sum(f, power).clamp_min(SMALLEST_SUM);
    if power == Power::Two { floored.rsqrt() } else { floored.reciprocal() }
}

pub fn normalise(f: &Tensor, power: Power) -> Tensor {
    f * inverse_norm(f, power)
}

pub fn normalise_backward(f: &Tensor, dphi: &Tensor, power: Power) -> Tensor {
    let scale = inverse_norm(f, power);
    let along = (f * &scale * dphi).sum_dim_intlist(1, true, None) * power_sum(f, power).ge(SMALLEST_SUM);
    let direction = if power == Power::Two { f * &scale } else { f.sign() };
    scale * (dphi - direction * along)
}

/// Each row of `[B, N]` with a mean of 0 and a variance of 1, and one over each row's standard deviation.
fn standardise(x: &Tensor, dtype: Kind) -> (Tensor, Tensor) {
    let none = None::<&Tensor>;
    let (standardised, _, inverse_deviation) =
        x.to_kind(dtype).native_layer_norm(x.size()[1], none, none, LAYER_NORM_EPSILON);
    (standardised, inverse_deviation)
}

pub fn layer_norm(x: &Tensor, weight: &Tensor, bias: &Tensor, slope: f64) -> Tensor {
    activate(&(standardise(x, weight.kind()).0 * weight), bias, slope).to_kind(x.kind())
}

pub fn layer_norm_backward(x: &Tensor, weight: &Tensor, dz: &Tensor) -> (Tensor, Tensor) {
    let ((standardised, inverse_deviation), scaled) = (standardise(x, weight.kind()), dz * weight);
    let along = (&scaled * &standardised).mean_dim(1, true, None);
    let dx = (&scaled - scaled.mean_dim(1, true, None) - &standardised * along) * inverse_deviation;
    (dx.to_kind(x.kind()), standardised * dz)
}

pub fn dueling(parts: &Tensor) -> Tensor {
    let advantages = parts.slice(1, 1, None, 1);
    parts.narrow(1, 0, 1) - advantages.mean_dim(1, true, None) + advantages
}

pub fn dueling_backward(dq: &Tensor) -> Tensor {
    Tensor::cat(&[dq.sum_dim_intlist(1, true, None), dq - dq.mean_dim(1, true, None)], 1)
}

/// The side of a transposed convolution's output.
pub fn widened(side: i64, padding: i64) -> i64 {
    2 * side + THIN_WIDTH - 2 - 2 * padding
}

pub fn fold(taps: &Tensor, bias: &Tensor, padding: i64) -> Tensor {
    let out_side = widened(taps.size()[1], padding);
    let columns = taps.flatten(1, 2).transpose(1, 2).to_kind(bias.kind());
    columns.col2im([out_side; 2], [THIN_WIDTH; 2], [1; 2], [padding; 2], [2; 2]).view([-1, out_side, out_side, 1])
        + bias
}

pub fn unfold(dy: &Tensor, side: i64, padding: i64) -> Tensor {
    let columns = dy.permute([0, 3, 1, 2]).im2col([THIN_WIDTH; 2], [1; 2], [padding; 2], [2; 2]);
    columns.transpose(1, 2).contiguous().view([-1, side, side, THIN_WIDTH * THIN_WIDTH])
}

pub fn spread(x: &Tensor, weight: &Tensor, bias: &Tensor, padding: i64) -> Tensor {
    fold(&(x * weight.view([-1])), bias, padding)
}

pub fn spread_backward(dy: &Tensor, x: &Tensor, weight: &Tensor, padding: i64) -> (Tensor, Tensor) {
    let taps = unfold(dy, x.size()[1], padding);
    (
        (&taps * weight.view([-1])).sum_dim_intlist(3, true, None),
        (taps * x).flatten(0, 2).sum_dim_intlist(0, true, None),
    )
}

pub fn pixel_error(prediction: &Tensor, frames: &FrameBatch, column: i64, weight: f64) -> (Tensor, Tensor) {
    let error = prediction - frames.select(column, 1).view([-1, SIDE, SIDE, 1]);
    (&error * (2.0 * weight), error.square().flatten(1, 3).sum_dim_intlist(1, false, None) * weight)
}
