//! The tests named `gpu_…` need a GPU, or the mock of one. They use a narrow network unless `SREX_FULL_SIZE` is set.

mod eigenoptions;
mod golden;
mod gradients;
mod learning;
mod paths;

use srex_compute::{Compute, Kernels, Options};
use srex_config::Config;
use srex_replay::{IntrinsicReturn, Sample, Step};
use srex_spaces::PIXELS;
use tch::Tensor;

use crate::{Device, Learner};

fn config(name: &str, sets: &[&str]) -> Config {
    let small = ["actor.envs=4", "actor.threads=2", "env.max_episode_frames=5", "replay.capacity=64"];
    let sets: Vec<String> = small.iter().chain(sets).map(|set| set.to_string()).collect();
    Config::resolve(&[name.to_owned()], &sets).unwrap()
}

/// A learner that computes in float64, with plain kernels.
fn exact_learner(config: &Config) -> Learner {
    let (compute_dtype, kernels) = (tch::Kind::Double, Kernels::Plain);
    let options = Options { compute_dtype, kernels, graph: false, deterministic: true, threads: 2 };
    Learner::on(config, Compute::new(&Device::Cpu, options).unwrap()).unwrap()
}

/// The gradients of one update, from how it moves RMSProp's mean, which becomes 0.95 m + 0.05 g.
fn gradients_of(learner: &mut Learner, samples: &[Sample]) -> Vec<(String, Tensor)> {
    let means = |learner: &Learner| -> Vec<(String, Tensor)> {
        let means = learner.optimiser.average(learner.model().network.specs(), 0);
        means.map(|(spec, mean)| (spec.name.clone(), mean.copy())).collect()
    };
    let before = means(learner);
    learner.update(samples).unwrap();
    means(learner)
        .into_iter()
        .zip(before)
        .map(|((name, mean), (_, before))| (name, (mean - before * 0.95) / 0.05))
        .collect()
}

/// The batch with the number `n`, from the first 65 rows of a replay.
fn samples(n: usize, count: usize) -> Vec<Sample> {
    let sample = |k: usize| {
        let (action, bonus) = (((k + n) % 18) as u8, (k % 3) as f32 / 2.0 - 0.25);
        let step = Step { action, bonus, terminated: k.is_multiple_of(4), ..Step::default() };
        let rows = std::array::from_fn(|frame| ((7 * k + 3 * n + frame) % 65) as u32);
        let sample = Sample::of_one_step(rows, step, (k % 8) as f64 / 4.0);
        let intrinsic = IntrinsicReturn { state: sample.n_step.state, reward: (k % 5) as f64 / 4.0, discount: 0.9 };
        Sample { intrinsic: Some(intrinsic), lambda_return: (k % 7) as f64 / 4.0, ..sample }
    };
    (0..count).map(sample).collect()
}

/// Element `i` of stream `k`, uniform in [0, 1): the top 53 bits of SplitMix64's first output from k·2³² + i.
fn uniform(k: u64, i: usize) -> f64 {
    let mut z = (k << 32).wrapping_add(i as u64).wrapping_add(0x9E37_79B9_7F4A_7C15);
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

fn noise(k: u64, frames: usize) -> Vec<u8> {
    (0..frames * PIXELS).map(|i| (256.0 * uniform(k, i)) as u8).collect()
}
