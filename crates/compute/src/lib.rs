//! Devices, streams, CUDA graphs and fused kernels. It knows nothing of reinforcement learning.
//!
//! Like tch's, the operations here panic when libtorch fails. [`guarded`] turns such a panic into an error.

mod compute;
mod device;
mod driver;
mod fused;
mod graph;
mod guard;
mod launch;
pub mod libtorch;
mod memory;
mod nvrtc;
mod plain;
mod products;
mod shim;
mod streams;
#[cfg(test)]
mod tests;
mod transfer;

pub use compute::{Compute, Kernels, Options};
pub use device::{Device, DeviceChoice, Gpu, NoGpu};
pub use fused::{Frames, Power, RmsProp, Tracked};
pub use graph::CudaGraph;
pub use guard::guarded;
pub use memory::require_host_memory;
pub use nvrtc::compile_kernels;
pub use plain::space_to_depth;
pub use products::Window;
pub use streams::{Forked, Streams};
pub use transfer::{Download, to_vec, upload};

/// The width of the transposed convolutions that have kernels of their own. Their stride is 2.
pub const THIN_WIDTH: i64 = 6;
