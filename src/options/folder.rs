//! The folder that a discovery is written to.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use srex_runs::create_numbered;

pub const GALLERY: &str = "gallery.html";

/// Makes `out`, in which no name may begin as one of `files`; or else a new folder under `checkpoints/` from `name`.
pub fn create(out: Option<&Path>, name: &str, files: &[&str]) -> Result<PathBuf> {
    let fresh = || create_numbered(Path::new("checkpoints"), |number| format!("{name}-{number}"));
    let path = out.map_or_else(fresh, |out| Ok(out.to_owned()))?;
    // Finding out now that it cannot be written saves the whole search.
    let entries = fs::create_dir_all(&path).and_then(|()| tempfile::tempfile_in(&path)).and_then(|_| path.read_dir());
    let entries = entries.with_context(|| format!("cannot write to the folder {}", path.display()))?;
    let taken = |entry: &fs::DirEntry| files.iter().any(|file| entry.file_name().to_string_lossy().starts_with(file));
    if let Some(file) = entries.flatten().filter(taken).map(|entry| entry.path()).max() {
        bail!("{} is there already\nGive another --out, or remove it.", file.display());
    }
    Ok(path)
}
