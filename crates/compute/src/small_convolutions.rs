//! The small encoder's input and convolutions as one operation, for the CPU: `gather_halved`, then 6×6 with stride 3
//! and 3×3 with stride 2, each with a bias and a ReLU. At their size, oneDNN spends most of a call on setting up and
//! reordering. `native/small_convolutions.cpp` does the work.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use srex_spaces::PIXELS;
use srex_spaces::shape::SIDE;
use tch::{Device, Kind, Tensor};

use crate::launcher::divide_up;
use crate::{Compute, FrameBatch, with_host_bytes};

/// The samples that one thread takes at a time.
const PIECE: i64 = 16;
/// The side of the result's maps.
const OUT_SIDE: i64 = 6;

/// The inputs of the operation, all in float32. C is the second layer's channels.
#[derive(Clone, Copy)]
pub struct SmallConvolutions<'a> {
    /// These four are as for `gather_halved`.
    pub frames: &'a FrameBatch,
    pub first: i64,
    pub mean: &'a Tensor,
    pub scale: f64,
    /// Each layer's weight and then its bias. The weights are `[C / 2, 2, 2, 18]` and `[C, 3, 3, C / 2]`.
    pub parameters: [&'a Tensor; 4],
}

#[repr(C)]
struct Piece {
    /// Two for each sample.
    frames: *const *const u8,
    mean: *const f32,
    /// As in `parameters`, but the first weight is `[row, frame, column, output]` and the second `[9 × C / 2, C]`.
    parameters: [*const f32; 4],
    y: *mut f32,
    dy: *const f32,
    weight2_by_output: *const f32,
    /// Those of `parameters`, one after another.
    gradients: *mut f32,
    samples: c_int,
    channels: c_int,
    scale: f32,
}

// SAFETY: pieces only read what they share, and each writes its own rows.
unsafe impl Send for Piece {}

type Kernel = unsafe extern "C" fn(*const Piece);

/// The builds of the kernel that this CPU can run, the fastest first.
#[cfg(target_arch = "x86_64")]
fn kernels() -> impl Iterator<Item = Kernel> {
    unsafe extern "C" {
        fn srex_small_convolutions_avx512f(piece: *const Piece);
        fn srex_small_convolutions_avx2(piece: *const Piece);
    }
    let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    let avx512 = avx2 && is_x86_feature_detected!("avx512f");
    let widest = avx512.then_some(srex_small_convolutions_avx512f as Kernel);
    widest.into_iter().chain(avx2.then_some(srex_small_convolutions_avx2 as Kernel))
}

#[cfg(not(target_arch = "x86_64"))]
fn kernels() -> impl Iterator<Item = Kernel> {
    std::iter::empty()
}

fn floats(tensor: &Tensor, shape: &[i64]) -> *mut f32 {
    assert!(tensor.size() == shape && tensor.is_contiguous(), "the small convolutions cannot take {tensor:?}");
    assert!(tensor.kind() == Kind::Float && tensor.device() == Device::Cpu);
    tensor.data_ptr().cast()
}

impl Compute {
    /// Whether [`SmallConvolutions`] can be computed here, with this many channels in the second layer.
    pub fn has_small_convolutions(&self, channels: i64) -> bool {
        let on_cpu = self.launcher.is_some() && !self.device().is_cuda() && kernels().next().is_some();
        on_cpu && self.compute_dtype() == Kind::Float && matches!(channels, 32 | 64)
    }
}

impl SmallConvolutions<'_> {
    /// `[B, 6, 6, C]`.
    pub fn forward(&self, compute: &Compute) -> Tensor {
        self.forward_by(compute, kernels().next().expect("this CPU has a kernel"))
    }

    /// The gradient of each parameter, from the result `y` and its gradient.
    pub fn backward(&self, compute: &Compute, y: &Tensor, dy: &Tensor) -> [Tensor; 4] {
        self.backward_by(compute, kernels().next().expect("this CPU has a kernel"), y, dy)
    }

    fn output_shape(&self) -> [i64; 4] {
        [self.frames.rows.size()[0], OUT_SIDE, OUT_SIDE, self.parameters[3].size()[0]]
    }

    fn forward_by(&self, compute: &Compute, kernel: Kernel) -> Tensor {
        let y = compute.empty(&self.output_shape(), Kind::Float);
        self.run(compute, kernel, &y, None);
        y
    }

    fn backward_by(&self, compute: &Compute, kernel: Kernel, y: &Tensor, dy: &Tensor) -> [Tensor; 4] {
        let sizes = self.parameters.map(|parameter| parameter.numel() as i64);
        let [batch, .., channels] = self.output_shape();
        let of_pieces = compute.empty(&[divide_up(batch, PIECE), sizes.iter().sum()], Kind::Float);
        self.run(compute, kernel, y, Some([dy, &of_pieces]));
        let sums = of_pieces.sum_dim_intlist(0, false, None).split_with_sizes(sizes, 0);
        let [weight1, bias1, weight2, bias2] = sums.try_into().expect("there are four");
        let weight1 = weight1.view([2, 3, 2, 2, 3, -1]).permute([5, 0, 3, 2, 1, 4]);
        let weight2 = weight2.view([-1, channels]).tr();
        [weight1.reshape_as(self.parameters[0]), bias1, weight2.reshape_as(self.parameters[2]), bias2]
    }

    /// `backward` has the gradient of `y`, and a row for each piece's gradients.
    fn run(&self, compute: &Compute, kernel: Kernel, y: &Tensor, backward: Option<[&Tensor; 2]>) {
        let (shape @ [batch, .., channels], [weight1, bias1, weight2, bias2]) = (self.output_shape(), self.parameters);
        assert!(compute.has_small_convolutions(channels));
        // `space_to_depth` has split the first weight's rows and columns into 2 blocks of 3.
        let weight1 = weight1.view([channels / 2, 2, 2, 2, 3, 3]).permute([1, 4, 3, 2, 5, 0]).contiguous();
        let by_term = weight2.flatten(1, 3).tr().contiguous();
        let parameters = [
            floats(&weight1, &[2, 3, 2, 2, 3, channels / 2]),
            floats(bias1, &[channels / 2]),
            floats(&by_term, &[9 * channels / 2, channels]),
            floats(bias2, &[channels]),
        ];
        let (mean, y) = (floats(self.mean, &[SIDE / 2; 2]), floats(y, &shape));
        let weight2_by_output = floats(weight2, &[channels, 3, 3, channels / 2]);
        let gradients_each: i64 = self.parameters.iter().map(|parameter| parameter.numel() as i64).sum();
        let backward = backward
            .map(|[dy, gradients]| [floats(dy, &shape), floats(gradients, &[divide_up(batch, PIECE), gradients_each])]);
        let rows =
            Vec::<i64>::try_from(self.frames.rows.narrow(1, self.first, 2).flatten(0, 1)).expect("they are rows");

        with_host_bytes(&self.frames.store, |store| {
            let store = store.as_chunks::<PIXELS>().0;
            let frames: Vec<*const u8> = rows.iter().map(|&row| store[row as usize].as_ptr()).collect();
            let piece = |(index, frames): (i64, &[*const u8])| {
                let start = (index * PIECE * OUT_SIDE * OUT_SIDE * channels) as usize;
                Piece {
                    frames: frames.as_ptr(),
                    mean,
                    parameters: parameters.map(<*mut f32>::cast_const),
                    y: y.wrapping_add(start),
                    dy: backward.map_or(null(), |[dy, _]| dy.wrapping_add(start)),
                    weight2_by_output,
                    gradients: backward
                        .map_or(null_mut(), |[_, all]| all.wrapping_add((index * gradients_each) as usize)),
                    samples: frames.len() as c_int / 2,
                    channels: channels as c_int,
                    scale: self.scale as f32,
                }
            };
            let pieces = (0..).zip(frames.chunks(2 * PIECE as usize)).map(piece).collect();
            // SAFETY: `floats` has checked each tensor's shape, they all outlive the call, and this CPU runs the kernel.
            compute.map(pieces, |piece| unsafe { kernel(&piece) });
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::{compute, noise};
    use crate::{Kernels, Window};

    /// The batch leaves the last piece partly empty.
    #[test]
    fn results_are_libtorchs_and_the_same_with_any_threads_and_vectors() {
        let on = |kernels, threads| compute(&crate::Device::Cpu, Kind::Float, kernels, threads);
        let plain = on(Kernels::Plain, 1);
        let noise = |shape: &[i64], seed| noise(&plain, shape, Kind::Float, seed);
        let store = (noise(&[9, SIDE, SIDE], 1.0) * 127.9 + 128.0).to_kind(Kind::Uint8);
        let frames = &FrameBatch { store, rows: (noise(&[19, 4], 2.0).abs() * 8.9).to_kind(Kind::Int64) };
        let mean = &(noise(&[SIDE / 2; 2], 3.0) * 9.0 + 128.0);
        for c in [32, 64] {
            let owned = [&[c / 2, 2, 2, 18][..], &[c / 2], &[c, 3, 3, c / 2], &[c]].map(|shape| noise(shape, 4.0));
            let parameters = owned.each_ref();
            let followed = parameters.map(|parameter| parameter.detach().set_requires_grad(true));
            let layer = |x: &Tensor, k: usize, stride| {
                (plain.convolve(x, &followed[k], Window::new(stride, 0)) + &followed[k + 1]).relu()
            };
            let y = layer(&layer(&plain.gather_halved(frames, 1, mean, 0.125), 0, 1), 2, 2);
            let dy = noise(&y.size(), 5.0);
            let mut right = Tensor::run_backward(&[(&y * &dy).sum(None)], &followed, false, false);
            right.push(y.detach());

            let job = SmallConvolutions { frames, first: 1, mean, scale: 0.125, parameters };
            let results = |(kernel, threads)| {
                let compute = &on(Kernels::Fused, threads);
                let y = job.forward_by(compute, kernel);
                Vec::from_iter(job.backward_by(compute, kernel, &y, &dy).into_iter().chain([y]))
            };
            let all: Vec<_> = kernels().zip([3, 1]).map(results).collect();
            for found in &all {
                assert_eq!(found, &all[0]);
                for (found, right) in found.iter().zip(&right) {
                    assert!(((found - right).norm() / right.norm()).double_value(&[]) < 1e-5, "{:?}", right.size());
                }
            }
        }
    }
}
