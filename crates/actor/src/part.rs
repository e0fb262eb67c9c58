//! The parts of a trainer. Each saves itself, and takes over what a fork's changes leave of its state.

use anyhow::Result;
use srex_config::{Config, Reset};

/// How the config of a fork differs from that of its source.
pub(crate) struct Changes<'a> {
    pub old: &'a Config,
    /// What the changed keys start afresh.
    pub resets: Vec<Reset>,
}

impl Changes<'_> {
    pub fn reset(&self, state: Reset) -> bool {
        self.resets.contains(&state)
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
