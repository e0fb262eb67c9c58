//! Putting off the rewards of one size. A reward may use something up, as a door uses a key, that a better one needs.

use anyhow::{Context, Result};
use rand::Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};
use srex_counts::TileSums;

use crate::dive::ReachedState;
use crate::player::ScreenOffset;

/// Two rewards count as one if their frames differ in no more tiles than this. Those of two rooms differ in more.
const SAME_PLACE: u16 = 80;
/// The rewards that are remembered. Any more are given up.
const MOST_REWARDS: usize = 64;
/// The rewards that may be taken after all, since the search's best score last rose by another.
const MOST_TAKEN: u32 = 2;
/// Rewards that follow each other within so many steps are one *group*, whose size is that of the first.
const STEPS_BETWEEN_REWARDS: usize = 20;
/// The groups that a search may go back over at first, and the failures in a row that double them.
const FIRST_REACH: usize = 32;
const FAILURES_THAT_DOUBLE: u32 = 4;

/// Chooses the points to put off, and the step of a trajectory to go back to. `rewards` has the step and the points of each.
///
/// Rewards that compete for something come more than once, and small ones cost least to do without. So the choice is the
/// smallest size that is repeated, but after every third failure that of any group, with a chance inverse to its points.
/// The game's first reward can have used nothing up, so its size is chosen only if there is no other.
pub fn choose_size(rewards: &[(usize, i32)], failures: u32, rng: &mut impl Rng) -> Result<(i32, usize)> {
    let groups = Vec::from_iter(rewards.chunk_by(|a, b| b.0 - a.0 <= STEPS_BETWEEN_REWARDS));
    let reach = FIRST_REACH.saturating_mul(2usize.saturating_pow(failures / FAILURES_THAT_DOUBLE));
    let out_of_reach = groups.len().saturating_sub(reach);
    let sizes = Vec::from_iter(groups[out_of_reach..].iter().map(|group| group[0].1));
    let others = Vec::from_iter(sizes.iter().copied().filter(|&size| size != rewards[0].1));
    let is_repeated = |&size: &&i32| others.iter().filter(|&other| other == size).count() > 1;
    let smallest = others.iter().filter(is_repeated).min().filter(|_| failures % 3 != 2);
    let drawn = others.choose_weighted(rng, |size| 1.0 / f64::from(size.unsigned_abs())).ok();
    let &points = smallest.or(drawn).or(sizes.first()).context("the best trajectory does not replay")?;
    let kept = out_of_reach + sizes.iter().take_while(|&&size| size != points).count();
    Ok((points, groups[..kept].last().map_or(0, |group| group[group.len() - 1].0)))
}

#[derive(Serialize, Deserialize)]
pub struct Postponed {
    points: i32,
    /// In the order in which they were first met.
    rewards: Vec<Reward>,
    taken: u32,
    /// The score that the last one taken led to. From that score nothing is put off, since a door may lead to another.
    free_score: Option<i64>,
}

#[derive(Serialize, Deserialize)]
struct Reward {
    screen: ScreenOffset,
    /// The frame that showed when it was first met.
    frame: TileSums,
    /// The best state just after it, of those found since a reward was last taken.
    won: Option<ReachedState>,
}

impl Postponed {
    pub fn of_size(points: i32) -> Postponed {
        Postponed { points, rewards: Vec::new(), taken: 0, free_score: None }
    }

    /// Whether these points are put off, in a state with this score.
    pub fn covers(&self, points: i32, score: i64) -> bool {
        points == self.points && self.free_score != Some(score)
    }

    /// Keeps the state just after a reward that is put off.
    pub fn keep(&mut self, reached: ReachedState) {
        let has_room = self.rewards.len() < MOST_REWARDS;
        let is_same =
            |it: &&mut Reward| it.screen == reached.at.screen && it.frame.distance(&reached.frame) <= SAME_PLACE;
        match self.rewards.iter_mut().find(is_same) {
            Some(Reward { won: Some(won), .. }) if (won.score, reached.steps) >= (reached.score, won.steps) => {}
            Some(reward) => reward.won = Some(reached),
            None if has_room => self.rewards.push(Reward {
                screen: reached.at.screen,
                frame: reached.frame.clone(),
                won: Some(reached),
            }),
            None => {}
        }
    }

    /// The state after the reward that lies deepest in the game: the most screens from the first, and of those the one that
    /// was met last. `None` if there is no such state, or if taking these rewards has led to nothing.
    pub fn take(&mut self) -> Option<ReachedState> {
        let depth = |reached: &ReachedState| reached.at.screen.map(i32::unsigned_abs).iter().sum::<u32>();
        let won = self.rewards.iter_mut().filter_map(|reward| reward.won.take()).max_by_key(depth);
        let won = won.filter(|_| self.taken < MOST_TAKEN)?;
        (self.taken, self.free_score) = (self.taken + 1, Some(won.score));
        Some(won)
    }

    /// Hears that a reward of these points has raised the search's best score.
    pub fn hear_of_record(&mut self, points: i32) {
        if points != self.points {
            self.taken = 0;
        }
    }
}
