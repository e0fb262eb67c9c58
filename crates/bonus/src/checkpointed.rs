//! The state of a bonus or an exploration rule, as bytes in a checkpoint.

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// State that is saved with a run. Deriving `Serialize` and `Deserialize` is enough to have it.
pub trait Checkpointed {
    fn save(&self) -> Result<Vec<u8>>;

    fn restore(&mut self, bytes: &[u8]) -> Result<()>;
}

impl<T: Serialize + DeserializeOwned> Checkpointed for T {
    /// Fields are stored by name, so one that is added later with `#[serde(default)]` leaves old runs readable.
    fn save(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec_named(self)?)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        *self = rmp_serde::from_slice(bytes)?;
        Ok(())
    }
}
