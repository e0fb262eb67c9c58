//! From a config to the emulator's rules of play.

use srex_atari::{Core, Protocol, Variant};
use srex_config::{ActionSet, LifeLoss};

/// The protocol that a config's `[env]` describes.
pub fn protocol(env: &srex_config::EnvConfig) -> Protocol {
    Protocol {
        sticky: env.sticky as f32,
        frame_skip: env.frame_skip,
        max_episode_frames: env.max_episode_frames,
        minimal_actions: env.actions == ActionSet::Minimal,
        noop_max: env.noop_max,
        fire_reset: env.fire_reset,
        terminal_on_life_loss: env.life_loss == LifeLoss::Terminal,
        variant: Variant { mode: env.mode.0, difficulty: env.difficulty.0 },
        core: if env.core == srex_config::Core::Fast { Core::Fast } else { Core::Stock },
    }
}
