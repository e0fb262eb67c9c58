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

/// Makes a few updates and then a decision, from the config's first weights.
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

fn with_path(config: &Config, graph: bool, fused: bool) -> Config {
    let mut config = config.clone();
    (config.learner.graph, config.learner.fused) = (graph, fused);
    config
}

/// Fails unless a config's updates and decisions on a device agree with plain float32 ones on the CPU.
pub fn compare_with_the_cpu(config: &Config, device: &Device) -> Result<Comparison> {
    let mut plain = with_path(config, false, false);
    plain.learner.precision = Precision::Float32;
    compare(&exercise(config, device)?, &exercise(&plain, &Device::Cpu)?)
}

/// The config to train with on a device: this one if its tuned path agrees there with the plain one, and otherwise one
/// without CUDA graphs, fused kernels or both. `warn` hears what was given up, and why. The CPU is not checked.
pub fn checked_path(config: &Config, device: &Device, warn: &mut dyn FnMut(String)) -> Config {
    let srex_config::LearnerConfig { graph, fused, .. } = config.learner;
    if *device == Device::Cpu || !(graph || fused) {
        return config.clone();
    }
    let plain = with_path(config, false, false);
    // The plain path takes more memory than the tuned one. Any other cause of its failure will stop the run too.
    let right = match exercise(&plain, device) {
        Ok(right) if right.iter().flat_map(|quantity| &quantity.values).all(|value| value.is_finite()) => right,
        outcome => {
            let cause = outcome.err().map_or("its results are not finite".to_owned(), |error| first_line(&error));
            warn(format!("the tuned path is not checked, since the plain one failed: {cause}"));
            return config.clone();
        }
    };
    let check = |config: &Config| compare(&exercise(config, device)?, &right);
    let Err(fault) = check(config) else { return config.clone() };
    let halves = [with_path(config, false, true), with_path(config, true, false)];
    let chosen = halves.into_iter().filter(|_| graph && fused).find(|half| check(half).is_ok()).unwrap_or(plain);
    let given_up = match (graph && !chosen.learner.graph, fused && !chosen.learner.fused) {
        (true, true) => "CUDA graphs and fused kernels",
        (true, false) => "CUDA graphs",
        (false, _) => "fused kernels",
    };
    warn(format!(
        "on {device} the tuned path failed its check against the plain one: {}\n\
         Training goes on without {given_up}, which is slower.",
        first_line(&fault)
    ));
    chosen
}

fn first_line(error: &anyhow::Error) -> String {
    format!("{error:#}").lines().next().unwrap_or_default().to_owned()
}
