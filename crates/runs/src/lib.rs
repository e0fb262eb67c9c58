//! A run's folder: checkpoints, logs and TensorBoard. It knows neither the emulator nor libtorch. docs/formats.md
//! describes every file.
//!
//! - [`Folder`] finds, makes and locks a run's folder.
//! - [`Recorder`] writes everything while a run trains: the logs, the replay's frames and the checkpoints.
//! - [`Checkpoint`] is one that was read back, with its checksums verified.
//! - [`SearchFolder`] is the folder of a search, and a [`Trace`] one episode step by step.
//! - [`Stop`] tells when to save and stop.
//! - [`WeightsFile`] is a file of the networks' arrays, with the config that describes them.
//!
//! ```
//! use srex_runs::{Arrays, Checkpoint, CheckpointContents, Folder, Recorder, WeightsFile};
//!
//! let (run, notify) = (tempfile::tempdir()?, &mut |notice: &str| eprintln!("{notice}"));
//! let mut recorder = Recorder::start(Folder::create(run.path(), 1000)?, None, 0, 100, 2, notify)?;
//! let weights = WeightsFile { arrays: Arrays::new(), config: "seed = 1".into(), frames: 400, bonus: None, route: None };
//! let (optimiser, milestones, positions, rooms) = Default::default();
//! recorder.save(CheckpointContents { weights, optimiser, state: 7, budget: 1000, milestones, positions, rooms })?;
//! recorder.wait()?;
//!
//! let checkpoint = Checkpoint::latest(run.path(), notify)?.expect("one was saved");
//! assert_eq!((checkpoint.frames(), checkpoint.state::<u32>()?), (400, 7));
//! # anyhow::Ok(())
//! ```

mod checkpoint;
mod disk;
mod episode_rows;
mod episodes;
mod evaluations;
mod events;
mod folder;
mod last_save;
mod milestones;
mod provenance;
mod recorder;
mod replay_writer;
mod rooms;
mod search_folder;
mod stop;
mod tensorboard;
mod tensors;
#[cfg(test)]
mod tests;
mod trace;
mod weights;

pub use checkpoint::Checkpoint;
pub use disk::{create_numbered, replace_file};
pub use episodes::EpisodeLog;
pub use evaluations::{EvaluatedEpisode, EvaluationLog};
pub use folder::{Folder, Status};
pub use last_save::LastSave;
pub use milestones::milestones;
pub use provenance::{Origin, OriginKind, StartRecord};
pub use recorder::{CheckpointContents, Recorder};
pub use rooms::RoomRecord;
pub use search_folder::{SEARCH_BEST, SEARCH_SUMMARY, SearchBest, SearchFolder, SearchSummary};
pub use stop::{EXIT_STOPPED, Interrupted, STOP_SIGNALS, Stop};
pub use tensorboard::TensorBoardWriter;
pub use tensors::{Arrays, TensorData, read_metadata, write_tensors};
pub use trace::{Trace, TraceMetadata};
pub use weights::{WEIGHTS, WeightsFile};

/// The version of a run's folder and of weights files that this release writes.
pub const FORMAT: u64 = 1;
/// The version of its checkpoints.
const CHECKPOINT_FORMAT: u64 = 4;

/// Refuses something that a later release wrote.
fn check_format(format: u64, newest: u64, path: &std::path::Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        format <= newest,
        "{} has format {format}, which is newer than this release's {newest}\nUpgrade srex to open it.",
        path.display()
    );
    Ok(())
}
