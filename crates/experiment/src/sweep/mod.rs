//! Training a sweep's runs on this machine: [`share_out`] divides its GPUs and cores, and [`train`] keeps them busy.

mod local;
mod slots;

pub use local::train;
pub use slots::{RunSlot, share_out};
