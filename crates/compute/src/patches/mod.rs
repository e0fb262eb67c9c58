//! Convolutions on the CPU that compute each distinct patch of a batch once.
//!
//! Most of an Atari screen stands still, so at any one place most samples of a batch show the same pixels. [`Patches`]
//! finds which do, by exact comparison. A layer then keeps one *row* of channels for each distinct patch at each place,
//! multiplies each row of its input by each tap of its weight once, and sums the products that a patch is made of. A dense
//! layer is a convolution whose window covers the whole map. The results are those of ordinary layers, up to rounding.

mod cells;
mod dense;
mod floats;
mod kernels;
mod layers;
mod map;
mod plan;
mod sizes;
#[cfg(test)]
mod tests;

pub use cells::Cells;
pub use layers::PatchLayer;
pub use plan::{PatchWindow, Patches};

use crate::Compute;

impl Compute {
    /// Whether [`Patches`] can be computed here.
    pub fn has_patch_kernels(&self) -> bool {
        let on_cpu = self.launcher.is_some() && !self.device().is_cuda();
        on_cpu && self.compute_dtype() == tch::Kind::Float && kernels::available().next().is_some()
    }
}
