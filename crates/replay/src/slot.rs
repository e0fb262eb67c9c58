//! What the replay keeps for each frame.

use crate::sample::Step;

/// A frame in the ring, with the step that was taken from it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    /// How many frames earlier the episode's previous frame arrived; 0 for its first.
    pub back: u32,
    /// How many frames later the episode's next frame arrived; 0 if it has not, or if there is none.
    pub ahead: u32,
    /// A cache, since the sum is too long to take for each sample. It is computed again when the returns change.
    pub(crate) mc_return: f32,
    pub(crate) mc_discount: f32,
    /// The step's returns are known, and every frame that it needs is still in the ring.
    pub(crate) ready: bool,
    pub(crate) step: Step,
}

impl Slot {
    pub(crate) const BYTES: usize = 28;

    /// A slot whose step has no returns yet.
    pub fn new(back: u32, ahead: u32, step: Step) -> Slot {
        Slot { back, ahead, step, ..Slot::default() }
    }

    pub(crate) fn to_words(self) -> [[u8; 4]; Slot::BYTES / 4] {
        let Step { action, game_reward, bonus, terminated, truncated, is_restored, is_detour } = self.step;
        let marks = u8::from(self.ready) | u8::from(is_restored) << 1 | u8::from(is_detour) << 2;
        let [a, b, c, d] = [self.mc_return, self.mc_discount, game_reward, bonus].map(f32::to_le_bytes);
        [
            self.back.to_le_bytes(),
            self.ahead.to_le_bytes(),
            a,
            b,
            c,
            d,
            [action, marks, terminated.into(), truncated.into()],
        ]
    }

    pub(crate) fn from_words(
        [back, ahead, a, b, c, d, [action, marks, terminated, truncated]]: [[u8; 4]; Slot::BYTES / 4],
    ) -> Slot {
        let [mc_return, mc_discount, game_reward, bonus] = [a, b, c, d].map(f32::from_le_bytes);
        let [back, ahead] = [back, ahead].map(u32::from_le_bytes);
        let [ready, is_restored, is_detour, terminated, truncated] =
            [marks & 1, marks & 2, marks & 4, terminated, truncated].map(|flag| flag > 0);
        let step = Step { action, game_reward, bonus, terminated, truncated, is_restored, is_detour };
        Slot { back, ahead, mc_return, mc_discount, ready, step }
    }
}
