//! The head that predicts the next frame from φ and the action, after Oh et al. 2015.

use srex_compute::{Compute, THIN_WIDTH};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use crate::layer::{LINEAR, Pass, RELU, Stack, Trace};
use crate::params::{Init, Specs, Weights};

pub struct Decoder {
    gate: Stack,
    action: Stack,
    frame: Stack,
}

pub struct Decoding {
    gate: Trace,
    action: Trace,
    frame: Trace,
}

impl Decoding {
    /// The predicted frame in grey levels: `[B, 84, 84, 1]`, wide.
    pub fn frame(&self) -> &Tensor {
        self.frame.output()
    }
}

impl Decoder {
    pub fn new(specs: &mut Specs, config: &srex_config::Network) -> Decoder {
        let (channels, features, tail) = (config.channels, config.features, config.tail_channels);
        let gate = specs.dense("gate", [features, 2 * features], RELU);
        let action = specs.dense("action", [ACTIONS, 2 * features], LINEAR);
        let mix = specs.dense("mix", [2 * features, features], LINEAR);
        let expand = specs.dense("expand", [features, 10 * 10 * channels], RELU);
        let deconv1 = specs.deconv("deconv1", [channels, channels], 10, 2);
        let deconv2 = specs.deconv("deconv2", [channels, tail], 20, 2);
        let deconv3 = specs.deconv("deconv3", [tail, 1], 40, 0);
        for layer in [gate, action, mix] {
            specs.weight_of(layer).init = Init::Uniform(0.1);
        }
        // The thesis's code made this layer with all its channels, and then cropped all but one away.
        specs.weight_of(deconv2).init = Init::Uniform((6.0 / (2 * channels * THIN_WIDTH * THIN_WIDTH) as f64).sqrt());
        let frame = Stack(vec![mix, expand, deconv1, deconv2, deconv3]);
        Decoder { gate: Stack(vec![gate]), action: Stack(vec![action]), frame }
    }

    /// `phi` is `[B, F]`, and `action` is one-hot, `[B, 18]`.
    pub fn forward(&self, compute: &Compute, weights: &Weights, phi: &Tensor, action: &Tensor) -> Decoding {
        let gate = self.gate.forward(compute, weights, &phi.to_kind(compute.compute_dtype()));
        let action = self.action.forward(compute, weights, &action.to_kind(compute.compute_dtype()));
        let frame = self.frame.forward(compute, weights, &(gate.output() * action.output()));
        Decoding { gate, action, frame }
    }

    /// Hands over the layers' gradients, given the predicted frame's, and returns φ's.
    pub fn backward<'a>(&'a self, pass: &Pass<'a>, decoding: Decoding, dframe: Tensor) -> Tensor {
        let Decoding { gate, action, frame } = decoding;
        let dproduct = self.frame.backward(pass, &frame, dframe);
        let (dgate, gated) = (&dproduct * action.output(), gate.output().shallow_clone());
        pass.fork(move |pass| self.action.learn(pass, &action, &dproduct * &gated));
        self.gate.backward(pass, &gate, dgate)
    }
}
