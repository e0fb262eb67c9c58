//! The loop of one run, which all the agents share.

use crate::mdp::{ActionResult, Mdp};
use crate::trials::Rng;

/// An agent that acts and learns step by step, with all that it has learned in this run.
pub trait OnlineAgent {
    /// The state-action pair to take.
    fn act(&mut self, state: usize, rng: &mut Rng) -> usize;
    fn learn(&mut self, state: usize, pair: usize, outcome: &ActionResult, rng: &mut Rng);
}

/// How many points a learning curve has, if the run has that many steps.
const CURVE_POINTS: usize = 50;

/// The steps at which a run's score so far is noted. The last is the time limit.
pub fn curve_steps(mdp: &Mdp) -> Vec<usize> {
    let points = CURVE_POINTS.min(mdp.time_limit());
    (1..=points).map(|point| mdp.time_limit() * point / points).collect()
}

/// One run's score so far at each of [`curve_steps`]. After a terminal state a new episode starts, and the agent keeps
/// what it has learned.
pub fn play(mdp: &Mdp, mut learner: impl OnlineAgent, rng: &mut Rng) -> Vec<f64> {
    let (mut state, mut score, mut done, mut scores) = (mdp.draw_start(rng), 0.0, 0, Vec::new());
    for end in curve_steps(mdp) {
        for _ in done..end {
            // An episode that starts in a terminal state is empty, and uses up a step.
            if !mdp.is_terminal(state) {
                let pair = learner.act(state, rng);
                let outcome = mdp.step(pair, rng);
                learner.learn(state, pair, outcome, rng);
                (state, score) = (outcome.next, score + outcome.reward);
            }
            if mdp.is_terminal(state) {
                state = mdp.draw_start(rng);
            }
        }
        scores.push(score);
        done = end;
    }
    scores
}
