//! Vectors over a grid's states, smoothest first: the Laplacian's eigenvectors (proto-value functions), and
//! other bases that serve in their place.

use anyhow::{Result, ensure};
use srex_linalg::{Matrix, SparseSymmetric, Spectrum, right_singular_vectors};

use crate::grid::Grid;
use crate::incidence::Incidence;
use crate::successor::{self, SrEpisodes};
use crate::trials::Rng;

/// A bound on vectors × states.
const MAX_ENTRIES: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// Eigenvectors of the normalised Laplacian, by increasing eigenvalue.
    Normalised,
    /// Eigenvectors of the combinatorial Laplacian, by increasing eigenvalue.
    Combinatorial,
    /// Right singular vectors of the incidence matrix, by increasing singular value.
    Incidence,
    /// Eigenvectors of the random walk's SR, by decreasing eigenvalue.
    Sr,
    /// Right singular vectors of a learned SR, which is not symmetric, by decreasing singular value.
    LearnedSr(SrEpisodes),
}

/// D − W, where W is the adjacency matrix without self-loops and D holds its row sums.
pub fn combinatorial_laplacian(grid: &Grid) -> SparseSymmetric {
    SparseSymmetric::new(grid.states(), laplacian_entries(grid).collect())
}

/// D^-½ (D − W) D^-½.
pub fn normalised_laplacian(grid: &Grid) -> SparseSymmetric {
    let scale = |(row, col, value): (_, _, f64)| (row, col, value / (grid.degree(row) * grid.degree(col)).sqrt());
    SparseSymmetric::new(grid.states(), laplacian_entries(grid).map(scale).collect())
}

pub(crate) fn laplacian_entries(grid: &Grid) -> impl Iterator<Item = (usize, usize, f64)> {
    (0..grid.states()).flat_map(|state| {
        grid.neighbours(state).map(move |next| (state, next, -1.0)).chain([(state, state, grid.degree(state))])
    })
}

impl Basis {
    /// The first `count` vectors, of unit length, with their values. Only a learned SR uses `rng`.
    pub fn first(self, grid: &Grid, count: usize, rng: &mut Rng) -> Result<Spectrum> {
        let (states, most) = (grid.states(), MAX_ENTRIES / grid.states());
        ensure!(count <= states, "a map of {states} free cells has only {states} eigenvectors, not {count}");
        ensure!(count <= most, "the limit on a map of {states} free cells is {most} eigenvectors, not {count}");
        let mut spectrum = match self {
            Self::Normalised => normalised_laplacian(grid).smallest_eigenpairs(count)?,
            Self::Combinatorial => combinatorial_laplacian(grid).smallest_eigenpairs(count)?,
            Self::Incidence => {
                grid.check_dense("the incidence matrix")?;
                reversed(right_singular_vectors(&Incidence::of_grid(grid).gram())?)
            }
            // This SR is symmetric and positive definite, so its singular vectors are its eigenvectors.
            Self::Sr => right_singular_vectors(&successor::exact(grid)?.gram())?,
            Self::LearnedSr(walks) => right_singular_vectors(&successor::learned(grid, walks, rng)?.gram())?,
        };
        spectrum.truncate(count);
        // Rounding can leave a Laplacian's first eigenvalue just below 0.
        spectrum.values.iter_mut().for_each(|value| *value = if *value <= 0.0 { 0.0 } else { *value });
        Ok(spectrum)
    }
}

fn reversed(Spectrum { mut values, vectors }: Spectrum) -> Spectrum {
    values.reverse();
    let rows = vectors.rows();
    Spectrum { values, vectors: Matrix::from_fn(rows, vectors.cols(), |row, col| vectors[(rows - 1 - row, col)]) }
}
