//! Eigenoptions on Atari: short behaviours that are discovered with no reward from the game. It knows no file formats.
//!
//! Random play gives a matrix T: of the changes of RAM in [`ram`], or of learned successor features in [`pixels`].
//!
//! - [`Purposes`] are T's right singular vectors. The option of a purpose e takes the action with the greatest
//!   intrinsic reward e·(φ(s′) − φ(s)), and terminates when none is positive.
//! - A [`World`] is the game in which an option looks one decision ahead to find that action.
//! - An [`OptionEvaluation`] plays a [`Rollout`] of every option, and ranks them against random walks.
//!
//! ```
//! use srex_atari::{Game, Rom};
//! use srex_options::{EvaluationSettings, OptionEvaluation, Rules, Start, World};
//!
//! let mut world = World::new(Rom::find(Game::parse("freeway")?, &[])?, 5, 1)?;
//! let start = world.begin(&Start::default())?;
//! // A purpose made by hand: raise byte 14 of RAM, which is how far the chicken has come.
//! let up = (0..1024).map(|bit| if bit / 8 == 14 { 2f32.powi(bit % 8) } else { 0.0 }).collect();
//! let rules = Rules { patience: 0, legacy: false };
//! let settings =
//!     EvaluationSettings { rules, trial_frames: 20, finalists: 0, coverage_walks: 0, coverage_frames: 0, seed: 0 };
//!
//! let evaluation = OptionEvaluation::run(&mut world, &start, &[up], settings, &mut |_stage, _done, _total| ())?;
//! assert!(evaluation.options[0].trial.reach() > evaluation.walk_reach());
//! # anyhow::Ok(())
//! ```

mod avatar;
mod coverage;
mod evaluation;
mod features;
pub mod pixels;
mod policy;
mod purposes;
pub mod ram;
mod rollout;
mod starts;
#[cfg(test)]
mod tests;
mod world;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;

pub use avatar::AvatarPosition;
pub use coverage::Coverage;
pub use evaluation::{EvaluationSettings, OptionEvaluation, OptionResult, PLACE_PIXELS};
pub use policy::Rules;
pub use purposes::Purposes;
pub use rollout::{Ending, Rollout};
pub use starts::{START_HOLD_FRAMES, Start};
pub use world::{FeatureEncoder, GameState, World};

/// No episode, and no rollout of an option, is longer.
pub const MAX_EPISODE_FRAMES: u32 = 18_000;

/// For how many frames an option may hold each action.
pub const FRAMES_PER_DECISION: std::ops::RangeInclusive<u32> = 1..=100;

/// Hears the name of a stage of the work, how much of it is done, and its total.
pub type ProgressCallback<'a> = &'a mut dyn FnMut(&'static str, u64, u64);

/// The uses of randomness.
#[derive(Clone, Copy)]
enum RandomStream {
    Episodes,
    Rows,
    Walks,
    Coverage,
    Successors,
}

/// The generator of one piece of work. Each has its own, so that no result depends on the threads.
fn rng(seed: u64, stream: RandomStream, index: usize) -> Xoshiro256PlusPlus {
    let mut base = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..stream as u8).for_each(|_| base.long_jump());
    (0..index).for_each(|_| base.jump());
    base
}
