//! Devices, streams, CUDA graphs and fused kernels. It knows no network, replay or schedule.
//!
//! A [`Compute`] is a [`Device`] with its dtypes and kernels. [`Streams`] runs branches side by side on it, and a
//! [`CudaGraph`] replays repeated work. Like tch's, the operations panic when libtorch fails; [`guarded`] turns a
//! lack of memory or a fault of the GPU into an error.
//!
//! ```
//! use srex_compute::{Compute, Device, Kernels, Options, to_vec};
//! use tch::{Kind, Tensor};
//!
//! let options =
//!     Options { compute_dtype: Kind::Float, kernels: Kernels::Fused, graph: true, deterministic: true, threads: 1 };
//! let compute = Compute::new(&Device::Cpu, options)?;
//! let (sums, bias) = (Tensor::arange(8, tch::kind::FLOAT_CPU), Tensor::from_slice(&[-5f32; 8]));
//! assert_eq!(to_vec(&compute.activate(sums, &bias, 0.0)), [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 2.0]);
//! # anyhow::Ok(())
//! ```

mod cgroup;
mod compute;
mod device;
mod driver;
mod frames;
mod fused;
mod graph;
mod guard;
mod heap;
mod launch;
mod launcher;
mod layout;
pub mod libtorch;
mod losses;
mod memory;
mod nvrtc;
mod optimiser;
mod patches;
mod plain;
mod products;
mod shim;
mod staging;
mod streams;
#[cfg(test)]
mod tests;
mod threads;
mod tiled;
mod transfer;

pub use compute::{Compute, Kernels, Options};
pub use device::{Device, DeviceChoice, Gpu, NoGpu};
pub use frames::{FrameBatch, FrameStore, FrameWindow};
pub use graph::{CALLS_BEFORE_CAPTURE, CudaGraph};
pub use guard::guarded;
pub use losses::TdInput;
pub use memory::require_host_memory;
pub use nvrtc::compile_kernels;
pub use optimiser::{Parameter, Rule};
pub use patches::{Cells, PatchLayer, PatchWindow, Patches};
pub use plain::{Power, space_to_depth};
pub use products::Window;
pub use staging::Staging;
pub use streams::{Forked, Streams};
pub use tiled::TiledFrames;
pub use transfer::{Download, to_vec, upload_with, with_host_bytes};

/// The width of the transposed convolutions that have kernels of their own. Their stride is 2.
pub const THIN_WIDTH: i64 = 6;
