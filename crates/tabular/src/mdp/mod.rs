//! Finite MDPs with a time limit.

mod builtin;
mod parse;
mod returns;

use std::ops::{Range, RangeInclusive};

use rand::Rng as _;

use crate::trials::Rng;

/// One way in which an action can turn out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActionResult {
    pub next: usize,
    pub reward: f64,
    pub probability: f64,
    /// The probability of this outcome or an earlier one.
    cumulative: f64,
}

/// States are numbered from 0 without gaps. So are the state-action pairs, state by state, since states may differ in
/// their number of actions. A terminal state has none, and entering it ends the episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Mdp {
    /// Each state's first pair, and last the number of pairs.
    first_pair: Vec<usize>,
    outcomes: Vec<Vec<ActionResult>>,
    start: Vec<ActionResult>,
    time_limit: usize,
}

impl Mdp {
    pub const TIME_LIMITS: RangeInclusive<usize> = 1..=1_000_000;

    pub fn states(&self) -> usize {
        self.first_pair.len() - 1
    }

    pub fn pair_count(&self) -> usize {
        self.outcomes.len()
    }

    /// The state-action pairs of one state.
    #[inline]
    pub fn pairs(&self, state: usize) -> Range<usize> {
        self.first_pair[state]..self.first_pair[state + 1]
    }

    /// The greatest number of actions in a state.
    pub fn actions(&self) -> usize {
        (0..self.states()).map(|state| self.pairs(state).len()).max().unwrap_or(0)
    }

    /// Whether some state that is not terminal has fewer actions than another.
    pub fn lacks_actions(&self) -> bool {
        let most = self.actions();
        (0..self.states()).any(|state| (1..most).contains(&self.pairs(state).len()))
    }

    #[inline]
    pub fn is_terminal(&self, state: usize) -> bool {
        self.pairs(state).is_empty()
    }

    /// The same MDP with another number of steps in a run, which must be in [`TIME_LIMITS`](Self::TIME_LIMITS).
    pub fn with_time_limit(self, time_limit: usize) -> Self {
        assert!(Self::TIME_LIMITS.contains(&time_limit));
        Self { time_limit, ..self }
    }

    /// The steps in a run, over all its episodes.
    pub fn time_limit(&self) -> usize {
        self.time_limit
    }

    pub fn outcomes(&self, pair: usize) -> &[ActionResult] {
        &self.outcomes[pair]
    }

    /// The least and the greatest reward.
    pub fn reward_range(&self) -> (f64, f64) {
        let rewards = self.outcomes.iter().flatten().map(|outcome| outcome.reward);
        rewards.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), reward| (low.min(reward), high.max(reward)))
    }

    pub fn draw_start(&self, rng: &mut Rng) -> usize {
        draw(&self.start, rng).next
    }

    #[inline]
    pub fn step(&self, pair: usize, rng: &mut Rng) -> &ActionResult {
        draw(&self.outcomes[pair], rng)
    }
}

#[inline]
fn draw<'a>(outcomes: &'a [ActionResult], rng: &mut Rng) -> &'a ActionResult {
    let chance: f64 = rng.random();
    &outcomes[outcomes[..outcomes.len() - 1].partition_point(|outcome| outcome.cumulative <= chance)]
}
