//! The safetensors format: the length of a JSON header, that header, and then the bytes of each tensor.
//!
//! The published crate of this name is under the Apache licence alone, which does not combine with the emulator's
//! GPL version 2. This one takes its place in the whole build, so it has the names that tch calls.
//!
//! - [`serialize`] writes anything that is a [`View`], such as a [`TensorView`].
//! - [`SafeTensors`] is a whole file, checked, and [`Header`] its beginning alone.
//!
//! ```
//! use safetensors::{Dtype, SafeTensors, TensorView};
//!
//! let mut file = Vec::new();
//! let pixels = TensorView::new(Dtype::U8, &[1, 2], &[7, 9]);
//! safetensors::serialize(&mut file, vec![("pixels", pixels)], &Default::default())?;
//! assert_eq!(SafeTensors::deserialize(&file)?.tensor("pixels")?.data(), [7, 9]);
//! assert!(SafeTensors::deserialize(&file[..file.len() - 1]).is_err());
//! # std::io::Result::Ok(())
//! ```

mod header;
mod read;
mod view;
mod write;

pub use header::{Header, TextMetadata};
pub use read::SafeTensors;
pub use view::{Dtype, TensorView, View};
pub use write::serialize;

/// The paths under which tch imports.
pub mod tensor {
    pub use crate::write::serialize_to_file;
    pub use crate::{Dtype, SafeTensors, TensorView, View};
}

/// What tch calls a failure to read or write.
pub type SafeTensorError = std::io::Error;
