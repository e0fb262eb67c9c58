//! The estimates of Agarwal et al. (2021) and their intervals, as rliable computes them. A stratum is the scores of one
//! agent's runs in one game.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::summary::mean;

/// The resamples behind the interval of a score in a table.
pub const TABLE_RESAMPLES: usize = 10_000;

/// Some figures that are computed from strata.
pub type Estimate<'a> = dyn Fn(&[Vec<f64>]) -> Vec<f64> + 'a;

/// The interquartile mean of all the scores: the lowest and the highest quarter, each rounded down, are dropped.
pub fn iqm(strata: &[Vec<f64>]) -> f64 {
    let mut values = strata.concat();
    let (cut, count) = (values.len() / 4, values.len());
    if cut > 0 {
        values.select_nth_unstable_by(count - cut, f64::total_cmp).0.select_nth_unstable_by(cut, f64::total_cmp);
    }
    mean(values[cut..count - cut].iter().copied())
}

pub fn iqm_interval(strata: &[Vec<f64>], resamples: usize) -> Option<[f64; 2]> {
    Some(bootstrap(strata, resamples, &|sample| vec![iqm(sample)])?[0])
}

/// The share of runs that score more than each threshold. Each game weighs the same.
pub fn shares_above(strata: &[Vec<f64>], thresholds: &[f64]) -> Vec<f64> {
    let share = |runs: &Vec<f64>, least| runs.iter().filter(|&&score| score > least).count() as f64 / runs.len() as f64;
    thresholds.iter().map(|&threshold| mean(strata.iter().map(|runs| share(runs, threshold)))).collect()
}

/// The chance that a run of one agent scores more than a run of another in the same game. A tie counts half. `both` has
/// the first agent's strata, and then the second's.
pub fn improvement(both: &[Vec<f64>]) -> f64 {
    let win = |own: f64, other: f64| if own == other { 0.5 } else { f64::from(own > other) };
    let in_game = |(own, others): (&Vec<f64>, &Vec<f64>)| {
        mean(own.iter().map(|&own| mean(others.iter().map(|&other| win(own, other)))))
    };
    mean(both.iter().zip(&both[both.len() / 2..]).map(in_game))
}

/// The 95% percentile interval of each value that `estimate` gives, resampling within each stratum.
///
/// There are none if a stratum has one run, since its spread is then unknown and they would be too narrow.
pub fn bootstrap(strata: &[Vec<f64>], resamples: usize, estimate: &Estimate) -> Option<Vec<[f64; 2]>> {
    if strata.iter().any(|stratum| stratum.len() < 2) {
        return None;
    }
    let (mut rng, mut sample) = (Xoshiro256PlusPlus::seed_from_u64(0), strata.to_vec());
    let resample = |_| {
        for (drawn, stratum) in sample.iter_mut().zip(strata) {
            drawn.fill_with(|| stratum[rng.random_range(0..stratum.len())]);
        }
        estimate(&sample)
    };
    let estimates: Vec<Vec<f64>> = (0..resamples).map(resample).collect();
    let interval = |index: usize| {
        let mut values: Vec<f64> = estimates.iter().map(|all| all[index]).collect();
        [resamples / 40, resamples - 1 - resamples / 40].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1)
    };
    Some((0..estimates[0].len()).map(interval).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Made-up scores with ties, for runs with these numbers.
    fn strata(runs: impl Iterator<Item = u32> + Clone, games: u32, shift: u32) -> Vec<Vec<f64>> {
        let score = |run: u32, game: u32| {
            f64::from(((run * 7 + game * 3 + shift) % 11).pow(2) * (game + 1)) / 50.0 + f64::from(game)
        };
        (0..games).map(|game| runs.clone().map(|run| score(run, game)).collect()).collect()
    }

    /// The expected values are from rliable 1.2.0: `get_interval_estimates` with `aggregate_iqm` and 50,000 resamples.
    /// The tolerance, 2% of the interval's width, is sampling noise. A 90% interval is off by 8%.
    #[test]
    fn the_iqm_and_its_interval_are_those_of_rliable() {
        for (runs, games, point, expected) in [
            (10, 6, 4.13266667, [3.63333333, 4.79133333]),
            (7, 3, 2.03454545, [1.57272727, 2.80363636]),
            (10, 1, 0.62333333, [0.17333333, 1.25]),
        ] {
            let strata = strata(0..runs, games, 0);
            assert!((iqm(&strata) - point).abs() < 1e-8);
            let interval = iqm_interval(&strata, TABLE_RESAMPLES).unwrap();
            let tolerance = 0.02 * (expected[1] - expected[0]);
            assert!((0..2).all(|end| (interval[end] - expected[end]).abs() < tolerance), "{interval:?} {expected:?}");
        }
    }

    /// From rliable 1.2.0's `create_performance_profile`. Shares of 30 runs move in steps, and so may an interval's ends.
    #[test]
    fn the_profile_and_its_band_are_those_of_rliable() {
        let (strata, thresholds) = (strata(0..10, 3, 0), [0.5, 2.0, 4.0]);
        let in_runs = |shares: &[f64]| Vec::from_iter(shares.iter().map(|share| (30.0 * share).round() as i32));
        assert_eq!(in_runs(&shares_above(&strata, &thresholds)), [25, 13, 6]);
        let band = in_runs(bootstrap(&strata, 10_000, &|it| shares_above(it, &thresholds)).unwrap().as_flattened());
        let steps_off: i32 = band.iter().zip([22, 28, 9, 16, 2, 10]).map(|(found, right)| (found - right).abs()).sum();
        assert!(steps_off <= 1, "{band:?}");
    }

    /// From rliable 1.2.0's `get_interval_estimates` with `probability_of_improvement` and 3,000 resamples.
    #[test]
    fn the_probability_of_improvement_and_its_interval_are_those_of_rliable() {
        let both = [strata(0..10, 3, 0), strata((0..7).map(|run| run * run), 3, 5)].concat();
        assert!((improvement(&both) - 0.45952381).abs() < 1e-8);
        let [low, high] = bootstrap(&both, 10_000, &|it| vec![improvement(it)]).unwrap()[0];
        assert!((low - 0.30238095).abs() < 0.012 && (high - 0.61190476).abs() < 0.012, "{low} {high}");
    }

    #[test]
    fn resampling_stays_within_a_game() {
        assert_eq!(iqm_interval(&[vec![0.0; 4], vec![10.0; 4]], TABLE_RESAMPLES), Some([5.0, 5.0]));
        assert_eq!(iqm_interval(&[vec![0.0, 1.0], vec![10.0]], TABLE_RESAMPLES), None);
    }
}
