//! Random network distillation (Burda et al. 2019): the error of a predictor that learns to match a fixed random
//! network on the whitened newest frame. docs/method.md lists where this departs from the paper.

use srex_compute::{Compute, Frames, space_to_depth};
use srex_config::Config;
use tch::Tensor;
use srex_spaces::shape::{SIDE, STACK};

use super::{Bonus, BonusInput};
use crate::layer::{LINEAR, Pass, RELU, Stack};
use crate::losses::squared_loss;
use crate::network::nature_convolutions;
use crate::params::{Init, ParamId, Specs, Weights};

const LEAKY: f64 = 0.2;
/// The running statistics are plain means up to this many updates, and moving averages of this span after.
const SPAN: f64 = 1000.0;
/// Most pixels never change.
const SMALLEST_VARIANCE: f64 = 1e-4;

struct Distillation {
    fixed: Stack,
    predictor: Stack,
    updates: ParamId,
    pixel_mean: ParamId,
    pixel_square: ParamId,
    error_mean: ParamId,
}

pub fn build(specs: &mut Specs, config: &Config) -> Box<dyn Bonus> {
    let (channels, width) = (config.network.channels, config.network.features / 2);
    let mut fixed = nature_convolutions(specs, "rnd.fixed.", [1, channels], LEAKY);
    fixed.push(specs.dense("rnd.fixed.out", [7 * 7 * channels, width], LINEAR));
    fixed.iter().for_each(|&layer| specs.freeze(layer));
    let mut predictor = nature_convolutions(specs, "rnd.predictor.", [1, channels], LEAKY);
    predictor.push(specs.dense("rnd.predictor.dense1", [7 * 7 * channels, width], RELU));
    predictor.push(specs.dense("rnd.predictor.dense2", [width, width], RELU));
    predictor.push(specs.dense("rnd.predictor.out", [width, width], LINEAR));
    for &layer in fixed.iter().chain(&predictor) {
        // The variance of the paper's orthogonal weights with gain √2.
        let weight = specs.weight_of(layer);
        weight.init = Init::Uniform((6.0 / weight.shape[1..].iter().product::<i64>() as f64).sqrt());
    }
    Box::new(Distillation {
        fixed: Stack(fixed),
        predictor: Stack(predictor),
        updates: specs.statistic("rnd.updates", &[1], 0.0),
        pixel_mean: specs.statistic("rnd.pixel_mean", &[SIDE, SIDE], 0.0),
        pixel_square: specs.statistic("rnd.pixel_square", &[SIDE, SIDE], 1.0),
        error_mean: specs.statistic("rnd.error_mean", &[1], 1.0),
    })
}

/// Each state's newest frame in 0..1: `[B, 1, 84, 84]`, wide.
fn newest(compute: &Compute, frames: &Frames) -> Tensor {
    frames.select(STACK - 1, 1).to_kind(compute.master_dtype()) / 255.0
}

impl Distillation {
    fn whiten(&self, compute: &Compute, weights: &Weights, pixels: &Tensor) -> Tensor {
        let mean = &weights[self.pixel_mean];
        let scale = (&weights[self.pixel_square] - mean.square()).clamp_min(SMALLEST_VARIANCE).rsqrt();
        space_to_depth(&((pixels - mean) * scale).clamp(-5.0, 5.0).to_kind(compute.compute_dtype()), 4)
    }
}

impl Bonus for Distillation {
    fn value(&self, &BonusInput { compute, online, frames, .. }: &BonusInput) -> Tensor {
        let input = self.whiten(compute, online, &newest(compute, frames));
        let guess = self.predictor.apply(compute, online, &input).to_kind(compute.master_dtype());
        let error = (guess - self.fixed.apply(compute, online, &input)).square().mean_dim(1, false, None);
        error / online[self.error_mean].clamp_min(1e-12)
    }

    fn learn(&self, pass: &Pass, frames: &Frames) -> Option<Tensor> {
        let (compute, online) = (pass.compute, pass.online);
        let share = online[self.updates].shallow_clone().g_add_scalar_(1.0).clamp_max(SPAN).reciprocal();
        let blend = |id: ParamId, value: &Tensor| drop(online[id].shallow_clone().lerp_tensor_(value, &share));
        let pixels = newest(compute, frames);
        blend(self.pixel_mean, &pixels.mean_dim([0, 1].as_slice(), false, None));
        blend(self.pixel_square, &pixels.square().mean_dim([0, 1].as_slice(), false, None));
        let input = self.whiten(compute, online, &pixels);
        let trace = self.predictor.forward(compute, online, &input);
        let loss = squared_loss(trace.output(), &self.fixed.apply(compute, online, &input).to_kind(compute.master_dtype()), 1.0);
        self.predictor.learn(pass, &trace, loss.gradient.to_kind(compute.compute_dtype()));
        blend(self.error_mean, &loss.value);
        Some(loss.value)
    }
}
