//! What a run had learned with, and how far it had got, when it last saved.

use std::path::Path;

use crate::checkpoint::newest_manifest;
use crate::tensors::read_metadata;
use crate::weights::WEIGHTS;

/// The facts of a run's newest checkpoint or, if its checkpoints were deleted, of its weights file. No edit of
/// `config.toml` or `episodes.csv` changes them.
pub struct LastSave {
    /// The text of the config that it was trained with.
    pub config: String,
    pub frames: u64,
    /// How many episodes it had logged. A weights file does not say.
    pub episodes: Option<u64>,
}

impl LastSave {
    /// `None` if the run has saved nothing that can be read. It takes no lock, so the run may be training.
    pub fn read(run: &Path) -> Option<LastSave> {
        if let Some(manifest) = newest_manifest(run) {
            let (config, frames) = (manifest["config"].as_str()?.to_owned(), manifest["frames"].as_u64()?);
            return Some(LastSave { config, frames, episodes: manifest["episode_rows"].as_u64() });
        }
        let mut metadata = read_metadata(&run.join(WEIGHTS), "weights file").ok()?;
        metadata.get("format_version")?;
        Some(LastSave {
            frames: metadata.get("frames")?.parse().ok()?,
            config: metadata.remove("config")?,
            episodes: None,
        })
    }
}
