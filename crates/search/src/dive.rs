//! One attempt to raise the score from a given state, which always works on the highest scores that it has reached.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_atari::Env;
use srex_counts::{SceneId, Scenes, Shades, View};

use crate::archive::{Archive, Entry};
use crate::trajectory::{SavedState, Trajectory};

/// The archives that are kept: those of the highest scores.
pub const MOST_ARCHIVES: usize = 8;
/// Each archive is searched so many times as thoroughly as the next lower one. A trap has few cells, and so costs little.
const PREFERENCE: f64 = 5.0;
/// The share of the highest score's rollouts that a scout gets.
const SCOUTING: f64 = 0.6;

/// A state to archive.
#[derive(Serialize, Deserialize)]
pub struct Find {
    pub state: SavedState,
    pub score: i64,
    pub steps: usize,
    pub frame: Shades,
    /// `None` if it fits no known scene.
    pub view: Option<View>,
}

impl Find {
    /// The state of `env`, which these actions have led to.
    pub fn at(env: &Env, Trajectory { score, actions }: Trajectory) -> Result<Find> {
        let (state, frame) = (SavedState::new(&env.snapshot(), &actions)?, Shades::of(env.observation()));
        Ok(Find { state, score, steps: actions.len(), frame, view: None })
    }
}

/// Where a rollout begins.
pub struct Start {
    pub state: SavedState,
    pub score: i64,
    pub view: View,
    /// Whether it is from the scout's archive.
    pub is_scouting: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Dive {
    pub scenes: Scenes,
    archives: BTreeMap<i64, Archive>,
    /// A second archive of the highest score, begun afresh from one state. To it, a room is new even if it looks like
    /// one that the dive knows.
    scout: Option<Archive>,
}

impl Dive {
    /// Its highest score.
    pub fn score(&self) -> i64 {
        self.archives.last_key_value().map_or(i64::MIN, |(&score, _)| score)
    }

    pub fn states(&self) -> usize {
        self.archives.values().map(Archive::len).sum()
    }

    /// The visits with this score to a view's rarest cell.
    pub fn visits(&self, score: i64, view: &View, is_scouting: bool) -> u32 {
        let scout = self.scout.as_ref().filter(|_| is_scouting && score == self.score());
        scout.or_else(|| self.archives.get(&score)).map_or(0, |archive| archive.visits.of(view))
    }

    /// The scout, if it is to hear of what a rollout has found with this score.
    fn scout_for(&mut self, score: i64, is_scouting: bool) -> Option<&mut Archive> {
        let is_concerned = is_scouting && score == self.score();
        self.scout.as_mut().filter(|_| is_concerned)
    }

    /// Whether this is one of the two highest scores, and has yet to be counted in the scene. The highest may be a trap.
    pub fn is_advance(&self, score: i64, scene: SceneId) -> bool {
        let mut highest = self.archives.iter().rev().take(2);
        highest.any(|(&its_score, archive)| its_score == score && archive.visits.of_scene(scene) == 0)
    }

    /// Counts a rollout's cells in one scene, and returns how many were new to the dive.
    pub fn visit(&mut self, score: i64, cells: &View, is_scouting: bool) -> u64 {
        if let Some(scout) = self.scout_for(score, is_scouting) {
            scout.visit(cells);
        }
        self.archives.get_mut(&score).map_or(0, |archive| archive.visit(cells))
    }

    /// It must have been given a state to `add`.
    pub fn choose(&mut self, rng: &mut impl Rng) -> Start {
        let (highest, weights) = (self.score(), std::iter::successors(Some(1.0), |weight| Some(weight * PREFERENCE)));
        let efforts = self.archives.iter_mut().rev().zip(weights).map(|(it, weight)| (it.1.effort() * weight, it));
        let (_, (&score, archive)) = efforts.min_by(|a, b| a.0.total_cmp(&b.0)).expect("a dive begins with a state");
        archive.rollouts += 1;
        let scout = self.scout.as_mut().filter(|_| score == highest && rng.random_bool(SCOUTING));
        let is_scouting = scout.is_some();
        let Entry { state, view, .. } = scout.unwrap_or(archive).choose(rng);
        Start { state: state.clone(), score, view: view.clone(), is_scouting }
    }

    /// Begins a new scout: as often as not from one of the last scout's states, and else from any with the highest score.
    pub fn send_scout(&mut self, rng: &mut impl Rng, room: usize) {
        let last = self.scout.take().filter(|_| rng.random_bool(0.5));
        let from = last.as_ref().or(self.archives.values().next_back()).expect("a dive begins with a state").any(rng);
        self.scout.insert(Archive::default()).add(Entry { picks: 0, ..from.clone() }, room);
    }

    /// Archives a state, within `room` bytes for each archive.
    pub fn add(&mut self, Find { state, score, steps, frame, view }: Find, is_scouting: bool, room: usize) {
        let known = view.or_else(|| self.scenes.view(&frame, None));
        let is_new_scene = known.is_none();
        let entry = Entry { state, view: known.unwrap_or_else(|| self.scenes.add(frame)), steps, picks: 0 };
        if score > self.score() {
            self.scout = None;
        }
        if let Some(scout) = self.scout_for(score, is_scouting) {
            scout.add(entry.clone(), room);
        }
        self.archives.entry(score).or_default().add(entry, room);
        if self.archives.len() > MOST_ARCHIVES {
            self.archives.pop_first();
        }
        if is_new_scene {
            let archives = self.archives.values_mut().chain(&mut self.scout);
            archives.for_each(|archive| archive.visits.forget_before(self.scenes.oldest()));
        }
    }
}
