//! An option's policy and termination condition.

use crate::grid::Grid;

/// A deterministic option. It can start wherever it has an action, and terminates wherever it has none.
#[derive(Clone, Debug, PartialEq)]
pub struct Policy(pub(super) Vec<Option<u8>>);

impl Policy {
    #[inline]
    pub fn action(&self, state: usize) -> Option<usize> {
        self.0[state].map(usize::from)
    }

    /// Where one step of the option leads, unless it terminates in `state`.
    pub fn next(&self, grid: &Grid, state: usize) -> Option<usize> {
        Some(grid.moves()[state][self.action(state)?])
    }

    /// The states where it has no action.
    pub fn terminal_states(&self) -> Vec<usize> {
        (0..self.0.len()).filter(|&state| self.0[state].is_none()).collect()
    }
}
