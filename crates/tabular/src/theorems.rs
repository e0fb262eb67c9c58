//! The thesis's theorems as measurements. Each gives how far one instance is from what the theorem says.

use anyhow::Result;
use srex_linalg::Matrix;
use srex_stats::max_or_nan;

use crate::basis::{combinatorial_laplacian, normalised_laplacian};
use crate::grid::Grid;
use crate::incidence::Incidence;
use crate::options::Policy;
use crate::successor::{self, Substochastic};

/// Theorem 4.1.1 says that an eigenoption terminates somewhere. This counts the states from which it never does.
pub fn endless_starts(grid: &Grid, option: &Policy) -> usize {
    let is_endless = |&start: &usize| (0..grid.states()).try_fold(start, |state, _| option.next(grid, state)).is_some();
    (0..grid.states()).filter(is_endless).count()
}

/// Theorem 4.3.1: with one-hot features, TᵀT = 2(D − W). This is the largest difference between the two.
pub fn incidence_error(grid: &Grid) -> f64 {
    let (gram, laplacian) = (Incidence::of_grid(grid).gram(), combinatorial_laplacian(grid).to_dense());
    max_or_nan(gram.as_slice().iter().zip(laplacian.as_slice()).map(|(t, l)| (t - 2.0 * l).abs()))
}

/// The walk P = D⁻¹W, which never bumps into a wall.
pub fn walk_without_bumps(grid: &Grid) -> Matrix {
    let mut walk = Matrix::zeros(grid.states(), grid.states());
    for state in 0..grid.states() {
        grid.neighbours(state).for_each(|next| walk[(state, next)] = 1.0 / grid.degree(state));
    }
    walk
}

/// Theorem 5.1.1: if (λ, e) is an eigenpair of the normalised Laplacian, then x = D^-½·e is an eigenvector of the SR
/// with the eigenvalue μ = 1 / (1 − γ(1 − λ)). This is the largest entry of any Ψx − μx.
pub fn sr_eigenvector_error(grid: &Grid, sr: &Matrix, gamma: f64) -> Result<f64> {
    let states = grid.states();
    let spectrum = normalised_laplacian(grid).smallest_eigenpairs(states)?;
    let x = Matrix::from_fn(states, states, |row, state| spectrum.vectors[(row, state)] / grid.degree(state).sqrt());
    let images = x.product_transposed(sr);
    let error = |at: (usize, usize)| (images[at] - x[at] / (1.0 - gamma * (1.0 - spectrum.values[at.0]))).abs();
    Ok(max_or_nan((0..states * states).map(|index| error((index / states, index % states)))))
}

/// Theorem 5.1.1 under its own assumption, a walk without bumps.
pub fn sr_theorem_error(grid: &Grid, gamma: f64) -> Result<f64> {
    sr_eigenvector_error(grid, &successor::of_transitions(&walk_without_bumps(grid), gamma), gamma)
}

/// Theorem 6.1.1: γ/(n(s) + 1) − γ²/(1 − γ) ≤ 1 + γ − ‖Ψ̃(s)‖₁ ≤ γ/(n(s) + 1). This is the most by which a state
/// lies outside those bounds.
pub fn count_bound_violation(sr: &mut Substochastic, gamma: f64) -> f64 {
    let norms = sr.norms(gamma).to_vec();
    let violation = |(state, norm): (usize, f64)| {
        let (value, upper) = (1.0 + gamma - norm, gamma / (sr.visits(state) + 1.0));
        max_or_nan([value - upper, upper - gamma * gamma / (1.0 - gamma) - value])
    };
    max_or_nan(norms.into_iter().enumerate().map(violation))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_nan_is_an_error_and_not_a_pass() {
        let grid = Grid::imaze();
        let mut sr = successor::of_transitions(&walk_without_bumps(&grid), 0.9);
        assert!(sr_eigenvector_error(&grid, &sr, 0.9).unwrap() < 1e-9);
        sr[(3, 5)] = f64::NAN;
        assert!(sr_eigenvector_error(&grid, &sr, 0.9).unwrap().is_nan());
        assert!(count_bound_violation(&mut Substochastic::new(3), f64::NAN).is_nan());
    }
}
