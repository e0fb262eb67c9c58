//! Small matrix products, by the inner loops of the layers over patches. A BLAS library first copies both operands into
//! a layout of its own, which for a small batch costs as much as the product.

use tch::{Device, Kind, Tensor};

use super::floats::{Floats, with_scratch};
use super::kernels::{self, Kernels, Matrix};
use super::sizes::MOST_COLUMNS;
use crate::Compute;
use crate::layout::Layout;

/// The most numbers in an operand or the result. Larger ones do not stay in the cache.
const MOST_NUMBERS: usize = 1 << 19;
/// The multiplications that are worth handing to a thread.
const PIECE: usize = 2_000_000;
/// A piece's rows are a multiple of this, which fills the kernels' tiles.
const TILE_ROWS: usize = 24;

impl Matrix {
    fn of(tensor: &Tensor) -> Matrix {
        let layout @ Layout { sizes: [rows, columns], strides: [row_stride, column_stride], .. } = Layout::of(tensor);
        assert!(layout.dimensions == 2 && layout.is(Kind::Float, Device::Cpu), "{tensor:?} is no matrix of floats");
        Matrix { start: layout.start.cast(), rows, columns, row_stride, column_stride }
    }

    fn has_aligned_rows(&self) -> bool {
        let whole_vectors = self.columns.is_multiple_of(16) && self.row_stride.is_multiple_of(16);
        whole_vectors && self.column_stride == 1 && self.start.addr().is_multiple_of(64)
    }
}

impl Compute {
    /// `[M, K]` times `[K, N]`, if the product is small and this device has the kernels. Each sum is taken in order, so
    /// neither the threads nor the vector instructions change a bit.
    pub(crate) fn small_product(&self, a: &Tensor, b: &Tensor) -> Option<Tensor> {
        self.small_product_by(kernels::available().next().filter(|_| self.has_patch_kernels())?, a, b)
    }

    pub(super) fn small_product_by(&self, kernels: &Kernels, a: &Tensor, b: &Tensor) -> Option<Tensor> {
        let (a, b) = (&Matrix::of(a), &Matrix::of(b));
        let (m, k, n) = (a.rows, a.columns, b.columns);
        assert_eq!(k, b.rows, "these matrices cannot be multiplied");
        if ![m * k, k * n, m * n].iter().all(|count| (1..=MOST_NUMBERS).contains(count)) {
            return None;
        }
        let product = self.empty(&[m as i64, n as i64], Kind::Float);
        let c = Floats::of(&product, m * n);
        let pieces = |length: usize, multiple: usize| {
            let each = length.div_ceil((m * k * n).div_ceil(PIECE)).next_multiple_of(multiple);
            Vec::from_iter((0..length).step_by(each).map(|first| (first, length.min(first + each))))
        };
        // SAFETY: the sizes agree, each scratch has the room that its kernel asks for, and no two pieces overlap.
        unsafe {
            if b.has_aligned_rows() {
                self.map(pieces(m, TILE_ROWS), |(first, end)| (kernels.multiply_rows)(a, b, first, end, c.get()));
                return Some(product);
            }
            let padded = m.next_multiple_of(16);
            with_scratch(k * padded, |transposed| {
                (kernels.transpose_padded)(a, padded, transposed);
                let transposed = Floats(transposed);
                self.map(pieces(n, MOST_COLUMNS), |(first, end)| {
                    with_scratch(2 * MOST_COLUMNS * padded, |room| {
                        (kernels.multiply_columns)(transposed.get(), m, padded, b, first, end, c.get(), room)
                    })
                });
            });
        }
        Some(product)
    }
}
