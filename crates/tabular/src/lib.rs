//! The experiments of Machado's thesis that need no emulator: exploration in finite Markov decision processes (MDPs)
//! with the successor representation (SR), eigenvectors and eigenoptions on grids, and the option discovery cycle. The
//! crate knows no files, tensors or emulator.
//!
//! An [`explore::Agent`] is scored on an [`mdp::Mdp`]. An [`options::OptionSource`] finds options on a [`grid::Grid`].
//! Work is shared out over the current rayon pool, and no result depends on that pool's size.
//!
//! ```
//! use srex_tabular::basis::Basis;
//! use srex_tabular::grid::Grid;
//! use srex_tabular::options::{Cost, OptionSource, diffusion_time};
//! use srex_tabular::trials::run_rng;
//!
//! // With 32 eigenoptions, a random walk between two cells takes a third of the steps.
//! let grid = Grid::fourrooms();
//! let options = OptionSource::Eigen(Basis::Normalised).options(&grid, 32, &mut run_rng(0, 0))?;
//! assert_eq!(diffusion_time(&grid, &[], Cost::Steps)?.round(), 621.0);
//! assert_eq!(diffusion_time(&grid, &options, Cost::Steps)?.round(), 208.0);
//! # anyhow::Ok(())
//! ```

pub mod approximation;
pub mod basis;
pub mod cycle;
pub mod explore;
pub mod grid;
pub mod incidence;
pub mod mdp;
pub mod numbers;
pub mod options;
pub mod pictures;
pub mod reproduce;
pub mod successor;
mod text;
pub mod theorems;
pub mod trials;
