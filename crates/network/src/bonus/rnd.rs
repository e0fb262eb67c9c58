//! Random network distillation (Burda et al. 2019): the error of a predictor that learns to match a fixed random
//! network on the whitened newest frame. docs/method.md lists where this departs from the paper.

use anyhow::Result;
use serde::Deserialize;
use srex_compute::{Cells, Compute, FrameBatch, PatchWindow, Patches, space_to_depth, to_vec, with_host_bytes};
use srex_config::{Config, EncoderShape, within};
use srex_spaces::shape::STACK;
use tch::Tensor;

use super::interface::{BonusInput, DeviceBonus};
use super::size::Size;
use crate::batch::Batch;
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, Layer, RELU};
use crate::losses::squared_loss;
use crate::params::{Init, ParamId, Weights};
use crate::pass::Pass;
use crate::trunk::{States, Trunk, convolutions};

const LEAKY: f64 = 0.2;
const SMALL_OUTPUTS: i64 = 64;
/// Most pixels never change.
const SMALLEST_VARIANCE: f64 = 1e-4;
/// A whitened pixel is clipped to this many standard deviations.
const LIMIT: f32 = 5.0;

#[derive(Deserialize)]
struct Keys {
    size: Size,
    /// The running statistics are plain means up to this many updates, and moving averages of this span after.
    span_updates: u32,
}

struct Distillation {
    /// Whether the networks see the frame at 42×42.
    halved: bool,
    span: f64,
    loss: MetricId,
    fixed: Trunk,
    predictor: Trunk,
    updates: ParamId,
    pixel_mean: ParamId,
    pixel_square: ParamId,
    error_mean: ParamId,
}

/// The layers of one of the two networks. The predictor has `hidden` dense layers more.
fn layers(builder: &mut Builder, config: &Config, shape: &EncoderShape, prefix: &str, hidden: usize) -> Vec<Layer> {
    let ((mut layers, mut inputs), half) = (convolutions(builder, prefix, shape, LEAKY), config.network.features / 2);
    let outputs = if shape.input.is_halved() { SMALL_OUTPUTS } else { half };
    for number in 1..=hidden {
        layers.push(builder.dense(
            &format!("{prefix}dense{number}"),
            [std::mem::replace(&mut inputs, half), half],
            RELU,
        ));
    }
    layers.push(builder.dense(&format!("{prefix}out"), [inputs, outputs], LINEAR));
    for &layer in &layers {
        // The variance of the paper's orthogonal weights with gain √2.
        let weight = builder.weight_of(layer);
        weight.init = Init::Uniform((6.0 / weight.shape[1..].iter().product::<i64>() as f64).sqrt());
    }
    layers
}

pub fn build(builder: &mut Builder, config: &Config) -> Result<Box<dyn DeviceBonus>> {
    let Keys { size, span_updates } = config.bonus_keys()?;
    within("bonus.rnd.span_updates", span_updates, 1..=10_000_000)?;
    let is_small = size.is_small(config);
    let mut shape = EncoderShape::named(if is_small { "small" } else { "nature" }, config.network.channels)?;
    shape.input.frames = 1;
    let fixed = layers(builder, config, &shape, "rnd.fixed.", 0);
    fixed.iter().for_each(|&layer| builder.freeze(layer));
    let predictor = layers(builder, config, &shape, "rnd.predictor.", if is_small { 1 } else { 2 });
    let side = shape.input.side;
    Ok(Box::new(Distillation {
        halved: is_small,
        span: span_updates.into(),
        loss: builder.metric("loss/bonus"),
        fixed: Trunk::new(builder, &shape, fixed),
        predictor: Trunk::new(builder, &shape, predictor),
        updates: builder.statistic("rnd.updates", &[1], 0.0),
        pixel_mean: builder.statistic("rnd.pixel_mean", &[side, side], 0.0),
        pixel_square: builder.statistic("rnd.pixel_square", &[side, side], 1.0),
        error_mean: builder.statistic("rnd.error_mean", &[1], 1.0),
    }))
}

/// The means over a batch of each newest frame's pixels, in 0..1, and of their squares. A pixel here is the mean of a
/// square of the frame's, whose side is `POOL`.
fn moments_on_host<const POOL: usize>(frames: &FrameBatch) -> [Tensor; 2] {
    const WIDTH: usize = srex_spaces::SIDE;
    let (side, count) = (WIDTH / POOL, frames.rows.size()[0]);
    let (mut sums, mut squares) = (vec![0u64; side * side], vec![0u64; side * side]);
    with_host_bytes(&frames.select(STACK - 1, 1), |pixels| {
        for (lines, y) in pixels.as_chunks::<WIDTH>().0.as_chunks::<POOL>().0.iter().zip((0..side).cycle()) {
            for (x, (sum, square)) in sums[y * side..][..side].iter_mut().zip(&mut squares[y * side..]).enumerate() {
                let grey: u32 = lines.iter().flat_map(|line| &line[POOL * x..][..POOL]).map(|&it| u32::from(it)).sum();
                (*sum, *square) = (*sum + u64::from(grey), *square + u64::from(grey * grey));
            }
        }
    });
    let white = (255 * POOL * POOL) as i64;
    [(sums, white), (squares, white * white)].map(|(sums, white)| {
        let means = Vec::from_iter(sums.into_iter().map(|sum| sum as f32 / (white * count) as f32));
        Tensor::from_slice(&means).view([side as i64, -1])
    })
}

impl Distillation {
    /// Each state's newest frame in 0..1: `[B, 1, side, side]`, in the master dtype.
    fn newest(&self, compute: &Compute, frames: &FrameBatch) -> Tensor {
        let pixels = frames.select(STACK - 1, 1).to_kind(compute.master_dtype()) / 255.0;
        if self.halved { pixels.avg_pool2d(2, 2, 0, false, true, None) } else { pixels }
    }

    /// The input of both networks. `pixels` are the `newest` of the frames, if the caller has them.
    fn whiten(&self, compute: &Compute, weights: &Weights, frames: &FrameBatch, pixels: Option<Tensor>) -> States {
        let mean = &weights[self.pixel_mean];
        let scale = (&weights[self.pixel_square] - mean.square()).clamp_min(SMALLEST_VARIANCE).rsqrt();
        let window = self.fixed.input(Batch::STATE);
        if let Some(windows) = self.windows(compute) {
            let [mean, scale] = &[mean * 255.0, scale / 255.0].map(|of_pixels| to_vec(&of_pixels));
            return States::Patches(Patches::new(frames, Cells { window, mean, scale, limit: LIMIT }, windows));
        }
        let (pixels, limit) = (pixels.unwrap_or_else(|| self.newest(compute, frames)), f64::from(LIMIT));
        let whitened = ((pixels - mean) * scale).clamp(-limit, limit).to_kind(compute.compute_dtype());
        States::Maps(space_to_depth(&whitened, window.block))
    }

    /// What to find patches for, if both networks take them.
    fn windows(&self, compute: &Compute) -> Option<&[PatchWindow]> {
        self.fixed.windows(compute).and(self.predictor.windows(compute))
    }
}

impl DeviceBonus for Distillation {
    fn value(&self, &BonusInput { compute, online, frames, .. }: &BonusInput) -> Tensor {
        let input = self.whiten(compute, online, frames, None);
        let guess = self.predictor.apply(compute, online, &input).to_kind(compute.master_dtype());
        let error = (guess - self.fixed.apply(compute, online, &input)).square().mean_dim(1, false, None);
        error / online[self.error_mean].clamp_min(1e-12)
    }

    /// It learns from the frames that the emulators have just acted on, and not from the batch.
    fn learn(&self, pass: &Pass, batch: &Batch) {
        let (compute, online, frames) = (pass.compute, pass.online, &batch.acted_on);
        let share = online[self.updates].shallow_clone().g_add_scalar_(1.0).clamp_max(self.span).reciprocal();
        let blend = |id: ParamId, value: &Tensor| drop(online[id].shallow_clone().lerp_tensor_(value, &share));
        let pixels = self.windows(compute).is_none().then(|| self.newest(compute, frames));
        let mean = |values: &Tensor| values.mean_dim([0, 1].as_slice(), false, None);
        let moments = match &pixels {
            Some(pixels) => [mean(pixels), mean(&pixels.square())],
            None if self.halved => moments_on_host::<2>(frames),
            None => moments_on_host::<1>(frames),
        };
        [self.pixel_mean, self.pixel_square].into_iter().zip(&moments).for_each(|(id, moment)| blend(id, moment));
        let input = self.whiten(compute, online, frames, pixels);
        let right = self.fixed.apply(compute, online, &input).to_kind(compute.master_dtype());
        let trace = self.predictor.forward(compute, online, input);
        let loss = squared_loss(trace.output(), &right, 1.0);
        self.predictor.backward(pass, &trace, loss.gradient.to_kind(compute.compute_dtype()));
        blend(self.error_mean, &loss.value);
        pass.log(self.loss, &loss.value);
    }
}
