//! From screens to an observation: grey levels, the maximum of two frames, and an area resize.

use srex_spaces::SIDE;

use crate::Observation;
use crate::emulator::{Emulator, WIDTH};

/// The most screen pixels that one observation pixel overlaps, along one axis.
const TAPS: usize = 4;

/// The screen pixels, from `first`, that one observation pixel overlaps along one axis. A screen pixel is [`SIDE`]
/// units long, so the overlaps sum to the length of the axis in pixels.
#[derive(Clone, Copy)]
struct Taps {
    first: usize,
    overlaps: [u16; TAPS],
}

fn taps(length: usize) -> [Taps; SIDE] {
    assert!((SIDE..=(TAPS - 1) * SIDE).contains(&length), "no screen is {length} pixels long");
    std::array::from_fn(|output| {
        let (start, end) = (output * length, (output + 1) * length);
        let first = (start / SIDE).min(length - TAPS);
        let overlap = |pixel: usize| end.min((pixel + 1) * SIDE).saturating_sub(start.max(pixel * SIDE)) as u16;
        Taps { first, overlaps: std::array::from_fn(|tap| overlap(first + tap)) }
    })
}

/// Makes the observations of one game. Each pixel is the exact mean of the area that it covers, rounded half up.
pub(crate) struct Observer {
    greys: [u8; 256],
    rows: [Taps; SIDE],
    columns: [Taps; SIDE],
    pooled: Vec<u8>,
}

impl Observer {
    pub(crate) fn new(greys: [u8; 256], height: usize) -> Observer {
        Observer { greys, rows: taps(height), columns: taps(WIDTH), pooled: vec![0; height * WIDTH] }
    }

    /// The observation of the emulator's last frame, or of its last two.
    pub(crate) fn observe(&mut self, emulator: &Emulator, two_frames: bool, observation: &mut Observation) {
        if !emulator.observe(&self.greys, two_frames, observation) {
            let other = if two_frames { emulator.previous_screen() } else { emulator.screen() };
            self.pool_and_resize([emulator.screen(), other], observation);
        }
    }

    fn pool_and_resize(&mut self, screens: [&[u8]; 2], observation: &mut Observation) {
        for ((pooled, &a), &b) in self.pooled.iter_mut().zip(screens[0]).zip(screens[1]) {
            *pooled = self.greys[usize::from(a)].max(self.greys[usize::from(b)]);
        }
        let area = self.pooled.len() as u32;
        for (rows, output) in self.rows.iter().zip(observation.chunks_exact_mut(SIDE)) {
            let mut sums = [0u16; WIDTH];
            for (row, overlap) in self.pooled.chunks_exact(WIDTH).skip(rows.first).zip(rows.overlaps) {
                sums.iter_mut().zip(row).for_each(|(sum, &grey)| *sum += overlap * u16::from(grey));
            }
            for (columns, pixel) in self.columns.iter().zip(output) {
                let terms = sums[columns.first..][..TAPS].iter().zip(columns.overlaps);
                let total: u32 = terms.map(|(&sum, overlap)| u32::from(sum) * u32::from(overlap)).sum();
                *pixel = ((total + area / 2) / area) as u8;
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
        Observer::new(greys, 210).pool_and_resize([&a, &b], &mut observation);
        // Row 2 is a fifth of each of the first two output rows. Column 1 is 19/40 of the first output column, and
        // 2/40 of the second.
        let mut expected = [0; PIXELS];
        [expected[0], expected[1], expected[SIDE], expected[SIDE + 1]] = [19, 2, 19, 2];
        assert_eq!(observation, expected);
    }
}
