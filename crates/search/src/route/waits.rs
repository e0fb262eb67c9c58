//! The states that waiting leads to. A trajectory comes to each trap at a lucky time, and an agent does not.

use anyhow::Result;
use srex_atari::{Action, Env, Snapshot};

use super::{CYCLE, Progress, Route};

/// The steps from one of these states to the next.
const STEPS_APART: usize = 4;

impl Route {
    /// The same place at the other times of the cycle, which `env` is left to wait through. There are none if the player
    /// cannot wait there: if it is moved, harmed or paid.
    pub fn waits(&self, env: &mut Env, mut progress: Progress) -> Result<Vec<(Snapshot, Progress)>> {
        let (first, mut frames, mut waits) = (progress, 0, Vec::new());
        for step in 1.. {
            let outcome = env.step(Action::NOOP)?;
            let is_harmed = progress.loses_life(env.lives()) || outcome.end.is_some();
            self.follow(&mut progress, env, outcome);
            if is_harmed || outcome.reward != 0 || !progress.is_beside(&first) {
                return Ok(Vec::new());
            }
            frames += outcome.frames as usize;
            if frames >= CYCLE {
                break;
            }
            if step % STEPS_APART == 0 {
                waits.push((env.snapshot(), progress));
            }
        }
        Ok(waits)
    }
}
