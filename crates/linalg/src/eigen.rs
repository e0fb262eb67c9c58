//! Dense eigendecompositions and singular vectors.

use anyhow::{Context, Result, ensure};
use faer::Side;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_stats::max_or_nan;

use crate::matrix::Matrix;

/// Eigenvalues closer than this, relative to the matrix's norm, are one repeated eigenvalue.
pub(crate) const TIE: f64 = 1e-12;

/// Eigenvalues or singular values, with their orthonormal vectors.
///
/// A vector's sign, and the basis of a repeated value's space, are fixed by a rule of our own. Up to rounding they
/// depend on neither the solver nor the processor.
#[derive(Clone, Debug)]
pub struct Spectrum {
    pub values: Vec<f64>,
    /// Row `i` goes with `values[i]`.
    pub vectors: Matrix,
}

impl Spectrum {
    /// Keeps at most the first `count` values and vectors.
    pub fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        self.vectors.resize_rows(self.values.len());
    }

    /// Replaces the basis of each eigenspace by the orthonormalised projections of fixed pseudo-random vectors. Those
    /// are positive, so a vector of one sign comes out positive. The values must be increasing.
    pub(crate) fn fix_bases(&mut self, norm: f64) {
        let size = self.vectors.cols();
        let mut first = 0;
        for tied in self.values.chunk_by(|a, b| b - a <= TIE * norm) {
            let rows = &mut self.vectors.as_mut_slice()[first * size..][..tied.len() * size];
            let space = Matrix::from_vec(tied.len(), size, rows.to_vec());
            let rotation = probes(tied.len(), size).product_transposed(&space).orthonormal_rows();
            rows.copy_from_slice(rotation.product(&space).as_slice());
            first += tied.len();
        }
    }
}

/// Fixed pseudo-random vectors with entries in [0, 1). Asking for more rows leaves the first ones as they were.
pub(crate) fn probes(rows: usize, cols: usize) -> Matrix {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    Matrix::from_fn(rows, cols, |_, _| rng.random())
}

/// Every eigenpair of a symmetric matrix, by increasing eigenvalue.
pub fn symmetric_eigen(matrix: &Matrix) -> Result<Spectrum> {
    let mut spectrum = eigen_in_any_basis(matrix)?;
    spectrum.fix_bases(max_or_nan(spectrum.values.iter().map(|value| value.abs())));
    Ok(spectrum)
}

pub(crate) fn eigen_in_any_basis(matrix: &Matrix) -> Result<Spectrum> {
    ensure!(matrix.as_slice().iter().all(|entry| entry.is_finite()), "cannot decompose a matrix that is not finite");
    // No eigenvalue is larger than the largest absolute row sum.
    let norm = max_or_nan((0..matrix.rows()).map(|row| matrix.row(row).iter().map(|entry| entry.abs()).sum()));
    // faer's QR iteration ends when each off-diagonal entry is small beside its neighbours on the diagonal. In the null
    // space of a matrix of low rank those are rounding noise, and it may give up after many seconds. Adding 2·norm·I
    // moves every eigenvalue away from zero and keeps the eigenvectors. That costs a little precision, so it comes
    // first only for a matrix with a row of zeros, such as that of a feature that never changes.
    let has_empty_row = (0..matrix.rows()).any(|row| matrix.row(row).iter().all(|&entry| entry == 0.0));
    let shifts = if has_empty_row { [2.0 * norm, 0.0] } else { [0.0, 2.0 * norm] };
    let is_right = |spectrum: &Spectrum| reconstruction_error(matrix, spectrum) <= 1e-10 * norm;
    let found = shifts.into_iter().find_map(|shift| shifted_eigen(matrix, shift).filter(is_right));
    found.context("an eigendecomposition did not converge")
}

/// The eigenpairs of A, found from those of A + `shift`·I.
fn shifted_eigen(matrix: &Matrix, shift: f64) -> Option<Spectrum> {
    let mut shifted = matrix.clone();
    (0..matrix.rows()).for_each(|index| shifted[(index, index)] += shift);
    let eigen = shifted.view().self_adjoint_eigen(Side::Lower).ok()?;
    let values = (0..matrix.rows()).map(|index| eigen.S()[index] - shift).collect();
    Some(Spectrum { values, vectors: Matrix::copy_of(eigen.U().transpose()) })
}

/// The largest entry of Ax − VᵀΛVx, for one pseudo-random x.
fn reconstruction_error(matrix: &Matrix, spectrum: &Spectrum) -> f64 {
    let probe = probes(1, matrix.rows());
    let mut weights = probe.product_transposed(&spectrum.vectors);
    weights.as_mut_slice().iter_mut().zip(&spectrum.values).for_each(|(weight, value)| *weight *= value);
    let (right, rebuilt) = (probe.product(matrix), weights.product(&spectrum.vectors));
    max_or_nan(right.as_slice().iter().zip(rebuilt.as_slice()).map(|(a, b)| (a - b).abs()))
}

/// Every right singular vector of a matrix T, by decreasing singular value, from its Gram matrix TᵀT.
///
/// A singular value under a millionth of the largest is lost in TᵀT's rounding, and is given as exactly 0. So the
/// number of positive values is the numerical rank.
pub fn right_singular_vectors(gram: &Matrix) -> Result<Spectrum> {
    let size = gram.rows();
    let mut spectrum = symmetric_eigen(&Matrix::from_fn(size, size, |row, col| -gram[(row, col)]))?;
    let noise = spectrum.values.first().map_or(0.0, |largest| largest.abs() * TIE);
    for value in &mut spectrum.values {
        *value = if -*value > noise { (-*value).sqrt() } else { 0.0 };
    }
    Ok(spectrum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singular_vectors_are_rows_by_decreasing_value() {
        let tall = Matrix::from_vec(4, 3, vec![3.0, 4.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
        let found = right_singular_vectors(&tall.gram()).unwrap();
        let expected = [5.0, 2.0, 0.0, 0.6, 0.8, 0.0, 0.0, 0.0, 1.0];
        for (value, expected) in found.values.iter().chain(found.vectors.as_slice()).zip(expected) {
            assert!((value - expected).abs() < 1e-12, "{found:?}");
        }
        assert_eq!(found.values[2], 0.0);
    }

    #[test]
    fn wide_matrices_of_low_rank_with_many_empty_columns_are_decomposed() {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
        for rows in [1, 2, 5, 20, 60] {
            let used: Vec<bool> = (0..512).map(|_| rng.random_bool(0.2)).collect();
            let entry = |_, col: usize| if used[col] { f64::from(rng.random_range(-1..=1)) } else { 0.0 };
            let wide = Matrix::from_fn(rows, used.len(), entry);
            let found = right_singular_vectors(&wide.gram()).unwrap();
            assert_eq!(found.values.iter().filter(|&&value| value > 0.0).count(), rows);
            // ‖Tv‖ is v's singular value, and is 0 in the null space.
            let images = found.vectors.product_transposed(&wide);
            let error = |row| (crate::dot(images.row(row), images.row(row)).sqrt() - found.values[row]).abs();
            assert!(max_or_nan((0..used.len()).map(error)) < 1e-9, "{rows} rows");
        }
    }

    #[test]
    fn a_matrix_of_zeros_has_rank_zero_and_one_with_a_nan_is_refused() {
        assert_eq!(right_singular_vectors(&Matrix::zeros(3, 3)).unwrap().values, [0.0; 3]);
        assert!(symmetric_eigen(&Matrix::from_vec(1, 1, vec![f64::NAN])).is_err());
    }
}
