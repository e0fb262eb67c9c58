//! The parts of a trainer. Each saves itself, and knows what a fork's changes leave of its state.

use anyhow::Result;
use srex_config::Config;

/// How the config of a fork differs from that of its source.
pub(crate) struct Changes<'a> {
    pub old: &'a Config,
    /// Those that affect learning.
    pub keys: Vec<String>,
}

impl Changes<'_> {
    /// Whether a key that begins like this has changed.
    pub fn touch(&self, start: &str) -> bool {
        self.keys.iter().any(|key| key.starts_with(start))
    }

    /// Whether the episodes under way cannot go on.
    pub fn end_episodes(&self) -> bool {
        ["seed", "env.", "starts.trajectory", "starts.share"].iter().any(|start| self.touch(start))
    }
}

pub(crate) trait Part {
    fn state(&self) -> Result<Vec<u8>>;

    /// Takes over what `state` gave, as far as `changes` leave it meaningful. The result names, for the user, each thing
    /// that starts afresh instead.
    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>>;
}

/// The names of the things that start afresh.
pub(crate) fn afresh<const N: usize>(things: [(bool, &'static str); N]) -> Vec<&'static str> {
    things.into_iter().filter_map(|(is_new, name)| is_new.then_some(name)).collect()
}
