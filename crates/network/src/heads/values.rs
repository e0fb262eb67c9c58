//! The head that gives q(s, ·) from φ(s): one value of all rewards, or the sum of the game's and an intrinsic one.

use srex_compute::{Compute, Forked, TdInput};
use srex_config::{Config, Penalty};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use crate::batch::{Batch, ColumnId};
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, Stack};
use crate::losses::{self, TdLoss};
use crate::params::{Init, Weights};
use crate::pass::Pass;
use crate::update::{Backward, FusedHead, Update};

/// The name of each sample's q(s, a) less its target. Where q is a sum, it is that of the game's value.
pub const TD_ERROR: &str = "td_error";

struct ValueHead {
    /// That of the game's rewards comes first.
    parts: Vec<Part>,
    dueling: bool,
    double_q: bool,
    /// The share of an action's advantage over the greedy one, which is never positive, that is added to its reward.
    advantage_learning: f64,
    penalty: Penalty,
    weight: f64,
    mc_discount: ColumnId,
    importance: ColumnId,
}

/// One of the values that q is the sum of.
struct Part {
    layers: Stack,
    /// The Monte-Carlo return's share of its target.
    tau: f64,
    /// Its n-step reward and discount, unless they are those that every batch has.
    columns: Option<[ColumnId; 2]>,
    loss: MetricId,
    mean: MetricId,
}

impl Part {
    fn new(builder: &mut Builder, config: &Config, suffix: &str, tau: f64, columns: Option<[ColumnId; 2]>) -> Part {
        let shape = [config.network.features, ACTIONS + i64::from(config.network.dueling)];
        let layer = builder.dense(&format!("q{suffix}"), shape, LINEAR);
        if config.network.dueling {
            let weight = builder.weight_of(layer);
            weight.init = Init::by_fan_in(&weight.shape, 0.1);
        }
        // The gaps between actions' values are far smaller than bf16 can hold.
        builder.weight_of(layer).in_compute_dtype = false;
        let [loss, mean] = ["loss/td", "value/q"].map(|name| builder.metric(&format!("{name}{suffix}")));
        Part { layers: Stack(vec![layer]), tau, columns, loss, mean }
    }
}

pub fn build(builder: &mut Builder, config: &Config) -> Option<Box<dyn FusedHead>> {
    let srex_config::LearnerConfig { tau, double_q, td_penalty: penalty, td_weight: weight, .. } = config.learner;
    let mut parts = vec![Part::new(builder, config, "", tau, None)];
    if config.intrinsic_gamma().is_some() {
        let reward = builder.column(|sample| sample.intrinsic.unwrap_or_default().reward);
        let discount = builder.column(|sample| sample.intrinsic.unwrap_or_default().discount);
        // The intrinsic return has no end, and so no Monte-Carlo estimate.
        parts.push(Part::new(builder, config, "_intrinsic", 0.0, Some([reward, discount])));
    }
    let (mc_discount, importance) = (builder.column(|it| it.mc_discount), builder.column(|it| it.importance));
    Some(Box::new(ValueHead {
        parts,
        dueling: config.network.dueling,
        double_q,
        advantage_learning: config.learner.advantage_learning,
        penalty,
        weight,
        mc_discount,
        importance,
    }))
}

impl FusedHead for ValueHead {
    fn learn<'a, 'u>(&'a self, update: &'u Update<'a>) -> Backward<'u> {
        let Update { batch, encoder, .. } = *update;
        let bootstrap = update.by_target(batch.bootstrap_state, None);
        let q_next = update.pass.fork(move |pass| {
            let (later, compute) = (bootstrap.wait(), pass.compute);
            let online_phi = || encoder.normalise(compute, &encoder.unnormalised(compute, pass.online, &later.input));
            self.q_to_bootstrap(pass, batch, &later.phi, online_phi)
        });
        Box::new(move |encoding| {
            let phi = encoding.phi.shallow_clone();
            Some(update.pass.fork(move |pass| self.backward(pass, batch, &phi, &q_next)))
        })
    }

    fn q(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Option<Tensor> {
        Some(total(&self.q_of_parts(compute, weights, phi)))
    }
}

impl ValueHead {
    fn q_of_parts(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Vec<Tensor> {
        self.parts.iter().map(|part| self.combine(compute, &part.layers.apply(compute, weights, phi))).collect()
    }

    /// q from the layer's output. A dueling head gives the state's value and then each action's advantage.
    fn combine(&self, compute: &Compute, output: &Tensor) -> Tensor {
        if self.dueling { compute.dueling(output) } else { output.shallow_clone() }
    }

    /// For each part, values by θ⁻ whose largest in each row is the one to bootstrap from. It is that of the action
    /// which the whole q prefers: θ's with double Q, and otherwise θ⁻'s. The two φ are of the batch's bootstrap state.
    fn q_to_bootstrap(
        &self,
        pass: &Pass,
        batch: &Batch,
        target_phi: &Tensor,
        online_phi: impl Fn() -> Tensor,
    ) -> Vec<Tensor> {
        let parts = self.q_of_parts(pass.compute, pass.target, target_phi);
        let online = self.double_q.then(|| self.q_of_parts(pass.compute, pass.online, &online_phi()));
        let chooser = legal(batch, total(online.as_ref().unwrap_or(&parts)));
        if !self.double_q && parts.len() == 1 {
            return vec![chooser];
        }
        let best = chooser.argmax(1, true);
        parts.iter().map(|q| q.gather(1, &best, false)).collect()
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `q_next` holds the values to bootstrap from.
    fn backward(&self, pass: &Pass, batch: &Batch, phi: &Tensor, q_next: &Forked<Vec<Tensor>>) -> Tensor {
        let (Batch { action, mc_return, .. }, mc_discount, importance) =
            (batch, &batch[self.mc_discount], &batch[self.importance]);
        let traces = Vec::from_iter(self.parts.iter().map(|part| part.layers.forward(pass.compute, pass.online, phi)));
        let values = Vec::from_iter(traces.iter().map(|trace| self.combine(pass.compute, trace.output())));
        let greedy = (self.advantage_learning > 0.0).then(|| legal(batch, total(&values)).argmax(1, true));
        let learn_part = |(k, part): (usize, &Part)| {
            let own = part.columns.map(|columns| columns.map(|column| &batch[column]));
            let [reward, discount] = own.unwrap_or([&batch.n_step_reward, &batch.n_step_discount]);
            let (trace, q) = (&traces[k], &values[k]);
            let advantage =
                |best| (q * action).sum_dim_intlist(1, false, None) - q.gather(1, best, false).squeeze_dim(1);
            let widened = greedy.as_ref().map(|best| reward + advantage(best) * self.advantage_learning);
            let reward = widened.as_ref().unwrap_or(reward);
            let input =
                TdInput { q, action, q_next: &q_next.wait()[k], reward, discount, mc_return, mc_discount, importance };
            let TdLoss { loss, mean, errors } =
                losses::td_loss(pass.compute, input, part.tau, self.penalty, self.weight);
            pass.log(part.loss, &loss.value);
            pass.log(part.mean, &mean);
            if k == 0 {
                pass.report(TD_ERROR, errors);
            }
            let doutput = if self.dueling { pass.compute.dueling_backward(&loss.gradient) } else { loss.gradient };
            part.layers.backward(pass, trace, doutput)
        };
        total(&Vec::from_iter(self.parts.iter().enumerate().map(learn_part)))
    }
}

/// `q`, with the actions that the agent may not take far below the rest.
fn legal(batch: &Batch, q: Tensor) -> Tensor {
    batch.action_mask.iter().fold(q, |q, mask| q + mask)
}

fn total(terms: &[Tensor]) -> Tensor {
    terms[1..].iter().fold(terms[0].shallow_clone(), |sum, term| sum + term)
}
