//! Checkpoints. Each is a numbered folder that appears by one rename, with a manifest of everything it relies on.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use srex_input::read_text;

use crate::disk::{Digest, PARTIAL, cannot_write, numbered, rename, sync_folder, with_suffix, write_file};
use crate::replay_writer::{self, Segment};
use crate::tensors::{TextMetadata, read_arrays, write_arrays};
use crate::{Arrays, CHECKPOINT_FORMAT, WEIGHTS, WeightsFile, check_format, tensorboard};

const MANIFEST: &str = "manifest.json";
const OPTIMISER: &str = "optimiser.safetensors";
const STATE: &str = "state.msgpack.zst";
const MAX_MANIFEST_BYTES: u64 = 100_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub format: u64,
    pub frames: u64,
    pub config: String,
    pub episode_rows: u64,
    pub events: tensorboard::EventsEnd,
    pub replay: Vec<Segment>,
    pub files: BTreeMap<String, Digest>,
}

/// A checkpoint whose own files match their checksums. Segments of the replay that do not are marked as lost.
pub struct Checkpoint {
    pub(crate) run: PathBuf,
    path: PathBuf,
    pub(crate) manifest: Manifest,
}

fn parent(run: &Path) -> PathBuf {
    run.join("checkpoints")
}

/// Oldest first.
fn all_in(run: &Path) -> Result<Vec<(u64, PathBuf)>> {
    numbered(&parent(run), "", "")
}

/// The content of the newest manifest that is undamaged.
pub(crate) fn newest_manifest(run: &Path) -> Option<Value> {
    all_in(run).ok()?.iter().rev().find_map(|(_, path)| read_envelope(path).ok())
}

fn checksum(content: &Value) -> u32 {
    crc32fast::hash(content.to_string().as_bytes())
}

/// The content of a manifest of any format, if it is undamaged.
fn read_envelope(checkpoint: &Path) -> Result<Value> {
    let path = checkpoint.join(MANIFEST);
    let mut envelope: Value =
        serde_json::from_str(&read_text(&path, "manifest", MAX_MANIFEST_BYTES)?).unwrap_or_default();
    ensure!(envelope["crc32"] == checksum(&envelope["content"]), "{} does not match its checksum", path.display());
    Ok(envelope["content"].take())
}

impl Checkpoint {
    /// The newest checkpoint that is whole; `None` if the run has none at all. `notify` hears of each newer, damaged
    /// one. Nothing on disk is changed.
    pub fn latest(run: &Path, notify: &mut dyn FnMut(&str)) -> Result<Option<Checkpoint>> {
        let all = all_in(run)?;
        for (_, path) in all.iter().rev() {
            let content = read_envelope(path);
            if let Ok(content) = &content {
                check_format(content["format"].as_u64().unwrap_or(u64::MAX), CHECKPOINT_FORMAT, path)?;
            }
            match content.and_then(|content| Checkpoint::verify(run, path, serde_json::from_value(content)?, notify)) {
                Ok(checkpoint) => return Ok(Some(checkpoint)),
                Err(error) => notify(&format!("warning: the checkpoint {} is damaged: {error:#}", path.display())),
            }
        }
        if all.is_empty() {
            return Ok(None);
        }
        bail!(
            "every checkpoint of {} is damaged\nRestore one from a backup, or start again in another folder.",
            run.display()
        )
    }

    fn verify(run: &Path, path: &Path, mut manifest: Manifest, notify: &mut dyn FnMut(&str)) -> Result<Checkpoint> {
        manifest.files.iter().try_for_each(|(name, digest)| digest.verify(&path.join(name)))?;
        for segment in manifest.replay.iter_mut().filter(|segment| !segment.lost) {
            if let Err(error) = segment.digest.verify(&segment.path(run)) {
                let frames = segment.frames;
                notify(&format!(
                    "warning: {frames} frames of the replay are lost, and the steps that need them are left out: {error:#}"
                ));
                segment.lost = true;
            }
        }
        Ok(Checkpoint { run: run.to_owned(), path: path.to_owned(), manifest })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The version of its format, which says how its state is laid out.
    pub fn format(&self) -> u64 {
        self.manifest.format
    }

    pub fn frames(&self) -> u64 {
        self.manifest.frames
    }

    /// The config that it was trained with.
    pub fn config(&self) -> &str {
        &self.manifest.config
    }

    pub fn weights(&self) -> Result<WeightsFile> {
        WeightsFile::read(&self.path.join(WEIGHTS))
    }

    pub fn optimiser(&self) -> Result<Arrays> {
        read_arrays(&self.path.join(OPTIMISER), "optimiser's state")
    }

    pub fn state<S: DeserializeOwned>(&self) -> Result<S> {
        let path = self.path.join(STATE);
        let read = || Ok::<S, anyhow::Error>(rmp_serde::from_slice(&zstd::decode_all(File::open(&path)?)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// How many frames [`replay`](Self::replay) gives.
    pub fn replay_frames(&self) -> u64 {
        self.whole_segments().map(|segment| segment.frames).sum()
    }

    /// The numbers of the frames that it does not give, because their file is damaged or gone.
    pub fn lost_frames(&self) -> impl Iterator<Item = Range<u64>> {
        self.manifest.replay.iter().filter(|it| it.lost).map(|it| it.first..it.first.saturating_add(it.frames))
    }

    pub(crate) fn whole_segments(&self) -> impl Iterator<Item = &Segment> {
        self.manifest.replay.iter().filter(|segment| !segment.lost)
    }

    /// Passes the replay's frames to `take` in order, some at a time, with the number of the first of each lot.
    pub fn replay(&self, take: &mut dyn FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.whole_segments().try_for_each(|segment| segment.read(&self.run, take))
    }
}

/// A checkpoint that is written but does not count yet. Dropping it deletes it.
pub(crate) struct Draft {
    partial: PathBuf,
    path: PathBuf,
}

impl Draft {
    /// The logs and the replay's segments that `manifest` names must have been synced.
    pub fn write(
        run: &Path,
        mut manifest: Manifest,
        weights: &WeightsFile,
        optimiser: &Arrays,
        state: &impl Serialize,
    ) -> Result<Draft> {
        let number = [all_in(run)?, numbered(&parent(run), "", ".damaged")?]
            .concat()
            .into_iter()
            .map(|(number, _)| number)
            .max();
        let path = parent(run).join(format!("{:06}", number.unwrap_or(0) + 1));
        let draft = Draft { partial: with_suffix(&path, PARTIAL), path };
        fs::create_dir_all(&draft.partial).map_err(cannot_write(&draft.partial))?;
        let write = |name: &str, write: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
            let path = draft.partial.join(name);
            write_file(&path, write).map(|digest| (name.to_owned(), digest)).map_err(cannot_write(&path))
        };
        manifest.files = BTreeMap::from([
            write(WEIGHTS, &|out| weights.write_to(out))?,
            write(OPTIMISER, &|out| write_arrays(out, optimiser, &TextMetadata::new()))?,
            write(STATE, &|out| write_state(out, state))?,
        ]);
        let content = serde_json::to_value(manifest)?;
        write(MANIFEST, &|out| writeln!(out, "{:#}", json!({ "crc32": checksum(&content), "content": content })))?;
        [&draft.partial, &replay_writer::folder(run), run].into_iter().try_for_each(sync_folder)?;
        Ok(draft)
    }

    pub fn commit(self) -> Result<()> {
        rename(&self.partial, &self.path)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.partial);
    }
}

/// Fields are stored by name, so that later releases can add some.
pub(crate) fn write_state(out: &mut dyn Write, state: &impl Serialize) -> io::Result<()> {
    let mut encoder = zstd::Encoder::new(out, 1)?;
    encoder.include_checksum(true)?;
    let mut buffered = BufWriter::new(encoder);
    rmp_serde::encode::write_named(&mut buffered, state).map_err(|error| match error {
        rmp_serde::encode::Error::InvalidValueWrite(error) => error.into(),
        other => io::Error::other(other),
    })?;
    buffered.into_inner().map_err(io::IntoInnerError::into_error)?.finish().map(drop)
}

/// Renames the checkpoints after `good`, which were found damaged, so that they no longer count.
pub(crate) fn set_aside_after(good: &Checkpoint) -> Result<()> {
    let all = all_in(&good.run)?;
    let mut later = all.iter().skip_while(|(_, path)| *path != good.path).skip(1);
    later.try_for_each(|(_, path)| rename(path, &with_suffix(path, ".damaged")))
}

/// Deletes drafts, all but the newest `keep` checkpoints, and the segments before frame `before` that none of those needs.
pub(crate) fn prune(run: &Path, keep: usize, before: u64) -> Result<()> {
    let all = all_in(run)?;
    let (old, kept) = all.split_at(all.len().saturating_sub(keep));
    // A rename first, so that a crash leaves no half-deleted checkpoint that looks damaged.
    old.iter().try_for_each(|(_, path)| rename(path, &with_suffix(path, PARTIAL)))?;
    for (_, path) in numbered(&parent(run), "", PARTIAL)? {
        fs::remove_dir_all(&path).map_err(cannot_write(&path))?;
    }
    let manifests =
        kept.iter().filter_map(|(_, path)| serde_json::from_value::<Manifest>(read_envelope(path).ok()?).ok());
    let needed: BTreeSet<u64> = manifests.flat_map(|manifest| manifest.replay).map(|segment| segment.first).collect();
    for (_, path) in replay_writer::files(run)?.iter().filter(|(first, _)| *first < before && !needed.contains(first)) {
        fs::remove_file(path).map_err(cannot_write(path))?;
    }
    Ok(())
}
