//! Exploration with the substochastic successor representation (ESSR, the thesis's Algorithm 3): planning with an
//! intrinsic reward that is higher for states that were seldom visited.

use srex_linalg::{Matrix, dot};

use super::model::Experience;
use super::planner::Planner;
use super::play::{OnlineAgent, play};
use crate::mdp::{ActionResult, Mdp};
use crate::successor::Substochastic;
use crate::trials::Rng;

/// The printed algorithm leaves room for several implementations.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EssrVariant {
    /// The bonus is that of the state entered, and the SR is built from real counts. This gives the published scores.
    Arrival,
    /// The bonus is that of the state left.
    Departure,
    /// As the algorithm is printed: a state's count includes the prior of the transition model.
    PriorInCounts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Essr {
    pub beta: f64,
    pub gamma: f64,
    pub variant: EssrVariant,
}

impl Essr {
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        let (states, pairs) = (mdp.states(), mdp.pair_count());
        let mut planner = Planner::new(mdp, self.gamma, 0.0, rng);
        planner.transitions.as_mut_slice().fill(1.0 / states as f64);
        let mut sr = Substochastic::new(states);
        if self.variant == EssrVariant::PriorInCounts {
            (0..states).for_each(|state| sr.add_lost_visits(state, (mdp.pairs(state).len() * states) as f64));
        }
        let (seen, seen_rewards) = (Experience::new(mdp), Matrix::zeros(pairs, states));
        play(mdp, EssrAgent { agent: *self, mdp, seen, seen_rewards, expected: vec![0.0; pairs], sr, planner }, rng)
    }
}

struct EssrAgent<'a> {
    agent: Essr,
    mdp: &'a Mdp,
    seen: Experience,
    /// `[pairs, states]`: each transition's reward, which never varies, or 0 if it has not been seen.
    seen_rewards: Matrix,
    /// Each pair's reward under the model, without the intrinsic reward.
    expected: Vec<f64>,
    sr: Substochastic,
    planner: Planner<'a>,
}

impl OnlineAgent for EssrAgent<'_> {
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize {
        self.planner.greedy(state, rng)
    }

    fn learn(&mut self, state: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng) {
        let planner = &mut self.planner;
        self.seen.record(pair, outcome);
        self.seen.estimate(pair, 1.0, planner.transitions.row_mut(pair));
        self.seen_rewards[(pair, outcome.next)] = outcome.reward;
        self.expected[pair] = dot(planner.transitions.row(pair), self.seen_rewards.row(pair));
        planner.rewards.copy_from_slice(&self.expected);

        self.sr.record(state, outcome.next);
        // The intrinsic reward is a cost, which the agent must not escape by ending its episode. So a terminal state
        // counts as one that leads to itself, and costs its share for ever.
        if self.mdp.is_terminal(outcome.next) {
            self.sr.record(outcome.next, outcome.next);
        }
        for (state, norm) in self.sr.norms(self.agent.gamma).iter().enumerate() {
            let bonus = -self.agent.beta * norm;
            if self.mdp.is_terminal(state) {
                let first = if self.agent.variant == EssrVariant::Departure { self.agent.gamma } else { 1.0 };
                planner.on_arrival[state] = first * bonus / (1.0 - self.agent.gamma);
            } else if self.agent.variant == EssrVariant::Departure {
                planner.rewards[self.mdp.pairs(state)].iter_mut().for_each(|reward| *reward += bonus);
            } else {
                planner.on_arrival[state] = bonus;
            }
        }
        planner.plan(rng);
    }
}
