//! An optimiser's step on many tensors in one launch, and its plain twin.

use tch::Kind::Float;
use tch::Tensor;

use crate::Compute;
use crate::launch::Argument::{Data, Null, Real, Words};
use crate::launch::{PACK, address, length};
use crate::launcher::divide_up;

/// The size of the kernels' `Parameters`, and the fields of each `Parameter` in it.
const PARAMETERS_IN_A_LAUNCH: usize = 32;
const FIELDS: usize = 8;

/// How a gradient g changes a weight θ, through the moving averages m of g and v of g².
#[derive(Clone, Copy)]
pub enum Rule<'a> {
    /// Centred, as TensorFlow 1 defines it: θ ← θ − rate · g / √(max(v − m², 0) + ε).
    RmsProp { rate: f64, decay: f64, epsilon: f64 },
    /// θ ← θ − rate · m̂ / (√v̂ + ε). `steps` holds the number of steps, this one included. After `steady_steps`,
    /// the rate is multiplied by their share of all.
    Adam { rate: f64, steady_steps: f64, betas: [f64; 2], epsilon: f64, steps: &'a Tensor },
}

/// A master weight with its gradient and the optimiser's two averages.
#[derive(Clone, Copy)]
pub struct Parameter<'a> {
    /// In the dtype of `copy` if there is one, and otherwise in that of `weight`.
    pub gradient: &'a Tensor,
    pub weight: &'a Tensor,
    pub mean: &'a Tensor,
    pub square: &'a Tensor,
    /// The weight in the compute dtype, which a step keeps up to date.
    pub copy: Option<&'a Tensor>,
}

impl Compute {
    /// Steps each parameter by its gradient, times the one number in `scale` if that is given.
    pub fn apply_gradients(&self, parameters: &[Parameter], scale: Option<&Tensor>, rule: Rule) {
        let Some(launcher) = &self.launcher else {
            return parameters.iter().for_each(|&parameter| plain_step(parameter, scale, rule));
        };
        let (name, constants) = match rule {
            Rule::RmsProp { rate, decay, epsilon } => (c"rmsprop", vec![Real(rate), Real(1.0 - decay), Real(epsilon)]),
            Rule::Adam { rate, steady_steps, betas: [first, second], epsilon, steps } => {
                let numbers = [rate, steady_steps, 1.0 - first, 1.0 - second, epsilon].map(Real);
                (c"adam", [Data(steps, Float)].into_iter().chain(numbers).collect())
            }
        };
        for group in parameters.chunks(PARAMETERS_IN_A_LAUNCH) {
            let (mut table, mut first_block) = ([[0; FIELDS]; PARAMETERS_IN_A_LAUNCH], 0);
            for (fields, &Parameter { gradient, weight, mean, square, copy }) in table.iter_mut().zip(group) {
                let (count, dtype) = (length(gradient), if copy.is_some() { self.compute_dtype() } else { Float });
                assert!([weight, mean, square].into_iter().chain(copy).all(|tensor| length(tensor) == count));
                let blocks = launcher.blocks(divide_up(count, PACK));
                let (gradient, copy) = (address(self, gradient, dtype), copy.map_or(0, |it| address(self, it, dtype)));
                let [weight, mean, square] = [weight, mean, square].map(|tensor| address(self, tensor, Float));
                *fields = [gradient, weight, mean, square, copy, count as u64, first_block as u64, blocks as u64];
                first_block += blocks;
            }
            let tensors = [Words(table.as_flattened()), scale.map_or(Null, |scale| Data(scale, Float))];
            // SAFETY: each count is that of its five tensors, and each block belongs to one entry of the table.
            unsafe { launcher.launch(self, name, first_block, &[&tensors[..], &constants].concat()) };
        }
    }
}

fn plain_step(Parameter { gradient, weight, mean, square, copy }: Parameter, scale: Option<&Tensor>, rule: Rule) {
    let [mut weight, mut mean, mut square] = [weight, mean, square].map(Tensor::shallow_clone);
    let gradient = gradient.to_kind(weight.kind()).view_as(&weight);
    let gradient = scale.into_iter().fold(gradient, |gradient, scale| gradient * scale);
    let mut average = |[first, second]: [f64; 2]| {
        let _ = square.lerp_(&gradient.square(), 1.0 - second);
        let _ = mean.lerp_(&gradient, 1.0 - first);
    };
    weight -= match rule {
        Rule::RmsProp { rate, decay, epsilon } => {
            average([decay; 2]);
            gradient * rate / ((square - mean.square()).clamp_min(0.0) + epsilon).sqrt()
        }
        Rule::Adam { rate, steady_steps, betas, epsilon, steps } => {
            average(betas);
            let [mean_weight, square_weight] = betas.map(|beta| -(steps * beta.ln()).expm1());
            let decay = (steps.reciprocal() * steady_steps).clamp_max(1.0);
            mean / mean_weight * rate * decay / ((square / square_weight).sqrt() + epsilon)
        }
    };
    if let Some(copy) = copy {
        copy.shallow_clone().copy_(&weight);
    }
}
