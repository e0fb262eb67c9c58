//! Exit statuses: 0 done, 1 failed, 2 wrong usage, 75 stopped with its state saved.

use std::fmt;

use srex_input::UsageError;
use srex_runs::EXIT_STOPPED;

pub use srex_input::usage;

use crate::output::notice;

/// Ends a command that was stopped early. It holds the notice to print.
#[derive(Debug)]
pub struct Stopped(pub String);

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Stopped {}

/// Prints a command's error, if any, and gives its exit status.
pub fn status(result: anyhow::Result<()>) -> u8 {
    let Err(error) = result else { return 0 };
    if error.is::<Stopped>() {
        notice(error);
        return EXIT_STOPPED;
    }
    notice(format_args!("error: {error:#}"));
    if error.is::<UsageError>() { 2 } else { 1 }
}
