//! One episode step by step, as a safetensors file.

use std::path::Path;

use anyhow::{Result, ensure};
use srex_spaces::{ACTIONS, SIDE};

use crate::{FORMAT, TensorData, read_metadata, replace_file, write_tensors};

const METADATA_KEYS: [&str; 2] = ["format_version", "game"];
const RAM_BYTES: usize = 128;

/// Each step's state, action and reward, end to end.
#[derive(Default)]
pub struct Trace {
    pub observation: Vec<u8>,
    pub ram: Vec<u8>,
    pub action: Vec<i64>,
    pub reward: Vec<f32>,
    /// Empty if no agent played.
    pub q: Vec<f32>,
    /// Empty if the agent has no bonus to show.
    pub bonus: Vec<f32>,
}

impl Trace {
    /// Refuses a path that cannot take a trace, or that holds something else.
    pub fn check_path(path: &Path) -> Result<()> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        ensure!(folder.is_dir(), "cannot write {}: there is no folder {}", path.display(), folder.display());
        ensure!(path.is_file() || !path.exists(), "cannot write {}: it is not a file", path.display());
        let is_empty = !path.metadata().is_ok_and(|file| file.len() > 0);
        let is_trace = || read_metadata(path, "trace").is_ok_and(|metadata| metadata.keys().eq(METADATA_KEYS));
        ensure!(
            is_empty || is_trace(),
            "{} is not an earlier trace, so it is not replaced\nChoose another name.",
            path.display()
        );
        Ok(())
    }

    pub fn write(&self, path: &Path, game: &str) -> Result<()> {
        let steps = self.action.len();
        let (pixels, values, ram, one) = ([steps, SIDE, SIDE], [steps, ACTIONS], [steps, RAM_BYTES], [steps]);
        let mut tensors: Vec<(&str, &[usize], TensorData)> = vec![
            ("observation", &pixels, TensorData::U8(&self.observation)),
            ("action", &one, TensorData::I64(&self.action)),
            ("reward", &one, TensorData::F32(&self.reward)),
            ("q", &values, TensorData::F32(&self.q)),
            ("bonus", &one, TensorData::F32(&self.bonus)),
            ("ram", &ram, TensorData::U8(&self.ram)),
        ];
        tensors.retain(|(name, _, data)| *name == "reward" || !matches!(data, TensorData::F32([])));
        let metadata =
            METADATA_KEYS.map(str::to_owned).into_iter().zip([FORMAT.to_string(), game.to_owned()]).collect();
        replace_file(path, |out| write_tensors(out, &tensors, &metadata))
    }
}
