//! `srex._native`, the extension behind the package in `python/srex`. It knows no libtorch, so importing it loads none.
//!
//! The package checks its users' arguments and makes the arrays. What crosses here is numbers, JSON and bytes, as
//! `python/srex/_native.pyi` lists. Training is no part of it: `srex.train` runs the command.

mod bonus;
mod emulators;
mod errors;
mod runs;
mod weights;

#[pyo3::pymodule(name = "_native")]
mod native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::bonus::BonusModel;
    #[pymodule_export]
    use crate::emulators::Emulators;
    #[pymodule_export]
    use crate::runs::{read_runs, read_score};
    #[pymodule_export]
    use crate::weights::{encoder_shape, read_weights, write_weights};

    /// The name of each of the 18 actions.
    #[pyfunction]
    fn action_names() -> Vec<&'static str> {
        srex_atari::Action::all().map(srex_atari::Action::name).collect()
    }

    /// The id of every game.
    #[pyfunction]
    fn games() -> Vec<&'static str> {
        srex_atari::Game::all().map(srex_atari::Game::id).collect()
    }
}
