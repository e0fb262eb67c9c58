//! The head that gives the successor features ψ(s): the discounted sum of the features φ that follow s.

use srex_compute::{Compute, Forked};
use srex_config::{Config, SrFeature};
use tch::Tensor;

use crate::batch::Batch;
use crate::builder::{Builder, MetricId, OutputId};
use crate::layer::{LINEAR, RELU, Stack};
use crate::losses;
use crate::params::{Init, Weights};
use crate::pass::Pass;

pub struct SuccessorHead {
    layers: Stack,
    weight: f64,
    /// The state whose φ starts the target.
    pub first_state: i64,
    loss: MetricId,
    pub norm: OutputId,
}

/// The two terms of the head's target, both by θ⁻.
pub struct SuccessorTarget {
    pub phi: Tensor,
    pub psi_next: Tensor,
}

impl SuccessorHead {
    pub fn new(builder: &mut Builder, config: &Config) -> SuccessorHead {
        let srex_config::NetworkConfig { features, sr_relu, sr_init_scale, .. } = config.network;
        let layers = vec![
            builder.dense("sr1", [features, 2 * features], RELU),
            builder.dense("sr2", [2 * features, features], if sr_relu { RELU } else { LINEAR }),
        ];
        if let Init::Uniform(bound) = &mut builder.weight_of(layers[1]).init {
            *bound *= sr_init_scale;
        }
        let first_state = if config.learner.sr_feature == SrFeature::Next { Batch::NEXT_STATE } else { Batch::STATE };
        let (loss, norm) = (builder.metric("loss/sr"), builder.output("bonus/psi_norm", 1));
        SuccessorHead { layers: Stack(layers), weight: config.learner.sr_weight, first_state, loss, norm }
    }

    /// ψ from the features before they are normalised: `[B, F]`, in the compute dtype.
    pub fn psi(&self, compute: &Compute, weights: &Weights, features: &Tensor) -> Tensor {
        self.layers.apply(compute, weights, features)
    }

    /// Adds the head's gradients to the pass. None reaches the encoder, since features of zero would minimise this loss.
    pub fn learn(&self, pass: &Pass, batch: &Batch, features: &Tensor, target: &Forked<SuccessorTarget>) {
        let trace = self.layers.forward(pass.compute, pass.online, features);
        let SuccessorTarget { phi, psi_next } = target.wait();
        let loss = losses::sr_loss(pass.compute, [trace.output(), phi, psi_next], &batch.discount, self.weight);
        pass.log(self.loss, &loss.value);
        self.layers.backward_to_weights(pass, &trace, loss.gradient);
    }
}
