//! Eigenoptions on Atari, from RAM and from pixels. It knows neither files nor pages.
//!
//! Random play gives a matrix T, whose right singular vectors are the [`Purposes`]. An option climbs its purpose by
//! looking one decision ahead in a [`World`], and a [`OptionEvaluation`] tries them all.

mod avatar;
mod coverage;
mod evaluation;
pub mod pixels;
mod policy;
mod purposes;
pub mod ram;
mod run;
mod starts;
#[cfg(test)]
mod tests;
mod world;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub use avatar::Position;
pub use coverage::Coverage;
pub use evaluation::{OptionEvaluation, PLACE_PIXELS, Plan, Tried};
pub use policy::Rules;
pub use purposes::Purposes;
pub use run::{Ending, Run};
pub use starts::{START_HOLD_FRAMES, Start};
pub use world::{Encoder, State, World};

/// No episode, and no run of an option, is longer.
pub const MAX_EPISODE_FRAMES: u32 = 18_000;

/// For how many frames an option may hold each action.
pub const FRAMES_PER_DECISION: std::ops::RangeInclusive<u32> = 1..=100;

/// Hears the name of a stage of the work, how much of it is done, and its total.
pub type Progress<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

/// The uses of randomness.
#[derive(Clone, Copy)]
enum Stream {
    Episodes,
    Rows,
    Walks,
    Coverage,
    Successors,
}

/// The generator of one piece of work. Each has its own, so that no result depends on the threads.
fn rng(seed: u64, stream: Stream, index: usize) -> Xoshiro256PlusPlus {
    let mut base = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..stream as u8).for_each(|_| base.long_jump());
    (0..index).for_each(|_| base.jump());
    base
}
