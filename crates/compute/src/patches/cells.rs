//! Finding the distinct cells of a batch, which the first layer reads: by their pixels, or by the numbers of their tiles.

use std::array::from_fn;

use srex_spaces::{PIXELS, SIDE};

use super::kernels::{Column, GROUP, Kernels, ZEROS};
use super::map::Map;
use crate::frames::numbers;
use crate::tiled::{ACROSS, TILE};
use crate::{FrameBatch, FrameStore, FrameWindow, TiledFrames, with_host_bytes};

/// How states are cut into the cells that the first layer reads.
pub struct Cells<'a> {
    pub window: FrameWindow,
    /// An input is a pixel's grey level less its `mean`, times its `scale`, and no further from 0 than `limit`. Each list
    /// has a number for each pixel, row by row, or one for all.
    pub mean: &'a [f32],
    pub scale: &'a [f32],
    pub limit: f32,
}

/// How stored frames are read into columns of numbers, which are equal in two samples only where their cells are. The
/// sizes are constants, so that the loops over a cell are unrolled.
trait Reader<const BLOCK: usize> {
    /// The side of a frame as the network sees it.
    const SIDE: usize;
    /// Those of `Kernels::read_line`.
    const LINE_BYTES: usize;
    const HALVED: bool;
    /// The lines that are read for each line of cells.
    const LINES: usize;

    /// The grey levels of one frame's part of the cell at `x`, from the columns of that frame's lines.
    fn greys(&self, lines: &[Column], x: usize, sample: usize) -> [[f32; BLOCK]; BLOCK];

    /// Starts to bring what `greys` will read into the cache.
    fn fetch(&self, _lines: &[Column], _x: usize, _sample: usize) {}
}

struct ByPixels<const HALVED: bool>;

impl<const BLOCK: usize, const HALVED: bool> Reader<BLOCK> for ByPixels<HALVED> {
    const SIDE: usize = if HALVED { SIDE / 2 } else { SIDE };
    const LINE_BYTES: usize = SIDE;
    const HALVED: bool = HALVED;
    const LINES: usize = BLOCK;

    #[inline(always)]
    fn greys(&self, lines: &[Column], x: usize, sample: usize) -> [[f32; BLOCK]; BLOCK] {
        const { assert!(HALVED || BLOCK.is_multiple_of(2)) };
        let grey = |line: usize, pixel: usize| match HALVED {
            true => 0.25 * f32::from(lines[line * SIDE / 2 + pixel].0[sample]),
            false => lines[(line * SIDE + pixel) / 2].0[sample].to_le_bytes()[pixel % 2].into(),
        };
        let mut greys = [[0.0; BLOCK]; BLOCK];
        (0..BLOCK * BLOCK).for_each(|k| greys[k / BLOCK][k % BLOCK] = grey(k / BLOCK, x * BLOCK + k % BLOCK));
        greys
    }
}

/// A halved tile is a cell, so a cell is told by the two halves of each frame's number for it.
impl Reader<{ TILE / 2 }> for TiledFrames {
    const SIDE: usize = SIDE / 2;
    const LINE_BYTES: usize = ACROSS * size_of::<u32>();
    const HALVED: bool = false;
    const LINES: usize = 1;

    #[inline(always)]
    fn greys(&self, line: &[Column], x: usize, sample: usize) -> [[f32; TILE / 2]; TILE / 2] {
        const EVEN: u64 = 0x00ff_00ff_00ff;
        let pairs = |[a, b, c, d, e, f]: [u8; TILE]| {
            let line = u64::from_le_bytes([a, b, c, d, e, f, 0, 0]);
            (line & EVEN) + (line >> 8 & EVEN)
        };
        let (tile, mut greys) = (self.tile(number(line, x, sample)), [[0.0; TILE / 2]; TILE / 2]);
        for (greys, &[upper, lower]) in greys.iter_mut().zip(tile.as_chunks().0) {
            let sums = pairs(upper) + pairs(lower);
            greys.iter_mut().enumerate().for_each(|(k, grey)| *grey = 0.25 * f32::from((sums >> (16 * k)) as u16));
        }
        greys
    }

    #[inline(always)]
    fn fetch(&self, line: &[Column], x: usize, sample: usize) {
        TiledFrames::fetch(self, number(line, x, sample));
    }
}

#[inline(always)]
fn number(line: &[Column], x: usize, sample: usize) -> u32 {
    u32::from(line[2 * x].0[sample]) | u32::from(line[2 * x + 1].0[sample]) << 16
}

impl Cells<'_> {
    /// The map of cells, and their rows. `groups` has the number of samples in each.
    pub(super) fn find(
        &self,
        kernels: &Kernels,
        batch: &FrameBatch,
        groups: &[usize],
        next_stride: usize,
    ) -> (Map, Vec<f32>) {
        let FrameWindow { first, count, block, halved } = self.window;
        // The start of each sample's frame, by group and frame. The last group is filled up with the last sample.
        let starts = |rows: &tch::Tensor, first: i64, start: &dyn Fn(usize) -> *const u8| {
            let (each, rows) = (rows.size()[1] as usize, numbers(rows));
            let row =
                |sample: usize, frame: i64| rows[(sample * each).min(rows.len() - each) + (first + frame) as usize];
            let of_frame = |group: usize, frame| from_fn(|k| start(row(group * GROUP + k, frame) as usize));
            Vec::from_iter((0..groups.len()).flat_map(|group| (0..count).map(move |frame| of_frame(group, frame))))
        };
        if let FrameStore::Tiled(tiled) = &batch.store
            && halved
            && block as usize == TILE / 2
        {
            let tiled = &*tiled.read().expect("no writer panicked");
            let frames = &starts(&batch.rows, first, &|row| tiled.numbers(row).as_ptr().cast());
            // SAFETY: each of these has a number for each tile.
            return unsafe { self.find_by(tiled, kernels, frames, groups, next_stride) };
        }
        let whole = batch.whole(first, count);
        with_host_bytes(&whole.store, |store| {
            let frames = &starts(&whole.rows, whole.first, &|row| store.as_chunks::<PIXELS>().0[row].as_ptr());
            // SAFETY: these are whole frames.
            unsafe {
                match (block, halved) {
                    (1, true) => self.find_by::<1, _>(&ByPixels::<true>, kernels, frames, groups, next_stride),
                    (2, true) => self.find_by::<2, _>(&ByPixels::<true>, kernels, frames, groups, next_stride),
                    (3, true) => self.find_by::<3, _>(&ByPixels::<true>, kernels, frames, groups, next_stride),
                    (2, false) => self.find_by::<2, _>(&ByPixels::<false>, kernels, frames, groups, next_stride),
                    (4, false) => self.find_by::<4, _>(&ByPixels::<false>, kernels, frames, groups, next_stride),
                    _ => panic!("{:?} has no patches", self.window),
                }
            }
        })
    }

    /// # Safety
    /// Each pointer must be to a frame of the kind that `reader` reads.
    unsafe fn find_by<const BLOCK: usize, R: Reader<BLOCK>>(
        &self,
        reader: &R,
        kernels: &Kernels,
        frames: &[[*const u8; GROUP]],
        groups: &[usize],
        next_stride: usize,
    ) -> (Map, Vec<f32>) {
        let (side, count) = (R::SIDE / BLOCK, self.window.count as usize);
        // The columns that a line is read into, those of them that a cell has, and the bytes from one line to the next.
        let (line, across, step) = (R::LINE_BYTES / 2, R::LINE_BYTES / 2 / side, R::LINE_BYTES << u8::from(R::HALVED));
        let (mut map, strip_bytes) = (Map::new(side, next_stride, groups.len()), R::LINES * step);
        // Room for some distinct cells at each place, which most batches do not outgrow.
        let mut cells = Vec::with_capacity(16 * groups.len() * count * side * side);
        // A strip is a line of cells. For each group, this holds its lines, frame by frame.
        let mut strips = vec![ZEROS; groups.len() * count * R::LINES * line];
        let in_cell = (0..count * R::LINES).flat_map(|k| (0..across).map(move |x| (k * line + x) as u32));
        let (in_cell, all_frames) = (Vec::from_iter(in_cell), frames.as_flattened());
        let prefetch = |frames: &[*const u8], strip: usize| {
            // SAFETY: a prefetch reads nothing.
            unsafe { (kernels.prefetch)(frames.as_ptr(), frames.len(), strip * strip_bytes, (strip + 1) * strip_bytes) }
        };
        prefetch(all_frames, 0);
        for strip in 0..side {
            // The frames lie anywhere in the replay. The next strip of a few is fetched at each turn of the loops below.
            let turns = groups.len() * (count * R::LINES + side);
            let mut ahead = all_frames.chunks(all_frames.len().div_ceil(turns)).filter(|_| strip + 1 < side);
            for (k, columns) in strips.chunks_exact_mut(line).enumerate() {
                let (frames, first) = (&frames[k / R::LINES], (strip * R::LINES + k % R::LINES) * step);
                // SAFETY: the line is within a frame.
                unsafe { (kernels.read_line)(frames.as_ptr(), first, R::LINE_BYTES, R::HALVED, columns.as_mut_ptr()) };
                ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
            }
            // The place, the lines and the sample of each frame's part of each distinct cell.
            let mut parts = Vec::with_capacity(side * groups.len() * GROUP * count);
            for place in 0..side {
                let x = map.order[place];
                for (columns, &samples) in strips.chunks_exact(count * R::LINES * line).zip(groups) {
                    for sample in map.push(kernels, &columns[x * across..], &in_cell, samples) {
                        for lines in columns.chunks_exact(R::LINES * line) {
                            reader.fetch(lines, x, sample);
                            parts.push((x, lines, sample));
                        }
                    }
                    ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
                }
            }
            let [means, scales] = [self.mean, self.scale].map(|of_pixels| {
                let at = |y: usize, x: usize| of_pixels[((strip * BLOCK + y) * R::SIDE + x).min(of_pixels.len() - 1)];
                let of_cell = |x| -> [[f32; BLOCK]; BLOCK] { from_fn(|y| from_fn(|k| at(y, x * BLOCK + k))) };
                Vec::from_iter((0..side).map(of_cell))
            });
            let limit = self.limit;
            cells.extend(parts.into_iter().map(|(x, lines, sample)| {
                let (mut part, means, scales) = (reader.greys(lines, x, sample), means[x], scales[x]);
                for (k, value) in part.as_flattened_mut().iter_mut().enumerate() {
                    *value = ((*value - means.as_flattened()[k]) * scales.as_flattened()[k]).clamp(-limit, limit);
                }
                part
            }));
        }
        (map, cells.into_flattened().into_flattened())
    }
}
