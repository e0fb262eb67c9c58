//! The head that gives q(s, ·) from φ(s): one value of all rewards, or the sum of the game's and an intrinsic one.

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
    /// That of the game's rewards comes first.
    parts: Vec<Part>,
    dueling: bool,
    double_q: bool,
    penalty: Penalty,
    weight: f64,
}

/// One of the values that q is the sum of.
struct Part {
    layers: Stack,
    /// The Monte-Carlo return's share of its target.
    tau: f64,
    loss: MetricId,
    mean: MetricId,
}

impl Part {
    fn new(builder: &mut Builder, config: &Config, suffix: &str, tau: f64) -> Part {
        let shape = [config.network.features, ACTIONS + i64::from(config.network.dueling)];
        let layer = builder.dense(&format!("q{suffix}"), shape, LINEAR);
        if config.network.dueling {
            let weight = builder.weight_of(layer);
            weight.init = Init::by_fan_in(&weight.shape, 0.1);
        }
        // The gaps between actions' values are far smaller than bf16 can hold.
        builder.weight_of(layer).in_compute_dtype = false;
        let [loss, mean] = ["loss/td", "value/q"].map(|name| builder.metric(&format!("{name}{suffix}")));
        Part { layers: Stack(vec![layer]), tau, loss, mean }
    }
}

impl ValueHead {
    pub fn new(builder: &mut Builder, config: &Config) -> ValueHead {
        let srex_config::LearnerConfig { tau, double_q, td_penalty: penalty, td_weight: weight, .. } = config.learner;
        let mut parts = vec![Part::new(builder, config, "", tau)];
        // The intrinsic return has no end, and so no Monte-Carlo estimate.
        parts.extend(config.intrinsic_gamma().map(|_| Part::new(builder, config, "_intrinsic", 0.0)));
        ValueHead { parts, dueling: config.network.dueling, double_q, penalty, weight }
    }

    /// From `[B, F]` to `[B, 18]`, in the master dtype.
    pub fn q(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Tensor {
        total(&self.q_of_parts(compute, weights, phi))
    }

    fn q_of_parts(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Vec<Tensor> {
        self.parts.iter().map(|part| self.combine(compute, &part.layers.apply(compute, weights, phi))).collect()
    }

    /// q from the layer's output. A dueling head gives the state's value and then each action's advantage.
    fn combine(&self, compute: &Compute, output: &Tensor) -> Tensor {
        if self.dueling { compute.dueling(output) } else { output.shallow_clone() }
    }

    /// For each part, values by θ⁻ whose largest in each row is the one to bootstrap from. It is that of the action
    /// which the whole q prefers: θ's with double Q, and otherwise θ⁻'s. The two φ are of the batch's bootstrap state.
    pub fn q_to_bootstrap(
        &self,
        pass: &Pass,
        batch: &Batch,
        target_phi: &Tensor,
        online_phi: impl Fn() -> Tensor,
    ) -> Vec<Tensor> {
        let legal = |q: Tensor| batch.action_mask.iter().fold(q, |q, mask| q + mask);
        let parts = self.q_of_parts(pass.compute, pass.target, target_phi);
        let chooser =
            legal(if self.double_q { self.q(pass.compute, pass.online, &online_phi()) } else { total(&parts) });
        if !self.double_q && parts.len() == 1 {
            return vec![chooser];
        }
        let best = chooser.argmax(1, true);
        parts.iter().map(|q| q.gather(1, &best, false)).collect()
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `q_next` holds the values to bootstrap from.
    pub fn learn(&self, pass: &Pass, batch: &Batch, phi: &Tensor, q_next: &Forked<Vec<Tensor>>) -> Tensor {
        let Batch { action, mc_return, .. } = batch;
        let returns = [(&batch.n_step_reward, &batch.n_step_discount), (&batch.n_step_bonus, &batch.bonus_discount)];
        let learn_part = |(k, (part, (reward, discount))): (usize, (&Part, _))| {
            let trace = part.layers.forward(pass.compute, pass.online, phi);
            let q = &self.combine(pass.compute, trace.output());
            let input = TdInput { q, action, q_next: &q_next.wait()[k], reward, discount, mc_return };
            let (loss, mean) = losses::td_loss(pass.compute, input, part.tau, self.penalty, self.weight);
            pass.log(part.loss, &loss.value);
            pass.log(part.mean, &mean);
            let doutput = if self.dueling { pass.compute.dueling_backward(&loss.gradient) } else { loss.gradient };
            part.layers.backward(pass, &trace, doutput)
        };
        total(&Vec::from_iter(self.parts.iter().zip(returns).enumerate().map(learn_part)))
    }
}

fn total(terms: &[Tensor]) -> Tensor {
    terms[1..].iter().fold(terms[0].shallow_clone(), |sum, term| sum + term)
}
