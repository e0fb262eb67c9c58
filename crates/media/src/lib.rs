//! Videos and pictures of game screens. This crate knows pixels, and neither the emulator nor tensors.
//!
//! A [`Picture`] becomes a PNG, and a [`Video`] is a GIF or an MP4, written as it is played. A [`Dashboard`] draws an
//! agent's action values beside the screen. A [`HeatMap`] draws how often each position was visited, and
//! [`pyramid`] says where the rooms of Montezuma's Revenge lie.
//!
//! ```
//! // The player was once at (20, 30), and 500 times at (80, 100).
//! let map = srex_media::HeatMap::new(160, 210, [(20, 30, 1), (80, 100, 500)]);
//! assert!(map.layer(map.most()).png().starts_with(b"\x89PNG"));
//! ```

mod canvas;
mod dashboard;
mod font;
mod heat;
mod picture;
pub mod pyramid;
mod video;

pub use dashboard::{Dashboard, Reading};
pub use heat::{HeatMap, squares};
pub use picture::{Picture, data_uri};
pub use video::{Video, gif_bytes};
