//! Many runs at once: sweeps that plan them, and reports that set their scores beside the published ones.
//!
//! The crate knows a run only by the text files in its folder. It does not know the emulator or libtorch.

pub mod logs;
pub mod report;
pub mod sweep;

/// Turns a game's name as people type it into its id, or says that there is no such game.
pub type GameLookup = fn(&str) -> anyhow::Result<String>;
