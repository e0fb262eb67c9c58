//! The optimiser: its averages, clipping by the global norm, and the step.

use anyhow::{Context, Result, ensure};
use srex_compute::{Compute, Parameter, Rule, guarded, to_vec};
use srex_config::OptimiserKind;
use srex_network::{ParamId, Spec};
use tch::Tensor;

use crate::params::{Arrays, Params, export, import, overwrite};

/// The prefixes, in a checkpoint, of the averages of a gradient and of its square.
const AVERAGES: [&str; 2] = ["mean.", "square."];
const STEPS: &str = "steps";
const ADAM_BETAS: [f64; 2] = [0.9, 0.999];

pub struct Optimiser {
    settings: srex_config::LearnerConfig,
    /// For each trained parameter, as in `AVERAGES`.
    averages: Vec<Option<[Tensor; 2]>>,
    /// Adam's count of steps. It stops growing at 2²⁴, and so the rate decays no further.
    steps: Option<Tensor>,
}

/// The L2 norm of all gradients together, `[1]` in the master dtype.
pub fn global_norm(compute: &Compute, gradients: &[(ParamId, Tensor)]) -> Tensor {
    let norm = |tensor: &Tensor| tensor.view([-1]).linalg_norm(2, 0, true, compute.master_dtype());
    norm(&Tensor::cat(&Vec::from_iter(gradients.iter().map(|(_, gradient)| norm(gradient))), 0))
}

impl Optimiser {
    pub fn new(compute: &Compute, settings: &srex_config::LearnerConfig, specs: &[Spec], params: &Params) -> Optimiser {
        let is_adam = settings.optimiser == OptimiserKind::Adam;
        // TensorFlow's RMSProp starts its mean square at 1.
        let square = |weight: &Tensor| if is_adam { weight.zeros_like() } else { weight.ones_like() };
        let averages = |(spec, weight): (&Spec, &Tensor)| spec.trained.then(|| [weight.zeros_like(), square(weight)]);
        Optimiser {
            settings: settings.clone(),
            averages: specs.iter().zip(&params.master.0).map(averages).collect(),
            steps: is_adam.then(|| Tensor::zeros([1], (compute.master_dtype(), compute.device()))),
        }
    }

    /// One step. The host never waits for the device.
    pub fn apply_gradients(&self, compute: &Compute, params: &Params, gradients: &[(ParamId, Tensor)]) {
        let srex_config::LearnerConfig { learning_rate: rate, max_gradient_norm, .. } = self.settings;
        let scale = (max_gradient_norm > 0.0)
            .then(|| global_norm(compute, gradients).clamp_min(max_gradient_norm).reciprocal() * max_gradient_norm);
        let rule = match &self.steps {
            Some(steps) => {
                let _ = steps.shallow_clone().g_add_scalar_(1.0);
                let steady_steps =
                    Some(self.settings.decay_after_updates).filter(|&it| it > 0).map_or(f64::INFINITY, |it| it as f64);
                Rule::Adam { rate, steady_steps, betas: ADAM_BETAS, epsilon: self.settings.adam_epsilon, steps }
            }
            None => Rule::RmsProp { rate, decay: self.settings.rmsprop_decay, epsilon: self.settings.rmsprop_epsilon },
        };
        let parameters = gradients.iter().map(|(id, gradient)| {
            let [mean, square] = self.averages[id.0].as_ref().expect("only trained parameters have gradients");
            Parameter { gradient, weight: &params.master[*id], mean, square, copy: params.copy_of(id.0) }
        });
        compute.apply_gradients(&parameters.collect::<Vec<_>>(), scale.as_ref(), rule);
    }

    /// Each trained parameter's average of its gradient if `k` is 0, and of that squared if it is 1.
    pub fn average<'a>(&'a self, specs: &'a [Spec], k: usize) -> impl Iterator<Item = (&'a Spec, &'a Tensor)> {
        specs.iter().zip(&self.averages).filter_map(move |(spec, averages)| Some((spec, &averages.as_ref()?[k])))
    }

    pub fn export(&self, specs: &[Spec]) -> Arrays {
        let steps = self.steps.iter().map(|steps| (STEPS.to_owned(), (vec![1], to_vec(steps))));
        (0..2).flat_map(|k| export(AVERAGES[k], self.average(specs, k))).chain(steps).collect()
    }

    /// The inverse of `export`.
    pub fn import(&self, specs: &[Spec], arrays: &Arrays) -> Result<()> {
        (0..2).try_for_each(|k| import(AVERAGES[k], self.average(specs, k), arrays))?;
        let Some(steps) = &self.steps else { return Ok(()) };
        let (_, count) = arrays.get(STEPS).context("it has no count of Adam's steps")?;
        ensure!(matches!(count[..], [count] if count >= 0.0), "its count of Adam's steps is not a count");
        guarded(|| overwrite(steps, &Tensor::from_slice(count)))
    }
}
