//! What the replay keeps for each frame.

use serde::{Deserialize, Serialize};

use crate::Step;

/// A frame in the ring, with the step that was taken from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Fields", into = "Fields")]
pub(crate) struct Slot {
    /// How many frames earlier the episode's previous frame arrived; 0 for its first.
    pub back: u32,
    /// How many frames later the episode's next frame arrived; 0 if it has not, or if there is none.
    pub ahead: u32,
    pub mc_return: f32,
    /// The step's returns are known, and every frame that it needs is still in the ring.
    pub ready: bool,
    // A `Step`, spelt out because its padding would make every slot a sixth larger.
    action: u8,
    game_reward: f32,
    intrinsic_reward: f32,
    pub terminated: bool,
    truncated: bool,
}

impl Slot {
    pub fn following(back: u32) -> Slot {
        Slot { back, ..Slot::default() }
    }

    pub fn step(&self) -> Step {
        let Slot { action, game_reward, intrinsic_reward, terminated, truncated, .. } = *self;
        Step { action, game_reward, intrinsic_reward, terminated, truncated }
    }

    pub fn set_step(&mut self, Step { action, game_reward, intrinsic_reward, terminated, truncated }: Step) {
        *self = Slot { action, game_reward, intrinsic_reward, terminated, truncated, ..*self };
    }
}

/// A slot as it is stored: by position, since there are millions. Checkpoints of format 1 have the first six fields,
/// with the whole learning reward as the third. Read as an intrinsic reward, it gives the same learning reward.
#[derive(Serialize, Deserialize)]
struct Fields(u32, u32, f32, f32, u8, bool, #[serde(default)] f32, #[serde(default)] bool, #[serde(default)] bool);

impl From<Fields> for Slot {
    fn from(fields: Fields) -> Slot {
        let Fields(back, ahead, intrinsic_reward, mc_return, action, ready, game_reward, terminated, truncated) =
            fields;
        Slot { back, ahead, intrinsic_reward, mc_return, action, ready, game_reward, terminated, truncated }
    }
}

impl From<Slot> for Fields {
    fn from(slot: Slot) -> Fields {
        let Slot { back, ahead, intrinsic_reward, mc_return, action, ready, game_reward, terminated, truncated } = slot;
        Fields(back, ahead, intrinsic_reward, mc_return, action, ready, game_reward, terminated, truncated)
    }
}
