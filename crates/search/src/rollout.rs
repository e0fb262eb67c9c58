//! Play from one archived state. It only reads what the search knows, so many can go on side by side.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Env, Snapshot};
use srex_counts::{SceneId, TileSums, View};

use crate::crossings::{Crossing, Crossings, Landmark};
use crate::dive::{Dive, ReachedState, Start};
use crate::player::Player;
use crate::postponed::Postponed;
use crate::rooms::{RoomLog, Rooms};
use crate::trajectory::Trajectory;
use crate::walk::Walk;

/// A rollout goes on for up to as many again, for as long as the player does not move.
const STEPS: usize = 40;
/// The steps for which a random action is held, on average. Each rollout has one of these.
const MEAN_HOLDS: [u32; 3] = [3, 8, 24];
/// The states so few of the player's moves before a setback are likely to be past saving. They are not archived, and
/// their cells stay unvisited, so that a rollout which gets there safely finds them new.
const DOOMED_MOVES: usize = 5;
/// The chance of looking for a crossing to a screen that the score has not been in, and that of looking for one to a reward
/// too. That may have been taken already.
const FOLLOW_CROSSING: f64 = 0.5;
const FOLLOW_TO_REWARD: f64 = 0.2;

/// What rollouts read.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    pub player: Option<Player>,
    pub dive: &'a Dive,
    pub crossings: &'a Crossings,
    pub postponed: Option<&'a Postponed>,
    pub rooms: &'a Rooms,
}

/// What a rollout has seen.
#[derive(Default)]
pub struct Rollout {
    pub frames: u64,
    /// For each score that it had, its rarest state.
    pub reached_states: Vec<ReachedState>,
    /// The distinct cells that it passed through, by score and scene.
    pub cells: BTreeMap<(i64, SceneId), Vec<u16>>,
    pub crossings: Vec<Crossing>,
    /// The trajectory up to its last reward, if it won one, and that reward's points.
    pub scored: Option<(Trajectory, i32)>,
    /// The state just after a reward that is put off.
    pub postponed: Option<ReachedState>,
    /// The steps and the score with which the game ended, if it did.
    pub ended: Option<(usize, i64)>,
    pub room_log: RoomLog,
}

/// A state that was the rarest so far.
struct Candidate {
    /// The rollout's moves before it.
    moves: usize,
    snapshot: Snapshot,
    walk: Walk,
    frame: TileSums,
    view: Option<View>,
}

/// The actions of a rollout from the end of this walk: perhaps those of a crossing, and then random ones.
fn plan(known: Known, walk: &Walk, choices: &[Action], rng: &mut impl Rng) -> Vec<Action> {
    let (follows, seeks_reward) = (rng.random_bool(FOLLOW_CROSSING), rng.random_bool(FOLLOW_TO_REWARD));
    let is_wanted = |landmark| match landmark {
        Landmark::Screen(screen) => !known.dive.has_reached(walk.trajectory.score, screen),
        Landmark::Reward(_) => seeks_reward,
    };
    let crossing = walk.at.pixel.filter(|_| follows).map(|at| known.crossings.join(walk.at.screen, at, is_wanted, rng));
    let mut actions = Vec::from_iter(crossing.into_iter().flatten().filter_map(Action::new));
    let (hold, mut held) = (*MEAN_HOLDS.choose(rng).expect("there are some"), None);
    actions.truncate(STEPS);
    actions.resize_with(2 * STEPS, || {
        let kept = held.filter(|_| !rng.random_ratio(1, hold));
        *held.insert(kept.unwrap_or_else(|| *choices.choose(rng).expect("a game has actions")))
    });
    actions
}

impl Rollout {
    /// Plays until a setback, a new scene or the last step. A setback is a lost life, lost points, the end of the game, a
    /// reward that comes from a flaw, or one that is put off.
    pub fn play(env: &mut Env, known: Known, start: &Start, seed: u64) -> Result<Rollout> {
        let (mut walk, mut rollout, dive) = (start.state.restore(env)?, Rollout::default(), known.dive);
        let (mut score, mut scene) = (walk.trajectory.score, start.view.scene);
        // A state that is much commoner than the start would never be chosen.
        let mut fewest = dive.visits(score, &start.view).saturating_add(1).saturating_mul(2);
        let (mut candidates, mut passed) = (Vec::<Candidate>::new(), Vec::new());
        rollout.pass(score, &start.view);
        let actions = plan(known, &walk, &env.minimal_actions(), &mut Xoshiro256PlusPlus::seed_from_u64(seed));
        let (mut moves, mut has_moved) = (0, true);
        for (step, action) in actions.into_iter().enumerate() {
            // A player that is dying may lie still for seconds before its life is taken.
            if step >= STEPS && has_moved {
                break;
            }
            let (lives, before) = (env.lives(), walk.at);
            let ((outcome, crossing), frame) = (walk.step(env, known.player, action)?, TileSums::of(env.observation()));
            has_moved = walk.at != before || before.pixel.is_none();
            moves += usize::from(has_moved);
            rollout.frames += u64::from(outcome.frames);
            rollout.room_log.add(env, known.rooms);
            let is_put_off = known.postponed.is_some_and(|postponed| postponed.covers(outcome.reward, score));
            score = walk.trajectory.score;
            let is_flaw = walk.repeats.is_flaw();
            if outcome.reward > 0 && !is_flaw {
                (rollout.scored, fewest) = (Some((walk.trajectory.clone(), outcome.reward)), u32::MAX);
            }
            rollout.ended = outcome.end.map(|_| (walk.trajectory.actions.len(), score));
            let is_lost = env.lives() < lives || outcome.reward < 0 || outcome.end.is_some() || is_flaw;
            rollout.crossings.extend(crossing.filter(|_| !is_lost));
            if is_lost || is_put_off {
                if !is_lost {
                    rollout.postponed = Some(ReachedState::at(env, &walk)?);
                }
                let is_safe = |its_moves: usize| its_moves + DOOMED_MOVES <= moves;
                candidates.retain(|candidate| is_safe(candidate.moves));
                passed.retain(|&(its_moves, _, _)| is_safe(its_moves));
                break;
            }
            let view = dive.view(walk.at, &frame, Some(scene));
            let visits = view.as_ref().map_or(0, |view| dive.visits(score, view));
            passed.extend(view.clone().map(|view| (moves, score, view)));
            let known_scene = view.as_ref().map(|view| view.scene);
            if visits <= fewest {
                fewest = visits;
                candidates.push(Candidate { moves, snapshot: env.snapshot(), walk: walk.clone(), frame, view });
            }
            let Some(known_scene) = known_scene else { break };
            scene = known_scene;
        }
        passed.iter().for_each(|(_, score, view)| rollout.pass(*score, view));
        candidates.reverse();
        candidates.dedup_by_key(|candidate| candidate.walk.trajectory.score);
        let saved = |Candidate { snapshot, walk, frame, view, .. }| ReachedState::new(&snapshot, &walk, frame, view);
        rollout.reached_states = candidates.into_iter().map(saved).collect::<Result<_>>()?;
        for cells in rollout.cells.values_mut() {
            cells.sort_unstable();
            cells.dedup();
        }
        Ok(rollout)
    }

    fn pass(&mut self, score: i64, view: &View) {
        self.cells.entry((score, view.scene)).or_default().extend(&view.cells);
    }
}
