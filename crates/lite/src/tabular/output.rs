//! What the experiments give back: results, pictures and progress.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::output::notice;

/// An experiment's result, for people and for programs.
pub struct ExperimentResult {
    pub text: String,
    pub json: serde_json::Value,
}

impl ExperimentResult {
    pub fn print(&self, json: bool) -> Result<()> {
        let text = if json { &self.json.to_string() } else { self.text.trim_end() };
        crate::output::print(&format!("{text}\n"))
    }
}

/// A bar on a terminal, which goes away when it is dropped.
pub fn progress(total: usize, unit: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}, {eta} left").expect("a valid template");
    ProgressBar::new(total as u64).with_style(style).with_message(unit).with_finish(ProgressFinish::AndClear)
}

/// Writes a file that must not exist yet.
pub fn write_new(path: &Path, content: &str) -> Result<()> {
    let written =
        File::create_new(path).and_then(|mut file| file.write_all(content.as_bytes()).and_then(|()| file.sync_all()));
    written.with_context(|| format!("cannot write {}", path.display()))
}

#[derive(clap::Args)]
pub struct PictureArg {
    /// Draw the result in a new SVG file
    #[arg(long, value_name = "FILE", value_parser = new_file)]
    svg: Option<PathBuf>,
}

/// Refuses a place where a file cannot be made, before any work is done.
fn new_file(text: &str) -> Result<PathBuf> {
    let path = std::path::absolute(text)?;
    ensure!(!path.exists(), "it exists already: choose another name, or remove it");
    ensure!(path.parent().is_some_and(Path::is_dir), "its folder does not exist");
    Ok(text.into())
}

impl PictureArg {
    /// Draws and saves the picture, if one was asked for.
    pub fn save(&self, draw: impl FnOnce() -> Result<String>) -> Result<()> {
        if let Some(path) = &self.svg {
            write_new(path, &draw()?)?;
            notice(format_args!("Wrote {}", path.display()));
        }
        Ok(())
    }
}
