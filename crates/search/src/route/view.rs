//! What a guided agent sees: the screen around the player, magnified, with the way on and a few gauges drawn on it.
//!
//! A ladder or an enemy then looks the same on every screen, so what is learned at one holds at the next.

use srex_atari::WIDTH;
use srex_spaces::{Frame, PIXELS, SIDE};

use super::{CYCLE, Progress, Route};
use crate::player::{Pixel, ScreenOffset};

/// The side of a view. Each of its pixels is 2×2 of a frame's, so a network that halves its frames loses nothing.
const VIEW: usize = SIDE / 2;
/// The waypoints that are marked, counted from the player's own, which its sprite would hide.
const MARKED: [usize; 3] = [3, 5, 7];
/// The length of the dash that shows a gauge's value.
const DASH: usize = 4;

type View = [[u8; VIEW]; VIEW];

impl Route {
    /// The player's view of an observation. Where it is free, that is the whole screen, since rewards may be anywhere.
    pub fn view(&self, progress: &Progress, observation: &Frame) -> Frame {
        if self.is_free(progress) {
            return *observation;
        }
        let in_frame = |[x, y]: Pixel| [usize::from(x) * SIDE / WIDTH, usize::from(y) * SIDE / self.height];
        let centre = in_frame(self.pixel(progress));
        let mut view = around(centre, observation);
        for ahead in MARKED.into_iter().filter(|_| progress.is_on_route()) {
            let dot = in_frame(self.ahead(progress, ahead));
            let [x, y] = [0, 1].map(|axis| (dot[axis] + VIEW / 2).saturating_sub(centre[axis]).clamp(2, VIEW - 3));
            view[y][x] = u8::MAX;
        }
        view[0] = gauge(progress.clock, CYCLE);
        view[1] = gauge(centre[0], SIDE);
        view[VIEW - 1] = gauge(progress.clock, CYCLE / 2);
        let (height, screen) = (gauge(centre[1], SIDE), bar_code(self.leg(progress).screen));
        for y in 2..VIEW - 1 {
            (view[y][0], view[y][VIEW - 1]) = (height[y], screen[y]);
        }
        magnified(&view)
    }
}

/// The part of a frame with this centre. It is black beyond the frame's edges.
fn around([x, y]: [usize; 2], frame: &Frame) -> View {
    let mut view = [[0; VIEW]; VIEW];
    let within = |centre: usize| centre.saturating_sub(VIEW / 2)..SIDE.min(centre + VIEW / 2);
    let columns = within(x);
    for row in within(y) {
        let into = &mut view[row + VIEW / 2 - y][columns.start + VIEW / 2 - x..];
        into[..columns.len()].copy_from_slice(&frame[row * SIDE..][columns.clone()]);
    }
    view
}

/// A black line with a white dash, which goes along it once as `value` goes through a period.
fn gauge(value: usize, period: usize) -> [u8; VIEW] {
    let start = value % period * VIEW / period;
    std::array::from_fn(|at| if (at + VIEW - start) % VIEW < DASH { u8::MAX } else { 0 })
}

/// A line of grey and black bars, which tells one screen from any other, even in the dark.
fn bar_code(screen: ScreenOffset) -> [u8; VIEW] {
    let [column, row] = screen.map(i32::cast_unsigned);
    let mixed = column.wrapping_mul(0x9E37_79B9) ^ row.wrapping_mul(0x85EB_CA6B);
    let bits = (mixed ^ mixed >> 15).wrapping_mul(0xC2B2_AE35) >> 11;
    std::array::from_fn(|at| if bits >> (at / 2) & 1 == 1 { 128 } else { 0 })
}

fn magnified(view: &View) -> Frame {
    let mut frame = [0; PIXELS];
    for (rows, from) in frame.chunks_exact_mut(2 * SIDE).zip(view) {
        let (upper, lower) = rows.split_at_mut(SIDE);
        upper.as_chunks_mut().0.iter_mut().zip(from).for_each(|(pair, &grey)| *pair = [grey; 2]);
        lower.copy_from_slice(upper);
    }
    frame
}
