//! Sparse symmetric matrices: linear systems and the smallest eigenpairs.

use anyhow::{Result, anyhow, bail};
use faer::Side;
use faer::linalg::solvers::Solve;
use faer::sparse::linalg::solvers::Llt;
use faer::sparse::{SparseColMat, Triplet};
use srex_stats::max_or_nan;

use crate::eigen::{Spectrum, TIE, eigen_in_any_basis, probes, symmetric_eigen};
use crate::matrix::Matrix;

/// Up to this size the dense eigensolver is the faster one.
const DENSE_SIZE: usize = 400;
/// The iteration's block of vectors grows only while it has fewer entries than this (80 MB).
const BLOCK_ENTRIES: usize = 10_000_000;
const MAX_ITERATIONS: usize = 200;
/// An eigenpair has converged when ‖Ax − λx‖ is at most this, relative to the matrix's norm.
const RESIDUAL: f64 = 1e-13;

/// A sparse symmetric matrix.
#[derive(Clone, Debug)]
pub struct SparseSymmetric {
    size: usize,
    entries: Vec<(usize, usize, f64)>,
}

/// The factors of a sparse positive definite matrix.
pub struct Cholesky(Llt<usize, f64>);

impl Cholesky {
    /// Replaces each row b by the x with A·x = b.
    pub fn solve_rows(&self, rows: &mut Matrix) {
        self.0.solve_in_place(rows.columns_mut());
    }
}

impl SparseSymmetric {
    /// Takes `(row, column, value)` for the entries of both triangles. Repeated positions are summed.
    pub fn new(size: usize, entries: Vec<(usize, usize, f64)>) -> Self {
        assert!(entries.iter().all(|&(row, col, _)| row < size && col < size));
        Self { size, entries }
    }

    pub fn to_dense(&self) -> Matrix {
        let mut dense = Matrix::zeros(self.size, self.size);
        self.entries.iter().for_each(|&(row, col, value)| dense[(row, col)] += value);
        dense
    }

    /// A·x for each row x.
    pub fn apply_rows(&self, rows: &Matrix) -> Matrix {
        let mut images = Matrix::zeros(rows.rows(), self.size);
        for index in 0..rows.rows() {
            let (vector, image) = (rows.row(index), images.row_mut(index));
            self.entries.iter().for_each(|&(row, col, value)| image[row] += value * vector[col]);
        }
        images
    }

    /// Factorises A + `shift`·I, which must be positive definite.
    pub fn cholesky(&self, shift: f64) -> Result<Cholesky> {
        let lower = self.entries.iter().copied().filter(|(row, col, _)| row >= col);
        let shifted = lower.chain((0..self.size).map(|index| (index, index, shift)));
        let triplets: Vec<_> = shifted.map(|(row, col, value)| Triplet::new(row, col, value)).collect();
        let matrix = SparseColMat::try_new_from_triplets(self.size, self.size, &triplets)
            .map_err(|error| anyhow!("cannot build a sparse matrix: {error}"))?;
        let factors = matrix.sp_cholesky(Side::Lower);
        Ok(Cholesky(factors.map_err(|error| anyhow!("cannot factorise a sparse matrix: {error}"))?))
    }

    /// The `count` smallest eigenpairs of a positive semidefinite matrix such as a Laplacian, by increasing eigenvalue.
    ///
    /// A large matrix is never made dense unless more than an eighth of its eigenpairs are asked for.
    pub fn smallest_eigenpairs(&self, count: usize) -> Result<Spectrum> {
        let dense = self.size <= DENSE_SIZE || count > self.size / 8;
        let mut spectrum = if dense { symmetric_eigen(&self.to_dense())? } else { self.iterate(count.max(1))? };
        spectrum.truncate(count);
        Ok(spectrum)
    }

    /// Subspace iteration with (A + σI)⁻¹ and a Rayleigh-Ritz step. Unlike Lanczos from one vector, a block finds
    /// every copy of a repeated eigenvalue, and symmetric maps have many.
    fn iterate(&self, count: usize) -> Result<Spectrum> {
        let norm = self.norm_bound();
        // This is about the second eigenvalue of a path, the smallest that a connected graph can have.
        let inverse = self.cholesky(norm / (self.size as f64).powi(2))?;
        let mut block = probes(2 * count + 8, self.size);
        for _ in 0..MAX_ITERATIONS {
            inverse.solve_rows(&mut block);
            block = block.orthonormal_rows();
            let ritz = eigen_in_any_basis(&self.apply_rows(&block).product_transposed(&block))?;
            let (values, width) = (ritz.values, block.rows());
            block = ritz.vectors.product(&block);

            let wanted = (count..width).find(|&next| values[next] - values[next - 1] > TIE * norm).unwrap_or(width);
            let mut found = Spectrum { values: values[..wanted].to_vec(), vectors: block.clone() };
            found.truncate(wanted);
            if self.residual(&found) <= RESIDUAL * norm {
                found.fix_bases(norm);
                return Ok(found);
            }
            // The error shrinks by this ratio per iteration, so a block that ends inside a cluster must grow past it.
            let wider = (2 * width).min(self.size).min(BLOCK_ENTRIES / self.size);
            if values[wanted - 1] > 0.75 * values[width - 1] && wider > width && self.residual(&found) < 1e-4 * norm {
                let kept = std::mem::replace(&mut block, probes(wider, self.size));
                block.as_mut_slice()[..width * self.size].copy_from_slice(kept.as_slice());
            }
        }
        bail!("the first {count} eigenvectors did not converge in {MAX_ITERATIONS} iterations: ask for fewer")
    }

    /// The largest ‖Ax − λx‖ among the pairs.
    fn residual(&self, pairs: &Spectrum) -> f64 {
        let images = self.apply_rows(&pairs.vectors);
        let squared = |(index, value): (usize, &f64)| {
            images.row(index).iter().zip(pairs.vectors.row(index)).map(|(y, x)| (y - value * x).powi(2)).sum::<f64>()
        };
        max_or_nan(pairs.values.iter().enumerate().map(squared)).sqrt()
    }

    /// The largest absolute row sum, which no eigenvalue exceeds.
    fn norm_bound(&self) -> f64 {
        let mut sums = vec![0.0; self.size];
        self.entries.iter().for_each(|&(row, _, value)| sums[row] += value.abs());
        max_or_nan(sums)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn laplacian(size: usize, edges: impl Iterator<Item = (usize, usize)>) -> SparseSymmetric {
        let entries = edges.flat_map(|(a, b)| [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)]);
        SparseSymmetric::new(size, entries.collect())
    }

    #[test]
    fn a_long_ring_has_its_known_double_eigenvalues() {
        let size = 20_000;
        let found = laplacian(size, (0..size).map(|node| (node, (node + 1) % size))).smallest_eigenpairs(6).unwrap();
        for (value, wave) in found.values.iter().zip([0.0, 1.0, 1.0, 2.0, 2.0, 3.0]) {
            let expected = 4.0 * (std::f64::consts::PI * wave / size as f64).sin().powi(2);
            assert!((value - expected).abs() < 1e-14, "{:?}", found.values);
        }
        assert_eq!((found.values.len(), found.vectors.rows()), (6, 6));
    }

    #[test]
    fn sparse_and_dense_give_the_same_vectors_inside_a_large_eigenspace() {
        // Forty arms of eleven nodes meet at node 0, so the second eigenvalue comes 39 times.
        let star = laplacian(441, (1..441).map(|node| (node, if node % 11 == 1 { 0 } else { node - 1 })));
        let (sparse, dense) = (star.smallest_eigenpairs(4).unwrap(), symmetric_eigen(&star.to_dense()).unwrap());
        for (a, b) in sparse.vectors.as_slice().iter().zip(dense.vectors.as_slice()) {
            assert!((a - b).abs() < 1e-9, "{a} against {b}");
        }
    }

    #[test]
    fn cholesky_solves_each_row_and_refuses_an_indefinite_matrix() {
        let edge = laplacian(2, [(0, 1)].into_iter());
        let mut rows = Matrix::from_vec(1, 2, vec![0.0, 3.0]);
        edge.cholesky(1.0).unwrap().solve_rows(&mut rows);
        assert!((rows[(0, 0)] - 1.0).abs() < 1e-14 && (rows[(0, 1)] - 2.0).abs() < 1e-14, "{rows:?}");
        assert!(edge.cholesky(-0.5).is_err());
    }
}
