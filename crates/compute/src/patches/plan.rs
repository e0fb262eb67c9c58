//! Finding a batch's distinct patches, from its pixels up through each layer.

use srex_spaces::{PIXELS, SIDE};

use super::kernels::{self, Column, GROUP, Kernels};
use crate::{FrameBatch, FrameWindow, with_host_bytes};

/// The columns that a line of pixels is read into.
const LINE: usize = SIDE / 2;
const ZEROS: Column = Column([0; GROUP]);

/// How states are cut into the cells that the first layer reads.
pub struct Cells<F> {
    pub window: FrameWindow,
    /// The input that a grey level gives at a pixel. Pixels are numbered row by row.
    pub value: F,
}

/// The same with constant sizes, for which the loops over a cell are unrolled.
struct SizedCells<'a, F, const BLOCK: usize, const HALVED: bool>(&'a Cells<F>);

/// A convolution's square window, which has no padding.
#[derive(Clone, Copy, Debug)]
pub struct PatchWindow {
    pub width: usize,
    pub stride: usize,
}

/// The distinct patches of a batch of states, for some convolutions and the dense layer after them.
pub struct Patches {
    pub(super) kernels: &'static Kernels,
    /// The first layer's input: a row for each distinct cell.
    pub(super) cells: Vec<f32>,
    /// One for each layer.
    pub(super) wirings: Vec<Wiring>,
}

/// Which rows of a layer's input each row of its output is made from.
pub(super) struct Wiring {
    pub window: PatchWindow,
    /// The first row of each line of the input's map and of the output's, and then the number of rows.
    pub input_lines: Vec<u32>,
    pub lines: Vec<u32>,
    /// For each line of the output and each tap, the consecutive rows that the tap passes over.
    pub spans: Vec<[u32; 2]>,
    /// For each row of the output, the row under each tap.
    pub sources: Vec<u32>,
}

/// A square map with a row for each class of equal samples, at each place and in each group. Within a line, the places
/// that one tap of the next layer passes over are next to each other, and so are their rows.
struct Map {
    side: usize,
    /// The x of each place in a line.
    order: Vec<usize>,
    /// By line, place and group: each sample's class, and the row of class 0.
    classes: Vec<Column>,
    starts: Vec<u32>,
}

impl Map {
    fn new(side: usize, next_stride: usize, groups: usize) -> Map {
        let order = (0..next_stride).flat_map(|first| (first..side).step_by(next_stride)).collect();
        let mut starts = Vec::with_capacity(side * side * groups + 1);
        starts.push(0);
        Map { side, order, classes: Vec::with_capacity(side * side * groups), starts }
    }

    /// Adds the next place and group, from the columns that tell its samples apart. Returns a sample of each class.
    fn push(
        &mut self,
        kernels: &Kernels,
        columns: &[Column],
        chosen: &[u32],
        samples: usize,
    ) -> impl Iterator<Item = usize> {
        assert!((1..=GROUP).contains(&samples) && chosen.iter().fold(0, |most, &k| k.max(most)) < columns.len() as u32);
        self.classes.push(ZEROS);
        let (classes, mut firsts) = (self.classes.last_mut().expect("one was just added"), [0; GROUP]);
        // SAFETY: each chosen column exists.
        let count = unsafe {
            (kernels.group_equal)(columns.as_ptr(), chosen.as_ptr(), chosen.len(), samples, classes, &mut firsts)
        };
        self.starts.push(self.starts[self.starts.len() - 1] + count as u32);
        firsts.into_iter().take(count).map(|sample| usize::from(sample) % GROUP)
    }

    fn row(&self, index: u32, sample: usize) -> u32 {
        self.starts[index as usize] + u32::from(self.classes[index as usize].0[sample])
    }

    fn lines(&self) -> Vec<u32> {
        self.starts.iter().copied().step_by(self.classes.len() / self.side).collect()
    }
}

impl Patches {
    /// The batch is on a CPU that `has_patch_kernels`, and the cells' window [has patches](FrameWindow::has_patches).
    pub fn new(frames: &FrameBatch, cells: Cells<impl Fn(f32, usize) -> f32>, convolutions: &[PatchWindow]) -> Patches {
        Patches::by(kernels::available().next().expect("this CPU has the kernels"), frames, cells, convolutions)
    }

    pub(super) fn by<F: Fn(f32, usize) -> f32>(
        kernels: &'static Kernels,
        frames: &FrameBatch,
        cells: Cells<F>,
        convolutions: &[PatchWindow],
    ) -> Patches {
        let FrameWindow { first, count, block, halved } = cells.window;
        let (_, samples, each) = frames.sizes(first + count - 1);
        let (samples, each) = (samples as usize, each as usize);
        let groups = Vec::from_iter((0..samples).step_by(GROUP).map(|first| GROUP.min(samples - first)));
        let stride = |layer: usize| convolutions.get(layer).map_or(1, |window| window.stride);
        let mut rows = vec![0i64; samples * each];
        frames.rows.copy_data(&mut rows, samples * each);
        let (mut map, cells) = with_host_bytes(&frames.store, |store| {
            // The last group is filled up with the last sample.
            let pixels = |group: usize, frame: i64, k: usize| {
                let row = rows[(group * GROUP + k).min(samples - 1) * each + (first + frame) as usize];
                store.as_chunks::<PIXELS>().0[row as usize].as_ptr()
            };
            let of_group = |group| (0..count).map(move |frame| std::array::from_fn(|k| pixels(group, frame, k)));
            let frames = &Vec::from_iter((0..groups.len()).flat_map(of_group));
            // SAFETY: these are whole frames of the store.
            unsafe {
                match (block, halved) {
                    (1, true) => SizedCells::<F, 1, true>(&cells).find(kernels, frames, &groups, stride(0)),
                    (2, true) => SizedCells::<F, 2, true>(&cells).find(kernels, frames, &groups, stride(0)),
                    (3, true) => SizedCells::<F, 3, true>(&cells).find(kernels, frames, &groups, stride(0)),
                    (2, false) => SizedCells::<F, 2, false>(&cells).find(kernels, frames, &groups, stride(0)),
                    (4, false) => SizedCells::<F, 4, false>(&cells).find(kernels, frames, &groups, stride(0)),
                    _ => panic!("{:?} has no patches", cells.window),
                }
            }
        });
        let mut wirings = Vec::new();
        for (layer, &window) in convolutions.iter().enumerate() {
            let mut next = Map::new((map.side - window.width) / window.stride + 1, stride(layer + 1), groups.len());
            wirings.push(wire(kernels, &map, window, &groups, Some(&mut next)));
            map = next;
        }
        wirings.push(wire(kernels, &map, PatchWindow { width: map.side, stride: 1 }, &groups, None));
        Patches { kernels, cells, wirings }
    }
}

impl<F: Fn(f32, usize) -> f32, const BLOCK: usize, const HALVED: bool> SizedCells<'_, F, BLOCK, HALVED> {
    /// The side of a frame as the network sees it, and the bytes that a line of that is read from.
    const SIDE: usize = if HALVED { SIDE / 2 } else { SIDE };
    const LINE_BYTES: usize = PIXELS / Self::SIDE;
    /// The columns that a line of a cell is read into.
    const ACROSS: usize = BLOCK * LINE / Self::SIDE;

    /// The map of cells, and their rows.
    ///
    /// # Safety
    /// Each pointer must be to a whole frame.
    unsafe fn find(
        &self,
        kernels: &Kernels,
        frames: &[[*const u8; GROUP]],
        groups: &[usize],
        next_stride: usize,
    ) -> (Map, Vec<f32>) {
        const { assert!(HALVED || BLOCK.is_multiple_of(2)) };
        let (side, strip_bytes) = (Self::SIDE / BLOCK, BLOCK * Self::LINE_BYTES);
        let (mut map, count) = (Map::new(side, next_stride, groups.len()), self.0.window.count as usize);
        // Room for a few distinct cells at each place, which most batches do not outgrow.
        let mut cells = Vec::with_capacity(8 * groups.len() * count * Self::SIDE * Self::SIDE);
        // A strip is a line of cells. For each group, this holds its lines of pixels, frame by frame.
        let mut strips = vec![ZEROS; groups.len() * count * BLOCK * LINE];
        let in_cell = (0..count * BLOCK).flat_map(|line| (0..Self::ACROSS).map(move |x| (line * LINE + x) as u32));
        let (in_cell, all_frames) = (Vec::from_iter(in_cell), frames.as_flattened());
        let prefetch = |frames: &[*const u8], strip: usize| {
            // SAFETY: a prefetch reads nothing.
            unsafe { (kernels.prefetch)(frames.as_ptr(), frames.len(), strip * strip_bytes, (strip + 1) * strip_bytes) }
        };
        prefetch(all_frames, 0);
        for strip in 0..side {
            // The frames lie anywhere in the replay. The next strip of a few is fetched at each turn of the loops below.
            let turns = groups.len() * (count * BLOCK + side);
            let mut ahead = all_frames.chunks(all_frames.len().div_ceil(turns)).filter(|_| strip + 1 < side);
            for (k, columns) in strips.as_chunks_mut::<LINE>().0.iter_mut().enumerate() {
                let (frames, first) = (&frames[k / BLOCK], (strip * BLOCK + k % BLOCK) * Self::LINE_BYTES);
                // SAFETY: the line is within a frame.
                unsafe { (kernels.read_line)(frames.as_ptr(), first, HALVED, columns.as_mut_ptr()) };
                ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
            }
            for place in 0..side {
                let x = map.order[place];
                for (columns, &samples) in strips.chunks(count * BLOCK * LINE).zip(groups) {
                    for sample in map.push(kernels, &columns[x * Self::ACROSS..], &in_cell, samples) {
                        for frame in columns.as_chunks::<LINE>().0.as_chunks::<BLOCK>().0 {
                            cells.extend_from_slice(self.cell(frame, [strip, x], sample).as_flattened());
                        }
                    }
                    ahead.next().into_iter().for_each(|frames| prefetch(frames, strip + 1));
                }
            }
        }
        (map, cells)
    }

    /// One frame's part of a cell, from its lines of pixels in the strip.
    #[inline(always)]
    fn cell(&self, lines: &[[Column; LINE]; BLOCK], [y, x]: [usize; 2], sample: usize) -> [[f32; BLOCK]; BLOCK] {
        let mut cell = [[0.0; BLOCK]; BLOCK];
        for (line, (values, columns)) in cell.iter_mut().zip(lines).enumerate() {
            let columns = &columns[x * Self::ACROSS..][..Self::ACROSS];
            for (k, value) in values.iter_mut().enumerate() {
                let grey = match HALVED {
                    true => 0.25 * f32::from(columns[k].0[sample]),
                    false => columns[k / 2].0[sample].to_le_bytes()[k % 2].into(),
                };
                *value = (self.0.value)(grey, (y * BLOCK + line) * Self::SIDE + x * BLOCK + k);
            }
        }
        cell
    }
}

/// Connects a layer to its `input`, and fills the map of its `output`. A dense layer has none, but a row for each sample.
fn wire(kernels: &Kernels, input: &Map, window: PatchWindow, groups: &[usize], mut output: Option<&mut Map>) -> Wiring {
    let (PatchWindow { width, stride }, side) = (window, output.as_ref().map_or(1, |map| map.side));
    let place_of = |x| input.order.iter().position(|&it| it == x).expect("a window is within its map");
    let index = |y: usize, place: usize| ((y * input.side + place) * groups.len()) as u32;
    // A step of the window moves each tap on by one place.
    let first_taps = Vec::from_iter((0..width * width).map(|tap| index(tap / width, place_of(tap % width))));
    let (mut spans, mut under_taps) = (Vec::with_capacity(side * first_taps.len()), first_taps.clone());
    // Room for every sample's own patch at each place, so that growing copies nothing.
    let mut sources = Vec::with_capacity(side * side * groups.len() * GROUP * first_taps.len());
    for line in 0..side {
        let start = |tap: u32, steps: usize| input.starts[(tap + index(line * stride, steps)) as usize];
        spans.extend(first_taps.iter().map(|&tap| [start(tap, 0), start(tap, side)]));
        for place in 0..side {
            let moved = index(line * stride, output.as_ref().map_or(0, |map| map.order[place]));
            for (group, &samples) in (0..).zip(groups) {
                under_taps.iter_mut().zip(&first_taps).for_each(|(index, tap)| *index = tap + moved + group);
                let add_row = |sample| sources.extend(under_taps.iter().map(|&index| input.row(index, sample)));
                match &mut output {
                    Some(map) => map.push(kernels, &input.classes, &under_taps, samples).for_each(add_row),
                    None => (0..samples).for_each(add_row),
                }
            }
        }
    }
    let lines = output.map_or_else(|| vec![0, groups.iter().sum::<usize>() as u32], |map| map.lines());
    Wiring { window, input_lines: input.lines(), lines, spans, sources }
}
