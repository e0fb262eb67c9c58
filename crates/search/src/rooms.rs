//! Where a search has been, in the games whose RAM is known to tell. This is for its user, and never steers it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use srex_atari::{Env, Position, Screen};

/// A room that was reached.
#[derive(Default, Serialize, Deserialize)]
pub struct Room {
    /// The search's frames before the round that first reached it.
    pub first_reached: u64,
    /// `None` until a rollout has stayed long enough for the room to be drawn.
    pub screen: Option<Screen>,
    /// The steps that ended at each x and y.
    pub visits: BTreeMap<[u8; 2], u64>,
}

/// Each room by its number.
pub type Rooms = BTreeMap<u8, Room>;

/// One rollout's positions, and the screens of rooms that had none.
#[derive(Default)]
pub struct RoomLog {
    positions: Vec<Position>,
    screens: BTreeMap<u8, Screen>,
}

impl RoomLog {
    /// Follows a step.
    pub fn add(&mut self, env: &Env, known: &Rooms) {
        let Some(at) = env.game().position(env.ram()) else { return };
        // The RAM names a room before the screen shows it.
        let has_stayed = self.positions.last().is_some_and(|before| before.room == at.room);
        if has_stayed && known.get(&at.room).is_none_or(|room| room.screen.is_none()) {
            self.screens.entry(at.room).or_insert_with(|| env.screen_rgb());
        }
        self.positions.push(at);
    }

    pub fn record(mut self, rooms: &mut Rooms, frames: u64) {
        for Position { room: number, x, y } in self.positions {
            let room = rooms.entry(number).or_insert_with(|| Room { first_reached: frames, ..Room::default() });
            *room.visits.entry([x, y]).or_default() += 1;
            room.screen = room.screen.take().or_else(|| self.screens.remove(&number));
        }
    }
}
