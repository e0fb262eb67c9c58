//! Which steps can be sampled, and their Monte-Carlo returns. It knows neither tensors nor the emulator.
//!
//! The frames of all emulators enter one ring in the order in which they arrive, each stored once. This crate keeps
//! the links between them and hands out *rows*, the places in that ring; whoever holds the pixels looks the rows up.

#[cfg(test)]
mod tests;

use rand::Rng;
use serde::{Deserialize, Serialize};
use srex_spaces::STACK;

/// A place in the ring. The row equal to the capacity is the black frame that precedes every episode.
pub type Row = u32;

/// The rows of a state's frames, oldest first.
pub type StateRows = [Row; STACK];

/// One step of a finished episode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// The first four rows are s and the last four are s′.
    pub rows: [Row; STACK + 1],
    pub action: u8,
    pub reward: f64,
    /// False on an episode's last step.
    pub not_terminal: bool,
    pub mc_return: f64,
}

/// A frame in the ring, with the step that was taken from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Fields", into = "Fields")]
struct Slot {
    /// How many frames earlier the episode's previous frame arrived; 0 for its first.
    back: u32,
    /// How many frames later the episode's next frame arrived; 0 if it has not, or if there is none.
    ahead: u32,
    reward: f32,
    mc_return: f32,
    action: u8,
    /// The episode has ended, and every frame of this step is still in the ring.
    ready: bool,
}

/// A slot as it is stored: by position, since there are millions.
type Fields = (u32, u32, f32, f32, u8, bool);

impl From<Fields> for Slot {
    fn from((back, ahead, reward, mc_return, action, ready): Fields) -> Slot {
        Slot { back, ahead, reward, mc_return, action, ready }
    }
}

impl From<Slot> for Fields {
    fn from(slot: Slot) -> Fields {
        (slot.back, slot.ahead, slot.reward, slot.mc_return, slot.action, slot.ready)
    }
}

/// The bookkeeping of a replay that several emulators feed at once.
///
/// Frames are numbered in order of arrival, and frame n takes row n mod capacity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    capacity: u32,
    gamma: f64,
    slots: Vec<Slot>,
    arrived: u64,
    /// The newest frame of each emulator's episode, if one is under way.
    newest: Vec<Option<u64>>,
    ready: u64,
}

impl Replay {
    /// The bytes of bookkeeping for each frame.
    pub const SLOT_BYTES: u64 = size_of::<Slot>() as u64;

    /// A replay of the last `capacity` frames. An episode takes one frame more than it has steps.
    pub fn new(capacity: u32, envs: usize, gamma: f64) -> Replay {
        let slots = Vec::with_capacity(capacity as usize);
        Replay { capacity, gamma, slots, arrived: 0, newest: vec![None; envs], ready: 0 }
    }

    /// How many frames have ever arrived.
    pub fn arrived(&self) -> u64 {
        self.arrived
    }

    /// The number of the oldest frame still held.
    pub fn oldest(&self) -> u64 {
        self.arrived.saturating_sub(self.capacity.into())
    }

    /// How many steps can be sampled.
    pub fn ready(&self) -> u64 {
        self.ready
    }

    /// Adds the first frame of an episode.
    pub fn begin(&mut self, env: usize) {
        self.newest[env] = Some(self.push(0));
    }

    /// Adds a step and the frame that it led to. After the `last` step, the episode's steps can be sampled.
    pub fn step(&mut self, env: usize, action: u8, reward: f32, last: bool) {
        let from = self.newest[env].expect("an episode has begun");
        let gap = (self.arrived - from) as u32;
        assert!(gap < self.capacity, "the replay is too small for its emulators");
        let to = self.push(gap);
        let slot = self.slot_mut(from);
        (slot.ahead, slot.action, slot.reward) = (gap, action, reward);
        self.newest[env] = (!last).then_some(to);
        if last {
            self.finish(from);
        }
    }

    /// The state that an emulator is in.
    pub fn state(&self, env: usize) -> StateRows {
        self.stack(self.newest[env].expect("an episode has begun")).expect("the replay holds the present states")
    }

    /// Draws one of the ready steps, each with the same chance. `None` if there is none.
    pub fn sample(&self, rng: &mut impl Rng) -> Option<Sample> {
        let mut draws = std::iter::repeat_with(|| self.get(rng.random_range(self.oldest()..self.arrived)));
        if self.ready == 0 { None } else { draws.find_map(|sample| sample) }
    }

    /// The step taken from a frame still held, if it is ready.
    pub fn get(&self, frame: u64) -> Option<Sample> {
        let slot = Some(self.slot(frame)).filter(|slot| slot.ready)?;
        let [a, b, c, d] = self.stack(frame).expect("a ready step has its frames");
        let next = frame + u64::from(slot.ahead);
        Some(Sample {
            rows: [a, b, c, d, self.row(next)],
            action: slot.action,
            reward: slot.reward.into(),
            not_terminal: self.slot(next).ahead != 0,
            mc_return: slot.mc_return.into(),
        })
    }

    fn row(&self, frame: u64) -> Row {
        (frame % u64::from(self.capacity)) as Row
    }

    fn slot(&self, frame: u64) -> &Slot {
        &self.slots[self.row(frame) as usize]
    }

    fn slot_mut(&mut self, frame: u64) -> &mut Slot {
        let row = self.row(frame);
        &mut self.slots[row as usize]
    }

    /// The rows of the state that ends in `frame`. `None` if one of its frames has been overwritten.
    fn stack(&self, mut frame: u64) -> Option<StateRows> {
        let mut rows = [self.capacity; STACK];
        for row in rows.iter_mut().rev() {
            if frame < self.oldest() {
                return None;
            }
            *row = self.row(frame);
            match self.slot(frame).back {
                0 => break,
                back => frame -= u64::from(back),
            }
        }
        Some(rows)
    }

    fn push(&mut self, back: u32) -> u64 {
        let (frame, slot) = (self.arrived, Slot { back, ..Slot::default() });
        if self.slots.len() < self.capacity as usize {
            self.slots.push(slot);
        } else {
            self.retire(self.oldest());
            *self.slot_mut(frame) = slot;
        }
        self.arrived += 1;
        frame
    }

    /// Withdraws every step whose state includes `frame`, which is about to be overwritten.
    fn retire(&mut self, mut frame: u64) {
        for _ in 0..STACK {
            let slot = self.slot_mut(frame);
            let (was_ready, ahead) = (std::mem::take(&mut slot.ready), slot.ahead);
            self.ready -= u64::from(was_ready);
            frame += u64::from(ahead);
        }
    }

    /// Walks back from an episode's last step, giving each step its return.
    fn finish(&mut self, mut frame: u64) {
        let (gamma, mut mc_return) = (self.gamma, 0.0);
        while self.stack(frame).is_some() {
            self.ready += 1;
            let slot = self.slot_mut(frame);
            mc_return = f64::from(slot.reward) + gamma * mc_return;
            (slot.mc_return, slot.ready) = (mc_return as f32, true);
            match slot.back {
                0 => break,
                back => frame -= u64::from(back),
            }
        }
    }
}
