//! Reading a checkpoint back into a trainer.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use srex_actor::{EarlierTrainerState, Trainer, TrainerState};
use srex_config::Config;
use srex_runs::Checkpoint;
use srex_spaces::PIXELS;

use crate::{Notify, StartProgress};

const RESTORED_FRAMES_PER_REPORT: u64 = 16_384;

/// A checkpoint's `state.msgpack.zst`.
#[derive(Serialize, Deserialize)]
pub struct CheckpointState<T = TrainerState> {
    pub trainer: T,
    /// The time trained, over all starts.
    pub seconds: f64,
}

impl CheckpointState {
    /// `config` is the checkpoint's.
    pub fn read(checkpoint: &Checkpoint, config: &Config) -> Result<CheckpointState> {
        if checkpoint.format() <= 2 {
            let CheckpointState::<EarlierTrainerState> { trainer, seconds } = checkpoint.state()?;
            return Ok(CheckpointState { trainer: trainer.migrate(config)?, seconds });
        }
        let CheckpointState::<TrainerState> { trainer, seconds } = checkpoint.state()?;
        Ok(CheckpointState { trainer: if checkpoint.format() == 3 { trainer.migrate()? } else { trainer }, seconds })
    }
}

/// Gives the trainer all of a checkpoint that its own config has a use for. Returns the time trained so far.
pub fn restore(trainer: &mut Trainer, checkpoint: &Checkpoint, notify: Notify, progress: StartProgress) -> Result<f64> {
    let mut restore = || {
        let old = Config::from_toml(checkpoint.config())?;
        let state = CheckpointState::read(checkpoint, &old)?;
        let afresh = trainer.restore(&old, &state.trainer, &checkpoint.weights()?.arrays, &checkpoint.optimiser()?)?;
        if !afresh.is_empty() {
            notify(&format!("Because of those changes, these start afresh: {}.", afresh.join(", ")));
        }
        checkpoint.lost_frames().for_each(|frames| trainer.lose_pixels(frames));
        let (total, mut done, mut reported) = (checkpoint.replay_frames(), 0, 0);
        checkpoint.replay(&mut |first, pixels| {
            done += (pixels.len() / PIXELS) as u64;
            if done >= reported + RESTORED_FRAMES_PER_REPORT {
                reported = done;
                progress("Reading the replay", done, total)?;
            }
            trainer.restore_pixels(first, pixels)
        })?;
        anyhow::Ok(state.seconds)
    };
    restore().with_context(|| format!("cannot continue from {}", checkpoint.path().display()))
}
