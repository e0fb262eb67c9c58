//! What CTS sees of a frame: each pixel's symbol and context.

use srex_spaces::Frame;

use crate::coarse::{self, SIDE, SYMBOLS};

/// The neighbours in a pixel's context.
pub const DEPTH: usize = 4;
/// The pixels that are learned side by side. So many probabilities can be multiplied without underflow.
pub const STRIP: usize = 32;
/// The last one is filled up with pixels that count for nothing.
pub const STRIPS: usize = (SIDE * SIDE).div_ceil(STRIP);

/// A pixel's symbol and then its context, three bits each from the lowest up.
pub type Pattern = u16;
pub type Patterns = [Pattern; STRIPS * STRIP];

/// The job of finding the pattern of each pixel of the coarse frame, row by row. The context is the symbols to the left,
/// above, above left and above right, which are 0 off the screen.
pub struct PatternsOf<'a>(pub &'a Frame);

impl pulp::WithSimd for PatternsOf<'_> {
    type Output = Patterns;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Patterns {
        let (mut symbols, mut patterns) = ([[0; SIDE + 2]; SIDE + 1], [0; STRIPS * STRIP]);
        for (padded, row) in symbols[1..].iter_mut().zip(coarse::rows(self.0)) {
            padded[1..=SIDE].copy_from_slice(&row);
        }
        for (y, patterns) in patterns.as_chunks_mut::<SIDE>().0[..SIDE].iter_mut().enumerate() {
            let (above, row) = (&symbols[y], &symbols[y + 1]);
            for x in 0..SIDE {
                patterns[x] = row[x + 1] | row[x] << 3 | above[x + 1] << 6 | above[x] << 9 | above[x + 2] << 12;
            }
        }
        patterns
    }
}

/// The pixel's symbol if `index` is 0, and otherwise the neighbour that leads to that level.
pub fn part(pattern: Pattern, index: usize) -> usize {
    usize::from(pattern) >> (3 * index) & (SYMBOLS - 1)
}

/// The pixels whose patterns differ.
#[inline(always)]
pub fn differences(new: &[Pattern; STRIP], old: &[Pattern; STRIP]) -> impl Iterator<Item = usize> + use<> {
    let [new, old] = bytemuck::cast::<_, [[u64; STRIP / 4]; 2]>([*new, *old]);
    // Patterns have 15 bits, so adding the largest one to a difference carries into the sixteenth. That of the pixel
    // 4k + j is moved to bit 16j + 15 − k.
    let mut bits: u64 = 0;
    for k in 0..STRIP / 4 {
        bits |= (((new[k] ^ old[k]) + 0x7fff_7fff_7fff_7fff) & 0x8000_8000_8000_8000) >> k;
    }
    std::iter::from_fn(move || {
        let bit = std::num::NonZero::new(bits)?.trailing_zeros() as usize;
        bits &= bits - 1;
        Some((4 * (15 - bit % 16) + bit / 16) % STRIP)
    })
}
