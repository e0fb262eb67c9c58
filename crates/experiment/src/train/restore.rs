//! Reading a checkpoint back into a trainer.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use srex_actor::{Trainer, TrainerState};
use srex_runs::{Arrays, Checkpoint};
use srex_spaces::PIXELS;

use crate::StartProgress;

const RESTORED_FRAMES_PER_REPORT: u64 = 16_384;

/// A checkpoint's `state.msgpack.zst`.
#[derive(Serialize, Deserialize)]
pub struct CheckpointState {
    pub trainer: TrainerState,
    /// The time trained, over all starts.
    pub seconds: f64,
}

/// `take_over` gives the trainer the saved state, the weights and the optimiser's arrays, and then the replay's pixels
/// follow. Returns the time trained so far.
pub fn restore(
    trainer: &mut Trainer,
    checkpoint: &Checkpoint,
    progress: StartProgress,
    take_over: impl FnOnce(&mut Trainer, TrainerState, &Arrays, &Arrays) -> Result<()>,
) -> Result<f64> {
    let restore = || {
        let state: CheckpointState = checkpoint.state()?;
        take_over(trainer, state.trainer, &checkpoint.weights()?.arrays, &checkpoint.optimiser()?)?;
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
