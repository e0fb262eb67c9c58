//! Policy iteration on a small dense model, kept from step to step so that replanning usually takes one round.

use rand::Rng as _;
use srex_linalg::{Matrix, dot};

use crate::mdp::Mdp;
use crate::successor::discounted_sum;
use crate::trials::{Rng, argmax, run_rng};

/// Planning ends when no action beats the policy's by more than this, or than the values' own rounding.
const IMPROVEMENT: f64 = 1e-7;

pub struct Planner<'a> {
    mdp: &'a Mdp,
    gamma: f64,
    /// `[pairs, states]`. A row of zeros makes the pair's reward its whole value.
    pub transitions: Matrix,
    pub rewards: Vec<f64>,
    /// A further reward for entering each state.
    pub on_arrival: Vec<f64>,
    pub values: Vec<f64>,
    q: Vec<f64>,
    /// Each state's pair. It means nothing for a terminal state.
    policy: Vec<usize>,
    /// Scratch space: the policy's transition matrix, and each state's `on_arrival` + γ·value.
    system: Matrix,
    worth: Vec<f64>,
}

impl<'a> Planner<'a> {
    /// A model in which every pair is worth `value`, with a random policy.
    pub fn new(mdp: &'a Mdp, gamma: f64, value: f64, rng: &mut Rng) -> Self {
        let (states, pairs) = (mdp.states(), mdp.pair_count());
        let any_pair = |state| if mdp.is_terminal(state) { 0 } else { rng.random_range(mdp.pairs(state)) };
        Self {
            mdp,
            gamma,
            transitions: Matrix::zeros(pairs, states),
            rewards: vec![value; pairs],
            on_arrival: vec![0.0; states],
            values: vec![value; states],
            q: vec![value; pairs],
            policy: (0..states).map(any_pair).collect(),
            system: Matrix::zeros(states, states),
            worth: vec![0.0; states],
        }
    }

    /// A best pair under the last plan, with ties broken at random.
    pub fn greedy(&self, state: usize, rng: &mut Rng) -> usize {
        let pairs = self.mdp.pairs(state);
        pairs.start + argmax(&self.q[pairs], rng)
    }

    pub fn plan(&mut self, rng: &mut Rng) {
        loop {
            self.evaluate();
            if !self.improve(rng) {
                return;
            }
        }
    }

    fn evaluate(&mut self) {
        for (state, &pair) in self.policy.iter().enumerate() {
            if self.mdp.is_terminal(state) {
                self.system.row_mut(state).fill(0.0);
                self.values[state] = 0.0;
            } else {
                let row = self.transitions.row(pair);
                self.system.row_mut(state).copy_from_slice(row);
                self.values[state] = self.rewards[pair] + dot(row, &self.on_arrival);
            }
        }
        discounted_sum(&mut self.system, self.gamma, &mut self.values);
        for ((worth, value), bonus) in self.worth.iter_mut().zip(&self.values).zip(&self.on_arrival) {
            *worth = bonus + self.gamma * value;
        }
        for (pair, q) in self.q.iter_mut().enumerate() {
            *q = self.rewards[pair] + dot(self.transitions.row(pair), &self.worth);
        }
    }

    /// Makes the policy greedy, and says whether that gained anything.
    fn improve(&mut self, rng: &mut Rng) -> bool {
        let scale: f64 = self.values.iter().chain(&self.on_arrival).map(|value| value.abs()).sum();
        let least_gain = IMPROVEMENT.max(4.0 * f64::EPSILON * scale / (1.0 - self.gamma));
        let mut gained = false;
        for state in (0..self.mdp.states()).filter(|&state| !self.mdp.is_terminal(state)) {
            let (pairs, current) = (self.mdp.pairs(state), self.q[self.policy[state]]);
            if self.q[pairs].iter().any(|&q| q - current > least_gain) {
                self.policy[state] = self.greedy(state, rng);
                gained = true;
            }
        }
        gained
    }
}

/// An optimal policy for the discount γ, as each state's place among its own actions.
pub fn optimal_policy(mdp: &Mdp, gamma: f64) -> Vec<usize> {
    let rng = &mut run_rng(0, 0);
    let mut planner = Planner::new(mdp, gamma, 0.0, rng);
    for pair in 0..mdp.pair_count() {
        for outcome in mdp.outcomes(pair) {
            planner.transitions[(pair, outcome.next)] = outcome.probability;
            planner.rewards[pair] += outcome.probability * outcome.reward;
        }
    }
    planner.plan(rng);
    (0..mdp.states()).map(|state| planner.greedy(state, rng) - mdp.pairs(state).start).collect()
}
