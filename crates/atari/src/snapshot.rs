//! Saved emulators and environments, and their stored form.

use std::fmt;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::{End, Game, Observation};

/// The version of the stored form, which includes the layout of the shim's bytes.
const FORMAT: u32 = 1;

/// A saved [`Emulator`](crate::Emulator). It restores into any emulator of the same game, whatever its core.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "StoredState", into = "StoredState")]
pub struct EmulatorState {
    pub(crate) game: Game,
    pub(crate) bytes: Vec<u8>,
}

/// A saved [`Env`](crate::Env): the emulator, the observation and the episode's progress.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    pub(crate) emulator: EmulatorState,
    #[serde(with = "serde_bytes")]
    pub(crate) observation: Observation,
    pub(crate) episode_frames: u32,
    pub(crate) end: Option<End>,
    /// The random stream of the no-ops, under a protocol that has them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) noop_stream: Option<u64>,
}

/// A state as it is stored. The emulator trusts its bytes, so they carry a checksum.
#[derive(Serialize, Deserialize)]
struct StoredState {
    format: u32,
    game: Game,
    crc32: u32,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl From<EmulatorState> for StoredState {
    fn from(EmulatorState { game, bytes }: EmulatorState) -> StoredState {
        StoredState { format: FORMAT, game, crc32: crc32fast::hash(&bytes), bytes }
    }
}

impl TryFrom<StoredState> for EmulatorState {
    type Error = anyhow::Error;

    fn try_from(StoredState { format, game, crc32, bytes }: StoredState) -> Result<EmulatorState> {
        ensure!(format <= FORMAT, "the saved emulator has format {format}, from a newer srex: upgrade to read it");
        ensure!(crc32 == crc32fast::hash(&bytes), "the saved emulator is damaged: its checksum does not match");
        Ok(EmulatorState { game, bytes })
    }
}

impl fmt::Debug for EmulatorState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "EmulatorState({}, {:08x})", self.game, crc32fast::hash(&self.bytes))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let observation = crc32fast::hash(&self.observation[..]);
        write!(f, "Snapshot({:?}, {observation:08x}, frame {}, {:?})", self.emulator, self.episode_frames, self.end)
    }
}
