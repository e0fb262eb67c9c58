//! The weights that a run keeps for good, in `milestones/`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use srex_input::{format_count, parse_count};

use crate::disk::entries;

pub(crate) fn folder(run: &Path) -> PathBuf {
    run.join("milestones")
}

pub(crate) fn path(run: &Path, milestone: u64) -> PathBuf {
    folder(run).join(format!("weights-{}.safetensors", format_count(milestone)))
}

/// Each milestone that a run has weights for, in frames and in order, with its file.
pub fn milestones(run: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let frames = |name: &str| parse_count(name.strip_prefix("weights-")?.strip_suffix(".safetensors")?).ok();
    let mut found: Vec<_> =
        entries(&folder(run))?.into_iter().filter_map(|(name, path)| Some((frames(&name)?, path))).collect();
    found.sort();
    Ok(found)
}
