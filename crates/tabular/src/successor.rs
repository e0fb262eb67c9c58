//! The successor representation Ψ = (I − γP)⁻¹: exact, learned by temporal differences, and substochastic.

use anyhow::Result;
use rand::Rng as _;
use srex_linalg::{Matrix, dot};

use crate::grid::{ACTIONS, Grid};
use crate::trials::Rng;

/// The discount of the SR on grids.
pub const GAMMA: f64 = 0.9;
const STEP_SIZE: f64 = 0.1;
const EPISODE_STEPS: usize = 100;

/// The SR of a transition matrix.
pub fn of_transitions(transitions: &Matrix, gamma: f64) -> Matrix {
    let size = transitions.rows();
    let system = Matrix::from_fn(size, size, |row, col| f64::from(row == col) - gamma * transitions[(row, col)]);
    system.solve(&Matrix::identity(size))
}

/// The SR of the uniform random walk on a grid, bumps into walls included.
pub fn exact(grid: &Grid) -> Result<Matrix> {
    grid.check_dense("the SR")?;
    let mut transitions = Matrix::zeros(grid.states(), grid.states());
    for (state, moves) in grid.moves().iter().enumerate() {
        moves.iter().for_each(|&next| transitions[(state, next)] += 1.0 / ACTIONS as f64);
    }
    Ok(of_transitions(&transitions, GAMMA))
}

/// How an SR is learned: by a uniform random walk, in episodes of 100 steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SrEpisodes {
    pub episodes: usize,
    /// Begin each episode at the map's S, instead of in a random state.
    pub from_start: bool,
}

/// An estimate of [`exact`] by temporal differences.
pub fn learned(grid: &Grid, walks: SrEpisodes, rng: &mut Rng) -> Result<Matrix> {
    grid.check_dense("the SR")?;
    let mut sr = Matrix::zeros(grid.states(), grid.states());
    for _ in 0..walks.episodes {
        let mut state = if walks.from_start { grid.start()? } else { rng.random_range(0..grid.states()) };
        for _ in 0..EPISODE_STEPS {
            let next = grid.moves()[state][rng.random_range(0..ACTIONS)];
            update_row(&mut sr, state, next, STEP_SIZE, |next| GAMMA * next);
            state = next;
        }
    }
    Ok(sr)
}

/// ‖estimate − truth‖ / ‖truth‖, in the 2-norm of all the entries.
pub fn relative_error(estimate: &[f64], truth: &[f64]) -> f64 {
    (estimate.iter().zip(truth).map(|(a, b)| (a - b).powi(2)).sum::<f64>() / dot(truth, truth)).sqrt()
}

/// Ψ(s, j) += η·(1{j = s} + tail(Ψ(s′, j)) − Ψ(s, j)) for every j, where `tail` is normally a product with γ.
#[inline]
pub(crate) fn update_row(sr: &mut Matrix, state: usize, next: usize, eta: f64, tail: impl Fn(f64) -> f64) {
    let size = sr.cols();
    let rows = [state, next].map(|row| row * size..(row + 1) * size);
    match sr.as_mut_slice().get_disjoint_mut(rows) {
        Ok([row, next]) => row.iter_mut().zip(next).for_each(|(entry, next)| *entry += eta * (tail(*next) - *entry)),
        Err(_) => sr.row_mut(state).iter_mut().for_each(|entry| *entry += eta * (tail(*entry) - *entry)),
    }
    sr[(state, state)] += eta;
}

/// Replaces r by Ψr = r + γPr + γ²P²r + ..., and overwrites P.
///
/// The agents that plan call this on a few states at every step, where a library's set-up would cost more than the
/// elimination. I − γP is diagonally dominant, so no pivots are needed.
pub(crate) fn discounted_sum(transitions: &mut Matrix, gamma: f64, values: &mut [f64]) {
    let size = values.len();
    let weights = transitions.as_mut_slice();
    weights.iter_mut().for_each(|weight| *weight *= gamma);
    // Take out the last state, giving its weights to the states that lead to it, and so on down.
    for last in (0..size).rev() {
        let (earlier, row) = weights.split_at_mut(last * size);
        let returns = 1.0 / (1.0 - row[last]);
        let row = &mut row[..last];
        row.iter_mut().for_each(|weight| *weight *= returns);
        let value = values[last] * returns;
        values[last] = value;
        for (other, total) in earlier.chunks_exact_mut(size).zip(values.iter_mut()) {
            let share = other[last];
            if share != 0.0 {
                other.iter_mut().zip(&*row).for_each(|(weight, onward)| *weight += share * onward);
                *total += share * value;
            }
        }
    }
    for state in 1..size {
        values[state] += dot(&weights[state * size..][..state], &values[..state]);
    }
}

/// The substochastic SR (Definition 6.1.1): that of P̃(s, s′) = n(s, s′) / (n(s) + 1), as if one more step from each
/// state had led nowhere. The norm of a state's row then tells how often it was visited.
pub struct Substochastic {
    counts: Matrix,
    /// n(s) + 1.
    divisors: Vec<f64>,
    system: Matrix,
    norms: Vec<f64>,
}

impl Substochastic {
    pub fn new(states: usize) -> Self {
        let (zeros, ones) = (Matrix::zeros(states, states), vec![1.0; states]);
        Self { counts: zeros.clone(), divisors: ones.clone(), system: zeros, norms: ones }
    }

    /// Up to 40 random steps from most states, and none from the others.
    pub fn random(states: usize, rng: &mut Rng) -> Self {
        let mut sr = Self::new(states);
        for state in 0..states {
            (0..rng.random_range(-10..=40)).for_each(|_| sr.record(state, rng.random_range(0..states)));
        }
        sr
    }

    pub fn record(&mut self, state: usize, next: usize) {
        self.counts[(state, next)] += 1.0;
        self.divisors[state] += 1.0;
    }

    /// Adds to n(s) without adding to any n(s, s′), which lowers the sum of that state's row of P̃.
    pub(crate) fn add_lost_visits(&mut self, state: usize, visits: f64) {
        self.divisors[state] += visits;
    }

    /// The 1-norm of each row.
    pub fn norms(&mut self, gamma: f64) -> &[f64] {
        for (state, divisor) in self.divisors.iter().enumerate() {
            let (row, share) = (self.system.row_mut(state), 1.0 / divisor);
            row.iter_mut().zip(self.counts.row(state)).for_each(|(entry, count)| *entry = count * share);
        }
        self.norms.fill(1.0);
        discounted_sum(&mut self.system, gamma, &mut self.norms);
        &self.norms
    }

    /// n(s).
    pub fn visits(&self, state: usize) -> f64 {
        self.divisors[state] - 1.0
    }
}
