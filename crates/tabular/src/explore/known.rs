//! R-MAX and E³, which trust a state-action pair once it has been tried a set number of times.

use super::model::Experience;
use super::planner::Planner;
use super::play::{OnlineAgent, play};
use crate::mdp::{ActionResult, Mdp};
use crate::trials::{Rng, argmax};

/// R-MAX (Brafman and Tennenholtz, 2002): a pair that is not yet known is taken to pay the greatest reward for ever.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RMax {
    /// The tries that make a pair known.
    pub visits: f64,
    pub gamma: f64,
}

/// E³ (Kearns and Singh, 2002): it tries the least-tried action of a state that is not yet known. From a known state
/// it heads for an unknown one if it is likely enough to get there, and otherwise earns what it can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct E3 {
    /// The tries that make a pair known.
    pub visits: f64,
    /// The discounted probability of reaching an unknown pair above which it explores.
    pub threshold: f64,
    pub gamma: f64,
}

/// The first tries of each pair. Later ones are ignored, so plans change only when a pair becomes known.
struct KnownPairs {
    seen: Experience,
    visits: f64,
}

impl KnownPairs {
    /// Records a step, and says whether that made its pair known.
    fn record(&mut self, pair: usize, outcome: &ActionResult) -> bool {
        if self.has(pair) {
            return false;
        }
        self.seen.record(pair, outcome);
        self.has(pair)
    }

    fn has(&self, pair: usize) -> bool {
        self.seen.visits(pair) >= self.visits
    }

    fn replan(&self, planner: &mut Planner, pair: usize, reward: f64, rng: &mut Rng) {
        self.seen.estimate(pair, 0.0, planner.transitions.row_mut(pair));
        planner.rewards[pair] = reward;
        planner.plan(rng);
    }
}

impl RMax {
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        let planner = Planner::new(mdp, self.gamma, mdp.reward_range().1.max(0.0) / (1.0 - self.gamma), rng);
        play(mdp, RMaxAgent { known: KnownPairs { seen: Experience::new(mdp), visits: self.visits }, planner }, rng)
    }
}

struct RMaxAgent<'a> {
    known: KnownPairs,
    planner: Planner<'a>,
}

impl OnlineAgent for RMaxAgent<'_> {
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize {
        self.planner.greedy(state, rng)
    }

    fn learn(&mut self, _: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng) {
        if self.known.record(pair, outcome) {
            self.known.replan(&mut self.planner, pair, self.known.seen.mean_reward(pair), rng);
        }
    }
}

impl E3 {
    pub(super) fn run(&self, mdp: &Mdp, rng: &mut Rng) -> Vec<f64> {
        let explore = Planner::new(mdp, self.gamma, 1.0, rng);
        let exploit = Planner::new(mdp, self.gamma, mdp.reward_range().0.min(0.0) / (1.0 - self.gamma), rng);
        let known = KnownPairs { seen: Experience::new(mdp), visits: self.visits };
        play(mdp, E3Agent { mdp, threshold: self.threshold, known, explore, exploit }, rng)
    }
}

struct E3Agent<'a> {
    mdp: &'a Mdp,
    threshold: f64,
    known: KnownPairs,
    /// Unknown pairs are worth 1, and nothing else pays.
    explore: Planner<'a>,
    /// Unknown pairs are worth the least possible.
    exploit: Planner<'a>,
}

impl OnlineAgent for E3Agent<'_> {
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize {
        let pairs = self.mdp.pairs(state);
        if !pairs.clone().all(|pair| self.known.has(pair)) {
            let scarcity: Vec<_> = pairs.clone().map(|pair| -self.known.seen.visits(pair)).collect();
            return pairs.start + argmax(&scarcity, rng);
        }
        let planner = if self.explore.values[state] > self.threshold { &self.explore } else { &self.exploit };
        planner.greedy(state, rng)
    }

    fn learn(&mut self, _: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng) {
        if self.known.record(pair, outcome) {
            self.known.replan(&mut self.explore, pair, 0.0, rng);
            self.known.replan(&mut self.exploit, pair, self.known.seen.mean_reward(pair), rng);
        }
    }
}
