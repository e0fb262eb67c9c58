//! The online and target networks, the optimiser, the frames on the device, and one update.
//! It knows neither the emulator nor files.

mod learner;
mod model;
mod params;
mod store;
mod synthetic;
#[cfg(test)]
mod tests;

pub use learner::{Learner, Pending, Totals};
pub use model::{Decisions, Model, Representation};
pub use params::{Arrays, largest_difference};
pub use srex_compute::{Device, DeviceChoice};
pub use synthetic::SyntheticLearner;
