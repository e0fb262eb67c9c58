//! The few dense and sparse decompositions that the other crates need.
//!
//! A [`Matrix`] is dense, and also serves as a set of vectors, one to a row. A [`SparseSymmetric`] holds such matrices
//! as a graph's Laplacian. Decomposing either gives a [`Spectrum`].
//!
//! This is the only crate that names faer, and no function here is generic over it, so faer is compiled once.
//! Everything runs on the calling thread, so no result depends on the number of threads.
//!
//! ```
//! use srex_linalg::{Matrix, symmetric_eigen};
//!
//! let spectrum = symmetric_eigen(&Matrix::from_vec(2, 2, vec![2.0, 1.0, 1.0, 2.0]))?;
//! assert_eq!(format!("{:.3?}", spectrum.values), "[1.000, 3.000]");
//! assert_eq!(format!("{:.3?}", spectrum.vectors.row(1)), "[0.707, 0.707]");
//! # anyhow::Ok(())
//! ```

mod eigen;
mod matrix;
mod sparse;

pub use eigen::{Spectrum, right_singular_vectors, symmetric_eigen};
pub use matrix::{Matrix, dot};
pub use sparse::{Cholesky, SparseSymmetric};
