//! Small unpadded convolutions on the CPU, as products of `native/direct.cpp`. At their size, oneDNN spends most of a
//! call on setting up and reordering. Maps are `[B, H, W, C]` and weights `[O, K, K, I]`, in float32.

use std::ffi::c_int;

use tch::{Kind, Tensor};

use crate::{Compute, Window};

/// The samples that one thread takes at a time. Their maps stay in its cache.
const PIECE: i64 = 16;
/// A product's columns are a multiple of this.
const COLUMNS: i64 = 16;

#[repr(C)]
struct Product {
    a: *const f32,
    b: *const f32,
    c: *mut f32,
    rows: *const c_int,
    terms: *const c_int,
    places: *const c_int,
    row_count: c_int,
    term_count: c_int,
    columns: c_int,
    add: bool,
}

unsafe extern "C" {
    safe fn srex_vector_bits() -> c_int;
    fn srex_multiply(product: *const Product, bits: c_int);
}

/// Ascending places in a tensor.
struct Offsets(Vec<c_int>);

impl Offsets {
    /// Every sum of one multiple of each axis's stride. An axis is its count and its stride, the slowest first.
    fn grid(axes: &[[i64; 2]]) -> Offsets {
        let along = |outer: Vec<c_int>, &[count, stride]: &[i64; 2]| {
            let mut inner = Vec::with_capacity(outer.len() * count as usize);
            outer.iter().for_each(|start| inner.extend((0..count).map(|k| start + (k * stride) as c_int)));
            inner
        };
        Offsets(axes.iter().fold(vec![0], along))
    }

    /// Those of the first `samples` of a whole piece.
    fn of(&self, samples: &Tensor) -> &[c_int] {
        &self.0[..self.0.len() / PIECE as usize * samples.size()[0] as usize]
    }
}

/// One convolution's shape, for pieces of a batch.
pub(crate) struct DirectConvolution<'a> {
    compute: &'a Compute,
    bits: c_int,
    stride: i64,
    /// O, K and I.
    weight: [i64; 3],
}

impl Compute {
    /// The direct form of a convolution, if its window asks for one and this CPU can compute it. `columns` is the size
    /// of the result's last axis.
    pub(crate) fn direct(&self, weight: &Tensor, window: Window, columns: i64) -> Option<DirectConvolution<'_>> {
        let (bits, (outputs, width, _, inputs)) = (srex_vector_bits(), weight.size4().ok()?);
        let fits = window.direct && window.padding == 0 && weight.kind() == Kind::Float && columns % COLUMNS == 0;
        let can_run = bits > 0 && self.launcher.is_some() && !self.device().is_cuda();
        let weight = [outputs, width, inputs];
        (fits && can_run).then_some(DirectConvolution { compute: self, bits, stride: window.stride, weight })
    }
}

impl DirectConvolution<'_> {
    pub fn forward(&self, x: &Tensor, weight: &Tensor) -> Tensor {
        let ([outputs, width, _], [batch, side]) = (self.weight, [0, 1].map(|axis| x.size()[axis]));
        let out_side = (side - width) / self.stride + 1;
        let (y, b) = (self.compute.empty(&[batch, out_side, out_side, outputs], Kind::Float), weight.flatten(1, 3));
        let (b, [patches, taps], pixels) = (b.tr().contiguous(), self.patches(side), self.pixels(out_side));
        let (bits, pieces) = (self.bits, x.split(PIECE, 0).into_iter().zip(y.split(PIECE, 0)));
        self.compute.map(pieces.map(|(x, y)| [x, b.shallow_clone(), y]).collect(), |[x, b, y]| {
            multiply(bits, [&x, &b, &y], [patches.of(&x), &taps.0, pixels.of(&y)], false);
        });
        y
    }

    /// The gradient of the input. Patches overlap, so each place in the window is added in a pass of its own.
    pub fn transposed(&self, dy: &Tensor, weight: &Tensor) -> Tensor {
        let ([outputs, width, inputs], [batch, out_side]) = (self.weight, [0, 1].map(|axis| dy.size()[axis]));
        let side = (out_side - 1) * self.stride + width;
        let (dx, by_tap) = (self.compute.empty(&[batch, side, side, inputs], Kind::Float), weight.flatten(1, 2));
        let (by_tap, [patches, _]) = (by_tap.transpose(0, 1).contiguous().unbind(0), self.patches(side));
        let (pixels, channels) = (self.pixels(out_side), Offsets::grid(&[[outputs, 1]]));
        let (bits, pieces) = (self.bits, dy.split(PIECE, 0).into_iter().zip(dx.split(PIECE, 0)));
        let pieces = pieces.map(|(dy, dx)| (dy, dx, Vec::from_iter(by_tap.iter().map(Tensor::shallow_clone))));
        self.compute.map(pieces.collect(), |(dy, mut dx, by_tap)| {
            let flat = dx.zero_().view([-1]);
            for (tap, b) in (0..).zip(&by_tap) {
                let shifted = flat.slice(0, (tap / width * side + tap % width) * inputs, None, 1);
                multiply(bits, [&dy, b, &shifted], [pixels.of(&dy), &channels.0, patches.of(&dy)], true);
            }
        });
        dx
    }

    pub fn weight_gradient(&self, dy: &Tensor, x: &Tensor) -> Tensor {
        let ([outputs, width, inputs], [patches, taps]) = (self.weight, self.patches(x.size()[1]));
        let (count, pieces) = (width * width * inputs, x.split(PIECE, 0).into_iter().zip(dy.split(PIECE, 0)));
        let (parts, places) = (
            self.compute.empty(&[pieces.len() as i64, count, outputs], Kind::Float),
            Offsets::grid(&[[count, outputs]]),
        );
        let bits = self.bits;
        self.compute.map(pieces.zip(parts.unbind(0)).collect(), |((x, dy), part)| {
            multiply(bits, [&x, &dy, &part], [&taps.0, patches.of(&x), &places.0], false);
        });
        parts.sum_dim_intlist(0, false, None).tr().contiguous().view([outputs, width, width, inputs])
    }

    /// In a piece of inputs with this side: where each patch starts, and from there each of its values.
    fn patches(&self, side: i64) -> [Offsets; 2] {
        let [_, width, inputs] = self.weight;
        let (count, line) = ((side - width) / self.stride + 1, side * inputs);
        let starts = [[PIECE, side * line], [count, self.stride * line], [count, self.stride * inputs]];
        [Offsets::grid(&starts), Offsets::grid(&[[width, line], [width * inputs, 1]])]
    }

    /// Where each pixel starts in a piece of outputs with this side.
    fn pixels(&self, side: i64) -> Offsets {
        Offsets::grid(&[[PIECE * side * side, self.weight[0]]])
    }
}

/// `c[places[m] + n]` becomes, or with `add` gains, the sum over k of `a[rows[m] + terms[k]] × b[k, n]`.
fn multiply(bits: c_int, [a, b, c]: [&Tensor; 3], [rows, terms, places]: [&[c_int]; 3], add: bool) {
    let (columns, last) =
        (*b.size().last().expect("it is a matrix") as usize, |all: &[c_int]| all[all.len() - 1] as usize);
    assert!([a, b, c].iter().all(|it| it.is_contiguous() && it.kind() == Kind::Float && !it.device().is_cuda()));
    assert!(last(rows) + last(terms) < a.numel() && terms.len() * columns == b.numel());
    assert!(
        rows.len() == places.len() && last(places) + columns <= c.numel() && columns.is_multiple_of(COLUMNS as usize)
    );
    let product = Product {
        a: a.data_ptr().cast(),
        b: b.data_ptr().cast(),
        c: c.data_ptr().cast(),
        rows: rows.as_ptr(),
        terms: terms.as_ptr(),
        places: places.as_ptr(),
        row_count: rows.len() as c_int,
        term_count: terms.len() as c_int,
        columns: columns as c_int,
        add,
    };
    // SAFETY: offsets ascend from 0, so the checks above bound them all, and `bits` is what this CPU has.
    unsafe { srex_multiply(&product, bits) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{compute, noise};
    use crate::{Device, Kernels};

    /// The batch leaves the last piece and the last tile partly empty.
    #[test]
    fn results_are_libtorchs_and_the_same_with_any_threads_and_vectors() {
        for (stride, width, side, inputs, outputs) in [(1, 2, 14, 48, 16), (2, 3, 13, 16, 32)] {
            let (plain, window) = (compute(&Device::Cpu, Kind::Float, Kernels::Plain, 1), Window::new(stride, 0));
            let x = noise(&plain, &[19, side, side, inputs], Kind::Float, 1.0);
            let weight = noise(&plain, &[outputs, width, width, inputs], Kind::Float, 2.0);
            let y = plain.convolve(&x, &weight, window);
            let gradients =
                (plain.convolve_transposed(&y, &weight, window), plain.weight_gradient(&y, &x, &weight, window));
            let results = |threads, bits| {
                let compute = &compute(&Device::Cpu, Kind::Float, Kernels::Fused, threads);
                let direct = DirectConvolution { compute, bits, stride, weight: [outputs, width, inputs] };
                [direct.forward(&x, &weight), direct.transposed(&y, &weight), direct.weight_gradient(&y, &x)]
            };
            if srex_vector_bits() > 0 {
                let found = results(1, 256);
                assert_eq!(found, results(3, srex_vector_bits()));
                for (found, right) in found.iter().zip([&y, &gradients.0, &gradients.1]) {
                    assert!(((found - right).norm() / right.norm()).double_value(&[]) < 1e-5, "{:?}", right.size());
                }
            }
        }
    }
}
