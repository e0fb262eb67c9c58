//! Exact expected returns of a whole run with all its episodes, by backward induction.

use super::{ActionResult, Mdp};
use crate::trials::largest;

impl Mdp {
    /// The most that any agent can expect.
    pub fn optimal_return(&self) -> f64 {
        self.induct(&|_, values| largest(values))
    }

    /// What acting uniformly at random earns.
    pub fn random_return(&self) -> f64 {
        self.induct(&|_, values| srex_stats::mean(values.iter().copied()))
    }

    /// What a policy earns, given as each state's place among its own actions.
    pub fn policy_return(&self, policy: &[usize]) -> f64 {
        self.induct(&|state, values| values[policy[state]])
    }

    /// `choose` gives a state's value from its actions' values.
    fn induct(&self, choose: &dyn Fn(usize, &[f64]) -> f64) -> f64 {
        let expect = |outcomes: &[ActionResult], values: &[f64]| -> f64 {
            outcomes.iter().map(|outcome| outcome.probability * (outcome.reward + values[outcome.next])).sum()
        };
        let terminal: Vec<usize> = (0..self.states()).filter(|&state| self.is_terminal(state)).collect();
        let (mut values, mut from_start) = (vec![0.0; self.states()], 0.0);
        for _ in 0..self.time_limit {
            let q: Vec<_> = self.outcomes.iter().map(|outcomes| expect(outcomes, &values)).collect();
            for state in (0..self.states()).filter(|&state| !self.is_terminal(state)) {
                values[state] = choose(state, &q[self.pairs(state)]);
            }
            from_start = expect(&self.start, &values);
            // Entering a terminal state is worth as much as a new start. Starting in one uses up a step.
            terminal.iter().for_each(|&state| values[state] = from_start);
        }
        from_start
    }
}
