//! Whether options help to explore: the positions that a walk reaches with them and without.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::avatar::AvatarPosition;
use crate::policy::{DecisionPoint, Lookahead, Rules, RunningOption, advance, look_ahead};
use crate::world::{GameState, World};
use crate::{RandomStream, rng};

/// How many distinct positions each walk was in after a decision. There is a walk of each kind for every seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Coverage {
    pub with_options: Vec<usize>,
    pub random: Vec<usize>,
}

/// Walks that pick uniformly among the actions and the options. A game that ends begins again from the start.
pub(crate) struct Walks<'a> {
    pub start: &'a Arc<GameState>,
    pub rules: Rules,
    /// An option is truncated after this many decisions.
    pub option_decisions: u32,
    pub decisions: u32,
    pub count: usize,
    pub seed: u64,
}

struct Walker<'a> {
    point: DecisionPoint,
    /// The option under way, and how many decisions it has left.
    option: Option<(RunningOption<'a>, u32)>,
    rng: Xoshiro256PlusPlus,
    seen: HashSet<AvatarPosition>,
}

impl Walks<'_> {
    /// The distinct positions of each walk. `progress` hears how many decisions are done.
    pub fn cover(&self, world: &mut World, purposes: &[&[f32]], progress: &mut dyn FnMut(u32)) -> Result<Vec<usize>> {
        let walker = |walk| Walker {
            point: DecisionPoint::at(self.start),
            option: None,
            rng: rng(self.seed, RandomStream::Coverage, walk),
            seen: HashSet::new(),
        };
        let mut walkers: Vec<_> = (0..self.count).map(walker).collect();
        let actions = world.actions().to_vec();
        for decision in 0..self.decisions {
            let next: Vec<DecisionPoint> = if purposes.is_empty() {
                let moves = walkers
                    .iter_mut()
                    .map(|walker| (&*walker.point.state, actions[walker.rng.random_range(0..actions.len())]));
                world.step(&moves.collect::<Vec<_>>())?.iter().map(DecisionPoint::at).collect()
            } else {
                let lookaheads = look_ahead(world, &walkers.iter().map(|walker| &walker.point).collect::<Vec<_>>())?;
                let choices: Vec<_> = std::iter::zip(&mut walkers, &lookaheads)
                    .map(|(walker, lookahead)| {
                        let choice = self.choose(walker, lookahead, actions.len(), purposes);
                        (&walker.point, lookahead, choice)
                    })
                    .collect();
                advance(world, &choices, self.rules)?
            };
            for (walker, next) in walkers.iter_mut().zip(next) {
                walker.seen.extend(next.state.position);
                if next.state.over {
                    (walker.point, walker.option) = (DecisionPoint::at(self.start), None);
                } else {
                    walker.point = next;
                }
            }
            progress(decision + 1);
        }
        Ok(walkers.iter().map(|walker| walker.seen.len()).collect())
    }

    /// Follows the option under way, or else draws until it has an action or an option that can start here.
    fn choose<'a>(
        &self,
        walker: &mut Walker<'a>,
        lookahead: &Lookahead,
        actions: usize,
        purposes: &[&'a [f32]],
    ) -> usize {
        loop {
            if let Some((mut running, left @ 1..)) = walker.option.take()
                && let Some(choice) = running.choose(lookahead, self.rules)
            {
                walker.option = Some((running, left - 1));
                return choice;
            }
            let draw = walker.rng.random_range(0..actions + purposes.len());
            match draw.checked_sub(actions) {
                Some(option) => walker.option = Some((RunningOption::new(purposes[option]), self.option_decisions)),
                None => return draw,
            }
        }
    }
}
