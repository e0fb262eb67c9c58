//! Finding, making and locking a run's folder, and its two small files.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use srex_input::read_text;

use crate::disk::{cannot_write, create_numbered, entries};
use crate::{CHECKPOINT_FORMAT, FORMAT, check_format, checkpoint, replace_file};

const STATUS: &str = "status.json";
const CONFIG: &str = "config.toml";
const LOCK: &str = "lock";
/// What may be in a folder that counts as empty: a start that was killed, and what file systems add.
const HARMLESS: &[&str] = &[LOCK, "status.json.partial", "search.json.partial", "lost+found", ".DS_Store"];
const MAX_SMALL_FILE_BYTES: u64 = 64_000;

/// Where a run stood at its last checkpoint. The file also marks the folder as a run's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub frames: u64,
    pub budget: u64,
    pub finished: bool,
    /// Whether the last start ended because a value became NaN or infinite.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub diverged: bool,
}

#[derive(Serialize)]
struct StatusFile {
    format: u64,
    #[serde(flatten)]
    status: Status,
}

impl Status {
    pub fn new(frames: u64, budget: u64) -> Status {
        Status { frames, budget, finished: frames >= budget, diverged: false }
    }

    /// `None` if the file is missing or is not ours.
    pub fn read(folder: &Path) -> Result<Option<Status>> {
        let path = folder.join(STATUS);
        let text = read_text(&path, "status", MAX_SMALL_FILE_BYTES).unwrap_or_default();
        let json: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let Some(format) = json["format"].as_u64() else { return Ok(None) };
        check_format(format, FORMAT, &path)?;
        Ok(serde_json::from_value(json).ok())
    }

    pub(crate) fn mark_diverged(folder: &Path) -> Result<()> {
        Status { diverged: true, ..Status::read(folder)?.unwrap_or_default() }.write(folder)
    }

    pub(crate) fn write(self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string(&StatusFile { format: FORMAT, status: self })?;
        replace_file(&folder.join(STATUS), |out| writeln!(out, "{json}"))
    }
}

/// A run's folder, in which no other process can train while this value lives.
pub struct Folder {
    path: PathBuf,
    _lock: Option<File>,
    /// Why the folder can only be read. A finished run needs no more.
    read_only: Option<String>,
}

impl Folder {
    /// Opens the run at `path`. `None` if a new one can be made there; an error if something else is there.
    pub fn find(path: &Path) -> Result<Option<Folder>> {
        if holds_run(path)? { Folder::lock(path).map(Some) } else { Ok(None) }
    }

    /// Makes a new run at `path`.
    pub fn create(path: &Path, budget: u64) -> Result<Folder> {
        holds_run(path)?;
        fs::create_dir_all(path).map_err(cannot_write(path))?;
        let folder = Folder::lock(path)?;
        ensure!(!holds_run(path)?, "another process has just started a run in {}", path.display());
        folder.write_status(Status::new(0, budget))?;
        Ok(folder)
    }

    /// Makes a new run in `parent`, called `name`, or else that with the first number that is free.
    pub fn create_in(parent: &Path, name: &str, budget: u64) -> Result<Folder> {
        let path =
            create_numbered(parent, |number| if number == 1 { name.to_owned() } else { format!("{name}-{number}") })?;
        Folder::create(&path, budget)
    }

    /// The system releases the lock when the process ends, however it ends.
    pub(crate) fn lock(path: &Path) -> Result<Folder> {
        let lock_path = path.join(LOCK);
        let (lock, mut read_only) = match File::options().append(true).create(true).open(&lock_path) {
            Ok(lock) => (Some(lock), None),
            Err(error) => (File::open(&lock_path).ok(), Some(cannot_write(&lock_path)(error).to_string())),
        };
        // NFS gives an exclusive lock only to a descriptor that can write.
        let try_lock = if read_only.is_some() { File::try_lock_shared } else { File::try_lock };
        // A sweep holds the lock for a moment to see whether the run is live.
        for _ in 0..20 {
            match lock.as_ref().map_or(Ok(()), try_lock) {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    std::thread::sleep(Duration::from_millis(50));
                    continue;
                }
                Err(TryLockError::Error(error)) => {
                    let fix = "Put the run on a file system that has locks.";
                    read_only.get_or_insert(format!("cannot lock {}: {error}\n{fix}", lock_path.display()));
                }
            }
            return Ok(Folder { path: path.to_owned(), _lock: lock, read_only });
        }
        bail!("{} is locked: another process is at work there\nStop it, or choose another folder.", path.display())
    }

    /// Refuses a folder that this process could not lock for writing.
    pub fn ensure_writable(&self) -> Result<()> {
        self.read_only.clone().map_or(Ok(()), |why| bail!(why))
    }

    /// Whether a process is training at `path`.
    pub fn is_locked(path: &Path) -> bool {
        File::open(path.join(LOCK)).is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The text of `config.toml`, which a run that was killed as it started may lack.
    pub fn config(&self) -> Result<Option<String>> {
        let path = self.path.join(CONFIG);
        path.exists().then(|| read_text(&path, "config", MAX_SMALL_FILE_BYTES)).transpose()
    }

    /// The config of the newest checkpoint, which no edit of `config.toml` changes.
    pub fn trained_config(&self) -> Result<Option<String>> {
        let Some(manifest) = checkpoint::newest_manifest(&self.path) else { return Ok(None) };
        check_format(manifest["format"].as_u64().unwrap_or(u64::MAX), CHECKPOINT_FORMAT, &self.path)?;
        Ok(manifest["config"].as_str().map(str::to_owned))
    }

    pub fn write_config(&self, text: &str) -> Result<()> {
        self.ensure_writable()?;
        replace_file(&self.path.join(CONFIG), |out| out.write_all(text.as_bytes()))
    }

    pub fn status(&self) -> Result<Status> {
        Ok(Status::read(&self.path)?.unwrap_or_default())
    }

    pub fn write_status(&self, status: Status) -> Result<()> {
        self.ensure_writable()?;
        status.write(&self.path)
    }
}

/// The name of something in a folder, unless that counts as empty.
pub(crate) fn some_content(folder: &Path) -> Result<Option<String>> {
    Ok(entries(folder)?.into_iter().map(|(name, _)| name).find(|name| !HARMLESS.contains(&name.as_str())))
}

/// True for a run, false where nothing is, and an error for anything else.
fn holds_run(path: &Path) -> Result<bool> {
    let fix = "Choose a new or empty folder for --run-dir.";
    ensure!(path.is_dir() || !path.exists(), "{} is a file, not a run's folder\n{fix}", path.display());
    let Some(example) = some_content(path)? else { return Ok(false) };
    let ours = Status::read(path)?.is_some() || checkpoint::newest_manifest(path).is_some();
    ours.then_some(true).with_context(|| {
        format!("{} is not empty ({example:?} is in it), and is not a run's folder\n{fix}", path.display())
    })
}
