//! Sweeps: games × configs × grid × seeds, each an ordinary run in a folder of its own.
//!
//! A sweep keeps no list of what is done. Its file says which runs there are, and their folders say where they stand.

mod earlier;
mod file;
mod job;
mod plan;
pub mod slurm;

pub use file::SweepFile;
pub use job::{Job, JobState, JobStatus};
