//! A tensor as a file holds it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

/// The format of a tensor's values, under its name in a header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Dtype {
    BOOL,
    U8,
    I8,
    U16,
    I16,
    F16,
    BF16,
    U32,
    I32,
    F32,
    U64,
    I64,
    F64,
}

impl Dtype {
    /// The bytes of one value.
    pub(crate) fn size(self) -> usize {
        match self {
            Dtype::BOOL | Dtype::U8 | Dtype::I8 => 1,
            Dtype::U16 | Dtype::I16 | Dtype::F16 | Dtype::BF16 => 2,
            Dtype::U32 | Dtype::I32 | Dtype::F32 => 4,
            Dtype::U64 | Dtype::I64 | Dtype::F64 => 8,
        }
    }
}

/// A tensor that can be written.
pub trait View {
    fn dtype(&self) -> Dtype;
    fn shape(&self) -> &[usize];
    /// The values, little-endian and in row-major order.
    fn data(&self) -> Cow<'_, [u8]>;
    /// The length of [`View::data`].
    fn data_len(&self) -> usize;
}

/// A tensor whose bytes are borrowed.
#[derive(Clone, Debug)]
pub struct TensorView<'a> {
    dtype: Dtype,
    shape: Vec<usize>,
    data: &'a [u8],
}

impl<'a> TensorView<'a> {
    pub fn new(dtype: Dtype, shape: &[usize], data: &'a [u8]) -> TensorView<'a> {
        TensorView { dtype, shape: shape.to_vec(), data }
    }

    /// As [`View::data`], but it outlives the view.
    pub fn data(&self) -> &'a [u8] {
        self.data
    }
}

impl View for TensorView<'_> {
    fn dtype(&self) -> Dtype {
        self.dtype
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        self.data.into()
    }

    fn data_len(&self) -> usize {
        self.data.len()
    }
}
