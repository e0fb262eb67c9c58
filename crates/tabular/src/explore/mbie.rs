//! Model-based interval estimation (Strehl and Littman, 2008): planning in the best model that the data allow.

use super::model::Experience;
use super::planner::Planner;
use super::play::{OnlineAgent, play};
use crate::mdp::{ActionResult, Mdp};
use crate::trials::Rng;

/// After n tries of a pair, its reward may be `reward_width` × (the range of rewards) / √n above the mean seen, and
/// its distribution of next states `transition_width` / √n from the one seen, in the 1-norm.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mbie {
    pub reward_width: f64,
    pub transition_width: f64,
    pub gamma: f64,
}

impl Mbie {
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        let (least, greatest) = mdp.reward_range();
        let run = MbieAgent {
            reward_width: self.reward_width * (greatest - least),
            transition_width: self.transition_width,
            seen: Experience::new(mdp),
            planner: Planner::new(mdp, self.gamma, greatest.max(0.0) / (1.0 - self.gamma), rng),
            ranking: (0..mdp.states()).collect(),
        };
        play(mdp, run, rng)
    }
}

struct MbieAgent<'a> {
    reward_width: f64,
    transition_width: f64,
    seen: Experience,
    planner: Planner<'a>,
    /// The states from worst to best, as the planner's model assumes them to be.
    ranking: Vec<usize>,
}

impl MbieAgent<'_> {
    /// Gives the planner the most optimistic reward and transitions that the data allow for a pair.
    fn make_optimistic(&mut self, pair: usize) {
        let shrink = self.seen.visits(pair).sqrt().recip();
        self.planner.rewards[pair] = self.seen.mean_reward(pair) + self.reward_width * shrink;
        let row = self.planner.transitions.row_mut(pair);
        self.seen.estimate(pair, 0.0, row);
        favour_the_best(row, &self.ranking, self.transition_width * shrink / 2.0);
    }
}

impl OnlineAgent for MbieAgent<'_> {
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize {
        self.planner.greedy(state, rng)
    }

    fn learn(&mut self, _: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng) {
        self.seen.record(pair, outcome);
        self.make_optimistic(pair);
        self.planner.plan(rng);
        // The best model depends only on the order of the states' values, and each new order raises them.
        loop {
            let values = &self.planner.values;
            let rounding = 1e-9 * values.iter().map(|value| value.abs()).sum::<f64>();
            if self.ranking.is_sorted_by(|&worse, &better| values[worse] <= values[better] + rounding) {
                return;
            }
            self.ranking.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            for pair in 0..self.planner.rewards.len() {
                if self.seen.visits(pair) > 0.0 {
                    self.make_optimistic(pair);
                }
            }
            self.planner.plan(rng);
        }
    }
}

/// Moves up to `mass` of probability to the last state of `ranking`, from its first states.
fn favour_the_best(row: &mut [f64], ranking: &[usize], mut mass: f64) {
    let Some((&best, others)) = ranking.split_last() else { return };
    for &state in others {
        let moved = row[state].min(mass);
        row[state] -= moved;
        row[best] += moved;
        mass -= moved;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn probability_moves_from_the_worst_states_to_the_best() {
        let mut row = [0.5, 0.0, 0.125, 0.375];
        super::favour_the_best(&mut row, &[2, 0, 3, 1], 0.25);
        assert_eq!(row, [0.375, 0.25, 0.0, 0.375]);
        super::favour_the_best(&mut row, &[2, 0, 3, 1], 9.0);
        assert_eq!(row, [0.0, 1.0, 0.0, 0.0]);
    }
}
