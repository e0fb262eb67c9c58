//! The loop of one run, which all the agents share.

use crate::mdp::{ActionResult, Mdp};
use crate::trials::Rng;

/// An agent that acts and learns step by step, with all that it has learned in this run.
pub trait OnlineAgent {
    /// The state-action pair to take.
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize;
    fn learn(&mut self, state: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng);
}

/// The score of one run, which ends at the time limit or in a terminal state.
pub fn play(mdp: &Mdp, mut learner: impl OnlineAgent, rng: &mut Rng) -> f64 {
    let (mut state, mut score) = (mdp.draw_start(rng), 0.0);
    for _ in 0..mdp.time_limit() {
        if mdp.is_terminal(state) {
            break;
        }
        let pair = learner.act(state, rng);
        let outcome = mdp.step(pair, rng);
        learner.learn(state, pair, outcome, rng);
        (state, score) = (outcome.next, score + outcome.reward);
    }
    score
}
