use std::io::{self, Write};
use std::sync::Arc;

use srex_spaces::shape::SIDE;
use tch::{Kind, Tensor};

use super::*;
use crate::tests::{compute, noise};
use crate::{
    Device, FrameBatch, FrameStore, FrameWindow, Kernels, TiledFrames, Window, space_to_depth, with_host_bytes,
};

/// The builds of the kernels that this CPU can run. It says which are skipped, past the capture of a test's output.
fn builds() -> impl Iterator<Item = &'static kernels::Kernels> {
    thread_local!(static SAID: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let lacking = ["AVX2 or AVX-512", "AVX-512"].get(kernels::available().count());
    if let Some(lacking) = lacking.filter(|_| !SAID.replace(true)) {
        let test = std::thread::current();
        let name = test.name().unwrap_or("a test");
        writeln!(io::stderr(), "SKIPPED {name}, for the kernels that need {lacking}: this CPU has none").unwrap();
    }
    kernels::available()
}

fn on(kernels: Kernels, threads: usize) -> Compute {
    compute(&Device::Cpu, Kind::Float, kernels, threads)
}

fn values(shape: &[i64], seed: f64) -> Tensor {
    noise(&on(Kernels::Plain, 1), shape, Kind::Float, seed)
}

/// Two backgrounds. Each frame but the first two has a spot of its own, some as small as one pixel in a corner.
fn frames(samples: i64) -> FrameBatch {
    let store = (values(&[2, SIDE, SIDE], 1.0) * 100.0 + 100.0).to_kind(Kind::Uint8).repeat([6, 1, 1]);
    let spots =
        [(0, 0, 1), (83, 83, 1), (0, 83, 1), (83, 0, 1), (40, 41, 1), (9, 66, 5), (30, 2, 9), (33, 5, 9), (70, 60, 14)];
    for (frame, (y, x, size)) in (2..).zip(spots) {
        let _ = store.get(frame).narrow(0, y, size).narrow(1, x, size).fill_(255);
    }
    FrameBatch::new(store, (values(&[samples, 5], 2.0).abs() * 11.9).to_kind(Kind::Int64))
}

/// The same frames as tiles. Earlier frames of noise have used up the numbers that fit in 16 bits.
fn tiled(frames: &FrameBatch) -> FrameBatch {
    let mut tiled = TiledFrames::new(400);
    let noise = (values(&[380, SIDE, SIDE], 5.0) * 127.0 + 128.0).to_kind(Kind::Uint8);
    for (first, store) in [(20, noise), (0, frames.store.select(&Tensor::arange(12, tch::kind::INT64_CPU)))] {
        with_host_bytes(&store, |all| {
            (first..).zip(all.as_chunks().0).for_each(|(row, frame)| tiled.write(row, frame))
        });
    }
    assert!(tiled.numbers(0)[0] > u16::MAX.into());
    FrameBatch { store: FrameStore::Tiled(Arc::new(tiled.into())), rows: frames.rows.shallow_clone() }
}

fn windows(sizes: &[(usize, usize)]) -> Vec<PatchWindow> {
    sizes.iter().map(|&(width, stride)| PatchWindow { width, stride }).collect()
}

fn assert_results_are_libtorchs<const FRAMES: usize, const BLOCK: usize, const HALVED: bool>(
    samples: i64,
    windows: &[PatchWindow],
    channels: &[i64],
    slope: f64,
) {
    let (plain, frames) = (on(Kernels::Plain, 1), &frames(samples));
    let window = FrameWindow { first: 1, count: FRAMES as i64, halved: HALVED, block: BLOCK as i64 };
    let shrink = if HALVED { 2 } else { 1 };
    let grey = frames.select(1, FRAMES as i64).to_kind(Kind::Float).avg_pool2d(shrink, shrink, 0, false, true, None);
    let offsets = Tensor::arange((SIDE / shrink).pow(2), tch::kind::FLOAT_CPU).remainder(11).view([SIDE / shrink; 2]);
    let mut y = space_to_depth(&((grey - &offsets) / 64.0).clamp_max(3.0), BLOCK as i64);
    let (mean, mut parameters) = (&crate::to_vec(&offsets), Vec::new());
    for (k, &outputs) in channels.iter().enumerate() {
        let (width, stride) = windows.get(k).map_or((y.size()[1], 1), |it| (it.width as i64, it.stride as i64));
        let shapes = [&[width, width, y.size()[3], outputs][..], &[outputs]];
        let [weight, bias] = shapes.map(|shape| (values(shape, 3.0) * 0.1).set_requires_grad(true));
        let sums = plain.convolve(&y, &weight.movedim(-1, 0).contiguous(), Window::new(stride, 0));
        y = plain.activate(sums, &bias, slope);
        parameters.extend([weight, bias]);
    }
    let (y, dy) = (y.flatten(1, 3), values(&[samples, channels[windows.len()]], 4.0));
    let mut right = Tensor::run_backward(&[(&y * &dy).sum(None)], &parameters, false, false);
    right.push(y.detach());

    let layers = Vec::from_iter(parameters.chunks(2).map(|it| PatchLayer { weight: &it[0], bias: &it[1], slope }));
    let results = |((kernels, threads), frames)| {
        let compute = &on(Kernels::Fused, threads);
        let patches = Patches::by(kernels, frames, Cells { window, mean, scale: &[1.0 / 64.0], limit: 3.0 }, windows);
        let mut outputs = patches.forward(compute, &layers);
        let gradients = patches.backward(compute, &layers, &outputs, dy.copy());
        Vec::from_iter(gradients.into_iter().flatten().chain(outputs.pop()))
    };
    let all = Vec::from_iter(builds().chain(builds()).zip([3, 1]).zip([frames, &tiled(frames)]).map(results));
    for found in &all {
        assert!(found == &all[0] && found.len() == right.len(), "threads, vectors or tiles changed a bit");
        for (found, right) in found.iter().zip(&right) {
            assert!(((found - right).norm() / right.norm()).double_value(&[]) < 1e-5, "{:?}", right.size());
        }
    }
}

#[test]
fn results_are_libtorchs_and_the_same_with_any_threads_and_vectors() {
    // The second group has six samples.
    assert_results_are_libtorchs::<2, 3, true>(134, &windows(&[(2, 1), (3, 2)]), &[16, 32, 80], 0.0);
    assert_results_are_libtorchs::<4, 4, false>(9, &windows(&[(2, 1), (4, 2), (3, 1)]), &[32, 64, 48, 128], 0.2);
    // These skip the zeros of a convolution's input, and of a dense layer's.
    assert_results_are_libtorchs::<2, 3, true>(70, &windows(&[(2, 1), (3, 2)]), &[48, 64, 128], 0.0);
    assert_results_are_libtorchs::<2, 3, true>(40, &windows(&[(2, 1), (3, 2)]), &[16, 32, 192], 0.0);
    // The windows leave out the map's last two lines.
    assert_results_are_libtorchs::<1, 4, false>(1, &windows(&[(4, 3)]), &[16, 16], 1.0);
    assert_results_are_libtorchs::<3, 2, false>(3, &windows(&[(3, 3), (3, 2)]), &[16, 16, 16], 0.0);
    assert_results_are_libtorchs::<4, 2, true>(3, &windows(&[(2, 1), (5, 4)]), &[16, 16, 16], 0.0);
    assert_results_are_libtorchs::<3, 1, true>(3, &windows(&[(5, 4)]), &[16, 16], 0.0);
}

#[test]
fn a_patch_that_repeats_has_one_row() {
    // The third frame is the first with another pixel in its corner, which one window of each layer sees.
    let frames = &FrameBatch { rows: Tensor::from_slice(&[0i64, 2, 0, 2, 2]).view([5, 1]), ..frames(1) };
    for kernels in builds() {
        let cells = Cells {
            window: FrameWindow { first: 0, count: 1, halved: false, block: 4 },
            mean: &[0.0],
            scale: &[1.0],
            limit: 255.0,
        };
        let patches = Patches::by(kernels, frames, cells, &windows(&[(2, 1), (4, 2)]));
        let rows = Vec::from_iter(patches.wirings.iter().map(|wiring| wiring.lines[wiring.lines.len() - 1]));
        assert_eq!((patches.cells.len() / 16, rows), (21 * 21 + 1, vec![20 * 20 + 1, 9 * 9 + 1, 5]));
    }
}

#[test]
fn samples_share_a_class_exactly_if_they_are_equal_even_where_their_hashes_collide() {
    use std::hash::BuildHasher;
    let random = |key| foldhash::fast::FixedState::with_seed(1).hash_one(key);
    // Among a hundred distinct samples, some two have the same hash in half of the turns.
    for (turn, kernels) in (0..400usize).flat_map(|turn| builds().map(move |kernels| (turn, kernels))) {
        let (samples, count, kinds) = ([128, 128, 64, 32, 16][turn % 5], 1 + turn % 18, [1, 3, 40, 500][turn % 4]);
        // A kind of sample differs from the others in one column alone.
        let number = |column: usize, sample: usize| {
            let kind = random((turn, sample)) as usize % kinds;
            if kind % count == column { random((kind, turn)) as u16 } else { 7 }
        };
        let columns = Vec::from_iter((0..count).map(|k| kernels::Column(std::array::from_fn(|it| number(k, it)))));
        let mut map = map::Map::new(1, 1, 1);
        let found = map.push(kernels, &columns, &Vec::from_iter(0..count as u32), samples);
        let mut firsts = Vec::<u8>::new();
        for sample in 0..samples {
            let is_like = |first: &u8| columns.iter().all(|it| it.0[usize::from(*first)] == it.0[sample]);
            let class = firsts.iter().position(is_like).unwrap_or(firsts.len());
            firsts.extend((class == firsts.len()).then_some(sample as u8));
            assert_eq!(usize::from(map.classes[0].0[sample]), class, "sample {sample} at turn {turn}");
        }
        assert_eq!(found.numbers(), firsts);
    }
}

#[test]
fn small_products_are_libtorchs_in_any_layout_and_with_the_same_bits_everywhere() {
    for [m, k, n] in [[1, 1, 1], [3, 18, 256], [32, 256, 1764], [128, 256, 19], [1764, 33, 256], [50, 1764, 48]] {
        let layouts = |rows, columns, seed| [values(&[rows, columns], seed), values(&[columns, rows], seed).tr()];
        for (a, b) in layouts(m, k, 1.0).iter().flat_map(|a| layouts(k, n, 2.0).map(|b| (a, b))) {
            let by =
                |kernels| [1, 3].map(|threads| on(Kernels::Fused, threads).small_product_by(kernels, a, &b).unwrap());
            let products = Vec::from_iter(builds().flat_map(by));
            let right = a.to_kind(Kind::Double).mm(&b.to_kind(Kind::Double)).to_kind(Kind::Float);
            assert!(
                products.iter().all(|it| it.allclose(&right, 1e-4, 1e-3, false) && *it == products[0]),
                "{m} {k} {n}"
            );
        }
    }
}
