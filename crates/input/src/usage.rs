//! Telling a mistake in what was asked for from a failure while working.

use std::fmt;

/// A mistake in the arguments or settings. The command exits with 2 for it.
#[derive(Debug)]
pub struct UsageError(anyhow::Error);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", self.0)
    }
}

impl std::error::Error for UsageError {}

/// Marks an error as a [`UsageError`], for `map_err`.
pub fn usage(error: anyhow::Error) -> anyhow::Error {
    UsageError(error).into()
}
