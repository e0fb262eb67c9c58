//! Pseudo-counts from a small PixelCNN, after Ostrovski et al. 2017. The model takes one step on the frames acted on,
//! and each frame's bonus grows with how much more probable that step made it.

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, within};
use srex_spaces::shape::{SIDE, STACK};
use tch::Tensor;

use super::interface::{BonusInput, DeviceBonus};
use super::size::Size;
use crate::builder::Builder;
use crate::params::{Init, ParamId, Weights};

/// The grey levels that are told apart.
const SYMBOLS: i64 = 8;
const POSITION_CHANNELS: i64 = 4;
/// Of TensorFlow's uncentred RMSProp.
const DECAY: f64 = 0.9;
const MOMENTUM: f64 = 0.9;
const EPSILON: f64 = 1e-4;
/// Keeps the exponential finite.
const LARGEST_EXPONENT: f64 = 25.0;

#[derive(Deserialize)]
struct Keys {
    size: Size,
    learning_rate: f64,
    gain_scale: f64,
}

/// The model's widths.
#[derive(Clone, Copy, PartialEq)]
struct Shape {
    /// Of the frame as the model sees it.
    side: i64,
    first_window: i64,
    channels: i64,
    blocks: usize,
    block_window: i64,
    hidden: i64,
}

const PUBLISHED: Shape =
    Shape { side: SIDE / 2, first_window: 7, channels: 16, blocks: 2, block_window: 3, hidden: 64 };
const SMALL: Shape = Shape { side: SIDE / 4, first_window: 5, channels: 8, blocks: 1, block_window: 1, hidden: 16 };

/// A convolution that keeps the size, and reads only the first `visible` places of its window, row by row.
struct MaskedConv {
    weight: ParamId,
    bias: ParamId,
    width: i64,
    visible: i64,
}

struct GatedBlock {
    context: MaskedConv,
    position: MaskedConv,
    out: MaskedConv,
}

struct PixelCnn {
    keys: Keys,
    shape: Shape,
    first: MaskedConv,
    blocks: Vec<GatedBlock>,
    last_position: MaskedConv,
    hidden: MaskedConv,
    logits: MaskedConv,
    /// A learned map that tells each pixel where it is.
    position: ParamId,
    /// The places of all the above. They are stepped here, and not by the agent's optimiser.
    parameters: std::ops::Range<usize>,
    /// RMSProp's state, for all of them end to end.
    square: ParamId,
    velocity: ParamId,
    updates: ParamId,
}

impl MaskedConv {
    fn new(
        builder: &mut Builder,
        name: &str,
        [inputs, outputs]: [i64; 2],
        width: i64,
        sees_centre: bool,
    ) -> MaskedConv {
        let shape = [outputs, inputs, width, width];
        MaskedConv {
            weight: builder.parameter(&format!("pixelcnn.{name}.weight"), &shape, Init::by_fan_in(&shape, 3f64.sqrt())),
            bias: builder.parameter(&format!("pixelcnn.{name}.bias"), &[outputs], Init::Constant(0.0)),
            width,
            visible: width * width / 2 + i64::from(sees_centre),
        }
    }

    /// Maps are `[N, C, H, W]`.
    fn forward(&self, weights: &Weights, x: &Tensor) -> Tensor {
        let (weight, bias) = (&weights[self.weight], weights[self.bias].view([-1, 1]));
        if self.width == 1 {
            // On a CPU, a library's convolution would spend longer rearranging so few channels than multiplying them.
            let (frames, side) = (x.size()[0], x.size()[2]);
            let matrices = weight.flatten(1, 3).expand([frames, -1, -1], false);
            return bias.baddbmm(&matrices, &x.flatten(2, 3), 1, 1).view([frames, -1, side, side]);
        }
        let mask = Tensor::arange(self.width * self.width, (x.kind(), x.device())).lt(self.visible);
        x.conv2d(&(weight * mask.view([self.width, -1])), None::<Tensor>, 1, self.width / 2, 1, 1) + bias.unsqueeze(2)
    }
}

pub fn build(builder: &mut Builder, config: &Config) -> Result<Box<dyn DeviceBonus>> {
    let keys: Keys = config.bonus_keys()?;
    within("bonus.pixelcnn.learning_rate", keys.learning_rate, 0.0..=1.0)?;
    within("bonus.pixelcnn.gain_scale", keys.gain_scale, 0.0..=1e6)?;
    let shape = if keys.size.is_small(config) { SMALL } else { PUBLISHED };
    Ok(Box::new(PixelCnn::new(builder, keys, shape)))
}

impl PixelCnn {
    fn new(builder: &mut Builder, keys: Keys, shape: Shape) -> PixelCnn {
        let (start, Shape { side, channels, .. }) = (builder.specs.len(), shape);
        let first = MaskedConv::new(builder, "first", [1, channels], shape.first_window, false);
        let mut conv = |name: &str, channels, width| MaskedConv::new(builder, name, channels, width, true);
        let blocks = Vec::from_iter((1..=shape.blocks).map(|k| GatedBlock {
            context: conv(&format!("block{k}.context"), [channels, 2 * channels], shape.block_window),
            position: conv(&format!("block{k}.position"), [POSITION_CHANNELS, 2 * channels], 1),
            out: conv(&format!("block{k}.out"), [channels, channels], 1),
        }));
        let last_position = conv("last_position", [POSITION_CHANNELS, channels], 1);
        let hidden = conv("hidden", [channels, shape.hidden], 1);
        let logits = conv("logits", [shape.hidden, SYMBOLS], 1);
        let bound = (3.0 / POSITION_CHANNELS as f64).sqrt();
        let position =
            builder.parameter("pixelcnn.position", &[1, POSITION_CHANNELS, side, side], Init::Uniform(bound));
        let own = &mut builder.specs[start..];
        own.iter_mut().for_each(|spec| spec.trained = false);
        let (count, parameters) = (own.iter().map(|spec| spec.count() as i64).sum(), start..start + own.len());
        let square = builder.statistic("pixelcnn.square", &[count], 1.0);
        let velocity = builder.statistic("pixelcnn.velocity", &[count], 0.0);
        let updates = builder.statistic("pixelcnn.updates", &[1], 0.0);
        PixelCnn {
            keys,
            shape,
            first,
            blocks,
            last_position,
            hidden,
            logits,
            position,
            parameters,
            square,
            velocity,
            updates,
        }
    }

    /// From symbols as numbers, `[N, 1, side, side]`, to each pixel's logits, `[N, 8, side, side]`.
    fn logits(&self, weights: &Weights, symbols: &Tensor) -> Tensor {
        let position = &weights[self.position];
        let features = self.blocks.iter().fold(self.first.forward(weights, symbols), |features, block| {
            let gates = block.context.forward(weights, &features) + block.position.forward(weights, position);
            let [even, odd] = [0, 1].map(|first| gates.slice(1, first, None, 2));
            features + block.out.forward(weights, &(even.tanh() + odd.sigmoid()))
        });
        let features = (features + self.last_position.forward(weights, position)).relu();
        self.logits.forward(weights, &self.hidden.forward(weights, &features).relu())
    }

    /// Takes one step on the frames' mean cross-entropy, and returns the rise in each one's log-probability, `[N]`.
    fn learn_frames(&self, weights: &Weights, symbols: &Tensor) -> Tensor {
        let followed = weights.followed_by_autograd(|k| self.parameters.contains(&k));
        let one_hot = symbols.eq_tensor(&Tensor::arange(SYMBOLS, (symbols.kind(), symbols.device())).view([-1, 1, 1]));
        let one_hot = one_hot.to_kind(symbols.kind());
        // Each pixel's cross-entropy, `[N, side²]`.
        let surprise = |weights: &Weights| {
            let log_probabilities = self.logits(weights, symbols).log_softmax(1, None);
            -(log_probabilities * &one_hot).sum_dim_intlist(1, false, None).flatten(1, 2)
        };
        let before = surprise(&followed);
        let gradients = Tensor::run_backward(&[before.mean(None)], &followed.0[self.parameters.clone()], false, false);
        let gradient = Tensor::cat(&gradients.iter().map(|gradient| gradient.reshape([-1])).collect::<Vec<_>>(), 0);
        let [mut square, mut velocity] = [self.square, self.velocity].map(|id| weights[id].shallow_clone());
        let _ = square.lerp_(&gradient.square(), 1.0 - DECAY);
        velocity *= MOMENTUM;
        velocity += gradient * self.keys.learning_rate / (square + EPSILON).sqrt();
        let own = &weights.0[self.parameters.clone()];
        let steps = velocity.split_with_sizes(own.iter().map(|weight| weight.numel() as i64).collect::<Vec<_>>(), 0);
        own.iter().zip(steps).for_each(|(weight, step)| drop(weight.shallow_clone().g_sub_(&step.view_as(weight))));
        (before.detach() - surprise(weights)).sum_dim_intlist(1, false, None)
    }
}

impl DeviceBonus for PixelCnn {
    fn comes_from_learning(&self) -> bool {
        true
    }

    /// A gain comes only from learning, which an evaluation must not do. There the bonus is 0.
    fn value(&self, &BonusInput { compute, online, frames, training, .. }: &BonusInput) -> Tensor {
        if !training {
            return Tensor::zeros([frames.rows.size()[0]], (compute.master_dtype(), compute.device()));
        }
        let sampled = frames.select(STACK - 1, 1).slice(2, 0, None, 2).slice(3, 0, None, 2);
        let mut coarse = sampled.to_kind(compute.master_dtype());
        if self.shape == SMALL {
            // Taking every fourth pixel would miss a thin sprite.
            coarse = coarse.avg_pool2d(2, 2, 0, false, true, None);
        }
        let gain = self.learn_frames(online, &(coarse / (256 / SYMBOLS)).floor());
        let updates = online[self.updates].shallow_clone().g_add_scalar_(1.0);
        (gain * self.keys.gain_scale * updates.rsqrt()).clamp(0.0, LARGEST_EXPONENT).expm1().sqrt()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use srex_compute::{Compute, Device, FrameBatch, Kernels, Options, to_vec};
    use tch::Kind;

    use super::*;

    fn model(shape: Shape) -> (PixelCnn, Weights) {
        let (mut builder, mut rng) = (Builder::default(), rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0));
        let model = PixelCnn::new(&mut builder, Keys { size: Size::Auto, learning_rate: 1e-3, gain_scale: 0.1 }, shape);
        (model, Weights(builder.specs.iter().map(|spec| spec.draw(&mut rng)).collect()))
    }

    #[test]
    fn a_pixel_is_predicted_only_from_those_before_it() {
        let places = |shape: Shape| [(0, 1), (10, 10), (shape.side - 1, shape.side - 1), (7, 0)].map(|at| (shape, at));
        for (shape, (y, x)) in [PUBLISHED, SMALL].into_iter().flat_map(places) {
            let ((model, weights), side) = (model(shape), shape.side);
            let symbols = (Tensor::arange(side * side, tch::kind::FLOAT_CPU) * 1.3).sin().view([1, 1, side, side]);
            let symbols = symbols.set_requires_grad(true);
            let logits = model.logits(&weights, &symbols).select(3, x).select(2, y);
            let influence = to_vec(&Tensor::run_backward(&[logits.square().sum(None)], &[symbols], false, false)[0]);
            let (earlier, later) = influence.split_at((y * side + x) as usize);
            let neighbour = earlier.len() - if x > 0 { 1 } else { side as usize };
            assert!(later.iter().all(|&slope| slope == 0.0) && earlier[neighbour] != 0.0, "({y}, {x})");
        }
    }

    #[test]
    fn the_bonus_is_lower_on_a_frame_seen_often_and_only_training_learns() {
        let options = Options {
            compute_dtype: Kind::Float,
            kernels: Kernels::Fused,
            graph: false,
            deterministic: true,
            threads: 1,
        };
        let compute = &Compute::new(&Device::Cpu, options).unwrap();
        let bands = (Tensor::arange(SIDE, tch::kind::INT64_CPU).remainder(28) * 9).expand([SIDE, SIDE], false);
        let store = Tensor::stack(&[bands.tr(), bands], 0).to_kind(Kind::Uint8);
        for (shape, [common, rare]) in [(PUBLISHED, [0, 1]), (PUBLISHED, [1, 0]), (SMALL, [0, 1]), (SMALL, [1, 0])] {
            let (model, online) = &model(shape);
            let bonus = |row: i64, training| {
                let frames = &FrameBatch::new(store.shallow_clone(), Tensor::from_slice2(&[[row; 4]]));
                model.value(&BonusInput { compute, online, frames, psi_norm: None, training }).double_value(&[0])
            };
            let of_common: Vec<f64> = (0..200).map(|_| bonus(common, true)).collect();
            let lately = of_common[180..].iter().copied().fold(0.0, f64::max);
            assert_eq!((bonus(rare, false), online[model.updates].double_value(&[0])), (0.0, 200.0));
            let of_rare = bonus(rare, true);
            assert!(of_rare > 2.0 * lately && of_common[5] > 2.0 * lately, "{of_rare}, {of_common:?}");
        }
    }
}
