//! How many steps ended at each position.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The count at each room, x and y. It is stored as a map of those that were visited.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "BTreeMap<[u8; 3], u64>", into = "BTreeMap<[u8; 3], u64>")]
pub struct PositionCounts {
    /// By room: nothing, or a count for each x and y. Counting is on the path from one decision to the next, where a
    /// search would be slow.
    rooms: Vec<Vec<u64>>,
}

impl PositionCounts {
    pub(crate) fn add(&mut self, [room, x, y]: [u8; 3], count: u64) {
        self.rooms.resize(self.rooms.len().max(usize::from(room) + 1), Vec::new());
        let counts = &mut self.rooms[usize::from(room)];
        counts.resize(1 << 16, 0);
        counts[usize::from(u16::from_be_bytes([x, y]))] += count;
    }

    /// Each visited room, x and y with its count, in order.
    pub fn iter(&self) -> impl Iterator<Item = ([u8; 3], u64)> {
        let rooms = (0..=u8::MAX).zip(&self.rooms);
        let all = rooms.flat_map(|(room, counts)| (0..=u16::MAX).zip(counts).map(move |it| (room, it)));
        all.filter(|(_, (_, count))| **count > 0).map(|(room, (place, &count))| {
            let [x, y] = place.to_be_bytes();
            ([room, x, y], count)
        })
    }
}

impl From<BTreeMap<[u8; 3], u64>> for PositionCounts {
    fn from(counts: BTreeMap<[u8; 3], u64>) -> PositionCounts {
        let mut visits = PositionCounts::default();
        counts.into_iter().for_each(|(place, count)| visits.add(place, count));
        visits
    }
}

impl From<PositionCounts> for BTreeMap<[u8; 3], u64> {
    fn from(visits: PositionCounts) -> Self {
        visits.iter().collect()
    }
}
