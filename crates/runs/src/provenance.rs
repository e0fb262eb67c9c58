//! Where a run came from, in `origin.json`, and what made each of its starts, in `starts.jsonl`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use srex_input::{read_bytes, read_text};

use crate::{FORMAT, check_format, replace_file};

const ORIGIN: &str = "origin.json";
const STARTS: &str = "starts.jsonl";
const MAX_BYTES: u64 = 100_000_000;

/// What a new run takes from an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OriginKind {
    /// Its weights.
    Init,
    /// Its whole state.
    Fork,
}

/// The run or the weights that a run began from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub kind: OriginKind,
    /// The absolute path.
    pub path: String,
    /// The path as it was typed.
    pub given: String,
    /// The frames that the source had trained for.
    pub frames: u64,
    /// The text of the config that it was trained with.
    pub config: String,
}

/// One start of a run: its first, or a continuation.
#[derive(Clone, Debug, Serialize)]
pub struct StartRecord {
    /// RFC 3339, in UTC.
    pub time: String,
    /// The run's frames at that time.
    pub frames: u64,
    pub version: String,
    /// `None` for a build outside a git checkout.
    pub commit: Option<String>,
    pub device: String,
    pub command: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

impl Origin {
    /// `None` for a run that began from nothing.
    pub fn read(run: &Path) -> Result<Option<Origin>> {
        let path = run.join(ORIGIN);
        if !path.exists() {
            return Ok(None);
        }
        let (text, damaged) = (read_text(&path, "origin", MAX_BYTES)?, || format!("{} is damaged", path.display()));
        let file: Versioned<serde_json::Value> = serde_json::from_str(&text).with_context(damaged)?;
        check_format(file.format, FORMAT, &path)?;
        serde_json::from_value(file.content).with_context(damaged)
    }

    pub fn write(&self, run: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(&Versioned { format: FORMAT, content: self })?;
        replace_file(&run.join(ORIGIN), |out| writeln!(out, "{json}"))
    }
}

impl StartRecord {
    /// Adds a line to the run's file. The earlier lines are not parsed, so no edit of them can stop a run.
    pub fn append(&self, run: &Path) -> Result<()> {
        let path = run.join(STARTS);
        let mut earlier = if path.exists() { read_bytes(&path, "list of starts", MAX_BYTES)? } else { Vec::new() };
        if earlier.last().is_some_and(|&last| last != b'\n') {
            earlier.push(b'\n');
        }
        let json = serde_json::to_string(&Versioned { format: FORMAT, content: self })?;
        replace_file(&path, |out| out.write_all(&earlier).and_then(|()| writeln!(out, "{json}")))
    }
}
