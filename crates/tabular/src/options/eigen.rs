//! Eigenoptions: the options whose intrinsic reward is the rise in an eigenvector (the thesis's 4.1).

use rayon::prelude::*;
use srex_linalg::Matrix;

use super::policy::Policy;
use crate::grid::Grid;
use crate::trials::largest;

const GAMMA: f64 = 0.9;
/// Sweeps stop once no value changes by this much.
const CONVERGED: f64 = 1e-14;
/// Far more sweeps than γ = 0.9 needs to converge.
const MAX_SWEEPS: usize = 1000;
/// An option continues where it is worth more than this. Actions this close to the best are tied.
const NEGLIGIBLE: f64 = 1e-9;

/// The option whose reward is the rise in `vector`.
pub fn eigenoption(grid: &Grid, vector: &[f64]) -> Policy {
    climb(grid.moves(), vector, GAMMA, MAX_SWEEPS)
}

/// The first `count` of the options of +e₁, −e₁, +e₂, −e₂ and so on, where e₁, e₂, ... are the rows of `vectors`.
pub fn eigenoptions(grid: &Grid, vectors: &Matrix, count: usize) -> Vec<Policy> {
    let option = |index: usize| {
        let sign = if index.is_multiple_of(2) { 1.0 } else { -1.0 };
        eigenoption(grid, &vectors.row(index / 2).iter().map(|entry| sign * entry).collect::<Vec<_>>())
    };
    (0..count).into_par_iter().map(option).collect()
}

/// Value iteration for Q(s, a) = height(s′) − height(s) + γV(s′) and V(s) = max(0, maxₐ Q(s, a)), where the 0 is the
/// worth of terminating. It makes at most `sweeps` synchronous sweeps from V = 0. The first of tied actions is taken.
pub(crate) fn climb<const N: usize>(moves: &[[usize; N]], height: &[f64], gamma: f64, sweeps: usize) -> Policy {
    // worth(s) is height(s) + γV(s), so that Q(s, a) = worth(s′) − height(s).
    let (mut worth, mut updated) = (height.to_vec(), height.to_vec());
    for _ in 0..sweeps {
        for ((new, next), height) in updated.iter_mut().zip(moves).zip(height) {
            let best = next.iter().fold(*height, |best, &next| if worth[next] > best { worth[next] } else { best });
            *new = height + gamma * (best - height);
        }
        std::mem::swap(&mut worth, &mut updated);
        if worth.iter().zip(&updated).all(|(new, old)| new - old < gamma * CONVERGED) {
            break;
        }
    }
    let action = |(next, height): (&[usize; N], &f64)| {
        let q = next.map(|next| worth[next] - height);
        let best = largest(&q);
        // Going round in circles forfeits (1 − γ) of the value per step. A tie must be narrower than that, or an option
        // worth very little could bump into a wall for ever.
        let tie = NEGLIGIBLE.min(best * (1.0 - gamma) / 10.0);
        q.iter().position(|&q| best > NEGLIGIBLE && q >= best - tie).map(|action| action as u8)
    };
    Policy(moves.iter().zip(height).map(action).collect())
}
