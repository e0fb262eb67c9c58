//! How the library tells its caller what is going on.

/// Hears each notice or warning for the user: whole sentences, with no newline at the end.
pub type Notify<'a> = &'a mut dyn FnMut(&str);

/// Hears how far a long stage of a run's start has come: its name, how much is done, and the total. A short stage is
/// not reported. An error from the callback cancels the start, and the run's folder stays as it was.
pub type StartProgress<'a> = &'a mut dyn FnMut(&'static str, u64, u64) -> anyhow::Result<()>;
