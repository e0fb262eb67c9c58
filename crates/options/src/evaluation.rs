//! Trying out every option, ranking them against random walks and grouping those that do the same.

use std::sync::Arc;

use anyhow::Result;

use crate::avatar::AvatarPosition;
use crate::coverage::{Coverage, Walks};
use crate::policy::Rules;
use crate::rollout::{Rollout, play_options, play_walks};
use crate::world::{GameState, Place, World};
use crate::{MAX_EPISODE_FRAMES, ProgressCallback, RandomStream, rng};

/// How many random walks the options are compared with.
const WALKS: usize = 32;
/// Positions at most this many pixels apart are the same place. It is twice an avatar's width.
pub const PLACE_PIXELS: f32 = 16.0;
/// Without positions, the same place is within this share of a random walk's reach in feature space.
const PLACE_SHARE: f32 = 0.5;

/// What to try.
#[derive(Clone, Copy, Debug)]
pub struct EvaluationSettings {
    pub rules: Rules,
    /// An option's trial is truncated after this many frames.
    pub trial_frames: u32,
    /// This many of the best options also play until they terminate or the game ends.
    pub finalists: usize,
    /// How many pairs of walks measure coverage, and for how many frames each.
    pub coverage_walks: usize,
    pub coverage_frames: u32,
    pub seed: u64,
}

/// How one option did.
pub struct OptionResult {
    pub trial: Rollout,
    /// The trial's reach, less the mean reach of random walks of as many frames.
    pub beyond: f32,
    /// A finalist's rollout without the trial's limit.
    pub full: Option<Rollout>,
}

impl OptionResult {
    /// The longest rollout that it played.
    pub fn longest(&self) -> &Rollout {
        self.full.as_ref().unwrap_or(&self.trial)
    }
}

/// How all options did.
pub struct OptionEvaluation {
    /// In the order of the purposes.
    pub options: Vec<OptionResult>,
    /// Indices of options that do nearly the same. The groups, and the options in each, are best first.
    pub groups: Vec<Vec<usize>>,
    pub walks: Vec<Rollout>,
    /// In games with positions, if walks were asked for.
    pub coverage: Option<Coverage>,
}

impl OptionEvaluation {
    /// Tries the option of each purpose from `start`.
    pub fn run(
        world: &mut World,
        start: &Arc<GameState>,
        purposes: &[Vec<f32>],
        settings: EvaluationSettings,
        progress: ProgressCallback,
    ) -> Result<Self> {
        let hold = world.frames_per_decision();
        let decisions = settings.trial_frames.div_ceil(hold);
        let of = |options: &[usize]| -> Vec<&[f32]> { options.iter().map(|&option| &purposes[option][..]).collect() };
        let mut play = |stage, world: &mut World, options: &[usize], decisions: u32| {
            let mut report = |done: u32| progress(stage, done.into(), decisions.into());
            play_options(world, start, &of(options), settings.rules, decisions, &mut report)
        };

        let walks = play_walks(world, start, WALKS, decisions, &mut rng(settings.seed, RandomStream::Walks, 0))?;
        let mut ranking: Vec<usize> = (0..purposes.len()).collect();
        let judge = |trial: Rollout| OptionResult {
            beyond: trial.reach() - mean_reach(&walks, trial.actions.len()),
            trial,
            full: None,
        };
        let mut options: Vec<_> = play("Trying options", world, &ranking, decisions)?.into_iter().map(judge).collect();
        ranking.sort_by(|&a, &b| options[b].beyond.total_cmp(&options[a].beyond));

        let finalists = &ranking[..settings.finalists.min(ranking.len())];
        if !finalists.is_empty() {
            let rollouts = play("Playing the best to the end", world, finalists, MAX_EPISODE_FRAMES.div_ceil(hold))?;
            finalists.iter().zip(rollouts).for_each(|(&option, rollout)| options[option].full = Some(rollout));
        }

        let radius = match start.place() {
            Place::Avatar(_) => PLACE_PIXELS,
            Place::Features(_) => PLACE_SHARE * mean_reach(&walks, usize::MAX),
        };
        let groups = group(ranking, |a, b| {
            let (a, b) = (&options[a].trial, &options[b].trial);
            a.lost_a_life() == b.lost_a_life()
                && a.end.place().distance(&b.end.place()) <= radius
                && a.farthest.distance(&b.farthest) <= radius
        });

        let mut coverage = None;
        if start.position.is_some() && settings.coverage_walks > 0 {
            let walks = Walks {
                start,
                rules: settings.rules,
                option_decisions: decisions,
                decisions: settings.coverage_frames.div_ceil(hold),
                count: settings.coverage_walks,
                seed: settings.seed,
            };
            let leaders: Vec<usize> = groups.iter().map(|group| group[0]).collect();
            let mut report = |done: u32| progress("Walking with options", done.into(), walks.decisions.into());
            let with_options = walks.cover(world, &of(&leaders), &mut report)?;
            coverage = Some(Coverage { with_options, random: walks.cover(world, &[], &mut |_| ())? });
        }
        Ok(Self { options, groups, walks, coverage })
    }

    /// The mean reach of a random walk as long as a whole trial.
    pub fn walk_reach(&self) -> f32 {
        mean_reach(&self.walks, usize::MAX)
    }

    /// In how many places, each more than [`PLACE_PIXELS`] from all the others, the trials that lost no life ended.
    /// `None` in a game without positions.
    pub fn places(&self) -> Option<usize> {
        let alive = self.groups.iter().flatten().map(|&option| &self.options[option].trial);
        let ends: Vec<AvatarPosition> =
            alive.filter(|rollout| !rollout.lost_a_life()).flat_map(|rollout| rollout.end.position).collect();
        let places = group(0..ends.len(), |a, b| ends[a].distance(ends[b]) <= PLACE_PIXELS);
        self.walks[0].end.position.map(|_| places.len())
    }
}

fn mean_reach(walks: &[Rollout], decisions: usize) -> f32 {
    walks.iter().map(|walk| walk.reach_within(decisions)).sum::<f32>() / walks.len() as f32
}

/// Puts each item in the first group whose first item it is near, or else in a new group.
fn group(items: impl IntoIterator<Item = usize>, near: impl Fn(usize, usize) -> bool) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| near(group[0], item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

#[cfg(test)]
mod tests {
    #[test]
    fn groups_do_not_chain() {
        assert_eq!(super::group([5, 4, 3, 9, 2], |a, b| a.abs_diff(b) <= 1), [&[5, 4][..], &[3, 2], &[9]]);
    }
}
