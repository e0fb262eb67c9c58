//! Checking the tuned path, with its CUDA graphs and fused kernels, against the plain one on the same random steps.

use std::fmt;

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_compute::{CALLS_BEFORE_CAPTURE, Device};
use srex_config::{Config, Precision};

use crate::params::Arrays;
use crate::synthetic::SyntheticLearner;

/// The relative errors allowed in losses and decisions, and in gradients and steps. Rounding to bf16 moves some units
/// across ReLU's corner, which shows in the gradients. A fault changes any of them by about its whole size.
const VALUE_TOLERANCE: f64 = 0.05;
const GRADIENT_TOLERANCE: f64 = 0.25;
/// The updates that are in flight together, each on a batch of its own.
const UPDATES: usize = 3;
/// So small that one update's rounding does not grow in the next.
const LEARNING_RATE: f64 = 1e-5;

/// Something that a path computed.
struct Quantity {
    name: String,
    values: Vec<f32>,
    tolerance: f64,
}

/// The quantity in which two paths come closest to their tolerance, or go farthest past it.
pub struct Comparison {
    name: String,
    error: f64,
    tolerance: f64,
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is off by {:.1}%, of {:.0}% allowed", self.name, 100.0 * self.error, 100.0 * self.tolerance)
    }
}

/// The distance between two arrays, over the norm of the right one.
pub(crate) fn relative_error(found: &[f32], right: &[f32]) -> f64 {
    let norm = |values: &mut dyn Iterator<Item = f32>| values.map(|x| f64::from(x).powi(2)).sum::<f64>().sqrt();
    let apart = norm(&mut found.iter().zip(right).map(|(found, right)| found - right));
    (apart / norm(&mut right.iter().copied()).max(f64::MIN_POSITIVE)).abs()
}

/// How each weight has moved, all in one array.
pub(crate) fn movement(from: &Arrays, to: &Arrays) -> Vec<f32> {
    let pairs = from.values().zip(to.values());
    pairs.flat_map(|((_, from), (_, to))| from.iter().zip(to).map(|(from, to)| to - from)).collect()
}

/// Makes a few updates between two decisions, from the config's first weights.
fn exercise(config: &Config, device: &Device) -> Result<Vec<Quantity>> {
    let mut config = config.clone();
    config.learner.learning_rate = LEARNING_RATE;
    let mut subject = SyntheticLearner::new(&config, device)?;
    let start = subject.learner.model().weights()?;
    if config.learner.graph && *device != Device::Cpu {
        // What is compared must come from replays of the graphs, on other inputs than those that they captured.
        let optimiser = subject.learner.optimiser()?;
        (0..=CALLS_BEFORE_CAPTURE).try_for_each(|_| subject.update().and_then(|()| subject.decide().map(drop)))?;
        subject.learner.restore(&start, &optimiser)?;
    }
    subject.rng = Xoshiro256PlusPlus::seed_from_u64(1);
    subject.decide()?;
    (0..UPDATES).try_for_each(|_| subject.update())?;
    let (decisions, metrics) = subject.decide()?;

    let losses = metrics.losses().map(|(name, mean)| (name.to_owned(), vec![mean as f32]));
    let decided = [("q".to_owned(), decisions.q.into_flattened()), ("the bonus".to_owned(), decisions.bonus)];
    let values = losses.chain(decided).chain(decisions.outputs);
    let gradients = subject.learner.mean_gradients()?.into_iter();
    let gradients = gradients.map(|(name, (_, values))| (format!("the gradient of {name}"), values));
    let step = ("the optimiser's step".to_owned(), movement(&start, &subject.learner.model().weights()?));
    let within = |tolerance| move |(name, values)| Quantity { name, values, tolerance };
    Ok(values.map(within(VALUE_TOLERANCE)).chain(gradients.chain([step]).map(within(GRADIENT_TOLERANCE))).collect())
}

/// Fails unless the two agree.
fn compare(found: &[Quantity], right: &[Quantity]) -> Result<Comparison> {
    let comparisons = found.iter().zip(right).map(|(found, Quantity { name, values, tolerance })| Comparison {
        name: name.clone(),
        error: relative_error(&found.values, values),
        tolerance: *tolerance,
    });
    let share = |comparison: &Comparison| comparison.error / comparison.tolerance;
    let worst = comparisons.max_by(|a, b| share(a).total_cmp(&share(b))).expect("there is always a loss");
    ensure!(worst.error < worst.tolerance, "{worst}");
    Ok(worst)
}

/// What a config's updates and decision give on a device with neither CUDA graphs nor fused kernels.
pub struct PlainResults(Vec<Quantity>);

impl PlainResults {
    pub fn of(config: &Config, device: &Device) -> Result<PlainResults> {
        let mut plain = config.clone();
        (plain.learner.graph, plain.learner.fused) = (false, false);
        let results = exercise(&plain, device)?;
        let mut values = results.iter().flat_map(|quantity| &quantity.values);
        ensure!(values.all(|value| value.is_finite()), "its results are not finite");
        Ok(PlainResults(results))
    }

    /// Fails unless the config's own path agrees with these results on a device.
    pub fn compare(&self, config: &Config, device: &Device) -> Result<Comparison> {
        compare(&exercise(config, device)?, &self.0)
    }
}

/// Fails unless a config's updates and decisions on a device agree with plain float32 ones on the CPU.
pub fn compare_with_the_cpu(config: &Config, device: &Device) -> Result<Comparison> {
    let mut exact = config.clone();
    exact.learner.precision = Precision::Float32;
    PlainResults::of(&exact, &Device::Cpu)?.compare(config, device)
}

#[cfg(test)]
mod tests {
    use srex_compute::DeviceChoice;
    use srex_config::{ConfigKind, built_in_of_kind};

    use super::*;

    /// The mock GPU computes on the CPU, and has time only for one agent and the thesis's small batch.
    #[test]
    #[ignore = "needs a GPU"]
    fn gpu_the_full_network_needs_under_half_of_each_tolerance() {
        let gpu = DeviceChoice::Cuda(0).find().unwrap();
        let mut names = vec!["thesis+sr".to_owned()];
        if std::env::var_os("SREX_FULL_SIZE").is_some() {
            names.extend(built_in_of_kind(ConfigKind::Agent).map(|agent| format!("fast+{agent}")));
        }
        for name in names {
            let config = Config::resolve(std::slice::from_ref(&name), &[]).unwrap();
            let worst = PlainResults::of(&config, &gpu).unwrap().compare(&config, &gpu).unwrap();
            println!("{name}: {worst}");
            assert!(worst.error < worst.tolerance / 2.0, "{name}: {worst}");
        }
    }
}
