//! Atari games to play, one frame or one step at a time, alone or many in parallel. It knows no tensors.
//!
//! - A [`Rom`] is the cartridge of a [`Game`], checked against its known checksum.
//! - An [`Emulator`] is the console, and plays single frames.
//! - An [`Env`] plays the agent's steps under a [`Protocol`]: sticky actions, frame skip, grey observations, how an
//!   episode starts, and a cap at which it is truncated. A [`Snapshot`] saves one exactly.
//! - A [`Pool`] steps many of those on threads.
//! - A [`StackedEnv`] and a [`VectorEnv`] are the same two for Python, under the rules of ale-py's vector environment.
//!
//! ```
//! use srex_atari::{Action, End, Env, Game, Protocol, Rom};
//!
//! let rom = Rom::find(Game::parse("Freeway")?, &[])?;
//! let mut env = Env::new(&rom, &Protocol { max_episode_frames: 8, ..Protocol::default() }, 0)?;
//! assert_eq!(env.step(Action::NOOP)?.frames, 5);
//! assert_eq!(env.step(Action::NOOP)?.end, Some(End::Truncated));
//! # anyhow::Ok(())
//! ```

#![deny(unsafe_code)]

mod action;
mod catalogue;
mod core_in_use;
#[allow(unsafe_code)]
mod emulator;
mod env;
mod game;
mod observe;
mod pool;
mod rom;
mod score;
mod snapshot;
mod stacked_env;
mod step;
mod vector_env;

pub use action::Action;
pub use core_in_use::CoreInUse;
pub use emulator::{Core, Emulator, Screen, Variant, WIDTH};
pub use env::{Env, Protocol};
pub use game::{Game, Position, game_id, game_title};
pub use observe::FrameShape;
pub use pool::Pool;
pub use rom::Rom;
pub use snapshot::{EmulatorState, Snapshot};
pub use stacked_env::{Preprocessing, StackedEnv, StackedState, StepReport};
pub use step::{End, Observation, Outcome, Ram};
pub use vector_env::{Autoreset, Member, VectorEnv};
