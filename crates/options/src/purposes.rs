//! Eigenpurposes: the directions in feature space that options climb.

use std::ops::Range;

use anyhow::{Result, ensure};
use srex_linalg::{Matrix, right_singular_vectors};

/// One vector for each option. An option's number is its vector's place here.
#[derive(Clone, Debug)]
pub struct Purposes {
    pub vectors: Vec<Vec<f32>>,
    /// The rank of the matrix T that they came from.
    pub rank: usize,
    smoothest_last: bool,
}

impl Purposes {
    /// +e₁, −e₁, +e₂, −e₂, ... for the right singular vectors of T by decreasing singular value, given TᵀT. Those of the
    /// null space are left out: no row of T has a part in them, so they are arbitrary.
    ///
    /// T's rows are successor features, so its first vectors are the smoothest: they change least from step to step.
    pub fn from_gram(gram: &Matrix) -> Result<Self> {
        let (vectors, rank) = decompose(gram)?;
        let signed = |row: usize| [1.0, -1.0].map(|sign| vectors.row(row).iter().map(|e| (sign * e) as f32).collect());
        Ok(Self { vectors: (0..rank).flat_map(signed).collect(), rank, smoothest_last: false })
    }

    /// The same for an incidence matrix, whose rows are changes φ(s′) − φ(s). There a singular value measures how much
    /// its vector changes from step to step, so the last vectors are the smoothest.
    pub fn from_incidence_gram(gram: &Matrix) -> Result<Self> {
        Ok(Self { smoothest_last: true, ..Self::from_gram(gram)? })
    }

    /// For features that are some eigenvectors and their negatives already: each option climbs one of them.
    pub fn of_eigenvectors(count: usize) -> Self {
        let unit = |option: usize| (0..2 * count).map(|feature| f32::from(feature == option)).collect();
        Self { vectors: (0..2 * count).map(unit).collect(), rank: count, smoothest_last: false }
    }

    /// The numbers of the `count` smoothest options, or of all if there are fewer. The legacy vectors have no order of
    /// smoothness, so of those it gives the first.
    pub fn smoothest(&self, count: usize) -> Range<usize> {
        let all = self.vectors.len();
        if self.smoothest_last { all.saturating_sub(count)..all } else { 0..count.min(all) }
    }

    /// The rows of V, whose columns are the singular vectors, as the author's script takes them.
    pub fn legacy_from_gram(gram: &Matrix) -> Result<Self> {
        let (vectors, rank) = decompose(gram)?;
        let across = |entry: usize| (0..vectors.rows()).map(|row| vectors[(row, entry)] as f32).collect();
        Ok(Self { vectors: (0..vectors.cols()).map(across).collect(), rank, smoothest_last: false })
    }
}

/// Every right singular vector, one a row, and how many have a positive singular value.
fn decompose(gram: &Matrix) -> Result<(Matrix, usize)> {
    let spectrum = right_singular_vectors(gram)?;
    let rank = spectrum.values.iter().filter(|&&value| value > 0.0).count();
    ensure!(rank > 0, "random play gave only vectors of zeros, so there are no options to find");
    Ok((spectrum.vectors, rank))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smoothest_vector_of_a_corridor_runs_from_one_end_to_the_other() {
        let steps = Matrix::from_fn(5, 6, |step, cell| f64::from(cell == step + 1) - f64::from(cell == step));
        let purposes = Purposes::from_incidence_gram(&steps.gram()).unwrap();
        assert_eq!([2, 99].map(|count| purposes.smoothest(count)), [8..10, 0..10]);
        let is_monotonic = |vector: &Vec<f32>| vector.is_sorted() || vector.iter().rev().is_sorted();
        assert_eq!(purposes.vectors.iter().position(is_monotonic), Some(8));
        assert_eq!(Purposes::from_gram(&steps.gram()).unwrap().smoothest(2), 0..2);
    }

    #[test]
    fn both_readings_worked_by_hand() {
        // The singular vectors are (0.6, 0.8, 0) and (0, 0, 1), and ±(0.8, −0.6, 0) spans the null space.
        let gram = Matrix::from_vec(2, 3, vec![3.0, 4.0, 0.0, 0.0, 0.0, 2.0]).gram();
        let tenths = |purposes: Purposes| -> Vec<Vec<i32>> {
            purposes.vectors.iter().map(|vector| vector.iter().map(|e| (e * 10.0).round() as i32).collect()).collect()
        };
        assert_eq!(tenths(Purposes::from_gram(&gram).unwrap()), [[6, 8, 0], [-6, -8, 0], [0, 0, 10], [0, 0, -10]]);
        let legacy = tenths(Purposes::legacy_from_gram(&gram).unwrap());
        let sign = legacy[0][2].signum();
        assert_eq!(legacy, [[6, 0, 8 * sign], [8, 0, -6 * sign], [0, 10, 0]]);
        assert!(Purposes::from_gram(&Matrix::zeros(2, 2)).is_err());
    }
}
