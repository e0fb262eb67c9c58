//! A weights file: the networks with the config that describes them, so that the one file can be evaluated.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::disk::entries;
use crate::tensors::{Arrays, TextMetadata, check_replaceable, read_arrays, read_metadata, write_arrays};
use crate::{FORMAT, check_format, replace_file};

/// The name of a run's latest weights.
pub const WEIGHTS: &str = "weights.safetensors";
/// Names the folder of the trained agents that come with srex. The wheel's launcher and `scripts/srex` set it.
const SHIPPED_AGENTS: &str = "SREX_AGENTS";
const WHAT: &str = "weights file";
/// A bonus that takes more when it is compressed is left out.
const MAX_COMPRESSED_BONUS_BYTES: usize = 3_000_000;

#[derive(Clone, Debug, PartialEq)]
pub struct WeightsFile {
    pub arrays: Arrays,
    /// The text of `config.toml`.
    pub config: String,
    /// The frames trained for.
    pub frames: u64,
    /// The state of a bonus that is no part of the networks. It is metadata, so that the tensors are the networks' alone.
    pub bonus: Option<Vec<u8>>,
    /// The route that a guided agent is shown.
    pub route: Option<Vec<u8>>,
}

impl WeightsFile {
    pub const MAX_BONUS_BYTES: usize = 20_000_000;

    /// Reads a weights file, the latest one of a run's folder, or else the agent of that name that comes with srex.
    pub fn read(path: &Path) -> Result<WeightsFile> {
        WeightsFile::read_or_shipped(path, std::env::var_os(SHIPPED_AGENTS).map(PathBuf::from).as_deref())
    }

    /// The same, where the agents that come with srex are the files `NAME.safetensors` in the folder `shipped`.
    pub fn read_or_shipped(path: &Path, shipped: Option<&Path>) -> Result<WeightsFile> {
        if let Some((shipped, Err(error))) = shipped.map(|shipped| (shipped, path.metadata())) {
            let mut agents = entries(shipped)?;
            agents.sort();
            let agents = agents.iter().filter_map(|(name, file)| Some((name.strip_suffix(".safetensors")?, file)));
            if let Some((_, file)) = agents.clone().find(|(name, _)| path == Path::new(name)) {
                return WeightsFile::read_or_shipped(file, None);
            }
            bail!(
                "cannot read the {WHAT} {}: {error}\nName a run's folder, a file, or an agent that comes with srex: {}.",
                path.display(),
                Vec::from_iter(agents.map(|(name, _)| name)).join(", ")
            );
        }
        if path.is_dir() {
            let hint = "A run writes it at each checkpoint, from its first minute on, and keeps a copy in that checkpoint's folder.";
            ensure!(path.join(WEIGHTS).is_file(), "the folder {} has no {WEIGHTS}\n{hint}", path.display());
            return WeightsFile::read(&path.join(WEIGHTS));
        }
        let mut metadata = read_metadata(path, WHAT)?;
        let lacks = |key| format!("{} is not a weights file of srex: its metadata has no {key}", path.display());
        let number = |key| metadata.get(key).and_then(|text| text.parse::<u64>().ok()).with_context(|| lacks(key));
        check_format(number("format_version")?, FORMAT, path)?;
        let frames = number("frames").unwrap_or(0);
        let config = metadata.remove("config").with_context(|| lacks("config"))?;
        let unpack = |text| anyhow::Ok(zstd::bulk::decompress(&BASE64_STANDARD.decode(text)?, Self::MAX_BONUS_BYTES)?);
        let packed = |key| {
            metadata
                .get(key)
                .map(unpack)
                .transpose()
                .with_context(|| format!("the {key} in {} is damaged", path.display()))
        };
        let (bonus, route) = (packed("bonus")?, packed("route")?);
        Ok(WeightsFile { arrays: read_arrays(path, WHAT)?, config, frames, bonus, route })
    }

    /// Refuses a path that cannot take a weights file, or that holds something else.
    pub fn check_path(path: &Path) -> Result<()> {
        check_replaceable(path, WHAT, &["format_version", "config"], &["frames", "bonus", "route"])
    }

    /// Writes the file whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        replace_file(path, |out| self.write_to(out))
    }

    pub(crate) fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        let metadata = [
            ("format_version", FORMAT.to_string()),
            ("frames", self.frames.to_string()),
            ("config", self.config.clone()),
        ];
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        let mut pack = |bytes: &Option<Vec<u8>>| bytes.as_ref().map(|it| compressor.compress(it)).transpose();
        let bonus = pack(&self.bonus)?.filter(|it| it.len() <= MAX_COMPRESSED_BONUS_BYTES);
        let packed = [("bonus", bonus), ("route", pack(&self.route)?)];
        let packed = packed.into_iter().filter_map(|(key, bytes)| Some((key, BASE64_STANDARD.encode(bytes?))));
        let metadata = metadata.into_iter().chain(packed).map(|(key, text)| (key.to_owned(), text));
        write_arrays(out, &self.arrays, &TextMetadata::from_iter(metadata))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_weights_are_written_again_byte_for_byte() {
        let stored = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/run-1")).join(WEIGHTS);
        let mut copy = Vec::new();
        WeightsFile::read(&stored).unwrap().write_to(&mut copy).unwrap();
        assert!(copy == std::fs::read(stored).unwrap());
    }
}
