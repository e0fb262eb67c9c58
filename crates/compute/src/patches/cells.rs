//! Finding the distinct cells of a batch, which the first layer reads: by their pixels, or by the numbers of their tiles.

use std::array::from_fn;

use srex_spaces::{PIXELS, SIDE};

use super::kernels::{Column, Kernels, TileCells, ZEROS, filled_up};
use super::map::Map;
use super::sizes::GROUP;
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

    /// Adds the inputs that some samples have in a cell to `inputs`.
    fn add_inputs(&self, kernels: &Kernels, cell: &Cell<BLOCK>, samples: &[u8], inputs: &mut Vec<f32>);

    /// Starts to bring into the cache what `add_inputs` will read of the cell at `x`.
    fn fetch(&self, _lines: &[Column], _x: usize, _samples: &[u8]) {}
}

/// One place of a group's frames.
struct Cell<'a, const BLOCK: usize> {
    /// The columns of its strip's lines, frame by frame.
    lines: &'a [Column],
    x: usize,
    /// As in [`Cells`].
    mean: [[f32; BLOCK]; BLOCK],
    scale: [[f32; BLOCK]; BLOCK],
    limit: f32,
}

struct ByPixels<const HALVED: bool>;

impl<const BLOCK: usize, const HALVED: bool> Reader<BLOCK> for ByPixels<HALVED> {
    const SIDE: usize = if HALVED { SIDE / 2 } else { SIDE };
    const LINE_BYTES: usize = SIDE;
    const HALVED: bool = HALVED;
    const LINES: usize = BLOCK;

    fn add_inputs(&self, _: &Kernels, cell: &Cell<BLOCK>, samples: &[u8], inputs: &mut Vec<f32>) {
        const { assert!(HALVED || BLOCK.is_multiple_of(2)) };
        let &Cell { lines, x, mean, scale, limit } = cell;
        for sample in samples.iter().map(|&sample| usize::from(sample) % GROUP) {
            for lines in lines.chunks_exact(BLOCK * SIDE / 2) {
                let grey = |line: usize, pixel: usize| match HALVED {
                    true => 0.25 * f32::from(lines[line * SIDE / 2 + pixel].0[sample]),
                    false => lines[(line * SIDE + pixel) / 2].0[sample].to_le_bytes()[pixel % 2].into(),
                };
                let input = |y: usize, k: usize| (grey(y, x * BLOCK + k) - mean[y][k]) * scale[y][k];
                inputs.extend((0..BLOCK * BLOCK).map(|k| input(k / BLOCK, k % BLOCK).clamp(-limit, limit)));
            }
        }
    }
}

/// A halved tile is a cell, so a cell is told by the two halves of each frame's number for it.
impl Reader<{ TILE / 2 }> for TiledFrames {
    const SIDE: usize = SIDE / 2;
    const LINE_BYTES: usize = ACROSS * size_of::<u32>();
    const HALVED: bool = false;
    const LINES: usize = 1;

    fn add_inputs(&self, kernels: &Kernels, cell: &Cell<{ TILE / 2 }>, samples: &[u8], inputs: &mut Vec<f32>) {
        let ((tiles, tile_bytes), frame_columns) = (self.tiles(), 2 * ACROSS);
        let (numbers, frames) = (cell.lines[2 * cell.x..].as_ptr(), cell.lines.len() / frame_columns);
        let [mean, scale] = [&cell.mean, &cell.scale].map(|it| it.as_flattened().as_ptr());
        let cells = TileCells { tiles, tile_bytes, numbers, frames, frame_columns, mean, scale, limit: cell.limit };
        let count = samples.len() * frames * (TILE / 2).pow(2);
        inputs.reserve(count + 1);
        // SAFETY: the numbers were read from these frames, and the inputs have room for what is written.
        unsafe {
            (kernels.halve_tiles)(&cells, samples.as_ptr(), samples.len(), inputs.as_mut_ptr().add(inputs.len()));
            inputs.set_len(inputs.len() + count);
        }
    }

    fn fetch(&self, lines: &[Column], x: usize, samples: &[u8]) {
        for line in lines.as_chunks::<2>().0.chunks_exact(ACROSS) {
            let number = |sample: usize| u32::from(line[x][0].0[sample]) | u32::from(line[x][1].0[sample]) << 16;
            samples.iter().for_each(|&sample| TiledFrames::fetch(self, number(usize::from(sample) % GROUP)));
        }
    }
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
        // Room for every sample's own cell at each place, so that growing copies nothing.
        let mut inputs = Vec::with_capacity(groups.iter().sum::<usize>() * count * R::SIDE * R::SIDE + 1);
        // A strip is a line of cells. For each group, this holds its lines, frame by frame.
        let mut strips = vec![ZEROS; groups.len() * count * R::LINES * line];
        let in_cell = (0..count * R::LINES).flat_map(|k| (0..across).map(move |x| (k * line + x) as u32));
        let in_use = frames.iter().enumerate().flat_map(|(k, frames)| &frames[..groups[k / count]]);
        let (in_cell, all_frames) = (Vec::from_iter(in_cell), &Vec::from_iter(in_use.copied()));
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
                let (samples, columns) = (filled_up(groups[k / R::LINES / count]), columns.as_mut_ptr());
                // SAFETY: the line is within a frame.
                unsafe { (kernels.read_line)(frames.as_ptr(), samples, first, R::LINE_BYTES, R::HALVED, columns) };
                ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
            }
            let mut distinct = Vec::with_capacity(side * groups.len());
            for place in 0..side {
                let x = map.order[place];
                for (lines, &samples) in strips.chunks_exact(count * R::LINES * line).zip(groups) {
                    let samples = map.push(kernels, &lines[x * across..], &in_cell, samples);
                    reader.fetch(lines, x, samples.numbers());
                    distinct.push((x, lines, samples));
                    ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
                }
            }
            for &(x, lines, ref samples) in &distinct {
                let [mean, scale] = [self.mean, self.scale].map(|all| {
                    let at = |y: usize, x: usize| all[((strip * BLOCK + y) * R::SIDE + x).min(all.len() - 1)];
                    from_fn(|y| from_fn(|k| at(y, x * BLOCK + k)))
                });
                let cell = Cell { lines, x, mean, scale, limit: self.limit };
                reader.add_inputs(kernels, &cell, samples.numbers(), &mut inputs);
            }
        }
        (map, inputs)
    }
}
