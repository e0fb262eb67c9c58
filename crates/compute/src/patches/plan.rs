//! Finding a batch's distinct patches, from its cells up through each layer.

use super::cells::Cells;
use super::kernels::{self, Kernels};
use super::map::{Map, Samples};
use super::sizes::GROUP;
use crate::FrameBatch;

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

impl Patches {
    /// The batch is on a CPU that `has_patch_kernels`, and the cells' window [has patches](crate::FrameWindow::has_patches).
    pub fn new(frames: &FrameBatch, cells: Cells, convolutions: &[PatchWindow]) -> Patches {
        Patches::by(kernels::available().next().expect("this CPU has the kernels"), frames, cells, convolutions)
    }

    pub(super) fn by(
        kernels: &'static Kernels,
        frames: &FrameBatch,
        cells: Cells,
        convolutions: &[PatchWindow],
    ) -> Patches {
        let samples = frames.rows.size()[0] as usize;
        let groups = Vec::from_iter((0..samples).step_by(GROUP).map(|first| GROUP.min(samples - first)));
        let stride = |layer: usize| convolutions.get(layer).map_or(1, |window| window.stride);
        let (mut map, cells) = cells.find(kernels, frames, &groups, stride(0));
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

/// Connects a layer to its `input`, and fills the map of its `output`. A dense layer has none, but a row for each sample.
fn wire(kernels: &Kernels, input: &Map, window: PatchWindow, groups: &[usize], mut output: Option<&mut Map>) -> Wiring {
    let (PatchWindow { width, stride }, side) = (window, output.as_ref().map_or(1, |map| map.side));
    let place_of = |x| input.order.iter().position(|&it| it == x).expect("a window is within its map");
    let index = |y: usize, place: usize| ((y * input.side + place) * groups.len()) as u32;
    // A step of the window moves each tap on by one place.
    let first_taps = Vec::from_iter((0..width * width).map(|tap| index(tap / width, place_of(tap % width))));
    let (mut spans, mut under_taps) = (Vec::with_capacity(side * first_taps.len()), first_taps.clone());
    // Room for every sample's own patch at each place, so that growing copies nothing.
    let mut sources = Vec::with_capacity(side * side * groups.iter().sum::<usize>() * first_taps.len());
    for line in 0..side {
        let start = |tap: u32, steps: usize| input.starts[(tap + index(line * stride, steps)) as usize];
        spans.extend(first_taps.iter().map(|&tap| [start(tap, 0), start(tap, side)]));
        for place in 0..side {
            let moved = index(line * stride, output.as_ref().map_or(0, |map| map.order[place]));
            for (group, &samples) in (0..).zip(groups) {
                under_taps.iter_mut().zip(&first_taps).for_each(|(index, tap)| *index = tap + moved + group);
                let distinct = match &mut output {
                    Some(map) => map.push(kernels, &input.classes, &under_taps, samples),
                    None => Samples::first(samples),
                };
                input.list_rows(&under_taps, distinct.numbers(), &mut sources);
            }
        }
    }
    let lines = output.map_or_else(|| vec![0, groups.iter().sum::<usize>() as u32], |map| map.lines());
    Wiring { window, input_lines: input.lines(), lines, spans, sources }
}
