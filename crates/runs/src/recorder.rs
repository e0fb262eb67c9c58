//! Everything that a run writes while it trains. Checkpoints are written by a thread, while training goes on.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::thread::{self, JoinHandle};

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use srex_spaces::SharedFrame;

use crate::checkpoint::{self, Draft, Manifest};
use crate::disk::{SharedFile, cannot_write, copy_file};
use crate::milestones;
use crate::replay_writer::ReplayWriter;
use crate::rooms::{self, RoomRecord};
use crate::{Arrays, Checkpoint, EpisodeLog, Folder, Status, TensorBoardWriter, WEIGHTS, WeightsFile};

/// What a checkpoint holds beside the replay's frames and the logs.
pub struct CheckpointContents<S> {
    pub weights: WeightsFile,
    pub optimiser: Arrays,
    pub state: S,
    pub budget: u64,
    /// The milestones, in frames, that these weights are also kept for.
    pub milestones: Vec<u64>,
    /// Visits to each room, x and y, in a game that has them.
    pub positions: Vec<([u8; 3], u64)>,
    pub rooms: Vec<RoomRecord>,
}

/// Writes a run's logs, its replay and its checkpoints.
pub struct Recorder {
    pub episodes: EpisodeLog,
    pub tensorboard: TensorBoardWriter,
    replay_writer: ReplayWriter,
    saving: Option<JoinHandle<Result<()>>>,
    keep: usize,
    /// Last, so that the lock outlasts every writer.
    folder: Folder,
}

impl Recorder {
    /// Goes on from a checkpoint, or from the start, dropping whatever was logged after that point. `episodes` had
    /// ended by then. The replay holds `capacity` frames, and `keep` checkpoints are kept.
    pub fn start(
        folder: Folder,
        from: Option<&Checkpoint>,
        episodes: u64,
        capacity: u64,
        keep: usize,
        notify: &mut dyn FnMut(&str),
    ) -> Result<Recorder> {
        folder.ensure_writable()?;
        let (run, manifest) = (folder.path(), from.map(|checkpoint| &checkpoint.manifest));
        // This comes first, since it may refuse the user's file.
        let episodes = EpisodeLog::resume(run, episodes, notify)?;
        from.map(checkpoint::set_aside_after).transpose()?;
        checkpoint::prune(run, usize::MAX, u64::MAX)?;
        Recorder::open(folder, manifest, episodes, capacity, keep)
    }

    /// Goes on from a checkpoint of another run, which is only read: its logs, its replay and its milestones up to
    /// then are copied. They count only once a checkpoint has been saved here. `folder` must have none yet.
    pub fn fork(
        folder: Folder,
        from: &Checkpoint,
        episodes: u64,
        capacity: u64,
        keep: usize,
        notify: &mut dyn FnMut(&str),
    ) -> Result<Recorder> {
        folder.ensure_writable()?;
        let (run, Checkpoint { run: source, manifest, .. }) = (folder.path(), from);
        checkpoint::prune(run, usize::MAX, u64::MAX)?;
        for segment in from.whole_segments() {
            copy_file(&segment.path(source), &segment.path(run))?;
            segment.digest.verify(&segment.path(run))?;
        }
        for (frames, file) in milestones::milestones(source)?.iter().filter(|(frames, _)| *frames <= manifest.frames) {
            copy_file(file, &milestones::path(run, *frames))?;
        }
        TensorBoardWriter::copy(source, run, manifest.events)?;
        EpisodeLog::copy(source, run, episodes)?;
        let episodes = EpisodeLog::resume(run, episodes, notify)?;
        Recorder::open(folder, Some(manifest), episodes, capacity, keep)
    }

    fn open(
        folder: Folder,
        manifest: Option<&Manifest>,
        episodes: EpisodeLog,
        capacity: u64,
        keep: usize,
    ) -> Result<Recorder> {
        let run = folder.path();
        let tensorboard = manifest.map_or_else(
            || TensorBoardWriter::create(run),
            |from| TensorBoardWriter::resume(run, from.events, from.frames + 1),
        )?;
        let replay_writer = ReplayWriter::start(run, manifest.map_or(&[], |manifest| &manifest.replay), capacity)?;
        Ok(Recorder { episodes, tensorboard, replay_writer, saving: None, keep, folder })
    }

    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Adds the frames that have entered the replay since the last call.
    pub fn add_frames(&mut self, frames: Vec<SharedFrame>) -> Result<()> {
        self.replay_writer.append(frames)
    }

    /// Makes the logs readable up to here, and reports a checkpoint that has failed.
    pub fn flush(&mut self) -> Result<()> {
        if self.saving.as_ref().is_some_and(JoinHandle::is_finished) {
            self.wait()?;
        }
        self.episodes.flush()?;
        self.tensorboard.flush()
    }

    /// Waits for the checkpoint being written.
    pub fn wait(&mut self) -> Result<()> {
        let Some(saving) = self.saving.take() else { return Ok(()) };
        saving.join().map_err(|_| anyhow!("the thread that saves checkpoints panicked"))?
    }

    /// Records in `status.json` that training has diverged, once the checkpoint being written has ended.
    pub fn mark_diverged(&mut self) -> Result<()> {
        self.wait()?;
        Status::mark_diverged(self.folder.path())
    }

    /// Starts a checkpoint of this moment, once the one before is written.
    pub fn save<S: Serialize + Send + 'static>(&mut self, contents: CheckpointContents<S>) -> Result<()> {
        self.wait()?;
        self.episodes.republish()?;
        let (replay, last_segment) = self.replay_writer.cut()?;
        let manifest = Manifest {
            format: crate::CHECKPOINT_FORMAT,
            frames: contents.weights.frames,
            config: contents.weights.config.clone(),
            episode_rows: self.episodes.rows(),
            events: self.tensorboard.mark()?,
            replay,
            files: BTreeMap::new(),
        };
        let logs = Vec::from_iter(self.episodes.files().into_iter().chain([self.tensorboard.file()]).cloned());
        let (run, keep) = (self.folder.path().to_owned(), self.keep);
        let write = move || {
            logs.iter().chain(&last_segment).try_for_each(SharedFile::sync)?;
            contents.write(&run, manifest, keep)
        };
        self.saving = Some(thread::Builder::new().name("checkpoint".into()).spawn(write)?);
        Ok(())
    }
}

impl Drop for Recorder {
    /// A run that fails still gets the checkpoint that was under way.
    fn drop(&mut self) {
        let _ = self.wait();
    }
}

impl<S: Serialize> CheckpointContents<S> {
    fn write(&self, run: &Path, manifest: Manifest, keep: usize) -> Result<()> {
        let mut arrays = self.weights.arrays.iter().chain(&self.optimiser);
        if let Some((name, _)) = arrays.find(|(_, (_, values))| !values.iter().fold(true, |all, x| all & x.is_finite()))
        {
            // The divergence is the better thing to report, if this fails too.
            let _ = Status::mark_diverged(run);
            bail!(
                "training diverged: {name} is NaN or infinite at {} frames, so no checkpoint was made",
                manifest.frames
            );
        }
        let replay_end = manifest.replay.last().map_or(0, |last| last.first);
        let draft = Draft::write(run, manifest, &self.weights, &self.optimiser, &self.state)?;
        // These come before the commit. After a crash they are written again, and so they are never missed.
        self.publish(run)?;
        draft.commit()?;
        Status::new(self.weights.frames, self.budget).write(run)?;
        checkpoint::prune(run, keep, replay_end)
    }

    /// Writes the files that users read: the weights, those of any milestones, the positions and the rooms.
    fn publish(&self, run: &Path) -> Result<()> {
        for &milestone in &self.milestones {
            let folder = milestones::folder(run);
            fs::create_dir_all(&folder).map_err(cannot_write(&folder))?;
            self.weights.write(&milestones::path(run, milestone))?;
        }
        rooms::write(run, &self.rooms, &self.positions)?;
        self.weights.write(&run.join(WEIGHTS))
    }
}
