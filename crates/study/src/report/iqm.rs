//! The interquartile mean with its interval (Agarwal et al. 2021).

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const RESAMPLES: usize = 10_000;

/// The mean of what is left when the lowest and the highest quarter, each rounded down, are dropped.
pub fn iqm(values: &mut [f64]) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    let cut = values.len() / 4;
    srex_stats::mean(values[cut..values.len() - cut].iter().copied())
}

/// The 95% percentile interval of the pooled [`iqm`], resampling within each stratum: a game's runs.
///
/// There is none if a stratum has one run, since its spread is then unknown and the interval would be too narrow.
pub fn iqm_interval(strata: &[Vec<f64>]) -> Option<[f64; 2]> {
    if strata.iter().any(|stratum| stratum.len() < 2) {
        return None;
    }
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut sample = Vec::new();
    let resample = |_| {
        sample.clear();
        for stratum in strata {
            sample.extend(stratum.iter().map(|_| stratum[rng.random_range(0..stratum.len())]));
        }
        iqm(&mut sample)
    };
    let mut estimates: Vec<f64> = (0..RESAMPLES).map(resample).collect();
    estimates.sort_unstable_by(f64::total_cmp);
    let tail = RESAMPLES / 40;
    Some([estimates[tail], estimates[RESAMPLES - 1 - tail]])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from rliable 1.2.0: `get_interval_estimates` with `aggregate_iqm` and 50,000 resamples.
    /// The tolerance, 2% of the interval's width, is sampling noise. A 90% interval is off by 8%.
    #[test]
    fn the_iqm_and_its_interval_are_those_of_rliable() {
        let score =
            |run: u32, game: u32| f64::from(((run * 7 + game * 3) % 11).pow(2) * (game + 1)) / 50.0 + f64::from(game);
        for (runs, games, point, expected) in [
            (10, 6, 4.13266667, [3.63333333, 4.79133333]),
            (7, 3, 2.03454545, [1.57272727, 2.80363636]),
            (10, 1, 0.62333333, [0.17333333, 1.25]),
        ] {
            let strata: Vec<Vec<f64>> =
                (0..games).map(|game| (0..runs).map(|run| score(run, game)).collect()).collect();
            assert!((iqm(&mut strata.concat()) - point).abs() < 1e-8);
            let interval = iqm_interval(&strata).unwrap();
            let tolerance = 0.02 * (expected[1] - expected[0]);
            assert!((0..2).all(|end| (interval[end] - expected[end]).abs() < tolerance), "{interval:?} {expected:?}");
        }
    }

    #[test]
    fn resampling_stays_within_a_game() {
        assert_eq!(iqm_interval(&[vec![0.0; 4], vec![10.0; 4]]), Some([5.0, 5.0]));
        assert_eq!(iqm_interval(&[vec![0.0, 1.0], vec![10.0]]), None);
    }
}
