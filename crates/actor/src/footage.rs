//! What is kept of one emulator's screens for the log: a clip of its play, and where its player has been.

use serde::{Deserialize, Serialize};
use srex_atari::{Env, Screen};
use srex_config::{Config, Frames};
use srex_search::PlayerLocator;

use crate::positions::PositionCounts;

/// The steps of a clip, which is 17 seconds at a frame skip of 5.
const CLIP_STEPS: u64 = 200;

/// It is in the checkpoint, so that a run which is continued logs the same pictures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Footage {
    /// The screens so far of the clip that ends at the next multiple of `log.image_every_frames`.
    pub(crate) clip: Vec<Screen>,
    /// The steps that ended at each room and pixel, in any game but Montezuma's Revenge. With no rooms, all is room 0.
    pub pixels: PositionCounts,
}

impl Footage {
    /// Follows the emulator's step in a tick that took the run from `before` to `now`. Gives the clip once it is due.
    pub(crate) fn step(
        &mut self,
        env: &Env,
        locator: Option<&PlayerLocator>,
        config: &Config,
        [before, now]: [Frames; 2],
    ) -> Option<Vec<Screen>> {
        if let Some([x, y]) = locator.and_then(|locator| locator.locate(env)) {
            self.pixels.add([env.game().position(env.ram()).map_or(0, |at| at.room), x, y], 1);
        }
        let every = config.log.image_every_frames;
        let span = CLIP_STEPS * config.actor.envs as u64 * u64::from(config.env.frame_skip);
        if every.times_between(before, Frames(before.0 + span)) == 0 {
            self.clip.clear();
            return None;
        }
        self.clip.push(env.screen_rgb());
        (every.times_between(before, now) > 0).then(|| std::mem::take(&mut self.clip))
    }
}
