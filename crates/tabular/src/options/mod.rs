//! Options on grids: where they come from, and how much they help a random walk and a learner.

mod diffusion;
mod eigen;
mod hitting;
mod learning;
mod paths;
mod policy;
mod routes;

use anyhow::{Result, ensure};

pub use diffusion::{Cost, diffusion_time, diffusion_time_with_progress};
pub(crate) use eigen::climb;
pub use eigen::{eigenoption, eigenoptions};
pub use learning::{LearningCurve, Schedule, learning_curve};
pub use paths::{bottleneck_options, random_options, shortest_path};
pub use policy::Policy;

use crate::basis::Basis;
use crate::grid::Grid;
use crate::trials::Rng;

/// A bound on options × states.
const MAX_ENTRIES: usize = 2_000_000;

/// A way to find options.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OptionSource {
    /// The options of +e₁, −e₁, +e₂, −e₂ and so on.
    Eigen(Basis),
    /// One per room, to its nearest doorway.
    Bottleneck,
    /// Shortest paths to states drawn at random.
    Random,
}

impl OptionSource {
    /// How many options it has on a map.
    pub fn available(self, grid: &Grid) -> usize {
        match self {
            Self::Eigen(_) => 2 * grid.states(),
            Self::Bottleneck => paths::rooms(grid).len(),
            Self::Random => grid.states(),
        }
    }

    /// Its first `count` options.
    pub fn options(self, grid: &Grid, count: usize, rng: &mut Rng) -> Result<Vec<Policy>> {
        let (states, available) = (grid.states(), self.available(grid));
        ensure!(
            available > 0,
            "the map has no rooms with doorways, so no bottleneck options. A doorway is a free cell between two walls"
        );
        ensure!(count <= available, "this map has only {available} such options, not {count}");
        let most = MAX_ENTRIES / states / 2 * 2;
        ensure!(count <= most, "the limit on a map of {states} free cells is {most} options, not {count}");
        Ok(match self {
            _ if count == 0 => Vec::new(),
            Self::Eigen(basis) => eigenoptions(grid, &basis.first(grid, count.div_ceil(2), rng)?.vectors, count),
            Self::Bottleneck => bottleneck_options(grid).take(count).collect(),
            Self::Random => random_options(grid, count, rng),
        })
    }
}
