//! A trainer joined to its folder: each step is logged, and checkpoints are made when due.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use srex_actor::{Diverged, ReachedRoom, Trainer, TrainerState};
use srex_config::{Config, Frames};
use srex_media::Picture;
use srex_runs::{Checkpoint, CheckpointContents, Folder, Recorder, RoomRecord, Status, WeightsFile};
use srex_spaces::PIXELS;

use super::metrics_logger::MetricsLogger;
use crate::{Notify, StartProgress};

const FLUSH_EVERY: Duration = Duration::from_secs(1);
const RESTORED_FRAMES_PER_REPORT: u64 = 16_384;

/// A checkpoint's `state.msgpack.zst`.
#[derive(Serialize, Deserialize)]
struct CheckpointState {
    trainer: TrainerState,
    /// The time trained, over all starts.
    seconds: f64,
}

/// A run under way. After an error it must be dropped; its last checkpoint stays good.
pub struct Session {
    pub config: Config,
    pub trainer: Trainer,
    /// The time for which saving has held training up.
    pub saving_time: Duration,
    recorder: Recorder,
    logger: MetricsLogger,
    flushed: Instant,
    /// When the last checkpoint was begun, and at how many frames.
    saved: (Instant, Frames),
    has_unsaved_steps: bool,
}

impl Session {
    pub(super) fn start(
        config: Config,
        mut trainer: Trainer,
        folder: Folder,
        from: Option<&Checkpoint>,
        notify: Notify,
        progress: StartProgress,
    ) -> Result<Session> {
        let seconds = from.map(|from| restore(&mut trainer, from, progress)).transpose()?.unwrap_or(0.0);
        let (frames, episodes) = (trainer.stats().frames, trainer.stats().episodes);
        let (capacity, keep) = (config.replay.capacity, config.checkpoint.keep);
        let mut recorder = Recorder::start(folder, from, episodes, capacity, keep, notify)?;
        recorder.folder().write_config(&config.to_toml())?;
        recorder.folder().write_status(Status::new(frames.0, config.frames.0))?;
        if from.is_none() {
            recorder.tensorboard.text("config", 0, &config.to_toml())?;
        }
        recorder.flush()?;
        let (logger, now) = (MetricsLogger::new(seconds, frames), Instant::now());
        let saving_time = Duration::ZERO;
        Ok(Session {
            config,
            trainer,
            saving_time,
            recorder,
            logger,
            flushed: now,
            saved: (now, frames),
            has_unsaved_steps: false,
        })
    }

    /// The run's folder.
    pub fn path(&self) -> &Path {
        self.recorder.folder().path()
    }

    /// Whether the budget of frames is spent.
    pub fn is_finished(&self) -> bool {
        self.trainer.stats().frames >= self.config.frames
    }

    /// Steps every emulator once.
    pub fn step(&mut self) -> Result<()> {
        let before = self.trainer.stats().frames;
        let tick = self.trainer.tick().inspect_err(|error| {
            if error.is::<Diverged>() {
                // The divergence is the better thing to report, if this fails too.
                let _ = self.recorder.mark_diverged();
            }
        })?;
        self.has_unsaved_steps = true;
        self.logger.write(&mut self.recorder, &self.config, &self.trainer, before, &tick)?;
        if self.flushed.elapsed() >= FLUSH_EVERY {
            self.recorder.flush()?;
            self.flushed = Instant::now();
        }
        let start = Instant::now();
        self.recorder.add_frames(tick.pixels)?;
        if self.is_due() {
            self.save()?;
        }
        self.saving_time += start.elapsed();
        Ok(())
    }

    /// Begins a checkpoint, unless the last one is of this very moment.
    pub fn save(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.has_unsaved_steps) {
            return Ok(());
        }
        // Waiting first keeps a second copy of the networks out of memory.
        self.recorder.wait()?;
        let (learner, stats) = (self.trainer.learner(), self.trainer.stats());
        let contents = CheckpointContents {
            weights: WeightsFile {
                arrays: learner.model().weights()?,
                config: self.config.to_toml(),
                frames: stats.frames.0,
            },
            optimiser: learner.optimiser()?,
            state: CheckpointState { trainer: self.trainer.save()?, seconds: self.logger.seconds() },
            budget: self.config.frames.0,
            milestones: self.new_milestones().collect(),
            positions: stats.visits.clone().into_iter().collect(),
            rooms: stats.rooms().map(room_record).collect(),
        };
        self.recorder.save(contents)?;
        self.saved = (Instant::now(), stats.frames);
        Ok(())
    }

    /// Makes a checkpoint of this moment, and waits until it is on disk.
    pub fn save_and_wait(&mut self) -> Result<()> {
        self.save()?;
        self.recorder.wait()
    }

    fn is_due(&self) -> bool {
        let (settings, (time, frames)) = (&self.config.checkpoint, self.saved);
        settings.every_frames.times_between(frames, self.trainer.stats().frames) > 0
            || settings.every_seconds > 0 && time.elapsed().as_secs() >= settings.every_seconds
            || self.new_milestones().next().is_some()
    }

    /// The milestones passed since the last checkpoint.
    fn new_milestones(&self) -> impl Iterator<Item = u64> {
        let passed = self.saved.1.0 + 1..=self.trainer.stats().frames.0;
        self.config.checkpoint.milestones.iter().map(|frames| frames.0).filter(move |frames| passed.contains(frames))
    }
}

fn room_record(ReachedRoom { number, frames, screen }: ReachedRoom) -> RoomRecord {
    let png = screen.map(|screen| Picture::rgb(screen.width, screen.height, &screen.pixels[..]).png());
    RoomRecord { number, frames: frames.map(|frames| frames.0), png }
}

/// Returns the time trained so far.
fn restore(trainer: &mut Trainer, checkpoint: &Checkpoint, progress: StartProgress) -> Result<f64> {
    let mut restore = || {
        let state: CheckpointState = checkpoint.state()?;
        trainer.restore(state.trainer, &checkpoint.weights()?.arrays, &checkpoint.optimiser()?)?;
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
