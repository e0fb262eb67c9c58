//! The operations that have a kernel of their own. Without kernels, or in formats and shapes that its kernel does not
//! take, each is computed by its twin in `plain`.
//!
//! Every launch is safe for the same reason: its counts are taken from the shapes of its tensors, after checks that
//! those agree.

use srex_spaces::shape::{SIDE, STACK};
use tch::Kind::{Float, Int64, Uint8};
use tch::Tensor;

use crate::launch::Argument::{Count, Data, Null, Real};
use crate::launch::{Launcher, divide_up};
use crate::{Compute, THIN_WIDTH, plain};

/// The values that a kernel's thread moves at once.
const PACK: i64 = 8;
const TAPS: i64 = THIN_WIDTH * THIN_WIDTH;

/// A few frames for each sample of a batch, picked out of a store.
pub struct Frames {
    /// `[N, 84, 84]`, bytes.
    pub store: Tensor,
    /// `[B, K]`: for each sample, K rows of the store.
    pub rows: Tensor,
}

impl Frames {
    /// Each sample's `count` frames from its `first` on: `[B, count, 84, 84]`, bytes.
    pub fn select(&self, first: i64, count: i64) -> Tensor {
        self.store.index_select(0, &self.rows.narrow(1, first, count).flatten(0, 1)).view([-1, count, SIDE, SIDE])
    }

    /// N, B and K, for a kernel that reads up to each sample's frame `last`.
    fn sizes(&self, last: i64) -> (i64, i64, i64) {
        let (store, rows) = (self.store.size(), self.rows.size());
        assert!(store[0] > 0 && store[1..] == [SIDE, SIDE] && rows.len() == 2 && (0..rows[1]).contains(&last));
        (store[0], rows[0], rows[1])
    }
}

/// The p of a p-norm.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    One = 1,
    Two = 2,
}

/// The constants of centred RMSProp.
#[derive(Clone, Copy, Debug)]
pub struct RmsProp {
    pub rate: f64,
    pub decay: f64,
    pub epsilon: f64,
}

/// A wide weight with RMSProp's averages of its gradient and of that squared, and with its narrow copy if it has one.
#[derive(Clone, Copy)]
pub struct Tracked<'a> {
    pub weight: &'a Tensor,
    pub mean: &'a Tensor,
    pub square: &'a Tensor,
    pub copy: Option<&'a Tensor>,
}

fn length(tensor: &Tensor) -> i64 {
    tensor.numel() as i64
}

/// B and S of square maps `[B, S, S, channels]`.
fn square_maps(maps: &Tensor, channels: i64) -> (i64, i64) {
    let size = maps.size();
    assert_eq!(size[1..], [size[1], size[1], channels]);
    (size[0], size[1])
}

impl Compute {
    /// The launcher, if `y` has narrow rows of whole packs; and the packs in a row.
    fn packed(&self, y: &Tensor) -> Option<(&Launcher, i64)> {
        let columns = *y.size().last()?;
        self.launcher
            .as_ref()
            .filter(|_| y.kind() == self.compute_dtype() && columns % PACK == 0)
            .map(|it| (it, columns / PACK))
    }

    /// Each sample's four frames from its `first` on, over 255, compute_dtype, and laid out by `space_to_depth` with a
    /// `block` of 2 or 4.
    pub fn gather(&self, frames: &Frames, first: i64, block: i64) -> Tensor {
        let Some(launcher) = &self.launcher else {
            return plain::gather(frames, first, block, self.master_dtype()).to_kind(self.compute_dtype());
        };
        assert!(matches!(block, 2 | 4));
        let (stored, batch, stride) = frames.sizes(first + STACK - 1);
        let out = self.empty(&[batch, SIDE / block, SIDE / block, STACK * block * block], self.compute_dtype());
        let packs = length(&out) / PACK;
        let source = [Data(&frames.store, Uint8), Count(stored), Data(&frames.rows, Int64), Count(stride)];
        let rest = [Count(first), Count(block), Data(&out, self.compute_dtype()), Count(packs)];
        unsafe { launcher.launch(self, c"gather", launcher.blocks(packs), &[source, rest].concat()) };
        out
    }

    /// Adds a wide `bias` along the last axis, then multiplies what is negative by `slope`: 0 is ReLU, 1 is linear.
    pub fn activate(&self, y: Tensor, bias: &Tensor, slope: f64) -> Tensor {
        let Some((launcher, row_packs)) = self.packed(&y) else { return plain::activate(&y, bias, slope) };
        assert_eq!(length(bias), row_packs * PACK);
        let packs = length(&y) / PACK;
        let arguments =
            [Data(&y, self.compute_dtype()), Data(bias, Float), Count(packs), Count(row_packs), Real(slope)];
        unsafe { launcher.launch(self, c"activate", launcher.blocks(packs), &arguments) };
        y
    }

    /// From the gradient of `activate`'s output `y`: that of its input, and rows that sum to that of its bias.
    pub fn activate_backward(&self, dy: Tensor, y: &Tensor, slope: f64) -> (Tensor, Tensor) {
        assert_eq!(dy.size(), y.size());
        let Some((launcher, row_packs)) = self.packed(y) else {
            return plain::activate_backward(dy, y, slope, self.master_dtype());
        };
        let rows = length(y) / (row_packs * PACK);
        let across = ((row_packs as u64).next_power_of_two() as i64).min(8).min(launcher.threads());
        // Each thread of a GPU sums up to 8 rows, and a CPU thread as many as stay in its cache.
        let group = if launcher.threads() == 1 { 256 } else { 8 * launcher.threads() / across };
        let sums = self.empty(&[divide_up(rows, group), row_packs * PACK], Float);
        let blocks = divide_up(rows, group) * divide_up(row_packs, across);
        let tensors = [Data(&dy, self.compute_dtype()), Data(y, self.compute_dtype()), Data(&sums, Float), Count(rows)];
        let layout = [Count(row_packs), Count(across), Count(group), Real(slope)];
        unsafe { launcher.launch(self, c"activate_backward", blocks, &[tensors, layout].concat()) };
        (dy, sums)
    }

    /// Divides each narrow row of `[B, N]` by its norm, giving wide rows. The sum of powers is taken as at least 1e-12.
    pub fn normalise(&self, f: &Tensor, power: Power) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::normalise(&f.to_kind(self.master_dtype()), power) };
        let (rows, columns) = f.size2().expect("features are a matrix");
        let phi = self.empty(&[rows, columns], Float);
        let arguments = [Data(f, self.compute_dtype()), Data(&phi, Float), Count(columns), Count(power as i64)];
        unsafe { launcher.launch(self, c"normalise", rows, &arguments) };
        phi
    }

    /// The narrow gradient of `normalise`'s input `f`, from the wide one of its output.
    pub fn normalise_backward(&self, f: &Tensor, dphi: &Tensor, power: Power) -> Tensor {
        assert_eq!(f.size(), dphi.size());
        let Some(launcher) = &self.launcher else {
            return plain::normalise_backward(&f.to_kind(self.master_dtype()), dphi, power).to_kind(f.kind());
        };
        let (df, (rows, columns)) = (f.empty_like(), f.size2().expect("features are a matrix"));
        let compute_dtype = self.compute_dtype();
        let arguments =
            [Data(f, compute_dtype), Data(dphi, Float), Data(&df, compute_dtype), Count(columns), Count(power as i64)];
        unsafe { launcher.launch(self, c"normalise_backward", rows, &arguments) };
        df
    }

    /// Finishes a transposed convolution to one channel. Narrow `taps` `[B, S, S, 36]` hold what each input pixel adds
    /// to the 6×6 output pixels that it reaches. Returns their wide sums plus `bias`, `[B, S′, S′, 1]`.
    pub fn fold(&self, taps: &Tensor, bias: &Tensor, padding: i64) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::fold(taps, bias, padding) };
        let ((batch, side), bias) = (square_maps(taps, TAPS), &bias.view([1]));
        let y = self.empty(&[batch, plain::widened(side, padding), plain::widened(side, padding), 1], Float);
        let tensors = [Data(taps, self.compute_dtype()), Data(bias, Float), Data(&y, Float)];
        let sizes = [Count(length(&y)), Count(side), Count(padding)];
        unsafe { launcher.launch(self, c"fold", launcher.blocks(length(&y)), &[tensors, sizes].concat()) };
        y
    }

    /// The gradient of `fold`'s taps, whose side is `side`, from that of its output.
    pub fn unfold(&self, dy: &Tensor, side: i64, padding: i64) -> Tensor {
        let Some(launcher) = &self.launcher else {
            return plain::unfold(dy, side, padding).to_kind(self.compute_dtype());
        };
        let (batch, wide) = square_maps(dy, 1);
        assert_eq!(wide, plain::widened(side, padding));
        let taps = self.empty(&[batch, side, side, TAPS], self.compute_dtype());
        let packs = length(&taps) / 4;
        let arguments = [Data(dy, Float), Data(&taps, self.compute_dtype()), Count(packs), Count(side), Count(padding)];
        unsafe { launcher.launch(self, c"unfold", launcher.blocks(packs), &arguments) };
        taps
    }

    /// A transposed convolution from one channel to one, all wide: `[B, S, S, 1]` to `[B, S′, S′, 1]`.
    pub fn spread(&self, x: &Tensor, weight: &Tensor, bias: &Tensor, padding: i64) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::spread(x, weight, bias, padding) };
        let ((batch, side), weight, bias) = (square_maps(x, 1), &weight.view([TAPS]), &bias.view([1]));
        let y = self.empty(&[batch, plain::widened(side, padding), plain::widened(side, padding), 1], Float);
        let tensors = [x, weight, bias, &y].map(|tensor| Data(tensor, Float));
        let arguments = [&tensors[..], &[Count(length(&y)), Count(side), Count(padding)]].concat();
        unsafe { launcher.launch(self, c"spread", launcher.blocks(length(&y)), &arguments) };
        y
    }

    /// From the gradient of `spread`'s output: that of its input `x`, and rows of 36 that sum to that of its weight.
    pub fn spread_backward(&self, dy: &Tensor, x: &Tensor, weight: &Tensor, padding: i64) -> (Tensor, Tensor) {
        let Some(launcher) = &self.launcher else { return plain::spread_backward(dy, x, weight, padding) };
        let ((batch, side), weight) = (square_maps(x, 1), &weight.view([TAPS]));
        assert_eq!(square_maps(dy, 1), (batch, plain::widened(side, padding)));
        let (dx, sums) = (x.empty_like(), self.empty(&[batch, TAPS], Float));
        let tensors = [dy, x, weight, &dx, &sums].map(|tensor| Data(tensor, Float));
        let arguments = [&tensors[..], &[Count(length(x)), Count(side), Count(padding)]].concat();
        unsafe { launcher.launch(self, c"spread_backward", batch, &arguments) };
        (dx, sums)
    }

    /// The error of a wide `prediction` `[B, 84, 84, 1]` against each sample's frame `column`, in grey levels. Returns
    /// the error times `scale`, and each sample's sum of squared errors.
    pub fn pixel_error(&self, prediction: &Tensor, frames: &Frames, column: i64, scale: f64) -> (Tensor, Tensor) {
        let Some(launcher) = &self.launcher else { return plain::pixel_error(prediction, frames, column, scale) };
        let (stored, batch, stride) = frames.sizes(column);
        assert_eq!(square_maps(prediction, 1), (batch, SIDE));
        let (scaled, squares) = (prediction.empty_like(), self.empty(&[batch], Float));
        let source = [Data(prediction, Float), Data(&frames.store, Uint8), Count(stored), Data(&frames.rows, Int64)];
        let rest = [Count(stride), Count(column), Real(scale), Data(&scaled, Float), Data(&squares, Float)];
        unsafe { launcher.launch(self, c"pixel_error", batch, &[&source[..], &rest].concat()) };
        (scaled, squares)
    }

    /// One step of centred RMSProp as TensorFlow 1 defines it, which also refreshes the weight's narrow copy:
    /// θ ← θ − rate · g / √(max(v − m², 0) + ε). The gradient is narrow if there is a copy, and otherwise wide.
    pub fn rmsprop(&self, tracked: Tracked, gradient: &Tensor, settings: RmsProp) {
        let Some(launcher) = &self.launcher else { return plain::rmsprop(tracked, gradient, settings) };
        let (Tracked { weight, mean, square, copy }, count) = (tracked, length(gradient));
        assert!([weight, mean, square].into_iter().chain(copy).all(|tensor| length(tensor) == count));
        let gradient = Data(gradient, if copy.is_some() { self.compute_dtype() } else { Float });
        let copy = copy.map_or(Null, |copy| Data(copy, self.compute_dtype()));
        let tensors = [gradient, Data(weight, Float), Data(mean, Float), Data(square, Float), copy];
        let numbers = [Count(count), Real(settings.rate), Real(1.0 - settings.decay), Real(settings.epsilon)];
        unsafe {
            launcher.launch(
                self,
                c"rmsprop",
                launcher.blocks(divide_up(count, PACK)),
                &[&tensors[..], &numbers].concat(),
            )
        };
    }
}
