//! Results go to standard output, and notices to standard error.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;

use anyhow::{Context, Result};

/// Writes a result to standard output, whose reader may stop early as `head` does.
pub fn print(text: &str) -> Result<()> {
    match write_and_sync(text) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error).context("cannot write to standard output"),
        _ => Ok(()),
    }
}

/// Writes a summary of work whose result is safe in files. That work has succeeded even if this cannot be written,
/// so the summary then goes to standard error, with a warning, and the result is always `Ok`.
pub fn print_summary(text: &str) -> Result<()> {
    if let Err(error) = print(text) {
        notice(format_args!("{text}warning: {error:#}"));
    }
    Ok(())
}

/// A network file system may report a failed write only when the file is synced.
fn write_and_sync(text: &str) -> io::Result<()> {
    let mut stdout = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    stdout.write_all(text.as_bytes())?;
    if stdout.metadata()?.is_file() { stdout.sync_data() } else { Ok(()) }
}

/// Writes a line to standard error. A closed pipe or a full disk there must not end a run.
pub fn notice(text: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}

/// [`notice`], in the form of the libraries' callback for notices.
pub fn notify(text: &str) {
    notice(text);
}
