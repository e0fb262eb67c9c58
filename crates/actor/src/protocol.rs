//! From a config to the emulator's rules of play.

use srex_atari::{Core, Protocol};

/// The protocol that a config's `[env]` describes.
pub fn protocol(env: &srex_config::EnvConfig) -> Protocol {
    let core = if env.core == srex_config::Core::Fast { Core::Fast } else { Core::Stock };
    Protocol { sticky: env.sticky as f32, frame_skip: env.frame_skip, max_episode_frames: env.max_episode_frames, core }
}
