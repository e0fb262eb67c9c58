//! The rooms that a run has reached: when, and how each looks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use srex_atari::{Outcome, Screen};
use srex_config::Frames;

/// The RAM names a new room two frames before the screen shows it. A screen is taken after this many, to be safe.
const FRAMES_TO_DRAW: u32 = 4;

/// A room that a run has reached.
pub struct ReachedRoom<'a> {
    pub number: u8,
    /// The run's frames before the step that first reached it, if the run recorded that.
    pub frames: Option<Frames>,
    /// `None` until an emulator has stayed long enough for the room to be drawn.
    pub screen: Option<&'a Screen>,
}

/// The first good screen of each room.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct RoomScreens {
    screens: BTreeMap<u8, Screen>,
    /// The room that each emulator is in, and the frames played since the step that entered it.
    stays: BTreeMap<usize, (u8, u32)>,
}

impl RoomScreens {
    pub fn get(&self, room: u8) -> Option<&Screen> {
        self.screens.get(&room)
    }

    pub fn all(&self) -> impl Iterator<Item = &Screen> {
        self.screens.values()
    }

    /// For when the emulators start afresh.
    pub fn forget_stays(&mut self) {
        self.stays.clear();
    }

    /// Follows an emulator's step, which ended in `room`. `screen` is called at most once for each room.
    pub fn step(&mut self, env: usize, room: u8, outcome: Outcome, screen: impl FnOnce() -> Screen) {
        // An emulator whose episode has ended already shows the next one.
        if outcome.end.is_some() {
            self.stays.remove(&env);
            return;
        }
        let (before, frames) =
            self.stays.entry(env).and_modify(|(_, frames)| *frames += outcome.frames).or_insert((room, 0));
        if *before != room {
            (*before, *frames) = (room, 0);
        }
        if *frames >= FRAMES_TO_DRAW {
            self.screens.entry(room).or_insert_with(screen);
        }
    }
}

#[cfg(test)]
mod tests {
    use srex_atari::End;

    use super::*;

    #[test]
    fn a_screen_is_taken_once_when_one_emulator_has_stayed_in_the_room() {
        let mut screens = RoomScreens::default();
        let over = Some(End::Terminated);
        let steps = [(0, 1, None), (1, 1, None), (0, 2, None), (1, 1, None), (1, 1, None), (0, 2, over), (0, 2, None)];
        for (width, (env, room, end)) in steps.into_iter().enumerate() {
            let outcome = Outcome { reward: 0, frames: 5, end };
            screens.step(env, room, outcome, || Screen { width, height: 0, pixels: Vec::new() });
        }
        assert_eq!([1, 2].map(|room| screens.get(room).map(|screen| screen.width)), [Some(3), None]);
    }
}
