//! An option's policy: look one decision ahead, and take the action with the greatest intrinsic reward. For an option
//! with the purpose e, that reward is e·(φ(s′) − φ(s)).

use std::sync::Arc;

use anyhow::Result;
use srex_atari::Action;
use srex_spaces::ACTIONS;

use crate::features::FeatureVector;
use crate::world::{GameState, World};

/// An intrinsic reward must exceed 0, and the best so far, by more than the rounding of a decomposition.
const NOISE: f64 = 1e-9;

/// How options act.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// How many no-ops in a row an option may play while no action has a positive intrinsic reward,
    /// before it terminates.
    pub patience: u32,
    /// Take for φ(s) the features of the last action *tried* at the previous decision, and not the present ones, as the
    /// script behind the thesis's results does.
    pub legacy: bool,
}

/// A state at which to decide.
#[derive(Clone)]
pub(crate) struct DecisionPoint {
    pub state: Arc<GameState>,
    /// The φ(s) of the intrinsic reward.
    baseline: FeatureVector,
}

impl DecisionPoint {
    pub fn at(state: &Arc<GameState>) -> Self {
        Self { state: state.clone(), baseline: state.features.clone() }
    }
}

/// How each action would change the features from one point.
pub(crate) struct Lookahead {
    changes: Vec<Change>,
    /// The features that the last action leads to.
    last_tried: FeatureVector,
}

/// The entries of φ(s′) − φ(s) that are not 0. Few bits of RAM change in a decision.
type Change = Vec<(usize, f64)>;

fn change(from: &[f32], to: &[f32]) -> Change {
    to.iter().zip(from).map(|(to, from)| f64::from(to - from)).enumerate().filter(|(_, step)| *step != 0.0).collect()
}

/// The first of the changes with the greatest intrinsic reward e·(φ(s′) − φ(s)), if that is above 0.
fn steepest(purpose: &[f32], changes: &[Change]) -> Option<usize> {
    let (mut best, mut most) = (None, 0.0);
    for (index, change) in changes.iter().enumerate() {
        let intrinsic_reward: f64 = change.iter().map(|&(feature, step)| f64::from(purpose[feature]) * step).sum();
        if intrinsic_reward > most + NOISE {
            (best, most) = (Some(index), intrinsic_reward);
        }
    }
    best
}

/// Tries every action from each point, all in one batch. Options with learned values need not: the value of an action
/// to option k stands for the change in feature k, which is that option's purpose.
pub(crate) fn look_ahead(world: &mut World, points: &[&DecisionPoint]) -> Result<Vec<Lookahead>> {
    let actions = world.actions().to_vec();
    if let Some(values) = world.option_values(&Vec::from_iter(points.iter().map(|point| &*point.state)))? {
        let learned = |(point, q): (&&DecisionPoint, &[f32])| {
            let of_action = |action: &Action| q[action.index().into()..].iter().step_by(ACTIONS).map(|&it| it.into());
            let changes = actions.iter().map(|action| of_action(action).enumerate().collect()).collect();
            Lookahead { changes, last_tried: point.baseline.clone() }
        };
        return Ok(points.iter().zip(values.chunks(values.len() / points.len())).map(learned).collect());
    }
    let moves: Vec<_> = points.iter().flat_map(|point| actions.iter().map(|&action| (&*point.state, action))).collect();
    let lookahead = |(point, successors): (&&DecisionPoint, &[FeatureVector])| Lookahead {
        changes: successors.iter().map(|next| change(&point.baseline, next)).collect(),
        last_tried: successors[successors.len() - 1].clone(),
    };
    Ok(points.iter().zip(world.foresee(&moves)?.chunks(actions.len())).map(lookahead).collect())
}

/// Takes a choice, which is an index of the world's actions, from each point that was looked ahead from.
pub(crate) fn advance(
    world: &mut World,
    choices: &[(&DecisionPoint, &Lookahead, usize)],
    rules: Rules,
) -> Result<Vec<DecisionPoint>> {
    let moves: Vec<_> = choices.iter().map(|&(point, _, choice)| (&*point.state, world.actions()[choice])).collect();
    let arrive = |(state, (_, lookahead, _)): (Arc<GameState>, &(&DecisionPoint, &Lookahead, usize))| DecisionPoint {
        baseline: if rules.legacy { lookahead.last_tried.clone() } else { state.features.clone() },
        state,
    };
    Ok(world.step(&moves)?.into_iter().zip(choices).map(arrive).collect())
}

/// An option under way.
pub(crate) struct RunningOption<'a> {
    purpose: &'a [f32],
    waited: u32,
}

impl<'a> RunningOption<'a> {
    pub fn new(purpose: &'a [f32]) -> Self {
        Self { purpose, waited: 0 }
    }

    /// The next choice, or `None` if the option terminates. Choice 0 is the no-op.
    pub fn choose(&mut self, lookahead: &Lookahead, rules: Rules) -> Option<usize> {
        let best = steepest(self.purpose, &lookahead.changes);
        self.waited = if best.is_some() { 0 } else { self.waited + 1 };
        best.or((self.waited <= rules.patience).then_some(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lookahead() -> Lookahead {
        let changes = [[1.0, 0.0], [0.0, 0.0], [1.0, 1.0], [1.0, 1.0]].map(|to| change(&[1.0, 0.0], &to));
        Lookahead { last_tried: FeatureVector::default(), changes: changes.to_vec() }
    }

    #[test]
    fn the_first_of_the_greatest_rewards_wins_if_it_is_positive() {
        let best = |purpose: [f32; 2]| steepest(&purpose, &lookahead().changes);
        assert_eq!(best([-0.5, 0.6]), Some(2));
        assert_eq!(best([-0.7, 0.6]), Some(1));
        // e·φ(s′) is positive here, but no higher than e·φ(s).
        assert_eq!(best([1.0, -1.0]), None);
        assert_eq!(best([1.0, 1e-16]), None);
    }

    #[test]
    fn an_option_waits_as_long_as_its_patience() {
        let mut running = RunningOption::new(&[1.0, -1.0]);
        let choices = [(); 3].map(|()| running.choose(&lookahead(), Rules { patience: 2, legacy: false }));
        assert_eq!(choices, [Some(0), Some(0), None]);
    }
}
