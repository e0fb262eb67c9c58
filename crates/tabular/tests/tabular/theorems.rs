//! Seeded property tests on random maps and counts.

use rand::Rng as _;
use srex_linalg::{Matrix, right_singular_vectors};
use srex_tabular::basis::Basis;
use srex_tabular::grid::{ACTIONS, Grid};
use srex_tabular::incidence::Incidence;
use srex_tabular::options::{Cost, OptionSource, Policy, diffusion_time, eigenoption, shortest_path};
use srex_tabular::successor::{self, Substochastic, relative_error};
use srex_tabular::theorems::{
    count_bound_violation, endless_starts, incidence_error, sr_eigenvector_error, sr_theorem_error,
};
use srex_tabular::trials::{Rng, repeat};

use crate::{PVFS, assert_digits, open, options};

/// A connected map of up to `side` × `side` cells, dug by a random walk.
fn random_map(side: usize, rng: &mut Rng) -> Grid {
    let (rows, cols) = (rng.random_range(1..=side), rng.random_range(2..=side));
    let mut letters = vec![vec!['X'; cols]; rows];
    letters[0][..2].fill('.');
    let mut at = [0usize, 0];
    for _ in 0..rng.random_range(0..4 * rows * cols) {
        let axis = rng.random_range(0..2);
        at[axis] = (at[axis] + 2 * rng.random_range(0..2)).saturating_sub(1).min([rows, cols][axis] - 1);
        letters[at[0]][at[1]] = '.';
    }
    let lines: Vec<String> = letters.iter().map(String::from_iter).collect();
    Grid::parse(&format!("{rows},{cols}\n{}", lines.join("\n"))).unwrap()
}

fn for_random_maps(side: usize, check: &(dyn Fn(&Grid, &mut Rng) + Sync)) {
    repeat(100, 1, &|rng| check(&random_map(side, rng), rng));
}

#[test]
fn theorem_4_1_1_every_eigenoption_terminates() {
    for_random_maps(10, &|grid, rng| {
        let mut all = options(grid, PVFS, 2 * grid.states());
        // At the smaller scales, an option's value is near the tolerance for ties.
        for scale in [1.0, 1e-7, 1e-8, 2e-9] {
            all.push(eigenoption(grid, &Vec::from_iter((0..grid.states()).map(|_| scale * rng.random::<f64>()))));
        }
        for option in all {
            assert!(!option.terminal_states().is_empty() && endless_starts(grid, &option) == 0, "{grid:?} {option:?}");
        }
    });
}

#[test]
fn theorem_4_3_1_the_incidence_matrix_gives_the_combinatorial_laplacian() {
    for_random_maps(10, &|grid, rng| {
        assert_eq!(incidence_error(grid), 0.0, "{grid:?}");
        let [singular, eigen] =
            [Basis::Incidence, Basis::Combinatorial].map(|basis| basis.first(grid, grid.states(), rng).unwrap());
        // Rebuilding Σ λ·e·eᵀ from each compares the vectors whatever their signs and bases.
        let rebuilt = |vectors: &Matrix, root: &dyn Fn(usize) -> f64| {
            Matrix::from_fn(grid.states(), grid.states(), |row, col| root(row) * vectors[(row, col)]).gram()
        };
        let ours = rebuilt(&singular.vectors, &|row| singular.values[row] / 2f64.sqrt());
        let laplacian = rebuilt(&eigen.vectors, &|row| eigen.values[row].sqrt());
        assert!(relative_error(ours.as_slice(), laplacian.as_slice()) < 1e-10, "{grid:?}");
    });
}

#[test]
fn a_repeated_difference_is_one_row_of_the_incidence_matrix() {
    let mut incidence = Incidence::new(3);
    incidence.record(&[0], &[1]);
    incidence.record(&[0, 2], &[1, 2]);
    assert_digits(right_singular_vectors(&incidence.gram()).unwrap().values, "1.414214 0.000000 0.000000");
}

#[test]
fn theorem_5_1_1_the_sr_has_the_laplacians_eigenvectors() {
    for_random_maps(10, &|grid, rng| {
        assert!(sr_theorem_error(grid, rng.random_range(0.05..0.99)).unwrap() < 1e-10, "{grid:?}");
        // With bumps the same formula gives a quarter of the combinatorial eigenvalues.
        let [sr, laplacian] = [Basis::Sr, Basis::Combinatorial].map(|b| b.first(grid, grid.states(), rng).unwrap());
        let converted: Vec<_> = sr.values.iter().map(|mu| 4.0 * (1.0 - (1.0 - 1.0 / mu) / 0.9)).collect();
        assert!(relative_error(&converted, &laplacian.values) < 1e-10, "{grid:?}");
    });
    let grid = Grid::fourrooms();
    assert!(sr_eigenvector_error(&grid, &successor::exact(&grid).unwrap(), 0.9).unwrap() > 0.01);
}

#[test]
fn theorem_6_1_1_the_substochastic_sr_counts_visits() {
    repeat(20_000, 1, &|rng| {
        let (states, gamma) = (rng.random_range(2..12), rng.random_range(0.0..0.99));
        let mut sr = Substochastic::random(states, rng);
        assert!(count_bound_violation(&mut sr, gamma) < 1e-14);
        let norms = sr.norms(gamma).to_vec();
        assert!((0..states).all(|state| (sr.visits(state) == 0.0) == (norms[state] == 1.0)));
    });
}

/// The definition, followed step by step and solved by a dense LU.
fn plain_diffusion_time(grid: &Grid, options: &[Policy], cost: Cost) -> f64 {
    let states = grid.states();
    let total_for = |goal: usize| -> f64 {
        let (mut system, mut costs) = (Matrix::zeros(states, states), Matrix::zeros(states, 1));
        system[(goal, goal)] = 1.0;
        for state in (0..states).filter(|&state| state != goal) {
            let mut choices = grid.moves()[state].map(|next| (next, 1)).to_vec();
            for option in options.iter().filter(|option| option.action(state).is_some()) {
                let path = std::iter::successors(Some(state), |&at| option.next(grid, at).filter(|_| at != goal));
                choices.extend(path.zip(0..).last());
            }
            for (end, steps) in choices {
                system[(state, state)] += 1.0;
                system[(state, end)] -= 1.0;
                costs[(state, 0)] += if cost == Cost::Steps { f64::from(steps) } else { 1.0 };
            }
        }
        system.solve(&costs).as_slice().iter().sum()
    };
    (0..states).map(total_for).sum::<f64>() / (states * (states - 1)) as f64
}

#[test]
fn the_diffusion_time_equals_its_plain_definition() {
    for_random_maps(6, &|grid, rng| {
        let cost = if rng.random() { Cost::Steps } else { Cost::Decisions };
        for source in
            [PVFS, OptionSource::Random, OptionSource::Bottleneck].into_iter().filter(|s| s.available(grid) > 0)
        {
            let options = options(grid, source, rng.random_range(0..=source.available(grid)));
            let (fast, plain) = (diffusion_time(grid, &options, cost), plain_diffusion_time(grid, &options, cost));
            assert!((fast.unwrap() / plain - 1.0).abs() < 1e-6, "{grid:?} {source:?} {}", options.len());
        }
    });
}

#[test]
fn without_options_the_diffusion_time_follows_from_the_eigenvalues() {
    for_random_maps(12, &|grid, rng| {
        let (n, values) = (grid.states() as f64, Basis::Combinatorial.first(grid, grid.states(), rng).unwrap().values);
        let expected = ACTIONS as f64 * n / (n - 1.0) * values[1..].iter().map(|value| value.recip()).sum::<f64>();
        assert!((diffusion_time(grid, &[], Cost::Steps).unwrap() / expected - 1.0).abs() < 1e-9, "{grid:?}");
    });
}

#[test]
fn a_diffusion_time_past_the_range_of_floats_is_an_error() {
    let corridor = open(1, 1000);
    let error = diffusion_time(&corridor, &[shortest_path(&corridor, 0)], Cost::Steps).unwrap_err();
    assert!(error.to_string().contains("past 1e300"), "{error}");
}
