//! The estimates of Agarwal et al. (2021) and their intervals, as rliable computes them. A stratum is the scores of one
//! agent's runs in one game.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::summary::{mean, median};

/// The resamples behind the interval of a score in a table.
pub const TABLE_RESAMPLES: usize = 10_000;

/// Some figures that are computed from strata.
pub type Estimate<'a, T = f64> = dyn Fn(&[Vec<T>]) -> Vec<f64> + 'a;

/// The strata of one agent, from which its aggregate scores are estimated.
///
/// A run stands for its score by its rank among all the runs, so that no resample needs sorting.
pub struct RankedScores {
    sorted: Vec<f64>,
    ranks: Vec<Vec<usize>>,
}

/// Some of the strata by their places, each with its coefficient in an estimate of Aitchison et al. (2023).
pub type Subset = Vec<(usize, f64)>;

impl RankedScores {
    pub fn new(strata: &[Vec<f64>]) -> RankedScores {
        let mut sorted = strata.concat();
        sorted.sort_by(f64::total_cmp);
        let rank = |score: &f64| sorted.partition_point(|other| other < score);
        let ranks = strata.iter().map(|runs| runs.iter().map(rank).collect()).collect();
        RankedScores { sorted, ranks }
    }

    /// The interquartile mean of all the scores: the lowest and the highest quarter, each rounded down, are dropped.
    pub fn iqm(&self) -> f64 {
        self.iqm_of(&self.ranks)
    }

    pub fn iqm_interval(&self, resamples: usize) -> Option<[f64; 2]> {
        Some(bootstrap(&self.ranks, resamples, &|sample| vec![self.iqm_of(sample)])?[0])
    }

    /// For human-normalised scores: the interquartile mean, the median and the mean of the games' means, the
    /// optimality gap (how far a run falls short of 1, on average), and the median of 57 games as each subset estimates it.
    pub fn aggregates(&self, subsets: &[Subset]) -> Vec<f64> {
        self.aggregates_of(&self.ranks, subsets)
    }

    pub fn aggregate_intervals(&self, subsets: &[Subset], resamples: usize) -> Option<Vec<[f64; 2]>> {
        bootstrap(&self.ranks, resamples, &|sample| self.aggregates_of(sample, subsets))
    }

    fn iqm_of(&self, sample: &[Vec<usize>]) -> f64 {
        let (runs, mut counts) = (self.sorted.len(), vec![0; self.sorted.len()]);
        sample.iter().flatten().for_each(|&rank| counts[rank] += 1);
        let (first, last, mut below, mut sum) = (runs / 4, runs - runs / 4, 0, 0.0);
        for (score, count) in self.sorted.iter().zip(counts) {
            sum += score * ((below + count).clamp(first, last) - below.clamp(first, last)) as f64;
            below += count;
        }
        sum / (last - first) as f64
    }

    fn aggregates_of(&self, sample: &[Vec<usize>], subsets: &[Subset]) -> Vec<f64> {
        let scores = |game: usize| sample[game].iter().map(|&rank| self.sorted[rank]);
        let mut means = Vec::from_iter((0..sample.len()).map(|game| mean(scores(game))));
        let gap = mean((0..sample.len()).map(|game| mean(scores(game).map(|score| (1.0 - score).max(0.0)))));
        // The coefficients were fitted to the logarithms of percentages.
        let term = |&(game, coefficient): &(usize, f64)| coefficient * (1.0 + 100.0 * means[game].max(0.0)).ln();
        let of_subsets = Vec::from_iter(subsets.iter().map(|it| it.iter().map(term).sum::<f64>().exp_m1() / 100.0));
        let overall = mean(means.iter().copied());
        [&[self.iqm_of(sample), median(&mut means), overall, gap], &of_subsets[..]].concat()
    }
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
pub fn bootstrap<T: Copy>(strata: &[Vec<T>], resamples: usize, estimate: &Estimate<T>) -> Option<Vec<[f64; 2]>> {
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
    let estimates: Vec<f64> = (0..resamples).flat_map(resample).collect();
    let count = estimates.len() / resamples;
    let interval = |index: usize| {
        let mut values: Vec<f64> = estimates.chunks(count).map(|all| all[index]).collect();
        [resamples / 40, resamples - 1 - resamples / 40].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1)
    };
    Some((0..count).map(interval).collect())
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
            let scores = RankedScores::new(&strata(0..runs, games, 0));
            assert!((scores.iqm() - point).abs() < 1e-8);
            let interval = scores.iqm_interval(TABLE_RESAMPLES).unwrap();
            let tolerance = 0.02 * (expected[1] - expected[0]);
            assert!((0..2).all(|end| (interval[end] - expected[end]).abs() < tolerance), "{interval:?} {expected:?}");
        }
    }

    /// From rliable 1.2.0's `get_interval_estimates` with 50,000 resamples, of `aggregate_median`, `aggregate_mean`,
    /// `aggregate_optimality_gap`, and the formula of Atari-5 on the means of the first five games.
    #[test]
    fn the_other_aggregates_and_their_intervals_are_those_of_rliable() {
        let even = [
            [1.11975, 0.88875, 1.33375],
            [1.1205, 0.963, 1.28767],
            [0.30558333, 0.25767, 0.35192],
            [0.33223136, 0.1334, 0.45404],
        ];
        let odd = [
            [0.88642857, 0.61143, 1.18429],
            [0.91585714, 0.74385, 1.1],
            [0.35714286, 0.28785, 0.42486],
            [0.35727386, 0.13186, 0.50166],
        ];
        let subsets = [Vec::from_iter([0.3820, 0.0679, 0.3108, 0.1241, 0.0805].into_iter().enumerate())];
        for (runs, games, expected) in [(10, 6, even), (7, 5, odd)] {
            let mut strata = strata(0..runs, games, 0);
            strata.iter_mut().flatten().for_each(|score| *score = *score / 4.0 - 0.1);
            let scores = RankedScores::new(&strata);
            let (values, intervals) =
                (scores.aggregates(&subsets), scores.aggregate_intervals(&subsets, 50_000).unwrap());
            assert_eq!((values.len(), values[0]), (5, scores.iqm()));
            for ((value, interval), [point, low, high]) in values.iter().zip(&intervals).skip(1).zip(expected) {
                let is_near = |end: f64, right: f64| (end - right).abs() < 0.02 * (high - low);
                assert!((value - point).abs() < 1e-8, "{value} is not {point}");
                assert!(is_near(interval[0], low) && is_near(interval[1], high), "{interval:?} is not {low} to {high}");
            }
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
        let interval = |strata: &[Vec<f64>]| RankedScores::new(strata).iqm_interval(TABLE_RESAMPLES);
        assert_eq!(interval(&[vec![0.0; 4], vec![10.0; 4]]), Some([5.0, 5.0]));
        assert_eq!(interval(&[vec![0.0, 1.0], vec![10.0]]), None);
    }
}
