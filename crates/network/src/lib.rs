//! The networks, their losses and the exploration bonuses. It knows neither the replay nor the schedules.
//!
//! Gradients are written out by hand, and the tests hold them to libtorch's automatic ones. That lets every layer use
//! fused kernels, and lets each weight be stepped on a parallel stream as soon as its gradient exists.

mod bonus;
mod decoder;
mod layer;
mod losses;
mod network;
mod objective;
mod params;
#[cfg(test)]
mod tests;

pub use losses::Batch;
pub use network::{Features, Inference, Network};
pub use objective::STATISTICS;
pub use params::{ParamId, Spec, Weights};
