//! One attempt to raise the score from a given state, which always works on the highest scores that it has reached.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_atari::{Env, Snapshot};
use srex_counts::{MOST_CELLS, SceneId, Scenes, TileSums, View};

use crate::archive::{Archive, Entry};
use crate::player::{Location, ScreenOffset};
use crate::walk::{SavedState, Walk};

/// The archives that are kept: those of the highest scores.
pub const MOST_ARCHIVES: usize = 8;
/// Each archive is searched so many times as thoroughly as the next lower one. A trap has few cells, and so costs little.
const PREFERENCE: f64 = 5.0;
/// The tiles in which a frame may differ from its scene, where the player is followed. Its screens then tell rooms apart,
/// and a room that flickers can stay one scene.
const MOST_CELLS_OF_A_SCREEN: u16 = 130;

/// A state to archive.
#[derive(Serialize, Deserialize)]
pub struct ReachedState {
    pub state: SavedState,
    pub score: i64,
    pub steps: usize,
    pub at: Location,
    pub frame: TileSums,
    /// `None` if it fits no known scene.
    pub view: Option<View>,
}

impl ReachedState {
    pub fn new(snapshot: &Snapshot, walk: &Walk, frame: TileSums, view: Option<View>) -> Result<ReachedState> {
        let (score, steps, at) = (walk.trajectory.score, walk.trajectory.actions.len(), walk.at);
        Ok(ReachedState { state: SavedState::new(snapshot, walk)?, score, steps, at, frame, view })
    }

    /// The state of `env`, which this walk has led to.
    pub fn at(env: &Env, walk: &Walk) -> Result<ReachedState> {
        ReachedState::new(&env.snapshot(), walk, TileSums::of(env.observation()), None)
    }
}

/// Where a rollout begins.
pub struct Start {
    pub state: SavedState,
    pub view: View,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Dive {
    scenes: Scenes,
    /// Each scene with the screen that it is of.
    screens: BTreeSet<(ScreenOffset, SceneId)>,
    archives: BTreeMap<i64, Archive>,
}

impl Dive {
    /// Its highest score.
    pub fn score(&self) -> i64 {
        self.archives.last_key_value().map_or(i64::MIN, |(&score, _)| score)
    }

    pub fn states(&self) -> usize {
        self.archives.values().map(Archive::len).sum()
    }

    /// How many scenes it has found.
    pub fn scenes(&self) -> u64 {
        self.scenes.found()
    }

    /// The frame in one of its screen's scenes: the `likely` one, if that is of this screen and fits. The player's
    /// position is one more cell, since what else moves may have been in all its tiles.
    pub fn view(&self, at: Location, frame: &TileSums, likely: Option<SceneId>) -> Option<View> {
        let scenes = self.screens.range((at.screen, 0)..(at.screen, SceneId::MAX)).map(|&(_, scene)| scene);
        let likely = likely.filter(|&scene| self.screens.contains(&(at.screen, scene)));
        let most_cells = if at.pixel.is_some() { MOST_CELLS_OF_A_SCREEN } else { MOST_CELLS };
        let mut view = self.scenes.view_among(scenes, frame, likely, most_cells)?;
        view.cells.extend(at.cell());
        Some(view)
    }

    /// The visits with this score to a view's rarest cell.
    pub fn visits(&self, score: i64, view: &View) -> u32 {
        self.archives.get(&score).map_or(0, |archive| archive.visits.of(view))
    }

    pub fn has_reached(&self, score: i64, screen: ScreenOffset) -> bool {
        self.archives.get(&score).is_some_and(|archive| archive.screens.contains(&screen))
    }

    /// Whether this is one of the two highest scores, and has yet to be counted in the scene. The highest may be a trap.
    pub fn is_advance(&self, score: i64, scene: SceneId) -> bool {
        let mut highest = self.archives.iter().rev().take(2);
        highest.any(|(&its_score, archive)| its_score == score && archive.visits.of_scene(scene) == 0)
    }

    /// Counts a rollout's cells in one scene, and returns how many were new to the dive.
    pub fn visit(&mut self, score: i64, cells: &View) -> u64 {
        self.archives.get_mut(&score).map_or(0, |archive| archive.visit(cells))
    }

    /// It must have been given a state to `add`.
    pub fn choose(&mut self, rng: &mut impl Rng) -> Start {
        let weights = std::iter::successors(Some(1.0), |weight| Some(weight * PREFERENCE));
        let efforts = self.archives.values_mut().rev().zip(weights).map(|(it, weight)| (it.effort() * weight, it));
        let (_, archive) = efforts.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a dive begins with a state");
        archive.rollouts += 1;
        let Entry { state, view, .. } = archive.choose(rng);
        Start { state: state.clone(), view: view.clone() }
    }

    /// Archives a state, within `room` bytes for each archive.
    pub fn add(&mut self, ReachedState { state, score, steps, at, frame, view }: ReachedState, room: usize) {
        let view = view.or_else(|| self.view(at, &frame, None)).unwrap_or_else(|| self.add_scene(at.screen, frame));
        self.archives.entry(score).or_default().add(Entry { state, screen: at.screen, view, steps, picks: 0 }, room);
        if self.archives.len() > MOST_ARCHIVES {
            self.archives.pop_first();
        }
    }

    fn add_scene(&mut self, screen: ScreenOffset, frame: TileSums) -> View {
        let (view, oldest) = (self.scenes.add(frame), self.scenes.oldest());
        self.screens.insert((screen, view.scene));
        self.screens.retain(|&(_, scene)| scene >= oldest);
        self.archives.values_mut().for_each(|archive| archive.visits.forget_before(oldest));
        view
    }
}
