//! The head that predicts the next frame from φ and the action, after Oh et al. 2015.

use srex_compute::{Compute, THIN_WIDTH};
use srex_config::Config;
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use crate::batch::Batch;
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, RELU, Stack, Trace};
use crate::losses;
use crate::params::{Init, Weights};
use crate::pass::Pass;

pub struct Decoder {
    gate: Stack,
    action: Stack,
    frame: Stack,
    weight: f64,
    loss: MetricId,
}

impl Decoder {
    pub fn new(builder: &mut Builder, config: &Config) -> Decoder {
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
        let frame = Stack(vec![mix, expand, deconv1, deconv2, deconv3]);
        let (weight, loss) = (config.learner.recons_weight, builder.metric("loss/recons"));
        Decoder { gate: Stack(vec![gate]), action: Stack(vec![action]), frame, weight, loss }
    }

    /// The predicted frames in grey levels, `[B, 84, 84, 1]`. `phi` is `[B, F]`, and `action` is one-hot, `[B, 18]`.
    pub fn predict(&self, compute: &Compute, weights: &Weights, phi: &Tensor, action: &Tensor) -> Tensor {
        let [_, _, frame] = self.forward(compute, weights, phi, action);
        frame.output().shallow_clone()
    }

    /// Adds the layers' gradients to the pass, and returns that of φ.
    pub fn learn<'a>(&'a self, pass: &Pass<'a>, batch: &Batch, phi: &Tensor) -> Tensor {
        let [gate, action, frame] = self.forward(pass.compute, pass.online, phi, &batch.action);
        let loss = losses::recons_loss(pass.compute, frame.output(), &batch.frames, self.weight);
        pass.log(self.loss, &loss.value);
        let dproduct = self.frame.backward(pass, &frame, loss.gradient);
        let (dgate, gated) = (&dproduct * action.output(), gate.output().shallow_clone());
        pass.fork(move |pass| self.action.backward_to_weights(pass, &action, &dproduct * &gated));
        self.gate.backward(pass, &gate, dgate)
    }

    /// The traces of the gate, the action's embedding and the frame.
    fn forward(&self, compute: &Compute, weights: &Weights, phi: &Tensor, action: &Tensor) -> [Trace; 3] {
        let gate = self.gate.forward(compute, weights, &phi.to_kind(compute.compute_dtype()));
        let action = self.action.forward(compute, weights, &action.to_kind(compute.compute_dtype()));
        let frame = self.frame.forward(compute, weights, &(gate.output() * action.output()));
        [gate, action, frame]
    }
}
