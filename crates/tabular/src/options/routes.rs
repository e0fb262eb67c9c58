//! Where an option ends from each state, and which states it passes on the way.

use super::policy::Policy;
use crate::grid::Grid;

/// An option's run from one state.
///
/// An option's steps form a forest with its terminal states as roots. Numbered depth first, the states whose runs
/// pass through this one are those from `order` up to `order + upstream`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Route {
    pub end: u32,
    pub steps: u32,
    order: u32,
    upstream: u32,
}

impl Route {
    /// Whether this run starts at, passes or ends at the state where `other`, of the same option, starts.
    #[inline]
    pub fn meets(&self, other: &Self) -> bool {
        self.order.wrapping_sub(other.order) < other.upstream
    }
}

impl Policy {
    /// The run from each state. From a terminal state it has no steps.
    pub(super) fn routes(&self, grid: &Grid) -> Vec<Route> {
        let mut routes = vec![Route::default(); grid.states()];
        let (mut pending, mut visited) = (self.terminal_states(), Vec::new());
        while let Some(state) = pending.pop() {
            let onward = self.next(grid, state).map(|next| routes[next]);
            let (end, steps) = onward.map_or((state as u32, 0), |onward| (onward.end, onward.steps + 1));
            routes[state] = Route { end, steps, order: visited.len() as u32, upstream: 1 };
            visited.push(state);
            pending.extend(grid.neighbours(state).filter(|&from| self.next(grid, from) == Some(state)));
        }
        assert_eq!(visited.len(), grid.states(), "an option must terminate from every state");
        for &state in visited.iter().rev() {
            if let Some(next) = self.next(grid, state) {
                routes[next].upstream += routes[state].upstream;
            }
        }
        routes
    }

    /// The steps that the option takes from each state where it can start, and the state where it then ends.
    pub fn runs(&self, grid: &Grid) -> Vec<(usize, usize)> {
        let started = self.routes(grid).into_iter().filter(|route| route.steps > 0);
        started.map(|route| (route.steps as usize, route.end as usize)).collect()
    }
}
