//! TensorBoard's event files. Each start of a run writes the next numbered one.

use std::fs::{self, File};
use std::io::{BufWriter, Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::disk::{SharedFile, cannot_write, copy_file, numbered};
use crate::events::Event;

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".srex";

/// How far the events had been written: the number of the newest file, and its size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EventsEnd {
    pub file: u64,
    pub bytes: u64,
}

/// An event file being written. Nothing is certain to be in it before `flush`.
pub struct TensorBoardWriter {
    number: u64,
    file: BufWriter<SharedFile>,
}

impl TensorBoardWriter {
    /// Starts the events of a folder afresh.
    pub fn create(folder: &Path) -> Result<TensorBoardWriter> {
        TensorBoardWriter::resume(folder, EventsEnd::default(), 0)
    }

    /// Gives `folder` those files of the run `source` that hold the events up to `mark`.
    pub(crate) fn copy(source: &Path, folder: &Path, mark: EventsEnd) -> Result<()> {
        let mut files = numbered(source, PREFIX, SUFFIX)?.into_iter().filter(|(number, _)| *number <= mark.file);
        files.try_for_each(|(_, path)| copy_file(&path, &folder.join(path.file_name().unwrap_or_default())))
    }

    /// Drops what was written after `mark`, and starts a file for the steps from `next_step` on.
    pub(crate) fn resume(folder: &Path, mark: EventsEnd, next_step: u64) -> Result<TensorBoardWriter> {
        let earlier = numbered(folder, PREFIX, SUFFIX)?;
        for (number, path) in &earlier {
            if *number > mark.file {
                fs::remove_file(path).map_err(cannot_write(path))?;
            } else if *number == mark.file {
                let shorten =
                    |file: File| file.set_len(file.metadata()?.len().min(mark.bytes)).and_then(|()| file.sync_all());
                File::options().write(true).open(path).and_then(shorten).map_err(cannot_write(path))?;
            }
        }
        let number = earlier.last().map_or(0, |(number, _)| *number).max(mark.file) + 1;
        let path = folder.join(format!("{PREFIX}{number:010}{SUFFIX}"));
        let file = BufWriter::new(SharedFile::create(&path).map_err(cannot_write(&path))?);
        let mut tensorboard = TensorBoardWriter { number, file };
        tensorboard.write(0, Event::FileVersion)?;
        // This makes a TensorBoard that is already watching forget the points just dropped.
        tensorboard.write(next_step, Event::SessionStart)?;
        Ok(tensorboard)
    }

    pub fn scalar(&mut self, tag: &str, step: u64, value: f64) -> Result<()> {
        self.write(step, Event::Scalar { tag, value: value as f32 })
    }

    /// Shows `text` as it is, with no Markdown or HTML in it taking effect.
    pub fn text(&mut self, tag: &str, step: u64, text: &str) -> Result<()> {
        let code_block: String = text.split(['\n', '\r']).map(|line| format!("    {line}\n")).collect();
        self.write(step, Event::Markdown { tag, text: &code_block })
    }

    /// Shows a PNG or a GIF `file`, whose `shape` is its width, height and channels.
    pub fn image(&mut self, tag: &str, step: u64, shape: [usize; 3], file: &[u8]) -> Result<()> {
        self.write(step, Event::Image { tag, shape, file })
    }

    pub fn flush(&mut self) -> Result<()> {
        self.file.flush().map_err(cannot_write(self.file().path()))
    }

    /// Flushes, and says how far the events reach.
    pub(crate) fn mark(&mut self) -> Result<EventsEnd> {
        self.flush()?;
        Ok(EventsEnd {
            file: self.number,
            bytes: self.file().file().stream_position().map_err(cannot_write(self.file().path()))?,
        })
    }

    /// Ends the file, and makes sure that all of it is on disk.
    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.file().sync()
    }

    pub(crate) fn file(&self) -> &SharedFile {
        self.file.get_ref()
    }

    fn write(&mut self, step: u64, event: Event) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        self.file.write_all(&event.record(now, step)).map_err(cannot_write(self.file().path()))
    }
}
