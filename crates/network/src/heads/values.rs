//! The head that gives q(s, ·) from φ(s).

use srex_compute::{Compute, Forked, TdInput};
use srex_config::{Config, Penalty};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use crate::batch::Batch;
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, Stack};
use crate::losses;
use crate::params::{Init, Weights};
use crate::pass::Pass;

pub struct ValueHead {
    layers: Stack,
    dueling: bool,
    double_q: bool,
    tau: f64,
    penalty: Penalty,
    weight: f64,
    loss: MetricId,
    mean: MetricId,
}

impl ValueHead {
    pub fn new(builder: &mut Builder, config: &Config) -> ValueHead {
        let dueling = config.network.dueling;
        let layer = builder.dense("q", [config.network.features, ACTIONS + i64::from(dueling)], LINEAR);
        if dueling {
            let weight = builder.weight_of(layer);
            weight.init = Init::by_fan_in(&weight.shape, 0.1);
        }
        // The gaps between actions' values are far smaller than bf16 can hold.
        builder.weight_of(layer).in_compute_dtype = false;
        let srex_config::LearnerConfig { tau, double_q, td_penalty: penalty, td_weight: weight, .. } = config.learner;
        let (loss, mean) = (builder.metric("loss/td"), builder.metric("value/q"));
        ValueHead { layers: Stack(vec![layer]), dueling, double_q, tau, penalty, weight, loss, mean }
    }

    /// From `[B, F]` to `[B, 18]`, in the master dtype.
    pub fn q(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Tensor {
        self.combine(compute, &self.layers.apply(compute, weights, phi))
    }

    /// q from the layer's output. A dueling head gives the state's value and then each action's advantage.
    fn combine(&self, compute: &Compute, output: &Tensor) -> Tensor {
        if self.dueling { compute.dueling(output) } else { output.shallow_clone() }
    }

    /// Values by θ⁻ whose largest in each row is the one to bootstrap from. Double Q leaves only that of the action
    /// which θ prefers. The two φ are of the batch's bootstrap state.
    pub fn q_to_bootstrap(
        &self,
        pass: &Pass,
        batch: &Batch,
        target_phi: &Tensor,
        online_phi: impl Fn() -> Tensor,
    ) -> Tensor {
        let legal = |q: Tensor| batch.action_mask.iter().fold(q, |q, mask| q + mask);
        let q = self.q(pass.compute, pass.target, target_phi);
        if !self.double_q {
            return legal(q);
        }
        q.gather(1, &legal(self.q(pass.compute, pass.online, &online_phi())).argmax(1, true), false)
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `q_next` holds the values to bootstrap from.
    pub fn learn(&self, pass: &Pass, batch: &Batch, phi: &Tensor, q_next: &Forked<Tensor>) -> Tensor {
        let trace = self.layers.forward(pass.compute, pass.online, phi);
        let Batch { action, n_step_reward: reward, n_step_discount: discount, mc_return, .. } = batch;
        let input = TdInput {
            q: &self.combine(pass.compute, trace.output()),
            action,
            q_next: q_next.wait(),
            reward,
            discount,
            mc_return,
        };
        let (loss, mean) = losses::td_loss(pass.compute, input, self.tau, self.penalty, self.weight);
        pass.log(self.loss, &loss.value);
        pass.log(self.mean, &mean);
        let doutput = if self.dueling { pass.compute.dueling_backward(&loss.gradient) } else { loss.gradient };
        self.layers.backward(pass, &trace, doutput)
    }
}
