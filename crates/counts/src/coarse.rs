//! What the models see of a frame: half its side, in eight grey levels.

use srex_spaces::Frame;

/// The side of a coarse frame.
pub const SIDE: usize = srex_spaces::SIDE / 2;
/// The grey levels that are told apart.
pub const SYMBOLS: usize = 8;

/// Each row of symbols, from the top. A symbol is the mean of 2×2 pixels, over 32 and rounded down.
#[inline(always)]
pub fn rows(frame: &Frame) -> impl Iterator<Item = [u16; SIDE]> {
    frame.as_chunks::<{ 4 * SIDE }>().0.iter().map(
        #[inline(always)]
        |lines| {
            let (pairs, mut row) = (lines.as_chunks::<2>().0, [0; SIDE]);
            for x in 0..SIDE {
                let [upper, lower] = [u16::from_le_bytes(pairs[x]), u16::from_le_bytes(pairs[SIDE + x])];
                row[x] = ((upper & 0xff) + (upper >> 8) + (lower & 0xff) + (lower >> 8)) / (4 * 256 / SYMBOLS as u16);
            }
            row
        },
    )
}
