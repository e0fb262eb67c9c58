//! Deterministic values from an independent implementation.

use std::f64::consts::PI;

use srex_tabular::approximation::{Target, fit};
use srex_tabular::basis::Basis;
use srex_tabular::explore::optimal_policy;
use srex_tabular::grid::Grid;
use srex_tabular::mdp::Mdp;
use srex_tabular::options::{Cost, OptionSource, diffusion_time};
use srex_tabular::successor::{Substochastic, relative_error};
use srex_tabular::trials::run_rng;

use crate::{PVFS, assert_digits, open, options};

fn spectrum(grid: &Grid, basis: Basis) -> Vec<f64> {
    basis.first(grid, grid.states(), &mut run_rng(0, 0)).unwrap().values
}

fn times(grid: &Grid, source: OptionSource, counts: &[usize], cost: Cost) -> Vec<f64> {
    counts.iter().map(|&count| diffusion_time(grid, &options(grid, source, count), cost).unwrap()).collect()
}

#[test]
fn expected_returns() {
    let expected = ["3336493.80 3336493.01 14435.91", "29400000.00 29400000.00 116798.42"];
    for ((_, mdp), expected) in Mdp::builtins().into_iter().zip(expected) {
        let discounted = mdp.policy_return(&optimal_policy(&mdp, 0.95));
        assert_digits([mdp.optimal_return(), discounted, mdp.random_return()], expected);
    }
    assert_eq!(optimal_policy(&Mdp::riverswim(), 0.95), [0; 6]);
    let sixarms = optimal_policy(&Mdp::sixarms(), 0.95);
    assert_eq!([sixarms[0], sixarms[6]], [5, 5]);
}

#[test]
fn norms_of_the_substochastic_sr() {
    let mut sr = Substochastic::new(3);
    [(0, 0), (0, 0), (0, 0), (0, 1), (1, 2), (1, 2)].into_iter().for_each(|(state, next)| sr.record(state, next));
    assert_digits(sr.norms(0.95).to_vec(), "3.047287 1.633333 1.000000");
}

#[test]
fn the_built_in_maps() {
    let expected = [
        ((12, 12), 100, 180, (10, 1), (1, 10), 18),
        ((17, 5), 19, 18, (15, 1), (1, 3), 16),
        ((13, 13), 104, 168, (11, 1), (1, 11), 20),
    ];
    for ((_, grid), expected) in Grid::builtins().into_iter().zip(expected) {
        let (start, goal) = (grid.start().unwrap(), grid.goal().unwrap());
        let edges = (0..grid.states()).flat_map(|state| grid.neighbours(state)).count() / 2;
        let shortest = grid.distances(&[goal])[start];
        assert_eq!((grid.size(), grid.states(), edges, grid.cell(start), grid.cell(goal), shortest), expected);
    }
}

#[test]
fn eigenvalues_of_both_laplacians() {
    let expected = [
        ("0.028598 0.028598 0.060307 0.110477 0.110477", "0.097887 0.097887 0.195774 7.804226"),
        ("0.015390 0.063120 0.145913 0.264408 0.415836", "0.027729 0.114747 0.267949 4.236718"),
        ("0.007007 0.008495 0.017414 0.093982 0.119292", "0.022903 0.027156 0.056157 7.387032"),
    ];
    for ((_, grid), (normalised, combinatorial)) in Grid::builtins().into_iter().zip(expected) {
        let (values, last) = (spectrum(&grid, Basis::Normalised), grid.states() - 1);
        assert_digits([0, 1, 2, 3, 4, 5, last].map(|i| values[i]), &format!("0.000000 {normalised} 2.000000"));
        let from_incidence = spectrum(&grid, Basis::Incidence).iter().map(|sigma| sigma * sigma / 2.0).collect();
        for values in [spectrum(&grid, Basis::Combinatorial), from_incidence] {
            assert_digits([1, 2, 3, last].map(|index| values[index]), combinatorial);
        }
    }
    for (grid, repeated) in [(Grid::imaze(), 9..11), (Grid::fourrooms(), 49..56)] {
        let values = spectrum(&grid, Basis::Normalised);
        let equal_to_the_next = (1..grid.states()).filter(|&index| values[index] - values[index - 1] < 1e-9);
        assert_eq!(Vec::from_iter(equal_to_the_next), Vec::from_iter(repeated));
    }
}

#[test]
fn the_sparse_solver_finds_the_known_spectrum_of_a_large_room() {
    let wave = |index: usize| 2.0 - 2.0 * (PI * index as f64 / 60.0).cos();
    let mut expected: Vec<_> = (0..3600).map(|index| wave(index / 60) + wave(index % 60)).collect();
    expected.sort_by(f64::total_cmp);
    let found = Basis::Combinatorial.first(&open(60, 60), 16, &mut run_rng(0, 0)).unwrap().values;
    assert!(relative_error(&found, &expected[..16]) < 1e-12, "{found:?}");
}

#[test]
fn where_the_first_eigenoptions_of_four_rooms_terminate() {
    let grid = Grid::fourrooms();
    let cells = |states: Vec<usize>| states.into_iter().map(|state| grid.cell(state)).collect();
    let ends: Vec<Vec<_>> = options(&grid, PVFS, 6).iter().map(|option| cells(option.terminal_states())).collect();
    // The first vector is positive, and peaks in the 44 cells that have four neighbours.
    assert_eq!([ends[0].len(), ends[1].len()], [44, 20]);
    for (pair, expected) in ends[2..].chunks(2).zip([[(2, 10), (10, 2)], [(2, 2), (10, 10)]]) {
        let mut found = pair.concat();
        found.sort();
        assert_eq!(found, expected);
    }
}

#[test]
fn diffusion_times_with_eigenoptions() {
    assert_digits(times(&Grid::open10(), PVFS, &[0, 2], Cost::Steps), "271.965142 1105.742");
    let imaze = times(&Grid::imaze(), PVFS, &[0, 2, 4, 8, 16], Cost::Steps);
    assert_digits(imaze, "246.222222 74373.361 24.465 36.950 70.178");
    let (grid, counts) = (Grid::fourrooms(), [0, 2, 4, 8, 16, 32, 64]);
    let steps = "620.769113 1954.831 37197.285 6202.395 425.918 208.372 209.239";
    assert_digits(times(&grid, PVFS, &counts, Cost::Steps), steps);
    assert_digits(times(&grid, PVFS, &counts, Cost::Decisions), "620.77 1730.19 10907.40 1225.48 74.36 35.97 38.47");
    let without_the_first = &options(&grid, PVFS, 34)[2..];
    assert_digits(diffusion_time(&grid, without_the_first, Cost::Steps), "234.31");
}

/// These depend on the basis of a repeated eigenvalue. The ranges are those of 30 random bases, and not bounds, so they
/// are widened by 5%.
#[test]
fn diffusion_times_that_depend_on_the_basis() {
    let open = [(4, 239, 4234), (8, 226, 15_899), (16, 135, 274), (32, 121, 140), (64, 133, 143), (128, 154, 178)];
    let cases = [
        (Grid::open10(), Cost::Steps, &open[..]),
        (Grid::open10(), Cost::Steps, &[(200, 162, 184)]),
        (Grid::imaze(), Cost::Steps, &[(32, 31, 40), (38, 33, 42)]),
        (Grid::fourrooms(), Cost::Steps, &[(128, 261, 272), (208, 311, 321)]),
        (Grid::fourrooms(), Cost::Decisions, &[(128, 51, 53), (208, 63, 65)]),
    ];
    for (grid, cost, ranges) in cases {
        for &(count, low, high) in ranges {
            let time = times(&grid, PVFS, &[count], cost)[0];
            assert!((0.95 * f64::from(low)..1.05 * f64::from(high)).contains(&time), "{count} options: {time}");
        }
    }
}

#[test]
fn diffusion_times_with_other_options() {
    let time = |source, counts: &[usize]| times(&Grid::fourrooms(), source, counts, Cost::Steps);
    assert_eq!(OptionSource::Bottleneck.available(&Grid::fourrooms()), 4);
    assert_digits(time(OptionSource::Bottleneck, &[4]), "776.69");
    assert_digits(time(OptionSource::Random, &[104]), "241.818");
    assert_digits(time(OptionSource::Eigen(Basis::Combinatorial), &[32]), "269.04");
    assert_digits(time(OptionSource::Eigen(Basis::Incidence), &[32]), "269.04");
    assert_digits(time(OptionSource::Eigen(Basis::Sr), &[16, 32, 64, 128]), "522.86 269.04 183.24 176.59");
}

#[test]
fn eigenvalues_of_the_sr() {
    let values = spectrum(&Grid::fourrooms(), Basis::Sr);
    assert_digits(values[..6].to_vec(), "10.000000 9.509926 9.424164 8.878212 6.095094 5.580235");
}

#[test]
fn errors_of_value_approximation() {
    let grid = Grid::fourrooms();
    let pvfs = Basis::Normalised.first(&grid, 104, &mut run_rng(0, 0)).unwrap().vectors;
    for (target, expected) in [
        (Target::Optimal, "0.486868 0.235838 0.170733 0.137506 0.095713 0.000000"),
        (Target::RandomWalk, "0.962413 0.886420 0.752544 0.678178 0.508548 0.000000"),
    ] {
        let values = target.values(&grid).unwrap();
        assert_digits([1, 3, 5, 10, 20, 104].map(|k| relative_error(&fit(&pvfs, k, &values), &values)), expected);
    }
    // Every step of the walk is somewhere, so by symmetry the discounted visits to the goal sum to 1 / (1 − γ).
    assert_digits([Target::RandomWalk.values(&grid).unwrap().iter().sum()], "10.000000000");
}
