//! Statistical results on the maps and the ring with fixed seeds, against an independent implementation's.

use srex_tabular::basis::Basis;
use srex_tabular::cycle::{Observability, discover};
use srex_tabular::grid::Grid;
use srex_tabular::options::{Cost, LearningCurve, OptionSource, Policy, Schedule, diffusion_time, learning_curve};
use srex_tabular::successor::{self, SrEpisodes, relative_error};
use srex_tabular::trials::{Rng, repeat};

use crate::{PVFS, options};

fn learn(grid: &Grid, options: &[Policy], episodes: usize, runs: usize) -> LearningCurve {
    learning_curve(grid, options, Schedule { runs, episodes, steps: 100 }, 0, &|| ()).unwrap()
}

/// Checks that `median`, another implementation's median of 24 samples, lies among our samples: outside their lowest
/// and highest twelfth. Some of these figures spread over orders of magnitude, so a fixed tolerance would not do.
/// `rounding` is half of the figure's last digit.
#[track_caller]
fn assert_typical(mut samples: Vec<f64>, median: f64, rounding: f64) {
    samples.sort_by(f64::total_cmp);
    let (low, high) = (samples[samples.len() / 12], samples[samples.len() - 1 - samples.len() / 12]);
    assert!((low - rounding..=high + rounding).contains(&median), "{median} against {samples:?}");
}

#[track_caller]
fn assert_within_factor(ours: f64, expected: f64, factor: f64) {
    assert!((expected / factor..expected * factor).contains(&ours), "{ours} against {expected}");
}

#[test]
fn q_learning_with_options() {
    let assert_score = |grid: &Grid, options: &[Policy], episodes, expected: f64| {
        let score = learn(grid, options, episodes, 150).score;
        // The figures have two digits, and errors of their own.
        assert!(
            (score.mean - expected).abs() < 0.015 + 2.0 * score.ci95.unwrap(),
            "{} options: {score:?}",
            options.len()
        );
    };
    let cases: [(_, _, &[f64]); 3] = [
        (Grid::open10(), 250, &[0.81, 0.15, 0.97, 0.96, 0.96, 0.95, 0.95, 0.94]),
        (Grid::imaze(), 250, &[0.67, 0.03, 0.98, 0.98, 0.98, 0.98]),
        (Grid::fourrooms(), 500, &[0.11, 0.80, 0.98, 0.97, 0.96, 0.95, 0.95, 0.93]),
    ];
    for (grid, episodes, scores) in cases {
        for (count, &expected) in [0, 2, 4, 8, 16, 32, 64, 128].into_iter().zip(scores) {
            // Four options take one vector from the open room's repeated eigenvalue, and the score hangs on which.
            if count != 4 || grid != Grid::open10() {
                assert_score(&grid, &options(&grid, PVFS, count), episodes, expected);
            }
        }
    }
    let grid = Grid::fourrooms();
    assert_score(&grid, &options(&grid, OptionSource::Bottleneck, 4), 500, 0.37);
    assert_score(&grid, &options(&grid, OptionSource::Eigen(Basis::Sr), 32), 500, 0.95);
    let at_fifty = [0, 64].map(|count| learn(&grid, &options(&grid, PVFS, count), 50, 500).by_episode[49]);
    assert!(at_fifty[0] < 0.02 && (0.91..0.99).contains(&at_fifty[1]), "{at_fifty:?}");
}

#[test]
fn random_options_diffuse_slowly_but_still_help_learning() {
    let grid = Grid::fourrooms();
    let random = |count, rng: &mut Rng| OptionSource::Random.options(&grid, count, rng).unwrap();
    for (count, expected) in [(2, 2.1e6), (4, 5.3e6), (8, 7.1e5), (16, 2.4e5), (32, 9554.0), (64, 894.0)] {
        let times = repeat(48, 0, &|rng| diffusion_time(&grid, &random(count, rng), Cost::Steps).unwrap());
        assert_typical(times, expected, 0.0);
    }
    assert_typical(repeat(24, 0, &|rng| learn(&grid, &random(64, rng), 500, 10).score.mean), 0.95, 0.005);
}

#[test]
fn options_from_a_learned_sr() {
    let grid = Grid::fourrooms();
    let exact = successor::exact(&grid).unwrap();
    for (from_start, episodes, error, times, score) in [
        (false, 100, 0.31, [512.0, 208.0, 201.0, 205.0], 0.95),
        (false, 500, 0.14, [380.0, 229.0, 203.0, 206.0], 0.95),
        (false, 1000, 0.14, [285.0, 208.0, 201.0, 208.0], 0.95),
        (true, 100, 0.64, [5e6, 4e7, 2e9, 3e9], 0.006),
        (true, 500, 0.41, [2e5, 8884.0, 361.0, 306.0], 0.67),
        (true, 1000, 0.32, [1e5, 255.0, 211.0, 202.0], 0.94),
    ] {
        let walks = SrEpisodes { episodes, from_start };
        let learned = repeat(24, 0, &|rng| successor::learned(&grid, walks, rng).unwrap());
        assert_typical(
            learned.iter().map(|sr| relative_error(sr.as_slice(), exact.as_slice())).collect(),
            error,
            0.005,
        );
        let sets = repeat(24, 0, &|rng| OptionSource::Eigen(Basis::LearnedSr(walks)).options(&grid, 128, rng).unwrap());
        for (count, expected) in [16, 32, 64, 128].into_iter().zip(times) {
            let time = |options: &Vec<_>| diffusion_time(&grid, &options[..count], Cost::Steps).unwrap();
            assert_typical(sets.iter().map(time).collect(), expected, 0.5);
        }
        assert_typical(
            sets.iter().map(|options| learn(&grid, &options[..32], 500, 6).score.mean).collect(),
            score,
            0.005,
        );
    }
}

#[test]
fn the_cycle_finds_more_and_longer_options_and_gets_further() {
    let [full, partial] = [Observability::Full, Observability::Partial].map(|seen| {
        let iterations = discover(seen, 6, 24, 0, &|| ()).unwrap();
        let [walk, first, .., last] = &iterations[..] else { panic!("{iterations:?}") };
        assert_eq!((walk.options.mean, walk.length), (0.0, None));
        assert_within_factor(walk.distance.mean, 38.0, 1.25);
        assert!(first.options.mean < last.options.mean && first.length.unwrap().mean < last.length.unwrap().mean);
        assert!(1.5 * walk.distance.mean < first.distance.mean && 1.5 * first.distance.mean < last.distance.mean);
        iterations
    });
    for (iteration, expected) in (1..).zip([6.6, 7.9, 8.8, 9.3, 9.6]) {
        assert_within_factor(full[iteration].options.mean, expected, 1.08);
        assert!(partial[iteration].options.mean < full[iteration].options.mean - 2.0);
    }
}
