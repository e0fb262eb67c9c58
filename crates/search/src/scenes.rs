//! Telling the background of a frame from what moves on it.
//!
//! A *scene* is a frame that differed in many tiles from all those before it, as the first of each room does. Any other
//! frame belongs to a scene, and its *cells* are the tiles in which it differs from that. So the player in one place of
//! two rooms is in two cells, while an enemy's moves make no new ones once it has been everywhere that it goes.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use srex_counts::Tiles;

/// The oldest scene is forgotten when there are more than this.
const MOST_SCENES: usize = 512;
/// The tiles in which a frame may differ from its scene: about what three sprites cover in both.
const MOST_CELLS: u16 = 32;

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
    /// The codes of each one's tiles.
    known: VecDeque<Vec<u16>>,
    forgotten: u64,
}

fn distance(scene: &[u16], tiles: &Tiles) -> u16 {
    scene.iter().zip(&tiles.0).map(|(a, b)| u16::from(a != b)).sum()
}

/// Whether two frames differ in no more tiles than a few sprites cover.
pub fn are_alike(scene: &[u16], tiles: &Tiles) -> bool {
    distance(scene, tiles) <= MOST_CELLS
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
    pub fn view(&self, tiles: &Tiles, likely: Option<SceneId>) -> Option<View> {
        let fits = |&index: &usize| self.known.get(index).is_some_and(|scene| are_alike(scene, tiles));
        let nearest = || (0..self.known.len()).min_by_key(|&index| distance(&self.known[index], tiles)).filter(fits);
        let index =
            likely.and_then(|id| Some(id.checked_sub(self.forgotten)? as usize)).filter(fits).or_else(nearest)?;
        let pairs = (0..).zip(self.known[index].iter().zip(&tiles.0));
        let cells = pairs.filter(|(_, (old, new))| old != new).map(|(tile, _)| tile).collect();
        Some(View { scene: self.forgotten + index as u64, cells })
    }

    /// Makes the frame a scene, and views it.
    pub fn add(&mut self, tiles: &Tiles) -> View {
        if self.known.len() >= MOST_SCENES {
            self.known.pop_front();
            self.forgotten += 1;
        }
        self.known.push_back(tiles.0.to_vec());
        View { scene: self.found() - 1, cells: Vec::new() }
    }
}
