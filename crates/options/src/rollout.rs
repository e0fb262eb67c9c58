//! Playing options and random walks from a start, and the record of each.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use rand::Rng;
use rand::seq::IndexedRandom;
use srex_atari::Action;

use crate::avatar::AvatarPosition;
use crate::policy::{DecisionPoint, Rules, RunningOption, advance, look_ahead};
use crate::world::{GameState, Place, World};

/// How many points are looked ahead from at once. It bounds memory, and fills a batch of the network.
const POINTS_PER_BATCH: usize = 32;

/// A place counts as reached only if the avatar then lives this long. A fatal fall goes far, and leads nowhere.
const SURVIVAL_FRAMES: u32 = 60;

/// Why a rollout ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The option ended itself, since no action had a positive intrinsic reward.
    Terminated,
    GameOver,
    /// It was still going when its frames ran out.
    Truncated,
}

/// What an option or a random walk did.
#[derive(Clone)]
pub struct Rollout {
    /// One for each decision.
    pub actions: Vec<Action>,
    /// The avatar after each decision, in games where RAM tells.
    pub positions: Vec<AvatarPosition>,
    /// The greatest distance from the start so far, after each decision.
    reaches: Vec<f32>,
    pub(crate) farthest: Place,
    /// After how many decisions the first life was lost, counting no-ops after the end.
    death: Option<usize>,
    pub ending: Ending,
    start: Arc<GameState>,
    pub end: Arc<GameState>,
}

impl Rollout {
    fn new(start: &Arc<GameState>) -> Self {
        Self {
            actions: Vec::new(),
            positions: Vec::new(),
            reaches: Vec::new(),
            farthest: start.place(),
            death: None,
            ending: Ending::Truncated,
            start: start.clone(),
            end: start.clone(),
        }
    }

    /// Its length in emulator frames.
    pub fn frames(&self) -> u32 {
        self.end.frames - self.start.frames
    }

    /// The game's points that it won.
    pub fn score(&self) -> i64 {
        self.end.score - self.start.score
    }

    /// Whether a life was lost on the way, or would be within a second of waiting at the end.
    pub fn lost_a_life(&self) -> bool {
        self.death.is_some()
    }

    /// Its greatest distance from the start, until a second before it lost a life.
    pub fn reach(&self) -> f32 {
        self.reach_within(usize::MAX)
    }

    pub(crate) fn reach_within(&self, decisions: usize) -> f32 {
        self.reaches.iter().take(decisions).next_back().copied().unwrap_or(0.0)
    }

    fn record(&mut self, action: Action, next: &Arc<GameState>) {
        let distance = self.start.place().distance(&next.place());
        if distance > self.reach() {
            self.farthest = next.place();
        }
        self.reaches.push(distance.max(self.reach()));
        self.actions.push(action);
        self.positions.extend(next.position);
        self.death = self.death.or(self.end.dies_by(next.lives, next.over).then_some(self.actions.len()));
        self.end = next.clone();
        if next.over {
            self.ending = Ending::GameOver;
        }
    }
}

/// Finds out which finished rollouts are about to lose a life. What one reached in the second before losing a life
/// does not count towards its reach.
fn account_for_deaths(world: &World, mut rollouts: Vec<Rollout>) -> Result<Vec<Rollout>> {
    let survival = SURVIVAL_FRAMES.div_ceil(world.frames_per_decision()) as usize;
    let deaths =
        world.decisions_until_death(&rollouts.iter().map(|rollout| &*rollout.end).collect::<Vec<_>>(), survival)?;
    for (rollout, death) in rollouts.iter_mut().zip(deaths) {
        rollout.death = rollout.death.or(death.map(|waited| rollout.actions.len() + waited));
        rollout.reaches.truncate(rollout.death.map_or(usize::MAX, |death| death.saturating_sub(survival)));
    }
    Ok(rollouts)
}

/// Plays each option from `start` for at most `decisions`. `progress` hears how many decisions are done.
///
/// The emulator is deterministic, so options that have chosen alike so far are in one state and share its look-ahead.
/// They make a cohort.
pub(crate) fn play_options(
    world: &mut World,
    start: &Arc<GameState>,
    purposes: &[&[f32]],
    rules: Rules,
    decisions: u32,
    progress: &mut dyn FnMut(u32),
) -> Result<Vec<Rollout>> {
    let mut rollouts = vec![Rollout::new(start); purposes.len()];
    let mut running: Vec<_> = purposes.iter().map(|purpose| RunningOption::new(purpose)).collect();
    let mut cohorts: Vec<(DecisionPoint, Vec<usize>)> = vec![(DecisionPoint::at(start), (0..purposes.len()).collect())];
    for decision in 0..decisions {
        for batch in std::mem::take(&mut cohorts).chunks(POINTS_PER_BATCH) {
            let points: Vec<_> = batch.iter().map(|(point, _)| point).collect();
            let lookaheads = look_ahead(world, &points)?;
            let mut split = BTreeMap::<(usize, usize), Vec<usize>>::new();
            for (cohort, (_, members)) in batch.iter().enumerate() {
                for &option in members {
                    match running[option].choose(&lookaheads[cohort], rules) {
                        Some(choice) => split.entry((cohort, choice)).or_default().push(option),
                        None => rollouts[option].ending = Ending::Terminated,
                    }
                }
            }
            let choices: Vec<_> =
                split.keys().map(|&(cohort, choice)| (points[cohort], &lookaheads[cohort], choice)).collect();
            for (next, ((_, choice), members)) in advance(world, &choices, rules)?.into_iter().zip(split) {
                members.iter().for_each(|&option| rollouts[option].record(world.actions()[choice], &next.state));
                if !next.state.over {
                    cohorts.push((next, members));
                }
            }
        }
        progress(decision + 1);
    }
    account_for_deaths(world, rollouts)
}

/// Plays `count` uniformly random walks from `start` for at most `decisions`.
pub(crate) fn play_walks(
    world: &mut World,
    start: &Arc<GameState>,
    count: usize,
    decisions: u32,
    rng: &mut impl Rng,
) -> Result<Vec<Rollout>> {
    let mut rollouts = vec![Rollout::new(start); count];
    for _ in 0..decisions {
        let going = rollouts.iter_mut().filter(|rollout| !rollout.end.over);
        let going: Vec<_> =
            going.map(|rollout| (rollout, *world.actions().choose(rng).expect("a game has actions"))).collect();
        let next = world.step(&going.iter().map(|(rollout, action)| (&*rollout.end, *action)).collect::<Vec<_>>())?;
        going.into_iter().zip(&next).for_each(|((rollout, action), next)| rollout.record(action, next));
    }
    account_for_deaths(world, rollouts)
}
