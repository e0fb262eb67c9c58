//! The saved states that have one score, and how often each cell has been visited with that score.
//!
//! Points often come with a change in what can be done, as a key's do. So every score has an archive of its own, in
//! which all cells are new again.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_counts::TILES;

use crate::scenes::{SceneId, View};
use crate::trajectory::SavedState;

/// What a state takes beside its saved bytes and its cells, with the allocator's share.
const OVERHEAD_BYTES: usize = 300;
/// A state costs twice as much if it is this many steps later than its archive's first.
const STEPS_THAT_DOUBLE: usize = 1000;
/// The chance of choosing an entry whatever it costs.
const CHOOSE_ANY: f64 = 0.25;

/// An archived state.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub state: SavedState,
    pub view: View,
    /// From the game's start.
    pub steps: usize,
    /// How often it has been chosen.
    pub picks: u32,
}

impl Entry {
    fn bytes(&self) -> usize {
        self.state.bytes() + size_of_val(&self.view.cells[..]) + OVERHEAD_BYTES
    }
}

/// The rollouts that have passed through each cell of each scene.
#[derive(Default, Serialize, Deserialize)]
pub struct Visits {
    /// For each scene, a count for each tile and then one for the scene itself.
    counts: BTreeMap<SceneId, Vec<u32>>,
    /// Scenes before this one have been forgotten.
    oldest: SceneId,
}

impl Visits {
    /// The count of the view's rarest cell, or of its scene if it has no cells.
    pub fn of(&self, view: &View) -> u32 {
        let Some(counts) = self.counts.get(&view.scene) else {
            return if view.scene < self.oldest { u32::MAX } else { 0 };
        };
        view.cells.iter().map(|&cell| counts[usize::from(cell)]).fold(counts[TILES], u32::min)
    }

    /// Counts one rollout's distinct cells in a scene, and returns how many were new.
    pub fn add(&mut self, View { scene, cells }: &View) -> u64 {
        if *scene < self.oldest {
            return 0;
        }
        let counts = self.counts.entry(*scene).or_insert_with(|| vec![0; TILES + 1]);
        let count = |cell: usize| {
            counts[cell] = counts[cell].saturating_add(1);
            u64::from(counts[cell] == 1)
        };
        cells.iter().map(|&cell| usize::from(cell)).chain([TILES]).map(count).sum()
    }

    pub fn forget_before(&mut self, oldest: SceneId) {
        (self.counts, self.oldest) = (self.counts.split_off(&oldest), oldest);
    }
}

/// An entry's place in the queue: its cost as last computed, and its number, so that the newest of equals comes first.
type Place = (u64, Reverse<u64>);

#[derive(Default, Serialize, Deserialize)]
pub struct Archive {
    queue: BTreeMap<Place, Entry>,
    pub visits: Visits,
    added: u64,
    bytes: usize,
    /// The steps of the first entry.
    first_steps: usize,
}

impl Archive {
    pub fn len(&self) -> usize {
        self.queue.len()
    }

    /// The entry with the lowest cost is chosen. It grows with the visits to the entry's rarest cell, with the times
    /// that it was chosen, and slowly with its steps, which keeps trajectories short.
    fn cost(&self, entry: &Entry) -> u64 {
        let steps = (STEPS_THAT_DOUBLE + entry.steps.saturating_sub(self.first_steps)) as u64;
        (u64::from(self.visits.of(&entry.view)) + 1).saturating_mul(u64::from(entry.picks) + 1).saturating_mul(steps)
    }

    /// Adds an entry, and drops the costliest ones until the rest fit in `room` bytes.
    pub fn add(&mut self, entry: Entry, room: usize) {
        if self.added == 0 {
            self.first_steps = entry.steps;
        }
        (self.added, self.bytes) = (self.added + 1, self.bytes + entry.bytes());
        self.queue.insert((self.cost(&entry), Reverse(self.added)), entry);
        while self.bytes > room && self.queue.len() > 1 {
            self.bytes -= self.queue.pop_last().map_or(0, |(_, dropped)| dropped.bytes());
        }
    }

    /// The entry with the lowest cost, or at times any: the way on may be a hard jump from a well-trodden place.
    pub fn choose(&mut self, rng: &mut impl Rng) -> &Entry {
        if rng.random_bool(CHOOSE_ANY) {
            return self.queue.values().nth(rng.random_range(0..self.queue.len())).expect("that is within its length");
        }
        // Costs only grow, so only those at the front of the queue need computing again.
        loop {
            let ((known, number), mut entry) = self.queue.pop_first().expect("an archive is made with an entry");
            let cost = self.cost(&entry);
            if cost <= known {
                entry.picks += 1;
                return self.queue.entry((self.cost(&entry), number)).or_insert(entry);
            }
            self.queue.insert((cost, number), entry);
        }
    }
}
