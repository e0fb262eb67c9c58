//! Counts of a frame's tiles. A frame is as novel as its parts are rare, so what was learned of one place carries over
//! when an enemy moves in another.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use srex_spaces::Frame;

use crate::coarse::{self, SYMBOLS};

/// A tile is 2×2 symbols of the coarse frame.
const ACROSS: usize = coarse::SIDE / 2;
/// The tiles of a frame.
pub const TILES: usize = ACROSS * ACROSS;
/// The size of a table with a number for each code at each place.
pub(crate) const TABLE: usize = SYMBOLS.pow(4) * TILES;
/// The prediction gain beyond which a bonus grows no more, at about 10.
const MOST_GAIN: f32 = 4.6;

/// The code of each of a frame's tiles, row by row: its four symbols, at three bits each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tiles(pub [u16; TILES]);

impl Tiles {
    pub fn of(frame: &Frame) -> Tiles {
        let mut codes = [0; TILES];
        for (y, row) in coarse::rows(frame).enumerate() {
            for (code, [left, right]) in codes[y / 2 * ACROSS..].iter_mut().zip(row.as_chunks().0) {
                *code = *code << 6 | left << 3 | right;
            }
        }
        Tiles(codes)
    }

    /// The place of each tile's count. Neighbours with one code are side by side, as those of a background are.
    fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().map(|(tile, &code)| usize::from(code) * TILES + tile)
    }
}

/// How often each code has been seen at each place. It takes 7.2 MB, however many frames it learns.
#[derive(Clone, Serialize, Deserialize)]
pub struct TileCounts {
    #[serde(deserialize_with = "whole_table")]
    pub(crate) counts: Vec<u32>,
}

pub(crate) fn whole_table<'de, D: Deserializer<'de>, T: Deserialize<'de>>(stored: D) -> Result<Vec<T>, D::Error> {
    let counts = Some(Vec::deserialize(stored)?).filter(|counts| counts.len() == TABLE);
    counts.ok_or_else(|| D::Error::custom("its table of tile counts is not whole"))
}

impl Default for TileCounts {
    fn default() -> TileCounts {
        TileCounts { counts: vec![0; TABLE] }
    }
}

impl TileCounts {
    /// Σ 1 / (n + 1) over the tiles: about how much the logarithm of the frame's probability would rise by counting it.
    pub fn prediction_gain(&self, tiles: &Tiles) -> f32 {
        let mut counts = [f32::INFINITY; TILES.next_multiple_of(8)];
        counts.iter_mut().zip(tiles.places()).for_each(|(count, place)| *count = self.counts[place] as f32);
        // Eight sums side by side, in an order that no kind of CPU changes.
        let add = |sums: [f32; 8], counts: &[f32; 8]| std::array::from_fn(|k| sums[k] + 1.0 / (counts[k] + 1.0));
        counts.as_chunks().0.iter().fold([0.0; 8], add).iter().sum()
    }

    /// The place in the table of the frame's least seen tile; of equals, the first in the table.
    pub(crate) fn rarest(&self, tiles: &Tiles) -> u32 {
        let ranks = tiles.places().map(|place| u64::from(self.counts[place]) << 32 | place as u64);
        ranks.fold(u64::MAX, u64::min) as u32
    }

    pub fn add(&mut self, tiles: &Tiles) {
        tiles.places().for_each(|place| self.counts[place] = self.counts[place].saturating_add(1));
    }

    /// Each frame's bonus. All are read before any is counted, so their order does not matter.
    pub fn learn(&mut self, frames: &[&Frame]) -> Vec<f32> {
        let tiles = Vec::from_iter(frames.iter().map(|frame| Tiles::of(frame)));
        let bonuses = tiles.iter().map(|tiles| bonus(self.prediction_gain(tiles))).collect();
        tiles.iter().for_each(|tiles| self.add(tiles));
        bonuses
    }
}

/// √(exp(gain) − 1), which is one over the root of a frame's pseudo-count.
pub(crate) fn bonus(gain: f32) -> f32 {
    gain.clamp(0.0, MOST_GAIN).exp_m1().sqrt()
}

#[cfg(test)]
mod tests {
    use srex_spaces::{PIXELS, SIDE};

    use super::*;

    /// Grey 40, which is the symbol 1, but for the last 2×2 pixels.
    fn with_corner(greys: [u8; 4]) -> Frame {
        let mut frame = [40; PIXELS];
        for (back, grey) in [SIDE + 2, SIDE + 1, 2, 1].into_iter().zip(greys) {
            frame[PIXELS - back] = grey;
        }
        frame
    }

    #[test]
    fn a_symbol_is_the_mean_of_four_pixels_rounded_down() {
        let last_code = |greys| Tiles::of(&with_corner(greys)).0[TILES - 1];
        assert_eq!([[255, 0, 0, 0], [255, 0, 1, 0], [255; 4]].map(last_code), [0o1111, 0o1112, 0o1117]);
    }

    #[test]
    fn the_bonus_sums_the_tiles_and_reads_a_whole_step_before_counting_it() {
        let (mut counts, plain, marked) = (TileCounts::default(), with_corner([40; 4]), with_corner([255; 4]));
        // Nothing has been seen, so the gain of 441 is cut to 4.6: √(e^4.6 − 1).
        assert!(counts.learn(&[&plain; 999]).iter().all(|bonus| (bonus - 9.923_926).abs() < 1e-5));
        // The gains are 441 / 1000, and 440 / 1000 + 1 for both marked frames. Then 440 / 1003 + 1 / 3.
        let bonuses = [counts.learn(&[&plain, &marked, &marked]), counts.learn(&[&marked])].concat();
        for (bonus, gain) in bonuses.into_iter().zip([0.441f32, 1.44, 1.44, 0.772_017_3]) {
            assert!((bonus - (gain.exp() - 1.0).sqrt()).abs() < 1e-5, "{bonus} for a gain of {gain}");
        }
    }

    #[test]
    fn a_table_of_another_size_is_refused() {
        let stored = rmp_serde::to_vec(&TileCounts { counts: vec![0; 5] }).unwrap();
        assert!(rmp_serde::from_slice::<TileCounts>(&stored).is_err_and(|it| it.to_string().contains("not whole")));
    }
}
