//! One attempt to raise the score from a given state, which always works on the highest scores that it has reached.

use std::collections::BTreeMap;

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_counts::Tiles;

use crate::archive::{Archive, Entry};
use crate::scenes::{Scenes, View, are_alike};
use crate::trajectory::SavedState;

/// The archives that are kept: those of the highest scores.
pub const MOST_ARCHIVES: usize = 8;
/// The chance of passing over an archive for the next lower one. A higher score may be a dead end.
const PASS_OVER: f64 = 0.25;

/// Some points, with the frame that showed as they were won.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reward {
    pub points: i32,
    pub tiles: Vec<u16>,
}

/// A state to archive.
pub struct Find {
    pub state: SavedState,
    pub score: i64,
    pub steps: usize,
    pub tiles: Tiles,
    /// `None` if it fits no known scene.
    pub view: Option<View>,
}

/// Where a rollout begins.
pub struct Start {
    pub state: SavedState,
    pub score: i64,
    pub view: View,
    /// The visits to its rarest cell.
    pub visits: u32,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Dive {
    pub scenes: Scenes,
    archives: BTreeMap<i64, Archive>,
    /// A reward that this dive must do without.
    avoided: Option<Reward>,
}

impl Dive {
    /// It must be given a state to `add` before it can `choose` one.
    pub fn avoiding(avoided: Option<Reward>) -> Dive {
        Dive { avoided, ..Dive::default() }
    }

    pub fn avoids(&self, points: i32, tiles: &Tiles) -> bool {
        self.avoided.as_ref().is_some_and(|reward| reward.points == points && are_alike(&reward.tiles, tiles))
    }

    /// Its highest score.
    pub fn score(&self) -> i64 {
        self.archives.last_key_value().map_or(i64::MIN, |(&score, _)| score)
    }

    pub fn states(&self) -> usize {
        self.archives.values().map(Archive::len).sum()
    }

    /// The visits with this score to a view's rarest cell.
    pub fn visits(&self, score: i64, view: &View) -> u32 {
        self.archives.get(&score).map_or(0, |archive| archive.visits.of(view))
    }

    /// Counts a rollout's cells in one scene, and returns how many were new.
    pub fn visit(&mut self, score: i64, cells: &View) -> u64 {
        self.archives.get_mut(&score).map_or(0, |archive| archive.visits.add(cells))
    }

    pub fn choose(&mut self, rng: &mut impl Rng) -> Start {
        let passed = (1..self.archives.len()).take_while(|_| rng.random_bool(PASS_OVER)).count();
        let (&score, archive) = self.archives.iter_mut().nth_back(passed).expect("a dive begins with a state");
        let Entry { state, view, .. } = archive.choose(rng);
        let (state, view) = (state.clone(), view.clone());
        Start { state, score, visits: archive.visits.of(&view), view }
    }

    /// Archives a state, within `room` bytes for each archive. Says whether it has a higher score or a new scene.
    pub fn add(&mut self, Find { state, score, steps, tiles, view }: Find, room: usize) -> bool {
        let (known, is_higher) = (view.or_else(|| self.scenes.view(&tiles, None)), score > self.score());
        let is_new_scene = known.is_none();
        let view = known.unwrap_or_else(|| self.scenes.add(&tiles));
        self.archives.entry(score).or_default().add(Entry { state, view, steps, picks: 0 }, room);
        if self.archives.len() > MOST_ARCHIVES {
            self.archives.pop_first();
        }
        if is_new_scene {
            self.archives.values_mut().for_each(|archive| archive.visits.forget_before(self.scenes.oldest()));
        }
        is_higher || is_new_scene
    }
}
