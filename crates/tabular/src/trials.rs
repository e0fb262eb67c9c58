//! Independent random runs, and random choices among actions.

use rand::{Rng as _, SeedableRng};
use rayon::prelude::*;

pub type Rng = rand_xoshiro::Xoshiro256PlusPlus;

/// The random number generator of one run. It depends on nothing but the seed and the run's number.
pub fn run_rng(seed: u64, run: usize) -> Rng {
    Rng::seed_from_u64(Rng::seed_from_u64(seed).random::<u64>().wrapping_add(run as u64))
}

/// The results of `runs` runs in order, each with its own generator, computed in parallel.
pub fn repeat<T: Send>(runs: usize, seed: u64, run: &(dyn Fn(&mut Rng) -> T + Sync)) -> Vec<T> {
    (0..runs).into_par_iter().map(|index| run(&mut run_rng(seed, index))).collect()
}

/// The place of the largest value, with ties broken uniformly at random.
#[inline]
pub(crate) fn argmax(values: &[f64], rng: &mut Rng) -> usize {
    let best = largest(values);
    let tied = || (0..values.len()).filter(|&index| values[index] == best);
    let count = values.iter().filter(|&&value| value == best).count();
    tied().nth(if count > 1 { rng.random_range(0..count) } else { 0 }).unwrap_or(0)
}

/// With probability ε any action, the greedy one included, and otherwise a greedy one.
#[inline]
pub(crate) fn epsilon_greedy(values: &[f64], epsilon: f64, rng: &mut Rng) -> usize {
    if rng.random::<f64>() < epsilon { rng.random_range(0..values.len()) } else { argmax(values, rng) }
}

/// The largest value, or NaN if one is NaN.
#[inline]
pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().fold(f64::NEG_INFINITY, |best, &value| if value > best || value.is_nan() { value } else { best })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ties_are_broken_uniformly() {
        let (mut rng, mut counts) = (run_rng(0, 0), [0; 4]);
        (0..3000).for_each(|_| counts[argmax(&[2.0, 1.0, 2.0, 2.0], &mut rng)] += 1);
        assert!(counts[1] == 0 && [0, 2, 3].iter().all(|&index| (900..1100).contains(&counts[index])), "{counts:?}");
    }
}
