//! ROMs, the safe emulator, the evaluation protocol, snapshots and the pool of threads. It knows no tensors.
//!
//! An [`Emulator`] plays frames, an [`Env`] plays the steps of a [`Protocol`], and a [`Pool`] steps many of those.

#![deny(unsafe_code)]

mod action;
mod catalogue;
#[allow(unsafe_code)]
mod emulator;
mod env;
mod game;
mod observe;
mod pool;
mod rom;
mod snapshot;
mod worker_pool;

pub use action::Action;
pub use emulator::{Core, Emulator, Ram, Screen};
pub use env::{End, Env, Outcome, Protocol};
pub use game::{Game, Position};
pub use observe::Observation;
pub use pool::Pool;
pub use rom::Rom;
pub use snapshot::{Snapshot, State};
