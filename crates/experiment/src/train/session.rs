//! A trainer joined to its folder: each step is logged, and checkpoints are made when due.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use srex_actor::{Diverged, ReachedRoom, Trainer};
use srex_config::{Config, Frames};
use srex_media::Picture;
use srex_runs::{Checkpoint, CheckpointContents, Folder, Recorder, RoomRecord, Status, WeightsFile};

use super::metrics_logger::MetricsLogger;
use super::restore::{CheckpointState, restore};
use super::source::LoadedSource;
use crate::{LogPoint, Notify, StartProgress};

const FIRST_SAVE_SECONDS: u64 = 30;
const FLUSH_EVERY: Duration = Duration::from_secs(1);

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
    /// Begins a run from nothing, or continues it from its own checkpoint.
    pub(super) fn start(
        config: Config,
        mut trainer: Trainer,
        folder: Folder,
        from: Option<&Checkpoint>,
        notify: Notify,
        progress: StartProgress,
    ) -> Result<Session> {
        let seconds = from.map(|from| restore(&mut trainer, from, notify, progress)).transpose()?;
        let (frames, episodes) = (trainer.stats().frames, trainer.stats().episodes);
        let (capacity, keep) = (config.replay.capacity, config.checkpoint.keep);
        let mut recorder = Recorder::start(folder, from, episodes, capacity, keep, notify)?;
        recorder.folder().write_config(&config.to_toml())?;
        recorder.folder().write_status(Status::new(frames.0, config.frames.0))?;
        if from.is_none() {
            recorder.tensorboard.text("config", 0, &config.to_toml())?;
        }
        recorder.flush()?;
        Ok(Session::new(config, trainer, recorder, seconds.unwrap_or(0.0)))
    }

    /// Begins a run whose trainer has been given `source`, and has trained for `seconds` if that is a fork. It makes a
    /// checkpoint at once, after which the run does not need its source.
    pub(super) fn start_from(
        source: &LoadedSource,
        config: Config,
        trainer: Trainer,
        folder: Folder,
        seconds: f64,
        notify: Notify,
    ) -> Result<Session> {
        // The origin comes first, so that a start that is killed from here on is never taken for one from nothing.
        source.origin.write(folder.path())?;
        folder.write_config(&config.to_toml())?;
        let (frames, episodes) = (trainer.stats().frames, trainer.stats().episodes);
        let (capacity, keep) = (config.replay.capacity, config.checkpoint.keep);
        let mut recorder = match &source.checkpoint {
            Some(from) => Recorder::fork(folder, from, episodes, capacity, keep, notify)?,
            None => Recorder::start(folder, None, episodes, capacity, keep, notify)?,
        };
        if source.checkpoint.is_none() || !source.config.differences(&config).is_empty() {
            recorder.tensorboard.text("config", frames.0, &config.to_toml())?;
        }
        let mut session = Session::new(config, trainer, recorder, seconds);
        session.has_unsaved_steps = true;
        session.save_and_wait()?;
        Ok(session)
    }

    fn new(config: Config, trainer: Trainer, recorder: Recorder, seconds: f64) -> Session {
        let frames = trainer.stats().frames;
        let (logger, now) = (MetricsLogger::new(seconds, trainer.stats().played_frames()), Instant::now());
        let saving_time = Duration::ZERO;
        Session {
            config,
            trainer,
            saving_time,
            recorder,
            logger,
            flushed: now,
            saved: (now, frames),
            has_unsaved_steps: false,
        }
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
        self.recorder.add_frames(tick.frames)?;
        if self.is_due() {
            self.save()?;
        }
        self.saving_time += start.elapsed();
        Ok(())
    }

    /// The point of the log that was written since the last call, if one was.
    pub fn take_log_point(&mut self) -> Option<LogPoint> {
        self.logger.point.take()
    }

    /// Begins a checkpoint, unless the last one is of this very moment.
    pub fn save(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.has_unsaved_steps) {
            return Ok(());
        }
        // Waiting first keeps a second copy of the networks out of memory.
        self.recorder.wait()?;
        let state = CheckpointState { trainer: self.trainer.save()?, seconds: self.logger.seconds() };
        let (learner, stats) = (self.trainer.learner(), self.trainer.stats());
        let is_built_in = self.config.python_bonus().is_none();
        let contents = CheckpointContents {
            weights: WeightsFile {
                arrays: learner.model().weights()?,
                config: self.config.to_toml(),
                frames: stats.frames.0,
                bonus: state.trainer.bonus_model(WeightsFile::MAX_BONUS_BYTES)?.filter(|_| is_built_in),
                route: self.trainer.guide().map(|route| route.to_bytes()).transpose()?,
            },
            optimiser: learner.optimiser()?,
            state,
            budget: self.config.frames.0,
            milestones: self.new_milestones().collect(),
            positions: stats.visits.iter().collect(),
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
            || is_time_to_save(settings.every_seconds, time.elapsed().as_secs(), self.logger.seconds() as u64)
            || self.new_milestones().next().is_some()
    }

    /// The milestones passed since the last checkpoint.
    fn new_milestones(&self) -> impl Iterator<Item = u64> {
        let passed = self.saved.1.0 + 1..=self.trainer.stats().frames.0;
        self.config.checkpoint.milestones.iter().map(|frames| frames.0).filter(move |frames| passed.contains(frames))
    }
}

/// A young run is saved each time that its age doubles, so that it has recent weights from its first minute on.
fn is_time_to_save(every_seconds: u64, unsaved_seconds: u64, age: u64) -> bool {
    every_seconds > 0 && unsaved_seconds >= every_seconds.min(FIRST_SAVE_SECONDS.max(age / 2))
}

fn room_record(ReachedRoom { number, frames, screen }: ReachedRoom) -> RoomRecord {
    let png = screen.map(|screen| Picture::rgb(screen.width, screen.height, &screen.pixels[..]).png());
    RoomRecord { number, frames: frames.map(|frames| frames.0), png }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_young_run_is_saved_more_often() {
        let saves = |every_seconds| {
            let mut saved = 0;
            let is_saved = |&age: &u64| {
                let is_due = super::is_time_to_save(every_seconds, age - saved, age);
                saved = if is_due { age } else { saved };
                is_due
            };
            Vec::from_iter((0..2200).filter(is_saved).take(8))
        };
        assert_eq!(saves(600), [30, 60, 119, 237, 473, 945, 1545, 2145]);
        assert_eq!((saves(10)[7], saves(0).len()), (80, 0));
    }
}
