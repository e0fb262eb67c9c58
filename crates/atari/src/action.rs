//! The joystick's actions.

use serde::{Deserialize, Serialize};
use srex_spaces::{ACTION_NAMES, ACTIONS};

/// One of the 18 actions, numbered as in ALE. Any other number would make the emulator end the process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "u8", into = "u8")]
pub struct Action(u8);

impl Action {
    pub const NOOP: Action = Action(0);
    pub const FIRE: Action = Action(1);
    pub const UP: Action = Action(2);
    pub const RIGHT: Action = Action(3);
    pub const LEFT: Action = Action(4);
    pub const DOWN: Action = Action(5);

    pub const fn new(index: u8) -> Option<Action> {
        if (index as usize) < ACTIONS { Some(Action(index)) } else { None }
    }

    pub fn all() -> impl ExactSizeIterator<Item = Action> + Clone {
        (0..ACTIONS as u8).map(Action)
    }

    pub const fn index(self) -> u8 {
        self.0
    }

    /// ALE's name for the action, such as `UPFIRE`.
    pub fn name(self) -> &'static str {
        ACTION_NAMES[usize::from(self.0)]
    }
}

impl TryFrom<u8> for Action {
    type Error = String;

    fn try_from(index: u8) -> Result<Action, String> {
        Action::new(index).ok_or_else(|| format!("{index} is not an action: they are numbered 0 to {}", ACTIONS - 1))
    }
}

impl From<Action> for u8 {
    fn from(action: Action) -> u8 {
        action.0
    }
}
