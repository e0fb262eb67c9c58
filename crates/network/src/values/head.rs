//! The head that gives q(s, ·) from φ(s): one value of all rewards, or the sum of the game's and an intrinsic one.

use std::cell::OnceCell;

use srex_compute::{Compute, Forked, TdInput};
use srex_config::{Config, LearnerConfig, NetworkCopy};
use srex_spaces::shape::ACTIONS;
use tch::Tensor;

use super::interface::ActionValues;
use super::munchausen;
use super::wide::WideLayer;
use crate::batch::{Batch, ColumnId};
use crate::builder::{Builder, MetricId, OutputId};
use crate::layer::{LINEAR, Layer};
use crate::losses::{self, Loss, TdLoss, TdTarget};
use crate::params::{Init, Weights};
use crate::pass::Pass;
use crate::update::{Backward, FusedHead, Update, Values};

/// The name of each sample's q(s, a) less its target. Where q is a sum, it is that of the game's value.
pub const TD_ERROR: &str = "td_error";
/// The name of what λ-returns take a state to be worth. With them, it is an output and is reported for each sample.
pub const STATE_VALUE: &str = "value/state";

pub struct ValueHead {
    /// `None` is the scalar form.
    form: Option<Box<dyn ActionValues>>,
    /// That of the game's rewards comes first.
    terms: Vec<Term>,
    dueling: bool,
    settings: LearnerConfig,
    /// Whether some target needs the network's values of a later state. A λ-return comes whole from the replay.
    bootstraps: bool,
    state_value: Option<OutputId>,
    importance: ColumnId,
}

/// One of the values that q is the sum of.
struct Term {
    layer: Layer,
    /// The Monte-Carlo return's share of its target.
    tau: f64,
    /// Its reward and discount, unless they are those of the n-step return that every batch has.
    own_return: Option<[ColumnId; 2]>,
    /// Its Monte-Carlo return, and the discount of what that lacks.
    monte_carlo: [ColumnId; 2],
    loss: MetricId,
    mean: MetricId,
}

/// A term's layer, on the features of some states.
enum Evaluated<'a> {
    Scalar {
        output: Tensor,
        q: Tensor,
    },
    /// Nothing is computed until it is asked for, since often one action's outputs are enough.
    Wide(&'a dyn ActionValues, WideLayer<'a>, &'a Tensor),
}

/// What the targets take from the batch's bootstrap state.
struct Bootstrap {
    /// For each term, θ⁻'s output `[B, W]` for the action which the whole q prefers.
    outputs: Vec<Tensor>,
    /// What Munchausen's soft value adds to that action's.
    softness: Option<Tensor>,
}

impl FusedHead for ValueHead {
    fn learn<'a, 'u>(&'a self, update: &'u Update<'a>) -> Backward<'u> {
        let Update { batch, encoder, .. } = *update;
        let next = self.bootstraps.then(|| update.by_target(batch.bootstrap_state, None)).map(|bootstrap| {
            update.pass.fork(move |pass| {
                let (later, compute) = (bootstrap.wait(), pass.compute);
                let online_phi =
                    || encoder.normalise(compute, &encoder.unnormalised(compute, pass.online, &later.input));
                self.bootstrap(pass, batch, &later.phi, self.settings.double_q.then(online_phi))
            })
        });
        let has_target_policy = self.is_soft() && self.settings.munchausen_policy == NetworkCopy::Target;
        let target_q = has_target_policy.then(|| update.by_target(Batch::STATE, None)).map(|state| {
            update.pass.fork(move |pass| {
                let terms = self.evaluate(pass.compute, pass.target, &state.wait().phi);
                total(&q_of_each(&terms, batch.action_mask.as_ref()))
            })
        });
        Box::new(move |encoding| {
            let phi = encoding.phi.shallow_clone();
            let backward = move |pass: &Pass| self.backward(pass, batch, &phi, next.as_ref(), target_q.as_ref());
            // Autograd takes no branch.
            Some(if self.form.is_some() { Forked::here(backward(&update.pass)) } else { update.pass.fork(backward) })
        })
    }

    fn values(&self, compute: &Compute, weights: &Weights, phi: &Tensor, mask: Option<&Tensor>) -> Option<Values> {
        let terms = q_of_each(&self.evaluate(compute, weights, phi), None);
        Some(Values { q: total(&terms), output: self.state_value.map(|id| (id, self.state_value(&terms, mask))) })
    }
}

impl ValueHead {
    pub fn new(builder: &mut Builder, config: &Config, form: Option<Box<dyn ActionValues>>) -> ValueHead {
        let (dueling, width) = (config.network.dueling, form.as_ref().map_or(1, |form| form.width()));
        let has_lambda = config.lambda().is_some();
        let own_return = has_lambda.then(|| [builder.column(|it| it.lambda_return), builder.column(|_| 0.0)]);
        let monte_carlo = match own_return {
            // The λ-return stands for the rewards that the Monte-Carlo return lacks.
            Some([_, zero]) => [builder.column(|it| it.mc_return + it.mc_discount * it.lambda_return), zero],
            None => [builder.column(|it| it.mc_return), builder.column(|it| it.mc_discount)],
        };
        let term = |builder: &mut Builder, suffix: &str, tau, own_return| {
            let shape = [config.network.features, (ACTIONS + i64::from(dueling)) * width];
            let layer = builder.dense(&format!("q{suffix}"), shape, LINEAR);
            let weight = builder.weight_of(layer);
            if dueling {
                weight.init = Init::by_fan_in(&weight.shape, 0.1);
            }
            // The gaps between actions' values are far smaller than bf16 can hold.
            weight.in_compute_dtype = false;
            let [loss, mean] = ["loss/td", "value/q"].map(|name| builder.metric(&format!("{name}{suffix}")));
            Term { layer, tau, own_return, monte_carlo, loss, mean }
        };
        let mut terms = vec![term(builder, "", config.learner.tau, own_return)];
        if config.intrinsic_gamma().is_some() {
            let reward = builder.column(|sample| sample.intrinsic.unwrap_or_default().reward);
            let discount = builder.column(|sample| sample.intrinsic.unwrap_or_default().discount);
            // The intrinsic return has no end, and so no Monte-Carlo estimate.
            terms.push(term(builder, "_intrinsic", 0.0, Some([reward, discount])));
        }
        ValueHead {
            form,
            terms,
            dueling,
            settings: config.learner.clone(),
            bootstraps: config.has_n_step_target(),
            state_value: has_lambda.then(|| builder.output(STATE_VALUE, 1)),
            importance: builder.column(|it| it.importance),
        }
    }

    fn is_soft(&self) -> bool {
        self.settings.munchausen > 0.0
    }

    /// Each term's layer on φ. A dueling head gives the state's value and then each action's advantage.
    fn evaluate<'a>(&'a self, compute: &'a Compute, weights: &Weights, phi: &'a Tensor) -> Vec<Evaluated<'a>> {
        let evaluate = |term: &Term| match &self.form {
            Some(form) => Evaluated::Wide(&**form, WideLayer::new(compute, term.layer, weights, self.dueling), phi),
            None => {
                let output = term.layer.forward(compute, weights, phi);
                Evaluated::Scalar {
                    q: if self.dueling { compute.dueling(&output) } else { output.shallow_clone() },
                    output,
                }
            }
        };
        self.terms.iter().map(evaluate).collect()
    }

    fn softness(&self, legal_q: &Tensor) -> Option<Tensor> {
        self.is_soft().then(|| munchausen::softness(legal_q, self.settings.munchausen_temperature))
    }

    /// The first term's value `[B]` of the action which the whole q prefers, or its soft value.
    fn state_value(&self, terms: &[Tensor], mask: Option<&Tensor>) -> Tensor {
        let whole = legal(&total(terms), mask);
        let greedy = terms[0].gather(1, &whole.argmax(1, true), false).squeeze_dim(1);
        self.softness(&whole).into_iter().fold(greedy, |greedy, softness| greedy + softness)
    }

    /// Both φ are of the batch's bootstrap state. With θ's, for double Q, θ chooses the action, and otherwise θ⁻ does.
    fn bootstrap(&self, pass: &Pass, batch: &Batch, target_phi: &Tensor, online_phi: Option<Tensor>) -> Bootstrap {
        let (terms, mask) = (self.evaluate(pass.compute, pass.target, target_phi), batch.action_mask.as_ref());
        let online = online_phi.as_ref().map(|phi| self.evaluate(pass.compute, pass.online, phi));
        let chooser = legal(&total(&q_of_each(online.as_ref().unwrap_or(&terms), mask)), mask);
        let softness = self.softness(&chooser);
        if online.is_none() && terms.len() == 1 && self.form.is_none() {
            // The scalar loss takes the largest of each row itself.
            return Bootstrap { outputs: vec![chooser], softness };
        }
        let best = chooser.argmax(1, false);
        Bootstrap { outputs: terms.iter().map(|term| term.of_actions(&best)).collect(), softness }
    }

    /// Adds the head's gradients to the pass, and returns that of φ. `target_q` is q(s, ·; θ⁻), if Munchausen's policy is θ⁻'s.
    fn backward(
        &self,
        pass: &Pass,
        batch: &Batch,
        phi: &Tensor,
        next: Option<&Forked<Bootstrap>>,
        target_q: Option<&Forked<Tensor>>,
    ) -> Tensor {
        let LearnerConfig { advantage_learning, munchausen, munchausen_temperature, td_penalty, td_weight, .. } =
            self.settings;
        let (action, mask, importance) = (&batch.action, batch.action_mask.as_ref(), &batch[self.importance]);
        let (evaluated, all_q) = (self.evaluate(pass.compute, pass.online, phi), OnceCell::new());
        let all_q = || all_q.get_or_init(|| q_of_each(&evaluated, mask));
        if self.state_value.is_some() {
            pass.report(STATE_VALUE, self.state_value(all_q(), mask).detach());
        }
        let greedy = (advantage_learning > 0.0).then(|| legal(&total(all_q()), mask).argmax(1, true));
        let next = next.map(Forked::wait);
        let learn_term = |(k, term): (usize, &Term)| {
            let own = term.own_return.map(|columns| columns.map(|column| &batch[column]));
            let [reward, discount] = own.unwrap_or([&batch.n_step_reward, &batch.n_step_discount]);
            let mut reward = reward.shallow_clone();
            if let Some(best) = &greedy {
                // Advantage learning adds a share of q(s, a) − q(s, a*), which is never positive.
                let q = all_q()[k].detach();
                reward =
                    &reward + (of_taken(&q, action) - q.gather(1, best, false).squeeze_dim(1)) * advantage_learning;
            }
            // The policy is that of the whole q, so its terms count once, with the game's rewards.
            if self.is_soft() && k == 0 {
                let q = target_q.map_or_else(|| total(all_q()).detach(), |q| q.wait().shallow_clone());
                let taken = of_taken(&q, action);
                reward =
                    &reward + munchausen::log_policy(&legal(&q, mask), &taken, munchausen_temperature) * munchausen;
                if let Some(softness) = next.and_then(|next| next.softness.as_ref()) {
                    reward = reward.addcmul(discount, &softness.detach());
                }
            }
            let unused = || Tensor::zeros([phi.size()[0], self.width()], (phi.kind(), phi.device()));
            let q_next = &next.map_or_else(unused, |next| next.outputs[k].shallow_clone());
            let (reward, [mc_return, mc_discount]) = (&reward, term.monte_carlo.map(|column| &batch[column]));
            let log = |TdLoss { loss, mean, errors }| {
                pass.log(term.loss, &loss.value);
                pass.log(term.mean, &mean);
                if k == 0 {
                    pass.report(TD_ERROR, errors);
                }
                loss.gradient
            };
            match &evaluated[k] {
                Evaluated::Scalar { output, q } => {
                    let input = TdInput { q, action, q_next, reward, discount, mc_return, mc_discount, importance };
                    let dq = log(losses::td_loss(pass.compute, input, term.tau, td_penalty, td_weight));
                    let doutput = if self.dueling { pass.compute.dueling_backward(&dq) } else { dq };
                    term.layer.backward(pass, phi, output, doutput, true).expect("the input's gradient was asked for")
                }
                Evaluated::Wide(form, layer, _) => {
                    let taken = layer.of_actions(phi, &action.argmax(1, false));
                    let target = TdTarget { reward, discount, mc_return, mc_discount, tau: term.tau };
                    let loss = form_loss(*form, [&taken, q_next], &target, importance * td_weight);
                    layer.backward(pass, phi, action, &log(loss))
                }
            }
        };
        total(&Vec::from_iter(self.terms.iter().enumerate().map(learn_term)))
    }

    fn width(&self) -> i64 {
        self.form.as_ref().map_or(1, |form| form.width())
    }
}

impl Evaluated<'_> {
    /// The outputs `[B, W]` for one action of each sample.
    fn of_actions(&self, actions: &Tensor) -> Tensor {
        match self {
            Evaluated::Scalar { q, .. } => q.gather(1, &actions.unsqueeze(1), false),
            Evaluated::Wide(_, layer, phi) => layer.of_actions(phi, actions),
        }
    }
}

/// Each term's q, `[B, 18]`. With an action `mask`, that of the actions that the agent may not take means nothing.
fn q_of_each(terms: &[Evaluated], mask: Option<&Tensor>) -> Vec<Tensor> {
    let q = |term: &Evaluated| match term {
        Evaluated::Scalar { q, .. } => q.shallow_clone(),
        Evaluated::Wide(form, layer, phi) => layer.q(*form, phi, mask),
    };
    terms.iter().map(q).collect()
}

/// The mean of a form's penalties times `weights`, with its gradient for the outputs of the actions taken.
fn form_loss(form: &dyn ActionValues, [taken, next]: [&Tensor; 2], target: &TdTarget, weights: Tensor) -> TdLoss {
    let ([penalties, slopes], each) = (form.penalty_and_gradient(taken, next, target), &weights / weights.size()[0]);
    let loss = Loss { value: (&penalties * &each).sum(None), gradient: slopes * each.unsqueeze(1) };
    let q = form.q(&taken.unsqueeze(1));
    let difference = || (&q - target.of(&form.q(&next.unsqueeze(1)))).squeeze_dim(1);
    TdLoss { loss, mean: q.mean(None), errors: if form.penalty_is_the_error() { penalties } else { difference() } }
}

fn of_taken(q: &Tensor, one_hot: &Tensor) -> Tensor {
    (q * one_hot).sum_dim_intlist(1, false, None)
}

/// `q`, with −∞ for the actions that the agent may not take.
fn legal(q: &Tensor, mask: Option<&Tensor>) -> Tensor {
    mask.map_or_else(|| q.shallow_clone(), |mask| q + mask)
}

fn total(terms: &[Tensor]) -> Tensor {
    terms[1..].iter().fold(terms[0].shallow_clone(), |sum, term| sum + term)
}
