//! The head that gives q(s, ·) from φ(s).

use srex_compute::{Compute, Forked, TdInput};
use srex_config::{Config, Penalty};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use crate::batch::Batch;
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, Stack};
use crate::losses;
use crate::params::Weights;
use crate::pass::Pass;

pub struct ValueHead {
    layers: Stack,
    tau: f64,
    penalty: Penalty,
    weight: f64,
    loss: MetricId,
    mean: MetricId,
}

impl ValueHead {
    pub fn new(builder: &mut Builder, config: &Config) -> ValueHead {
        let layer = builder.dense("q", [config.network.features, ACTIONS], LINEAR);
        // The gaps between actions' values are far smaller than bf16 can hold.
        builder.weight_of(layer).in_compute_dtype = false;
        let srex_config::LearnerConfig { tau, td_penalty: penalty, td_weight: weight, .. } = config.learner;
        let (loss, mean) = (builder.metric("loss/td"), builder.metric("value/q"));
        ValueHead { layers: Stack(vec![layer]), tau, penalty, weight, loss, mean }
    }

    /// From `[B, F]` to `[B, 18]`, in the master dtype.
    pub fn q(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Tensor {
        self.layers.apply(compute, weights, phi)
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `q_next` holds the values to bootstrap from.
    pub fn learn(&self, pass: &Pass, batch: &Batch, phi: &Tensor, q_next: &Forked<Tensor>) -> Tensor {
        let trace = self.layers.forward(pass.compute, pass.online, phi);
        let Batch { action, n_step_reward: reward, n_step_discount: discount, mc_return, .. } = batch;
        let input = TdInput { q: trace.output(), action, q_next: q_next.wait(), reward, discount, mc_return };
        let (loss, mean) = losses::td_loss(pass.compute, input, self.tau, self.penalty, self.weight);
        pass.log(self.loss, &loss.value);
        pass.log(self.mean, &mean);
        self.layers.backward(pass, &trace, loss.gradient)
    }
}
