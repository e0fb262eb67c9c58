//! A run's folder: checkpoints, logs and TensorBoard. It knows neither the emulator nor libtorch.
//! docs/formats.md describes every file.

mod checkpoint;
mod disk;
mod episodes;
mod folder;
mod recorder;
mod replay_writer;
mod tensorboard;
mod tensors;
#[cfg(test)]
mod tests;
mod weights;

pub use checkpoint::Checkpoint;
pub use disk::{create_numbered, replace_file};
pub use episodes::EpisodeLog;
pub use folder::{Folder, Status};
pub use recorder::{Contents, Recorder};
pub use tensorboard::TensorBoardWriter;
pub use tensors::{Arrays, Column, read_notes, write_columns};
pub use weights::{WEIGHTS, Weights};

/// The version of a run's folder, its checkpoints and weights files that this release writes.
pub const FORMAT: u64 = 1;

/// Refuses something that a later release wrote.
fn check_format(format: u64, path: &std::path::Path) -> anyhow::Result<()> {
    anyhow::ensure!(
        format <= FORMAT,
        "{} has format {format}, which is newer than this release's {FORMAT}\nUpgrade srex to open it.",
        path.display()
    );
    Ok(())
}
