//! Matrix products and convolutions, on maps laid out channels last.
//!
//! On the CPU a large product is cut into pieces by its shape alone, and each piece is computed on one thread. The
//! result therefore has the same bits for any number of threads.

use tch::Tensor;

use crate::launcher::divide_up;
use crate::{Compute, shim};

/// The multiplications below which a matrix product is not worth cutting.
const SMALL_PRODUCT: i64 = 4_000_000;
const MOST_PIECES: i64 = 16;
/// The fewest samples that the CPU convolves in one call.
const SMALLEST_PIECE: i64 = 4;

/// How a convolution's square window moves.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub stride: i64,
    pub padding: i64,
    /// The lines at the end of the padded input that the window does not reach, which its transpose must add.
    pub spare: i64,
}

impl Window {
    pub fn new(stride: i64, padding: i64) -> Window {
        Window { stride, padding, spare: 0 }
    }
}

/// `[B, H, W, C]` as the `[B, C, H, W]` that libtorch takes, with no copy.
fn planar(maps: &Tensor) -> Tensor {
    maps.permute([0, 3, 1, 2])
}

fn channels_last(maps: &Tensor) -> Tensor {
    maps.permute([0, 2, 3, 1]).contiguous()
}

fn gradient(dy: &Tensor, x: &Tensor, weight: &Tensor, window: Window, of_weight: bool) -> Tensor {
    let [dy, x, weight] = [dy, x, weight].map(planar);
    let [dy, x, weight] = [&dy, &x, &weight].map(shim::raw);
    // SAFETY: the three tensors live to the end of this function, and the shim allocates a fourth.
    channels_last(&unsafe {
        shim::new_tensor(|out| {
            shim::srex_convolution_gradient(dy, x, weight, window.stride, window.padding, of_weight, out)
        })
    })
}

impl Compute {
    /// `[M, K]` times `[K, N]`.
    pub fn matmul(&self, a: &Tensor, b: &Tensor) -> Tensor {
        if let Some(product) = self.small_product(a, b) {
            return product;
        }
        let (m, k, n) = (a.size()[0], a.size()[1], b.size()[1]);
        if self.device().is_cuda() || m * k * n < SMALL_PRODUCT {
            return a.mm(b);
        }
        let product = self.empty(&[m, n], a.kind());
        let axis = i64::from(m < 512 && m < n);
        let length = divide_up(product.size()[axis as usize], 128 * MOST_PIECES) * 128;
        let parts = [a, b][axis as usize].split(length, axis).into_iter().zip(product.split(length, axis));
        let pieces = parts
            .map(|(part, out)| if axis == 0 { [part, b.shallow_clone(), out] } else { [a.shallow_clone(), part, out] });
        self.map(pieces.collect(), |[a, b, out]| drop(a.mm_out(&out, &b)));
        product
    }

    /// `x` is `[B, H, W, I]` and `weight` is `[O, K, K, I]`. Returns `[B, H′, W′, O]`.
    pub fn convolve(&self, x: &Tensor, weight: &Tensor, window: Window) -> Tensor {
        self.convolution(x, weight, window, false)
    }

    /// The transpose of `convolve`, from `[B, H′, W′, O]` to `[B, H, W, I]`.
    pub fn convolve_transposed(&self, y: &Tensor, weight: &Tensor, window: Window) -> Tensor {
        self.convolution(y, weight, window, true)
    }

    /// The gradient of `convolve`'s weight, given that of its output.
    pub fn weight_gradient(&self, dy: &Tensor, x: &Tensor, weight: &Tensor, window: Window) -> Tensor {
        let pieces = self.cut(dy).into_iter().zip(self.cut(x)).map(|(dy, x)| [dy, x, weight.shallow_clone()]);
        let parts = self.map(pieces.collect(), |[dy, x, weight]| gradient(&dy, &x, &weight, window, true));
        parts
            .into_iter()
            .reduce(|sum, part| sum.to_kind(self.master_dtype()) + part)
            .expect("a batch is not empty")
            .to_kind(weight.kind())
    }

    fn convolution(&self, x: &Tensor, weight: &Tensor, window: Window, transposed: bool) -> Tensor {
        let Window { stride, padding, spare } = window;
        let pieces = self.cut(x).into_iter().map(|x| [planar(&x), planar(weight)]);
        let mut parts = self.map(pieces.collect(), |[x, weight]| {
            channels_last(&x.convolution(
                &weight,
                None::<Tensor>,
                [stride; 2],
                [padding; 2],
                [1; 2],
                transposed,
                [spare * i64::from(transposed); 2],
                1,
            ))
        });
        if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(&parts, 0) }
    }

    /// A batch in the pieces that are convolved apart.
    fn cut(&self, batch: &Tensor) -> Vec<Tensor> {
        let samples = batch.size()[0];
        batch.split(
            if self.device().is_cuda() { samples } else { divide_up(samples, MOST_PIECES).max(SMALLEST_PIECE) },
            0,
        )
    }
}
