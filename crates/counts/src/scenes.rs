//! Telling the background of a frame from what moves on it.
//!
//! A *scene* is a frame that differed in many tiles from all those before it, as the first of each room does. Any other
//! frame belongs to a scene, and its *cells* are the tiles in which it differs from that. So the player in one place of
//! two rooms is in two cells, while an enemy's moves make no new ones once it has been everywhere that it goes.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use srex_spaces::{Frame, SIDE};

use crate::tiles::TILES;

/// The pixels along a tile's side.
const TILE: usize = 4;
/// Two tiles differ if the sums of their pixels differ by this much. A green player shows against a green forest.
const LEAST_CHANGE: u16 = 24;
/// The scenes that are kept.
pub(crate) const MOST_SCENES: usize = 512;
/// The tiles in which a frame may differ from its scene: about what three sprites cover in both.
pub const MOST_CELLS: u16 = 44;

/// A frame as the sum of each tile's pixels, row by row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TileSums(Vec<u16>);

/// Whether two runs of tiles differ, tile by tile.
#[inline(always)]
fn differences(one: &[u16], other: &[u16]) -> impl Iterator<Item = bool> {
    one.iter().zip(other).map(|(one, &other)| one.abs_diff(other) >= LEAST_CHANGE)
}

impl TileSums {
    pub fn of(frame: &Frame) -> TileSums {
        let mut sums = vec![0; TILES];
        for (sums, lines) in sums.chunks_exact_mut(SIDE / TILE).zip(frame.as_chunks::<{ TILE * SIDE }>().0) {
            // A tile's line is one word, in which two pairs of pixels are summed at once.
            let pairs = |word: u32| (word & 0x00ff_00ff) + (word >> 8 & 0x00ff_00ff);
            let words = lines.as_chunks::<TILE>().0;
            for (x, sum) in sums.iter_mut().enumerate() {
                let halves: u32 = (0..TILE).map(|y| pairs(u32::from_ne_bytes(words[y * SIDE / TILE + x]))).sum();
                *sum = (halves + (halves >> 16)) as u16;
            }
        }
        TileSums(sums)
    }

    /// The number of tiles in which they differ.
    pub fn distance(&self, other: &TileSums) -> u16 {
        self.distance_within(other, u16::MAX).expect("there are fewer tiles than that")
    }

    /// The same, unless it is over `most`. Most scenes are far from a frame, which a part of their tiles shows.
    #[inline(always)]
    fn distance_within(&self, other: &TileSums, most: u16) -> Option<u16> {
        let [(parts, rest), (other_parts, other_rest)] = [self, other].map(|tiles| tiles.0.as_chunks::<64>());
        let mut distance = 0;
        // The top and the bottom of a screen change least, so the count starts in its middle.
        for part in [3, 2, 4, 1, 5, 0] {
            distance += differences(&parts[part], &other_parts[part]).map(u16::from).sum::<u16>();
            if distance > most {
                return None;
            }
        }
        Some(distance + differences(rest, other_rest).map(u16::from).sum::<u16>()).filter(|&it| it <= most)
    }
}

/// Scenes are numbered in the order in which they were found.
pub type SceneId = u64;

/// A frame as its scene and its cells.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub scene: SceneId,
    pub cells: Vec<u16>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Scenes {
    known: VecDeque<TileSums>,
    forgotten: u64,
}

/// Finds the first of the nearest scenes that a frame fits, with the CPU's widest vectors.
struct Nearest<'a, I> {
    scenes: &'a Scenes,
    among: I,
    frame: &'a TileSums,
    most_cells: u16,
}

impl<'a, I: Iterator<Item = SceneId>> pulp::WithSimd for Nearest<'a, I> {
    type Output = Option<(SceneId, &'a TileSums)>;

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) -> Self::Output {
        let (Scenes { known, forgotten }, mut most, mut nearest) = (self.scenes, self.most_cells, None);
        for id in self.among {
            let Some(scene) = id.checked_sub(*forgotten).and_then(|index| known.get(index as usize)) else { continue };
            let Some(distance) = scene.distance_within(self.frame, most) else { continue };
            nearest = Some((id, scene));
            let Some(less) = distance.checked_sub(1) else { break };
            most = less;
        }
        nearest
    }
}

impl Scenes {
    /// The number of the oldest scene that is still known.
    pub fn oldest(&self) -> SceneId {
        self.forgotten
    }

    /// How many there have been.
    pub fn found(&self) -> u64 {
        self.forgotten + self.known.len() as u64
    }

    /// The frame in the `likely` scene if it fits that, and else in the nearest. `None` if it fits no scene.
    pub fn view(&self, frame: &TileSums, likely: Option<SceneId>) -> Option<View> {
        self.view_among(self.oldest()..self.found(), frame, likely, MOST_CELLS)
    }

    /// The same, where the nearest is one of these scenes, and a frame fits if it has no more than `most_cells`.
    pub fn view_among(
        &self,
        scenes: impl Iterator<Item = SceneId>,
        frame: &TileSums,
        likely: Option<SceneId>,
        most_cells: u16,
    ) -> Option<View> {
        let likely = Nearest { scenes: self, frame, most_cells, among: likely.into_iter() };
        let of_all = || pulp::Arch::new().dispatch(Nearest { scenes: self, frame, most_cells, among: scenes });
        let (scene, sums) = pulp::Arch::new().dispatch(likely).or_else(of_all)?;
        let cells = (0..).zip(differences(&sums.0, &frame.0)).filter_map(|(tile, differs)| differs.then_some(tile));
        Some(View { scene, cells: cells.collect() })
    }

    pub fn is_full(&self) -> bool {
        self.known.len() >= MOST_SCENES
    }

    /// Makes the frame a scene in place of a known one, whose number it takes, and views it.
    pub fn replace(&mut self, scene: SceneId, frame: TileSums) -> View {
        self.known[(scene - self.forgotten) as usize] = frame;
        View { scene, cells: Vec::new() }
    }

    /// Makes the frame a scene, and views it. If there is no room, the oldest is forgotten.
    pub fn add(&mut self, frame: TileSums) -> View {
        if self.is_full() {
            self.known.pop_front();
            self.forgotten += 1;
        }
        self.known.push_back(frame);
        View { scene: self.found() - 1, cells: Vec::new() }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A black frame with one pixel of this grey in each of these tiles.
    pub fn frame(tiles: impl IntoIterator<Item = usize>, grey: u8) -> Frame {
        let mut frame = [0; SIDE * SIDE];
        tiles.into_iter().for_each(|tile| frame[(tile / 21 * 4 + 3) * SIDE + tile % 21 * 4 + 2] = grey);
        frame
    }

    #[test]
    fn a_frame_is_the_tiles_in_which_it_differs_from_its_scene() {
        let last = |count: usize| TileSums::of(&frame(TILES - count..TILES, 24));
        let view = |scene, cells: &[u16]| View { scene, cells: cells.to_vec() };
        let mut scenes = Scenes::default();
        assert_eq!((scenes.view(&last(0), None), scenes.add(last(0))), (None, view(0, &[])));
        assert_eq!(scenes.view(&last(2), None), Some(view(0, &[439, 440])));
        assert_eq!(scenes.view(&TileSums::of(&frame(0..TILES, 23)), None), Some(view(0, &[])));
        assert_eq!((scenes.view(&last(45), Some(0)), scenes.add(last(45))), (None, view(1, &[])));
        // This one fits both. It stays in the scene that it was in, though the other is nearer.
        assert_eq!([Some(0), None].map(|likely| scenes.view(&last(44), likely).unwrap().scene), [0, 1]);
    }
}
