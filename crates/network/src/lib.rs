//! The networks, their losses and the bonuses that are computed on the device. It knows no schedule, and of the
//! replay only what a sample holds.
//!
//! A [`Network`] is an encoder with its heads, as a config describes them. It holds no values: the online and target
//! [`Weights`] are passed to it. It gives an [`Inference`] for states to act in, and [`Gradients`] for a [`Batch`].
//!
//! The built-in layers have a backward pass written by hand, so that they can use fused kernels and parallel streams.
//! A new [`Head`], or a new form of the [`ActionValues`], needs none: libtorch's autograd differentiates its loss.
//! docs/extending.md shows how to add them.
//!
//! ```
//! let network = srex_network::Network::new(&srex_config::Config::resolve(&["no-recons".to_owned()], &[])?)?;
//! assert_eq!(network.metrics(), ["loss/td", "value/q", "loss/sr"]);
//! assert_eq!(network.specs()[0].shape, [64, 4, 6, 6]);
//! # anyhow::Ok(())
//! ```

mod autograd;
mod batch;
mod bonus;
mod builder;
mod encoder;
mod heads;
mod layer;
mod losses;
mod network;
mod params;
mod pass;
#[cfg(test)]
mod tests;
mod trunk;
mod update;
mod values;

pub use autograd::{Head, HeadInput, Linear};
pub use batch::{Batch, Column, ColumnId};
pub use builder::{Builder, MetricId, OutputId};
pub use losses::TdTarget;
pub use network::{Features, Inference, Network};
pub use params::{Init, ParamId, Spec, Weights};
pub use pass::Gradients;
pub use values::ActionValues;
pub use values::head::{STATE_VALUE, TD_ERROR};
