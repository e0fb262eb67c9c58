//! Eigenoptions, learned from the replay: the graph Laplacian's eigenvectors f, and for each of f and −f the action
//! values of an option whose reward is its rise. The options learn off-policy, all of them from every sample.

use anyhow::Result;
use serde::Deserialize;
use srex_config::{Config, Norm, within};
use srex_spaces::shape::ACTIONS;
use tch::{Reduction, Tensor};

use crate::autograd::{Head, HeadInput, Linear};
use crate::batch::Batch;
use crate::builder::{Builder, MetricId, OutputId};
use crate::params::{ParamId, Weights};

const LARGEST_DUAL: f64 = 100.0;

#[derive(Deserialize)]
struct Keys {
    /// d: how many are learned, beside the constant one.
    eigenvectors: i64,
    /// The options' discount.
    gamma: f64,
    /// What an option pays for each step. Without it, noise in its values keeps it going at a peak.
    step_cost: f64,
    /// α of advantage learning. The gaps between an option's action values grow by 1 / (1 − α).
    action_gap: f64,
    /// The weight of the options' loss, beside that of the eigenvectors.
    option_weight: f64,
    /// The weight of the squared errors in orthonormality.
    barrier: f64,
    /// The step size of the Lagrange multipliers.
    dual_rate: f64,
}

struct Eigenoptions {
    keys: Keys,
    /// Brings each feature to a size of about 1.
    scale: f64,
    f: Linear,
    /// For each option, a value and then an advantage for each action.
    q: Linear,
    /// The Lagrange multipliers, `[d, d + 1]`.
    duals: ParamId,
    eigenvalues: Vec<MetricId>,
    orthogonality_error: MetricId,
    td_loss: MetricId,
    outputs: [OutputId; 2],
}

pub fn build(builder: &mut Builder, config: &Config) -> Result<Box<dyn Head>> {
    let keys: Keys = config.head_keys("eigenoptions")?;
    within("heads.eigenoptions.eigenvectors", keys.eigenvectors, 1..=128)?;
    within("heads.eigenoptions.gamma", keys.gamma, 0.0..=1.0)?;
    within("heads.eigenoptions.step_cost", keys.step_cost, 0.0..=1.0)?;
    within("heads.eigenoptions.action_gap", keys.action_gap, 0.0..=0.99)?;
    within("heads.eigenoptions.option_weight", keys.option_weight, 1e-4..=1e4)?;
    within("heads.eigenoptions.barrier", keys.barrier, 0.0..=1e4)?;
    within("heads.eigenoptions.dual_rate", keys.dual_rate, 0.0..=1.0)?;
    anyhow::ensure!(config.learner.batch > 1, "eigenoptions learn from two halves of a batch\nRaise learner.batch.");
    let (features, d) = (config.network.features, keys.eigenvectors);
    Ok(Box::new(Eigenoptions {
        scale: match config.network.norm {
            Norm::L1 => features as f64 / 2.0,
            Norm::L2 => (features as f64).sqrt(),
            Norm::Layer | Norm::None => 1.0,
        },
        f: Linear::new(builder, "eigenoptions.f", [features, d]),
        q: Linear::new(builder, "eigenoptions.q", [features, 2 * d * (1 + ACTIONS)]).starting_small(builder),
        duals: builder.statistic("eigenoptions.duals", &[d, d + 1], 0.0),
        eigenvalues: (1..=d).map(|k| builder.metric(&format!("eigenoptions/eigenvalue_{k:02}"))).collect(),
        orthogonality_error: builder.metric("eigenoptions/orthogonality_error"),
        td_loss: builder.metric("eigenoptions/td_loss"),
        outputs: [("eigenvectors", d), ("q", 2 * d * ACTIONS)]
            .map(|(name, width)| builder.output(&format!("eigenoptions/{name}"), width as usize)),
        keys,
    }))
}

/// How far `f`, `[B, d]`, is from orthonormal: `[d, d + 1]`, with a first column for the constant eigenvector. Each
/// eigenvector answers only for itself and those before it, and moves none of those, which puts them in order.
fn orthogonality_errors(f: &Tensor) -> Tensor {
    let fixed = Tensor::cat(&[f.detach().narrow(1, 0, 1).ones_like(), f.detach()], 1);
    let products = f.tr().mm(&fixed) / f.size()[0] as f64;
    (&products - products.detach().ones_like().triu(1)).tril(1)
}

/// The eigenvector that each option climbs, `[B, 2d]`. It has no gradient.
fn heights(f: &Tensor) -> Tensor {
    Tensor::stack(&[f.detach(), -f.detach()], 2).flatten(1, 2)
}

impl Eigenoptions {
    /// From `[B, F]` to `[B, 2d, 18]`. The layer learns the height that an option leads to, and q is that less the
    /// state's own. So it need not follow the noise in f, which is larger than the gaps between actions.
    fn q(&self, weights: &Weights, phi: &Tensor, heights: &Tensor) -> Tensor {
        let output = self.q.forward(weights, phi).view([-1, 2 * self.keys.eigenvectors, 1 + ACTIONS]);
        let [value, advantages] = &output.split_with_sizes([1, ACTIONS], 2)[..] else { unreachable!() };
        value - heights.unsqueeze(2) - advantages.mean_dim(2, true, None) + advantages
    }

    /// ALLO, the augmented Lagrangian Laplacian objective of Gomez et al. 2024. It also steps the multipliers.
    fn laplacian_loss(&self, input: &HeadInput, f: &Tensor, f_later: &Tensor) -> Tensor {
        let roughness = (f_later - f).square().mean_dim(0, false, None);
        // A product of two independent estimates is unbiased, where the square of one is not.
        let halves = f.chunk(2, 0).into_iter().zip(f_later.chunk(2, 0));
        let errors: Vec<Tensor> =
            halves.map(|(now, later)| orthogonality_errors(&Tensor::cat(&[now, later], 0))).collect();
        let (mean, squared) = ((&errors[0] + &errors[1]) / 2.0, (&errors[0] * &errors[1]).sum(None));
        let duals = input.online[self.duals].copy();
        let stepped = (&duals + mean.detach() * self.keys.dual_rate).clamp(-LARGEST_DUAL, LARGEST_DUAL);
        input.online[self.duals].shallow_clone().copy_(&stepped);

        let norms = (f.detach().square() + f_later.detach().square()).mean_dim(0, false, None);
        let eigenvalues = (roughness.detach() / norms.clamp_min(1e-12)).unbind(0);
        self.eigenvalues.iter().zip(eigenvalues).for_each(|(&metric, value)| input.log(metric, &value));
        input.log(self.orthogonality_error, &squared);
        roughness.sum(None) + (duals * mean).sum(None) + squared * self.keys.barrier
    }

    /// Q-learning for every option, where to terminate is one more action, whose value is 0.
    ///
    /// It looks one step ahead whatever `learner.n_step` is. The later steps of a return are not the option's, and tend
    /// to lead downhill, so it would terminate well before a peak. Taking s′ from θ, and not θ⁻, saves a pass.
    fn option_loss(&self, input: &HeadInput, phi: &Tensor, f: &Tensor) -> Tensor {
        let (batch, phi_next) = (input.batch, input.phi(Batch::NEXT_STATE).detach() * self.scale);
        let (now, next) = (heights(f), heights(&self.f.forward(&input.online, &phi_next)));
        let reward = &next - &now - self.keys.step_cost;
        let best = |q: &Tensor| batch.action_mask.iter().fold(q.detach(), |q, mask| q + mask).amax(2, false);
        let q = self.q(&input.online, phi, &now);
        let value_next = best(&self.q(&input.online, &phi_next, &next)).clamp_min(0.0);
        let taken = (&q * batch.action.unsqueeze(1)).sum_dim_intlist(2, false, None);
        // Advantage learning (Baird 1995): the best action keeps its value, and the others fall further below it.
        let widening = (taken.detach() - best(&q)) * self.keys.action_gap;
        let target = reward + value_next * (batch.discount.sign() * self.keys.gamma).unsqueeze(1) + widening;
        let loss = taken.huber_loss(&target, Reduction::Sum, 1.0) / phi.size()[0] as f64;
        input.log(self.td_loss, &loss);
        loss
    }
}

impl Head for Eigenoptions {
    fn loss(&self, input: &HeadInput) -> Tensor {
        let [phi, phi_later] = [Batch::STATE, input.batch.bootstrap_state].map(|state| input.phi(state) * self.scale);
        let [f, f_later] = [&phi, &phi_later].map(|phi| self.f.forward(&input.online, phi));
        self.laplacian_loss(input, &f, &f_later) + self.option_loss(input, &phi, &f) * self.keys.option_weight
    }

    fn outputs(&self, online: &Weights, phi: &Tensor) -> Vec<(OutputId, Tensor)> {
        let phi = phi * self.scale;
        let f = self.f.forward(online, &phi);
        let q = self.q(online, &phi, &heights(&f)).flatten(1, 2);
        self.outputs.into_iter().zip([f, q]).collect()
    }
}

#[cfg(test)]
mod tests {
    use srex_compute::to_vec;

    use super::*;

    #[test]
    fn an_eigenvector_is_held_only_to_the_constant_itself_and_those_before() {
        let f = Tensor::from_slice(&[1f32, 3.0, -1.0, 1.0]).view([2, 2]).set_requires_grad(true);
        let errors = orthogonality_errors(&f);
        // The first has a mean of 0 and a mean square of 1. The second has 2 and 5, and their product a mean of 1.
        assert_eq!(to_vec(&errors.detach()), [0.0, 0.0, 0.0, 2.0, 1.0, 4.0]);
        let gradient = Tensor::run_backward(&[errors.get(1).get(1)], &[&f], false, false).remove(0);
        assert_eq!(to_vec(&gradient), [0.0, 0.5, 0.0, -0.5]);
    }
}
