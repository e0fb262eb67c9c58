//! Random play from one archived state. It only reads the dive, so many can go on side by side.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Env, Snapshot};
use srex_counts::{SceneId, Shades, View};

use crate::dive::{Dive, Find, Start};
use crate::postponed::Postponed;
use crate::rooms::{Rooms, Sightings};
use crate::trajectory::{SavedState, Trajectory};

const STEPS: usize = 40;
/// The steps for which a random action is held, on average. Each rollout has one of these.
const MEAN_HOLDS: [u32; 3] = [3, 8, 24];
/// The states so near a setback are likely to be past saving. They are not archived, and their cells stay unvisited, so
/// that a rollout which gets there safely finds them new.
const DOOMED_STEPS: usize = 3;

/// What a rollout has seen.
#[derive(Default)]
pub struct Rollout {
    pub frames: u64,
    /// For each score that it had, its rarest state.
    pub finds: Vec<Find>,
    /// The distinct cells that it passed through, by score and scene.
    pub cells: BTreeMap<(i64, SceneId), Vec<u16>>,
    /// The trajectory up to its last reward, if it won one, and that reward's points.
    pub scored: Option<(Trajectory, i32)>,
    /// The state just after a reward that is put off.
    pub postponed: Option<Find>,
    pub sightings: Sightings,
}

/// A state that was the rarest so far.
struct Candidate {
    snapshot: Snapshot,
    score: i64,
    steps: usize,
    frame: Shades,
    view: Option<View>,
}

impl Candidate {
    /// `actions` are the rollout's, from the game's start.
    fn saved(self, actions: &[u8]) -> Result<Find> {
        let Candidate { snapshot, score, steps, frame, view } = self;
        Ok(Find { state: SavedState::new(&snapshot, &actions[..steps])?, score, steps, frame, view })
    }
}

impl Rollout {
    /// Plays until a setback, a new scene or the last step. A setback is a lost life, lost points, the end of the game or
    /// a reward that is put off.
    pub fn play(
        env: &mut Env,
        dive: &Dive,
        postponed: Option<&Postponed>,
        rooms: &Rooms,
        start: &Start,
        seed: u64,
    ) -> Result<Rollout> {
        let (mut actions, mut rollout) = (start.state.restore(env)?, Rollout::default());
        let (choices, mut rng) = (env.minimal_actions(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let (mut score, mut scene, mut action) = (start.score, start.view.scene, Action::NOOP);
        // A state that is much commoner than the start would never be chosen.
        let mut fewest = dive.visits(score, &start.view, start.is_scouting).saturating_add(1).saturating_mul(2);
        let mut candidates: Vec<Candidate> = Vec::new();
        rollout.pass(score, &start.view);
        let hold = *MEAN_HOLDS.choose(&mut rng).expect("there are some");
        let mut passed = Vec::new();
        for step in 0..STEPS {
            if step == 0 || rng.random_ratio(1, hold) {
                action = *choices.choose(&mut rng).expect("a game has actions");
            }
            let lives = env.lives();
            let (outcome, frame) = (env.step(action)?, Shades::of(env.observation()));
            actions.push(action.index());
            rollout.frames += u64::from(outcome.frames);
            rollout.sightings.add(env, rooms);
            let is_put_off = postponed.is_some_and(|postponed| postponed.covers(outcome.reward, score));
            score += i64::from(outcome.reward);
            if outcome.reward > 0 {
                (rollout.scored, fewest) =
                    (Some((Trajectory { score, actions: actions.clone() }, outcome.reward)), u32::MAX);
            }
            let is_lost = env.lives() < lives || outcome.reward < 0 || outcome.end.is_some();
            if is_lost || is_put_off {
                if !is_lost {
                    rollout.postponed = Some(Find::at(env, Trajectory { score, actions: actions.clone() })?);
                }
                candidates.retain(|candidate| candidate.steps + DOOMED_STEPS <= actions.len());
                passed.truncate((passed.len() + 1).saturating_sub(DOOMED_STEPS));
                break;
            }
            let view = dive.scenes.view(&frame, Some(scene));
            let visits = view.as_ref().map_or(0, |view| dive.visits(score, view, start.is_scouting));
            passed.extend(view.clone().map(|view| (score, view)));
            let known_scene = view.as_ref().map(|view| view.scene);
            if visits <= fewest {
                fewest = visits;
                candidates.push(Candidate { snapshot: env.snapshot(), score, steps: actions.len(), frame, view });
            }
            let Some(known_scene) = known_scene else { break };
            scene = known_scene;
        }
        passed.iter().for_each(|(score, view)| rollout.pass(*score, view));
        candidates.reverse();
        candidates.dedup_by_key(|candidate| candidate.score);
        rollout.finds = candidates.into_iter().map(|candidate| candidate.saved(&actions)).collect::<Result<_>>()?;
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
