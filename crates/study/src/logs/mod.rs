//! Reading what runs have logged.

mod episodes;
mod find;
mod identity;
mod layout;
mod names;
mod positions;
mod run;
mod wrap;

pub(crate) use episodes::Episodes;
pub(crate) use find::find_logs;
pub(crate) use names::{CONFIG, EPISODES};
pub use names::{GameLookup, GameNames};
pub(crate) use positions::{Visits, read_visits};
pub use run::LoggedRun;
