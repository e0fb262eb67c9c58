//! The folder of a search: its summary, its best trajectory, its checkpoint and its log.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use srex_input::read_text;

use crate::checkpoint::write_state;
use crate::disk::cannot_write;
use crate::folder::some_content;
use crate::tensorboard::EventsEnd;
use crate::{Folder, RoomRecord, TensorBoardWriter, check_format, replace_file, rooms};

/// The file that marks a folder as a search's.
pub const SEARCH_SUMMARY: &str = "search.json";
/// The file of its best trajectory.
pub const SEARCH_BEST: &str = "best.json";
const CHECKPOINT: &str = "checkpoint.zst";
/// The version of a search's folder that this release writes.
const FORMAT: u64 = 1;

/// Where a search stood at its last checkpoint.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SearchSummary {
    pub game: String,
    pub seed: u64,
    /// The bytes that it keeps within.
    pub memory: u64,
    pub budget: u64,
    pub frames: u64,
    pub seconds: f64,
    /// That of the best trajectory.
    pub score: i64,
    pub cells: u64,
    /// `None` in a game whose rooms are not known.
    pub rooms: Option<usize>,
}

impl SearchSummary {
    pub fn read(file: &Path) -> Result<SearchSummary> {
        let unreadable = || format!("{} is not the summary of a search, or is damaged", file.display());
        let json: serde_json::Value =
            serde_json::from_str(&read_text(file, "summary", 64_000)?).with_context(unreadable)?;
        check_format(json["format"].as_u64().with_context(unreadable)?, FORMAT, file)?;
        serde_json::from_value(json).with_context(unreadable)
    }

    /// The summary of the search in `folder`. `None` if a new one can be made there; an error if something else is there.
    pub fn find(folder: &Path) -> Result<Option<SearchSummary>> {
        let (file, fix) = (folder.join(SEARCH_SUMMARY), "Choose a new or empty folder for --out.");
        ensure!(folder.is_dir() || !folder.exists(), "{} is a file, not a search's folder\n{fix}", folder.display());
        match some_content(folder)? {
            None => Ok(None),
            Some(_) if file.exists() => SearchSummary::read(&file).map(Some),
            Some(name) => {
                bail!("{} is not empty ({name:?} is in it), and is not a search's folder\n{fix}", folder.display())
            }
        }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        let mut json = serde_json::to_value(self)?;
        json["format"] = FORMAT.into();
        replace_file(&folder.join(SEARCH_SUMMARY), |out| writeln!(out, "{json}"))
    }
}

/// The best trajectory, as its file has it.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct SearchBest {
    #[serde(default)]
    pub game: String,
    pub frame_skip: u32,
    pub score: i64,
    /// As ALE numbers them.
    pub actions: Vec<u8>,
}

impl SearchBest {
    /// The limit has room for the longest trajectory, however the file has been laid out.
    pub fn read(file: &Path) -> Result<SearchBest> {
        serde_json::from_str(&read_text(file, "trajectory", 1_000_000)?)
            .with_context(|| format!("{} is not a trajectory, or is damaged", file.display()))
    }
}

/// A search's folder, in which no other process can work while this value lives.
pub struct SearchFolder {
    pub tensorboard: TensorBoardWriter,
    folder: Folder,
}

impl SearchFolder {
    /// Opens the folder with what was last saved in it, or makes it. `summary` is what [`SearchSummary::find`] gave, or
    /// else that of a new search. Nothing is changed unless the saved state `belongs` to that search.
    ///
    /// The inner error is that of a folder that can only be read, which is enough for a finished search.
    pub fn open<T: DeserializeOwned>(
        path: &Path,
        summary: &SearchSummary,
        belongs: impl FnOnce(&T) -> bool,
    ) -> Result<(Result<SearchFolder>, Option<T>)> {
        fs::create_dir_all(path).map_err(cannot_write(path))?;
        let (folder, file) = (Folder::lock(path)?, path.join(CHECKPOINT));
        let read = || -> Result<((EventsEnd, u64), T)> {
            let mut input = BufReader::new(zstd::Decoder::new(File::open(&file)?)?);
            let saved = rmp_serde::from_read(&mut input)?;
            // The checksum is at the end.
            Ok(io::copy(&mut input, &mut io::sink()).map(|_| saved)?)
        };
        let saved = (file.exists() || summary.frames > 0).then(read).transpose().with_context(|| {
            format!("the search cannot go on, since {} is damaged or gone\nPut it back, or search again in another folder. The cause", file.display())
        })?;
        let (log_end, saved) = saved.unzip();
        ensure!(
            saved.as_ref().is_none_or(belongs),
            "{} is of a search with another game, seed or memory than {SEARCH_SUMMARY} gives\n\
             Put this search's own files back, or search again in another folder.",
            file.display()
        );
        let begin = || {
            folder.ensure_writable()?;
            if log_end.is_none() {
                summary.write(path)?;
            }
            let (events, frames) = log_end.unwrap_or_default();
            Ok(SearchFolder { tensorboard: TensorBoardWriter::resume(path, events, frames + 1)?, folder })
        };
        Ok((begin(), saved))
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Replaces the checkpoint, whole or not at all, and then the summary.
    pub fn save(&mut self, summary: &SearchSummary, state: &impl Serialize) -> Result<()> {
        let events = self.tensorboard.mark()?;
        self.tensorboard.file().sync()?;
        replace_file(&self.path().join(CHECKPOINT), |out| write_state(out, &((events, summary.frames), state)))?;
        summary.write(self.path())
    }

    /// Writes the files of rooms and positions that a run has too.
    pub fn write_rooms(&self, rooms: &[RoomRecord], positions: &[([u8; 3], u64)]) -> Result<()> {
        rooms::write(self.path(), rooms, positions)
    }
}
