//! The loops in which the emulator and the learner meet: training and evaluation. It knows no file formats.

mod evaluate;
mod stats;
#[cfg(test)]
mod tests;
mod trainer;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Core, Protocol};
use srex_spaces::ACTIONS;

pub use evaluate::{Evaluation, Moment, Played};
pub use stats::{Episode, Losses, Report, RunStats};
pub use trainer::{Diverged, Saved, Tick, Trainer};

/// The protocol that a config's `[env]` describes.
pub fn protocol(env: &srex_config::Env) -> Protocol {
    let core = if env.core == srex_config::Core::Fast { Core::Fast } else { Core::Stock };
    Protocol { sticky: env.sticky as f32, frame_skip: env.frame_skip, max_episode_frames: env.max_episode_frames, core }
}

/// Random streams of one seed that do not overlap, with each other or with the one that draws the network.
fn streams(seed: u64) -> impl Iterator<Item = Xoshiro256PlusPlus> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    std::iter::repeat_with(move || {
        stream.jump();
        stream.clone()
    })
}

/// With the chance ε any action, and otherwise the greedy one.
fn epsilon_greedy(rng: &mut impl Rng, epsilon: f64, greedy: impl FnOnce() -> u8) -> Action {
    let index = if rng.random::<f64>() < epsilon { rng.random_range(0..ACTIONS as u8) } else { greedy() };
    Action::new(index).expect("the network has a value for each action")
}
