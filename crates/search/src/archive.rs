//! The saved states that have one score, and how often each cell has been visited with that score.
//!
//! Points often come with a change in what can be done, as a key's do. So every score has an archive of its own, in
//! which all cells are new again.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_counts::{View, Visits};

use crate::player::ScreenOffset;
use crate::walk::SavedState;

/// What a state takes beside its saved bytes and its cells, with the allocator's share.
const OVERHEAD_BYTES: usize = 300;
/// A state costs twice as much if it is this many steps later than its archive's first.
const STEPS_THAT_DOUBLE: usize = 1000;
/// The chance of choosing an entry whatever it costs.
const CHOOSE_ANY: f64 = 0.25;
/// The random entries among which that one is chosen.
const DRAWN_FOR_ANY: usize = 4;

/// An archived state.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub state: SavedState,
    pub screen: ScreenOffset,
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

/// An entry's place in the queue: its cost as last computed, and its number, so that the newest of equals comes first.
type Place = (u64, Reverse<u64>);

#[derive(Default, Serialize, Deserialize)]
pub struct Archive {
    /// By their numbers, in the order in which they were added.
    entries: BTreeMap<u64, Entry>,
    queue: BTreeSet<Place>,
    /// The rollouts that have passed through each cell.
    pub visits: Visits,
    /// Those that any entry has been in.
    pub screens: BTreeSet<ScreenOffset>,
    /// The cells with any visit.
    cells: u64,
    /// The rollouts that have been given to this score.
    pub rollouts: u64,
    added: u64,
    bytes: usize,
    /// The steps of the first entry.
    first_steps: usize,
}

impl Archive {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Counts a rollout's cells in one scene, and returns how many were new.
    pub fn visit(&mut self, cells: &View) -> u64 {
        let new = self.visits.add(cells);
        self.cells += new;
        new
    }

    /// How thoroughly it has been searched: the rollouts for each cell.
    pub fn effort(&self) -> f64 {
        self.rollouts as f64 / (self.cells + 1) as f64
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
        self.screens.insert(entry.screen);
        (self.added, self.bytes) = (self.added + 1, self.bytes + entry.bytes());
        self.queue.insert((self.cost(&entry), Reverse(self.added)));
        self.entries.insert(self.added, entry);
        while self.bytes > room && self.queue.len() > 1 {
            let dropped = self.queue.pop_last().and_then(|(_, Reverse(number))| self.entries.remove(&number));
            self.bytes -= dropped.map_or(0, |dropped| dropped.bytes());
        }
    }

    /// Of a few random entries, the one in the least visited scene. Safe scenes have far more entries than deadly ones.
    pub fn any(&self, rng: &mut impl Rng) -> &Entry {
        let last = *self.entries.last_key_value().expect("an archive is made with an entry").0;
        let drawn = (0..DRAWN_FOR_ANY).filter_map(|_| self.entries.range(rng.random_range(1..=last)..).next());
        let visits = |entry: &&Entry| self.visits.of_scene(entry.view.scene);
        drawn.map(|(_, entry)| entry).min_by_key(visits).expect("the last entry ends every range")
    }

    /// The entry with the lowest cost, or at times any: the way on may be a hard jump from a well-trodden place.
    pub fn choose(&mut self, rng: &mut impl Rng) -> &Entry {
        if rng.random_bool(CHOOSE_ANY) {
            return self.any(rng);
        }
        // Costs only grow, so only those at the front of the queue need computing again.
        loop {
            let (known, Reverse(number)) = self.queue.pop_first().expect("an archive is made with an entry");
            let is_cheapest = self.cost(&self.entries[&number]) <= known;
            self.entries.entry(number).and_modify(|entry| entry.picks += u32::from(is_cheapest));
            self.queue.insert((self.cost(&self.entries[&number]), Reverse(number)));
            if is_cheapest {
                return &self.entries[&number];
            }
        }
    }
}
