//! Sarsa, and Sarsa with an intrinsic reward from the norm of the learned SR (the thesis's equations 6.1 and 6.2).

use srex_linalg::Matrix;

use super::play::{OnlineAgent, play};
use crate::mdp::{ActionResult, Mdp};
use crate::successor::update_row;
use crate::trials::{Rng, epsilon_greedy};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Norm {
    L1,
    L2,
}

/// The form of the temporal-difference targets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Update {
    /// reward + γ × next.
    Correct,
    /// reward + γ − next: a bug in the author's code until July 2019, which the published tables come from.
    Legacy,
}

/// The intrinsic reward β / ‖Ψ(s)‖, with Ψ learned at step size η and discount γ.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SrBonus {
    pub beta: f64,
    pub eta: f64,
    pub gamma: f64,
    pub norm: Norm,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sarsa {
    pub alpha: f64,
    pub epsilon: f64,
    pub gamma: f64,
    pub bonus: Option<SrBonus>,
    pub update: Update,
    /// Draw the next action afresh after the update, as the author's code does, instead of taking the target's.
    pub resample: bool,
}

impl Norm {
    fn of(self, vector: &[f64]) -> f64 {
        match self {
            Self::L1 => vector.iter().map(|entry| entry.abs()).sum(),
            Self::L2 => srex_linalg::dot(vector, vector).sqrt(),
        }
    }
}

impl Update {
    /// The part of a target that follows the reward.
    #[inline]
    fn tail(self, gamma: f64, next: f64) -> f64 {
        match self {
            Self::Correct => gamma * next,
            Self::Legacy => gamma - next,
        }
    }
}

impl Sarsa {
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        let size = if self.bonus.is_some() { mdp.states() } else { 0 };
        let (q, sr) = (vec![0.0; mdp.pair_count()], Matrix::zeros(size, size));
        play(mdp, SarsaAgent { agent: *self, mdp, q, sr, chosen: None }, rng)
    }

    /// An action's value after one update. `next` is Q(s′, a′), or nothing at a terminal state.
    #[inline]
    fn updated(&self, value: f64, reward: f64, next: Option<f64>) -> f64 {
        value + self.alpha * (reward + next.map_or(0.0, |next| self.update.tail(self.gamma, next)) - value)
    }
}

struct SarsaAgent<'a> {
    agent: Sarsa,
    mdp: &'a Mdp,
    q: Vec<f64>,
    sr: Matrix,
    /// The pair that the last target used, if it is to be taken next.
    chosen: Option<usize>,
}

impl SarsaAgent<'_> {
    fn choose(&self, state: usize, rng: &mut Rng) -> usize {
        let pairs = self.mdp.pairs(state);
        pairs.start + epsilon_greedy(&self.q[pairs], self.agent.epsilon, rng)
    }
}

impl OnlineAgent for SarsaAgent<'_> {
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize {
        self.chosen.unwrap_or_else(|| self.choose(state, rng))
    }

    fn learn(&mut self, state: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng) {
        let agent = self.agent;
        let next = (!self.mdp.is_terminal(outcome.next)).then(|| self.choose(outcome.next, rng));
        // Ψ is updated first, so that its norm is never 0.
        let bonus = agent.bonus.map_or(0.0, |bonus| {
            update_row(&mut self.sr, state, outcome.next, bonus.eta, |next| agent.update.tail(bonus.gamma, next));
            bonus.beta / bonus.norm.of(self.sr.row(state))
        });
        self.q[pair] = agent.updated(self.q[pair], outcome.reward + bonus, next.map(|next| self.q[next]));
        self.chosen = next.filter(|_| !agent.resample);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_update_worked_by_hand() {
        let agent = Sarsa { alpha: 0.5, gamma: 0.9, ..Sarsa::plain(&Mdp::riverswim()) };
        assert_eq!(agent.updated(0.0, 1.0, Some(2.0)), 1.4);
        assert_eq!(agent.updated(0.0, 1.0, None), 0.5);
        // The legacy update gives ½·(1 + 0.9 − 2).
        assert!((Sarsa { update: Update::Legacy, ..agent }.updated(0.0, 1.0, Some(2.0)) + 0.05).abs() < 1e-15);
    }
}
