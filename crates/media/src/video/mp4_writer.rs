//! An MP4, which ffmpeg encodes from the pictures that are piped to it.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, anyhow, ensure};

const FFMPEG: &str = "ffmpeg";
/// Browsers and slides play only 4:2:0 colour, which needs even sides, and start sooner with the index in front.
const ENCODING: [&str; 8] =
    ["-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p", "-movflags", "+faststart", "-f", "mp4"];

pub struct Mp4Writer {
    ffmpeg: Child,
    /// Its standard error. A pipe could fill up while nothing reads it.
    messages: File,
}

impl Mp4Writer {
    /// Says what to install if ffmpeg cannot be run.
    pub fn check() -> Result<()> {
        Command::new(FFMPEG).arg("-version").output().map(drop).map_err(cannot_run)
    }

    pub fn start(file: &Path, width: usize, height: usize, frames_per_second: f64) -> Result<Self> {
        let messages = tempfile::tempfile()?;
        let mut command = Command::new(FFMPEG);
        command.args(["-loglevel", "error", "-y", "-f", "rawvideo", "-pix_fmt", "rgb24"]);
        command.args([
            "-s",
            &format!("{width}x{height}"),
            "-framerate",
            &frames_per_second.to_string(),
            "-i",
            "pipe:0",
        ]);
        // ffmpeg takes a path that begins with a slash for neither an option nor an address.
        command.args(ENCODING).arg(std::path::absolute(file)?);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(messages.try_clone()?);
        Ok(Self { ffmpeg: command.spawn().map_err(cannot_run)?, messages })
    }

    pub fn push(&mut self, rgb: &[u8]) -> Result<()> {
        let written = self.ffmpeg.stdin.as_mut().ok_or_else(|| anyhow!("ffmpeg has ended"))?.write_all(rgb);
        // If ffmpeg has stopped, its own message says more than a broken pipe.
        written.or_else(|error| self.finish().and(Err(error.into())))
    }

    /// Closes ffmpeg's input, and waits for it.
    pub fn finish(&mut self) -> Result<()> {
        let status = self.ffmpeg.wait()?;
        self.messages.rewind()?;
        ensure!(status.success(), "ffmpeg failed ({status}): {}", io::read_to_string(&self.messages)?.trim());
        Ok(())
    }
}

impl Drop for Mp4Writer {
    fn drop(&mut self) {
        let _ = self.ffmpeg.kill().and_then(|()| self.ffmpeg.wait());
    }
}

fn cannot_run(error: io::Error) -> anyhow::Error {
    anyhow!(
        "an MP4 needs ffmpeg, which cannot be run: {error}\n\
         Install it, as with `apt install ffmpeg` or `conda install ffmpeg`, or give a name that ends in .gif."
    )
}
