//! What an agent has seen of each state-action pair.

use srex_linalg::Matrix;

use crate::mdp::{ActionResult, Mdp};

/// The maximum-likelihood model.
pub struct Experience {
    /// `[pairs, states]`: how often each pair led to each state.
    arrivals: Matrix,
    visits: Vec<f64>,
    reward_sums: Vec<f64>,
}

impl Experience {
    pub fn new(mdp: &Mdp) -> Self {
        let zeros = vec![0.0; mdp.pair_count()];
        Self { arrivals: Matrix::zeros(mdp.pair_count(), mdp.states()), visits: zeros.clone(), reward_sums: zeros }
    }

    pub fn record(&mut self, pair: usize, outcome: &ActionResult) {
        self.arrivals[(pair, outcome.next)] += 1.0;
        self.visits[pair] += 1.0;
        self.reward_sums[pair] += outcome.reward;
    }

    pub fn visits(&self, pair: usize) -> f64 {
        self.visits[pair]
    }

    pub fn mean_reward(&self, pair: usize) -> f64 {
        self.reward_sums[pair] / self.visits[pair]
    }

    /// Writes a pair's distribution of next states, as if each had been seen `prior` times more.
    pub fn estimate(&self, pair: usize, prior: f64, row: &mut [f64]) {
        let share = 1.0 / (self.visits[pair] + prior * row.len() as f64);
        row.iter_mut().zip(self.arrivals.row(pair)).for_each(|(entry, count)| *entry = (count + prior) * share);
    }
}
