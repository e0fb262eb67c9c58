//! The operations that have a kernel of their own. Without kernels, or in formats and shapes that its kernel does not
//! take, each is computed by its twin in `plain`.
//!
//! Activations and their gradients are in the compute dtype, and biases in the master dtype.
//!
//! Every launch is safe for the same reason: its counts are taken from the shapes of its tensors, after checks that
//! those agree.

use srex_spaces::shape::{SIDE, STACK};
use tch::Kind::{Float, Int64, Uint8};
use tch::Tensor;

use crate::frames::WholeFrames;
use crate::launch::Argument::{self, Count, Data, Real};
use crate::launch::{PACK, length};
use crate::launcher::{Launcher, divide_up};
use crate::plain::LAYER_NORM_EPSILON;
use crate::{Compute, FrameBatch, FrameWindow, Power, THIN_WIDTH, plain, space_to_depth};

const TAPS: i64 = THIN_WIDTH * THIN_WIDTH;

/// B and S of square maps `[B, S, S, channels]`.
fn square_maps(maps: &Tensor, channels: i64) -> (i64, i64) {
    let size = maps.size();
    assert_eq!(size[1..], [size[1], size[1], channels]);
    (size[0], size[1])
}

/// The arguments by which a kernel finds frames.
fn source(WholeFrames { store, rows, first }: &WholeFrames) -> [Argument<'_>; 5] {
    [Data(store, Uint8), Count(store.size()[0]), Data(rows, Int64), Count(rows.size()[1]), Count(*first)]
}

impl Compute {
    /// The launcher, if `y` is in the compute dtype and has rows of whole packs; and the packs in a row.
    fn packed(&self, y: &Tensor) -> Option<(&Launcher, i64)> {
        let columns = *y.size().last()?;
        self.launcher
            .as_ref()
            .filter(|_| y.kind() == self.compute_dtype() && columns % PACK == 0)
            .map(|it| (it, columns / PACK))
    }

    /// Whole frames over 255, in the compute dtype.
    pub fn gather(&self, frames: &FrameBatch, FrameWindow { first, count, block, .. }: FrameWindow) -> Tensor {
        let Some(launcher) = self.launcher.as_ref().filter(|_| count == STACK && matches!(block, 2 | 4)) else {
            let grey = space_to_depth(&frames.select(first, count), block).to_kind(self.master_dtype());
            return (grey / 255.0).to_kind(self.compute_dtype());
        };
        let frames = frames.whole(first, count);
        let batch = frames.rows.size()[0];
        let out = self.empty(&[batch, SIDE / block, SIDE / block, STACK * block * block], self.compute_dtype());
        let packs = length(&out) / PACK;
        let rest = [Count(block), Data(&out, self.compute_dtype()), Count(packs)];
        unsafe { launcher.launch(self, c"gather", launcher.blocks(packs), &[&source(&frames)[..], &rest].concat()) };
        out
    }

    /// Halved frames, less `mean` and times `scale`, in the compute dtype.
    pub fn gather_halved(&self, frames: &FrameBatch, window: FrameWindow, mean: &Tensor, scale: f64) -> Tensor {
        let (dtype, FrameWindow { first, count, block, .. }) = (self.compute_dtype(), window);
        let Some(launcher) = self.launcher.as_ref().filter(|_| matches!((count, block), (1, 1) | (2, 3))) else {
            return plain::gather_halved(&frames.select(first, count), block, mean, scale).to_kind(dtype);
        };
        let (batch, frames, half) = (frames.rows.size()[0], frames.whole(first, count), SIDE / 2);
        assert_eq!(mean.size(), [half, half]);
        let out = self.empty(&[batch, half / block, half / block, count * block * block], dtype);
        let items = batch * count * half;
        let rest = [Count(count), Data(mean, Float), Real(scale), Data(&out, dtype), Count(items)];
        unsafe { launcher.launch(self, c"gather_halved", launcher.blocks(items), &[source(&frames), rest].concat()) };
        out
    }

    /// Adds `bias` along the last axis, then multiplies what is negative by `slope`: 0 is ReLU, 1 is linear.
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

    /// Divides each row of `[B, N]` by its norm, from the compute dtype to the master dtype. The sum of powers is taken
    /// as at least 1e-12.
    pub fn normalise(&self, f: &Tensor, power: Power) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::normalise(&f.to_kind(self.master_dtype()), power) };
        let (rows, columns) = f.size2().expect("features are a matrix");
        let phi = self.empty(&[rows, columns], Float);
        let arguments = [Data(f, self.compute_dtype()), Data(&phi, Float), Count(columns), Count(power as i64)];
        unsafe { launcher.launch(self, c"normalise", rows, &arguments) };
        phi
    }

    /// The gradient of `normalise`'s input `f`, from that of its output.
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

    /// Gives each row of `[B, N]` a mean of 0 and a variance of 1, multiplies each column by its `weight`, and goes on
    /// as `activate` does. `weight` is in the master dtype.
    pub fn layer_norm(&self, x: &Tensor, weight: &Tensor, bias: &Tensor, slope: f64) -> Tensor {
        let Some((launcher, packs)) = self.packed(x) else { return plain::layer_norm(x, weight, bias, slope) };
        assert!(length(weight) == packs * PACK && length(bias) == packs * PACK);
        let (y, dtype) = (x.empty_like(), self.compute_dtype());
        let tensors = [Data(x, dtype), Data(weight, Float), Data(bias, Float), Data(&y, dtype)];
        let arguments = [&tensors[..], &[Count(packs), Real(LAYER_NORM_EPSILON), Real(slope)]].concat();
        unsafe { launcher.launch(self, c"layer_norm", length(x) / (packs * PACK), &arguments) };
        y
    }

    /// From the gradient before `layer_norm`'s bias: that of its input `x`, and rows that sum to that of its weight.
    pub fn layer_norm_backward(&self, x: &Tensor, weight: &Tensor, dz: &Tensor) -> (Tensor, Tensor) {
        let Some((launcher, packs)) = self.packed(x) else { return plain::layer_norm_backward(x, weight, dz) };
        assert!(length(weight) == packs * PACK && length(dz) == length(x));
        let (dx, rows, dtype) = (x.empty_like(), self.empty(&x.size(), Float), self.compute_dtype());
        let tensors = [Data(x, dtype), Data(weight, Float), Data(dz, dtype), Data(&dx, dtype), Data(&rows, Float)];
        let arguments = [&tensors[..], &[Count(packs), Real(LAYER_NORM_EPSILON)]].concat();
        unsafe { launcher.launch(self, c"layer_norm_backward", length(x) / (packs * PACK), &arguments) };
        (dx, rows)
    }

    /// From a value and then A advantages, `[B, 1 + A]`, to the value plus each advantage less their mean. All are in the
    /// master dtype.
    pub fn dueling(&self, parts: &Tensor) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::dueling(parts) };
        let (rows, columns) = parts.size2().expect("values are a matrix");
        let q = self.empty(&[rows, columns - 1], Float);
        let arguments = [Data(parts, Float), Data(&q, Float), Count(rows), Count(columns - 1)];
        unsafe { launcher.launch(self, c"dueling", launcher.blocks(rows), &arguments) };
        q
    }

    /// The gradient of `dueling`'s input, from that of its output.
    pub fn dueling_backward(&self, dq: &Tensor) -> Tensor {
        let Some(launcher) = &self.launcher else { return plain::dueling_backward(dq) };
        let (rows, actions) = dq.size2().expect("values are a matrix");
        let dparts = self.empty(&[rows, actions + 1], Float);
        let arguments = [Data(dq, Float), Data(&dparts, Float), Count(rows), Count(actions)];
        unsafe { launcher.launch(self, c"dueling_backward", launcher.blocks(rows), &arguments) };
        dparts
    }

    /// Finishes a transposed convolution to one channel. `taps` `[B, S, S, 36]` hold what each input pixel adds
    /// to the 6×6 output pixels that it reaches. Returns their sums plus `bias`, `[B, S′, S′, 1]`, in the master dtype.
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
        let (batch, out_side) = square_maps(dy, 1);
        assert_eq!(out_side, plain::widened(side, padding));
        let taps = self.empty(&[batch, side, side, TAPS], self.compute_dtype());
        let packs = length(&taps) / 4;
        let arguments = [Data(dy, Float), Data(&taps, self.compute_dtype()), Count(packs), Count(side), Count(padding)];
        unsafe { launcher.launch(self, c"unfold", launcher.blocks(packs), &arguments) };
        taps
    }

    /// A transposed convolution from one channel to one, in the master dtype: `[B, S, S, 1]` to `[B, S′, S′, 1]`.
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

    /// The squared error of `prediction` `[B, 84, 84, 1]` against each sample's frame `column`, in grey levels, with
    /// each pixel's multiplied by `weight`. Returns the gradient, and each sample's sum.
    pub fn pixel_error(&self, prediction: &Tensor, frames: &FrameBatch, column: i64, weight: f64) -> (Tensor, Tensor) {
        let Some(launcher) = &self.launcher else { return plain::pixel_error(prediction, frames, column, weight) };
        let (batch, frames) = (frames.rows.size()[0], frames.whole(column, 1));
        assert_eq!(square_maps(prediction, 1), (batch, SIDE));
        let (gradient, losses) = (prediction.empty_like(), self.empty(&[batch], Float));
        let rest = [Real(weight), Data(&gradient, Float), Data(&losses, Float)];
        let arguments = [&[Data(prediction, Float)][..], &source(&frames), &rest].concat();
        unsafe { launcher.launch(self, c"pixel_error", batch, &arguments) };
        (gradient, losses)
    }
}
