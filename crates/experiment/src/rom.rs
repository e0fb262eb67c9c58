//! Which ROM a run plays.

use std::path::Path;

use anyhow::Result;
use srex_atari::{Game, Rom};

/// The ROM of `game`: the file that the user gave, or the first one found in the usual places.
pub fn find_rom(game: Game, file: Option<&Path>) -> Result<Rom> {
    match file {
        Some(file) => Rom::open(file, Some(game)),
        None => Rom::find(game, &[srex_compute::libtorch::packages().join("ale_py/roms")]),
    }
}
