//! From screens to an observation: grey levels or colours, the maximum of two frames, and an area resize.

use serde::{Deserialize, Serialize};
use srex_spaces::SIDE;

use crate::emulator::{Emulator, WIDTH};

/// The size and the colours of one observed frame. It is no larger than the screen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FrameShape {
    pub height: usize,
    pub width: usize,
    /// Whether a pixel is red, green and blue, and not one grey level.
    pub rgb: bool,
}

impl FrameShape {
    /// That of an [`Observation`](crate::Observation).
    pub const STANDARD: FrameShape = FrameShape { height: SIDE, width: SIDE, rgb: false };

    pub fn bytes(self) -> usize {
        self.height * self.width * if self.rgb { 3 } else { 1 }
    }
}

/// The screen pixels, from `first`, that one observed pixel overlaps along one axis. The overlaps are in units that
/// make them sum to the screen's length in pixels.
struct Taps {
    first: usize,
    overlaps: Vec<u16>,
}

fn taps(length: usize, outputs: usize) -> Vec<Taps> {
    // A column's weighted sum of bytes must fit 16 bits.
    assert!(outputs <= length && length <= 257, "{length} pixels cannot be resized to {outputs}");
    let of_output = |output: usize| {
        let (start, end) = (output * length, (output + 1) * length);
        let overlap = |pixel: usize| (end.min((pixel + 1) * outputs) - start.max(pixel * outputs)) as u16;
        Taps { first: start / outputs, overlaps: (start / outputs..end.div_ceil(outputs)).map(overlap).collect() }
    };
    (0..outputs).map(of_output).collect()
}

/// Makes the observations of one game. Each pixel is the exact mean of the area that it covers, rounded half up.
pub(crate) struct Observer {
    shape: FrameShape,
    /// For each channel, the level of each palette index.
    channels: Vec<[u8; 256]>,
    rows: Vec<Taps>,
    columns: Vec<Taps>,
    pooled: Vec<u8>,
}

impl Observer {
    pub(crate) fn new(emulator: &Emulator, shape: FrameShape) -> Observer {
        let of_colour = |channel: usize| emulator.colours().map(|colour| colour[channel]);
        let channels = if shape.rgb { (0..3).map(of_colour).collect() } else { vec![emulator.greys()] };
        Observer::with_channels(channels, emulator.height(), shape)
    }

    fn with_channels(channels: Vec<[u8; 256]>, screen_height: usize, shape: FrameShape) -> Observer {
        let (rows, columns) = (taps(screen_height, shape.height), taps(WIDTH, shape.width));
        Observer { shape, channels, rows, columns, pooled: vec![0; screen_height * WIDTH] }
    }

    /// The observation of the emulator's last frame, or of its last two.
    pub(crate) fn observe(&mut self, emulator: &Emulator, two_frames: bool, observation: &mut [u8]) {
        let standard = observation.try_into().ok().filter(|_| self.shape == FrameShape::STANDARD);
        if !standard.is_some_and(|standard| emulator.observe(&self.channels[0], two_frames, standard)) {
            let other = if two_frames { emulator.previous_screen() } else { emulator.screen() };
            self.pool_and_resize([emulator.screen(), other], observation);
        }
    }

    fn pool_and_resize(&mut self, screens: [&[u8]; 2], observation: &mut [u8]) {
        let (area, channels) = (self.pooled.len() as u32, self.channels.len());
        for (channel, levels) in self.channels.iter().enumerate() {
            for ((pooled, &a), &b) in self.pooled.iter_mut().zip(screens[0]).zip(screens[1]) {
                *pooled = levels[usize::from(a)].max(levels[usize::from(b)]);
            }
            for (rows, output) in self.rows.iter().zip(observation.chunks_exact_mut(self.shape.width * channels)) {
                let mut sums = [0u16; WIDTH];
                for (row, &overlap) in self.pooled.chunks_exact(WIDTH).skip(rows.first).zip(&rows.overlaps) {
                    sums.iter_mut().zip(row).for_each(|(sum, &level)| *sum += overlap * u16::from(level));
                }
                for (columns, pixel) in self.columns.iter().zip(output.chunks_exact_mut(channels)) {
                    let terms = sums[columns.first..].iter().zip(&columns.overlaps);
                    let total: u32 = terms.map(|(&sum, &overlap)| u32::from(sum) * u32::from(overlap)).sum();
                    pixel[channel] = ((total + area / 2) / area) as u8;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use srex_spaces::PIXELS;

    use super::*;

    #[test]
    fn a_pixel_is_the_mean_of_the_brighter_frame_over_its_area() {
        // Index 1 is brighter than index 2, so the maximum must be taken of grey levels.
        let mut greys = [0; 256];
        (greys[1], greys[2]) = (200, 10);
        let (mut a, mut b) = (vec![0; 210 * WIDTH], vec![0; 210 * WIDTH]);
        (a[2 * WIDTH + 1], b[2 * WIDTH + 1]) = (2, 1);
        let mut observation = [9; PIXELS];
        Observer::with_channels(vec![greys], 210, FrameShape::STANDARD).pool_and_resize([&a, &b], &mut observation);
        // Row 2 is a fifth of each of the first two output rows. Column 1 is 19/40 of the first output column, and
        // 2/40 of the second.
        let mut expected = [0; PIXELS];
        [expected[0], expected[1], expected[SIDE], expected[SIDE + 1]] = [19, 2, 19, 2];
        assert_eq!(observation, expected);
    }
}
