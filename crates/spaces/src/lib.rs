//! The observation and action spaces of the Atari environment, which every other crate takes from here.
//!
//! An observation is one grey frame of [`SIDE`] × [`SIDE`] bytes. A state is a [`FrameStack`] of the latest [`STACK`]
//! of them, and the agent answers it with one of [`ACTIONS`] actions.
//!
//! ```
//! use srex_spaces::{FrameStack, PIXELS};
//!
//! let mut state = FrameStack::starting_with(&[7; PIXELS]);
//! state.push(&[9; PIXELS]);
//! let first_pixels: Vec<u8> = state.bytes().chunks(PIXELS).map(|frame| frame[0]).collect();
//! assert_eq!(first_pixels, [0, 0, 7, 9]);
//! assert_eq!(state.newest(), [9; PIXELS]);
//! ```

/// The side of a frame, in pixels.
pub const SIDE: usize = 84;
/// The bytes of a frame.
pub const PIXELS: usize = SIDE * SIDE;
/// A frame's grey levels, row by row.
pub type Frame = [u8; PIXELS];
/// A frame that threads hand on without copying it.
pub type SharedFrame = std::sync::Arc<Frame>;
/// The frames in a state.
pub const STACK: usize = 4;
/// The bytes of a state.
pub const STATE_BYTES: usize = STACK * PIXELS;
/// The number of actions.
pub const ACTIONS: usize = ACTION_NAMES.len();

/// The joystick's actions, as ALE names and numbers them.
#[rustfmt::skip]
pub const ACTION_NAMES: [&str; 18] = [
    "NOOP", "FIRE", "UP", "RIGHT", "LEFT", "DOWN", "UPRIGHT", "UPLEFT", "DOWNRIGHT", "DOWNLEFT",
    "UPFIRE", "RIGHTFIRE", "LEFTFIRE", "DOWNFIRE", "UPRIGHTFIRE", "UPLEFTFIRE", "DOWNRIGHTFIRE", "DOWNLEFTFIRE",
];

/// The same sizes as `i64`, the type of a tensor's shape.
pub mod shape {
    pub const SIDE: i64 = super::SIDE as i64;
    pub const STACK: i64 = super::STACK as i64;
    pub const ACTIONS: i64 = super::ACTIONS as i64;
}

/// The latest frames of an episode, oldest first. Those from before its start are black.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameStack(Vec<u8>);

impl FrameStack {
    /// The state at the start of an episode.
    pub fn starting_with(frame: &[u8]) -> FrameStack {
        let mut stack = FrameStack(vec![0; STATE_BYTES]);
        stack.push(frame);
        stack
    }

    /// Adds a frame, and drops the oldest.
    pub fn push(&mut self, frame: &[u8]) {
        self.0.copy_within(PIXELS.., 0);
        self.0[STATE_BYTES - PIXELS..].copy_from_slice(frame);
    }

    pub fn newest(&self) -> &[u8] {
        &self.0[STATE_BYTES - PIXELS..]
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
