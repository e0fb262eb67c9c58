//! The head that gives q(s, ·) from φ(s): one value of all rewards, or the sum of the game's and an intrinsic one.

use srex_compute::{Compute, Forked, TdInput};
use srex_config::{Config, LearnerConfig};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use super::interface::ActionValues;
use crate::batch::{Batch, ColumnId};
use crate::builder::{Builder, MetricId};
use crate::layer::{LINEAR, Stack};
use crate::losses::{self, Loss, TdLoss, TdTarget};
use crate::params::{Init, Weights};
use crate::pass::Pass;
use crate::update::{Backward, FusedHead, Update};

/// The name of each sample's q(s, a) less its target. Where q is a sum, it is that of the game's value.
pub const TD_ERROR: &str = "td_error";

/// A form with W numbers for each action has W *rows* `[B × W, 18]` for each sample. The scalar form's rows are q.
pub struct ValueHead {
    /// `None` is the scalar form.
    form: Option<Box<dyn ActionValues>>,
    /// That of the game's rewards comes first.
    terms: Vec<Term>,
    dueling: bool,
    settings: LearnerConfig,
    mc_discount: ColumnId,
    importance: ColumnId,
}

/// One of the values that q is the sum of.
struct Term {
    layers: Stack,
    /// The Monte-Carlo return's share of its target.
    tau: f64,
    /// Its n-step reward and discount, unless they are those that every batch has.
    columns: Option<[ColumnId; 2]>,
    loss: MetricId,
    mean: MetricId,
}

impl FusedHead for ValueHead {
    fn learn<'a, 'u>(&'a self, update: &'u Update<'a>) -> Backward<'u> {
        let Update { batch, encoder, .. } = *update;
        let bootstrap = update.by_target(batch.bootstrap_state, None);
        let next = update.pass.fork(move |pass| {
            let (later, compute) = (bootstrap.wait(), pass.compute);
            let online_phi = || encoder.normalise(compute, &encoder.unnormalised(compute, pass.online, &later.input));
            self.to_bootstrap(pass, batch, &later.phi, online_phi)
        });
        Box::new(move |encoding| {
            let phi = encoding.phi.shallow_clone();
            let backward = move |pass: &Pass| self.backward(pass, batch, &phi, &next);
            // Autograd takes no branch.
            Some(if self.form.is_some() { Forked::here(backward(&update.pass)) } else { update.pass.fork(backward) })
        })
    }

    fn q(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Option<Tensor> {
        Some(self.total_q(&self.rows_of_terms(compute, weights, phi)))
    }
}

impl ValueHead {
    pub fn new(builder: &mut Builder, config: &Config, form: Option<Box<dyn ActionValues>>) -> ValueHead {
        let (dueling, width) = (config.network.dueling, form.as_ref().map_or(1, |form| form.width()));
        let term = |builder: &mut Builder, suffix: &str, tau, columns| {
            let shape = [config.network.features, width * (ACTIONS + i64::from(dueling))];
            let layer = builder.dense(&format!("q{suffix}"), shape, LINEAR);
            let weight = builder.weight_of(layer);
            if dueling {
                weight.init = Init::by_fan_in(&weight.shape, 0.1);
            }
            // The gaps between actions' values are far smaller than bf16 can hold.
            weight.in_compute_dtype = false;
            let [loss, mean] = ["loss/td", "value/q"].map(|name| builder.metric(&format!("{name}{suffix}")));
            Term { layers: Stack(vec![layer]), tau, columns, loss, mean }
        };
        let mut terms = vec![term(builder, "", config.learner.tau, None)];
        if config.intrinsic_gamma().is_some() {
            let reward = builder.column(|sample| sample.intrinsic.unwrap_or_default().reward);
            let discount = builder.column(|sample| sample.intrinsic.unwrap_or_default().discount);
            // The intrinsic return has no end, and so no Monte-Carlo estimate.
            terms.push(term(builder, "_intrinsic", 0.0, Some([reward, discount])));
        }
        let (mc_discount, importance) = (builder.column(|it| it.mc_discount), builder.column(|it| it.importance));
        ValueHead { form, terms, dueling, settings: config.learner.clone(), mc_discount, importance }
    }

    /// The rows of a layer's output. A dueling head gives the state's value and then each action's advantage.
    fn rows(&self, compute: &Compute, output: &Tensor) -> Tensor {
        if self.dueling { compute.dueling(&output.view([-1, ACTIONS + 1])) } else { output.view([-1, ACTIONS]) }
    }

    fn rows_of_terms(&self, compute: &Compute, weights: &Weights, phi: &Tensor) -> Vec<Tensor> {
        self.terms.iter().map(|term| self.rows(compute, &term.layers.apply(compute, weights, phi))).collect()
    }

    /// `[B, 18, W]`.
    fn by_action(&self, rows: &Tensor) -> Tensor {
        rows.view([-1, self.form.as_ref().map_or(1, |form| form.width()), ACTIONS]).transpose(1, 2)
    }

    fn q_of(&self, rows: &Tensor) -> Tensor {
        self.form.as_ref().map_or_else(|| rows.shallow_clone(), |form| form.q(&self.by_action(rows)))
    }

    fn total_q(&self, terms: &[Tensor]) -> Tensor {
        total(terms.iter().map(|rows| self.q_of(rows)))
    }

    /// For each term, θ⁻'s output `[B, W]` for the action which the whole q prefers: θ's with double Q, and otherwise θ⁻'s.
    /// The two φ are of the batch's bootstrap state.
    fn to_bootstrap(
        &self,
        pass: &Pass,
        batch: &Batch,
        target_phi: &Tensor,
        online_phi: impl Fn() -> Tensor,
    ) -> Vec<Tensor> {
        let terms = self.rows_of_terms(pass.compute, pass.target, target_phi);
        let online = self.settings.double_q.then(|| self.rows_of_terms(pass.compute, pass.online, &online_phi()));
        let chooser = legal(batch, self.total_q(online.as_ref().unwrap_or(&terms)));
        if online.is_none() && terms.len() == 1 && self.form.is_none() {
            // The scalar loss takes the largest of each row itself.
            return vec![chooser];
        }
        let best = chooser.argmax(1, true).unsqueeze(2);
        let of_best = |outputs: Tensor| outputs.gather(1, &best.expand([-1, 1, outputs.size()[2]], false), false);
        terms.iter().map(|rows| of_best(self.by_action(rows)).squeeze_dim(1)).collect()
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `next` is what `to_bootstrap` gave.
    fn backward(&self, pass: &Pass, batch: &Batch, phi: &Tensor, next: &Forked<Vec<Tensor>>) -> Tensor {
        let (Batch { action, mc_return, .. }, mc_discount, importance) =
            (batch, &batch[self.mc_discount], &batch[self.importance]);
        let LearnerConfig { advantage_learning, td_penalty, td_weight, .. } = self.settings;
        let traces = Vec::from_iter(self.terms.iter().map(|term| term.layers.forward(pass.compute, pass.online, phi)));
        let rows = Vec::from_iter(traces.iter().map(|trace| self.rows(pass.compute, trace.output())));
        let greedy = (advantage_learning > 0.0).then(|| legal(batch, self.total_q(&rows)).argmax(1, true));
        let learn_term = |(k, term): (usize, &Term)| {
            let own = term.columns.map(|columns| columns.map(|column| &batch[column]));
            let [reward, discount] = own.unwrap_or([&batch.n_step_reward, &batch.n_step_discount]);
            let (trace, q) = (&traces[k], &self.q_of(&rows[k]));
            // Advantage learning adds a share of q(s, a) − q(s, a*), which is never positive, to the reward.
            let advantage = |best| (of_taken(q, action) - q.gather(1, best, false).squeeze_dim(1)).detach();
            let widened = greedy.as_ref().map(|best| reward + advantage(best) * advantage_learning);
            let reward = widened.as_ref().unwrap_or(reward);
            let input =
                TdInput { q, action, q_next: &next.wait()[k], reward, discount, mc_return, mc_discount, importance };
            let TdLoss { loss, mean, errors } = match &self.form {
                None => losses::td_loss(pass.compute, input, term.tau, td_penalty, td_weight),
                Some(form) => self.loss_by_autograd(form.as_ref(), &rows[k], TdTarget { input, tau: term.tau }),
            };
            pass.log(term.loss, &loss.value);
            pass.log(term.mean, &mean);
            if k == 0 {
                pass.report(TD_ERROR, errors);
            }
            let doutput = if self.dueling { pass.compute.dueling_backward(&loss.gradient) } else { loss.gradient };
            term.layers.backward(pass, trace, doutput.view_as(trace.output()))
        };
        total(self.terms.iter().enumerate().map(learn_term))
    }

    /// A form's mean penalty, with its gradient for the rows.
    fn loss_by_autograd(&self, form: &dyn ActionValues, rows: &Tensor, target: TdTarget) -> TdLoss {
        let (TdInput { q, action, q_next: next, importance, .. }, leaf) =
            (target.input, rows.detach().set_requires_grad(true));
        let penalties = form.penalty(&of_taken(&self.by_action(&leaf), &action.unsqueeze(2)), next, &target);
        let value = (penalties * importance).mean(None) * self.settings.td_weight;
        let gradient = Tensor::run_backward(&[&value], &[&leaf], false, false).remove(0).contiguous().copy();
        let taken = of_taken(q, action);
        let errors = &taken - target.of(&form.q(&next.unsqueeze(1))).squeeze_dim(1);
        TdLoss { loss: Loss { value: value.detach(), gradient }, mean: taken.mean(None), errors }
    }
}

fn of_taken(by_action: &Tensor, one_hot: &Tensor) -> Tensor {
    (by_action * one_hot).sum_dim_intlist(1, false, None)
}

/// `q`, with the actions that the agent may not take far below the rest.
fn legal(batch: &Batch, q: Tensor) -> Tensor {
    batch.action_mask.iter().fold(q, |q, mask| q + mask)
}

fn total(terms: impl Iterator<Item = Tensor>) -> Tensor {
    terms.reduce(|sum, term| sum + term).expect("q has a term")
}
