//! The head that predicts the next frame from φ and the action, after Oh et al. 2015. Beside an encoder of halved
//! frames it is one dense layer, which predicts that encoder's input: the halved frame, less the mean frame and scaled.

use srex_compute::{Compute, Forked, FrameBatch, FrameWindow, THIN_WIDTH};
use srex_config::Config;
use srex_spaces::shape::{ACTIONS, SIDE, STACK};
use tch::Tensor;

use crate::builder::{Builder, MetricId};
use crate::encoder::{HALVED_SCALE, MEAN_FRAME};
use crate::layer::{LINEAR, Layer, RELU, Stack, Trace};
use crate::losses::{self, Loss};
use crate::params::{Init, ParamId, Weights};
use crate::pass::Pass;
use crate::update::{Backward, FusedHead, Update, first};

struct Decoder {
    gate: Stack,
    action: Stack,
    frame: Stack,
    /// That of an encoder of halved frames.
    mean_frame: Option<ParamId>,
    weight: f64,
    /// How many of a batch it learns from, unless that is all.
    samples: Option<i64>,
    loss: MetricId,
}

/// The gate, the action's embedding, and the layers from their product to the frame.
fn thesis_layers(builder: &mut Builder, config: &Config) -> (Layer, Layer, Vec<Layer>) {
    let srex_config::NetworkConfig { channels, features, tail_channels: tail, .. } = config.network;
    let gate = builder.dense("gate", [features, 2 * features], RELU);
    let action = builder.dense("action", [ACTIONS, 2 * features], LINEAR);
    let mix = builder.dense("mix", [2 * features, features], LINEAR);
    let expand = builder.dense("expand", [features, 10 * 10 * channels], RELU);
    let deconv1 = builder.deconv("deconv1", [channels, channels], 10, 2);
    let deconv2 = builder.deconv("deconv2", [channels, tail], 20, 2);
    let deconv3 = builder.deconv("deconv3", [tail, 1], 40, 0);
    for layer in [gate, action, mix] {
        builder.weight_of(layer).init = Init::Uniform(0.1);
    }
    // The thesis's code made this layer with all its channels, and then cropped all but one away.
    builder.weight_of(deconv2).init = Init::Uniform((6.0 / (2 * channels * THIN_WIDTH * THIN_WIDTH) as f64).sqrt());
    (gate, action, vec![mix, expand, deconv1, deconv2, deconv3])
}

fn dense_layers(builder: &mut Builder, config: &Config) -> (Layer, Layer, Vec<Layer>) {
    let srex_config::NetworkConfig { features, decoder_features, .. } = config.network;
    let width = if decoder_features > 0 { decoder_features } else { features };
    let gate = builder.dense("gate", [features, width], RELU);
    let action = builder.dense("action", [ACTIONS, width], LINEAR);
    builder.weight_of(action).init = Init::Uniform(1.0);
    (gate, action, vec![builder.dense("frame", [width, SIDE * SIDE / 4], LINEAR)])
}

pub fn build(builder: &mut Builder, config: &Config) -> Option<Box<dyn FusedHead>> {
    let weight = Some(config.learner.recons_weight).filter(|&weight| weight > 0.0)?;
    let mean_frame = builder.specs.iter().position(|spec| spec.name == MEAN_FRAME).map(ParamId);
    let (gate, action, frame) = match mean_frame {
        Some(_) => dense_layers(builder, config),
        None => thesis_layers(builder, config),
    };
    let [gate, action, frame] = [vec![gate], vec![action], frame].map(Stack);
    let (samples, loss) = (config.auxiliary_batch().map(|samples| samples as i64), builder.metric("loss/recons"));
    Some(Box::new(Decoder { gate, action, frame, mean_frame, weight, samples, loss }))
}

impl FusedHead for Decoder {
    /// This is the longest of the heads, so it takes no branch of its own.
    fn learn<'a, 'u>(&'a self, Update { pass, batch, .. }: &'u Update<'a>) -> Backward<'u> {
        Box::new(move |encoding| {
            let [phi, taken] = [&encoding.phi, &batch.action].map(|rows| first(rows, self.samples));
            let [gate, action, frame] = self.forward(pass.compute, pass.online, &phi, &taken);
            let loss = self.loss(pass, &batch.frames.first(self.samples), frame.output());
            pass.log(self.loss, &loss.value);
            let dproduct = self.frame.backward(pass, &frame, loss.gradient);
            let (dgate, gated) = (&dproduct * action.output(), gate.output().shallow_clone());
            pass.fork(move |pass| self.action.backward_to_weights(pass, &action, &dproduct * &gated));
            Some(Forked::here(self.gate.backward(pass, &gate, dgate)))
        })
    }

    fn predict(&self, compute: &Compute, weights: &Weights, phi: &Tensor, action: &Tensor) -> Option<Tensor> {
        let [_, _, frame] = self.forward(compute, weights, phi, action);
        let Some(mean) = self.mean_frame else { return Some(frame.output().shallow_clone()) };
        let halved = frame.output().view([-1, 1, SIDE / 2, SIDE / 2]) / HALVED_SCALE + &weights[mean];
        Some(halved.upsample_nearest2d([SIDE; 2], None, None).view([-1, SIDE, SIDE, 1]))
    }
}

impl Decoder {
    /// The weighted mean squared error, in grey levels.
    fn loss(&self, &Pass { compute, online, .. }: &Pass, frames: &FrameBatch, output: &Tensor) -> Loss {
        let Some(mean) = self.mean_frame else {
            return losses::recons_loss(compute, output, frames, self.weight);
        };
        let window = FrameWindow { first: STACK, count: 1, halved: true, block: 1 };
        let next = compute.gather_halved(frames, window, &online[mean], HALVED_SCALE).view_as(output);
        let Loss { value, gradient } =
            losses::squared_loss(output, &next.to_kind(compute.master_dtype()), self.weight / HALVED_SCALE.powi(2));
        Loss { value, gradient: gradient.to_kind(output.kind()) }
    }

    /// The traces of the gate, the action's embedding and the frame.
    fn forward(&self, compute: &Compute, weights: &Weights, phi: &Tensor, action: &Tensor) -> [Trace; 3] {
        let gate = self.gate.forward(compute, weights, &phi.to_kind(compute.compute_dtype()));
        let action = self.action.forward(compute, weights, &action.to_kind(compute.compute_dtype()));
        let frame = self.frame.forward(compute, weights, &(gate.output() * action.output()));
        [gate, action, frame]
    }
}
