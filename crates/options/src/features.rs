//! The features φ(s) of a state, in which an option moves.

use std::sync::Arc;

use srex_atari::Ram;

/// φ(s): the bits of RAM, or a network's features of the screen.
pub(crate) type FeatureVector = Arc<[f32]>;

pub(crate) const BITS: usize = 8 * size_of::<Ram>();

/// φ[8i + j] is bit j of byte i, counting from the least significant.
pub(crate) fn ram_features(ram: &Ram) -> FeatureVector {
    (0..BITS).map(|bit| f32::from(ram[bit / 8] >> (bit % 8) & 1)).collect()
}
