//! Random play from one archived state. It only reads the dive, so many can go on side by side.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Env, Snapshot};
use srex_counts::Tiles;

use crate::dive::{Dive, Find, Start};
use crate::rooms::{Rooms, Sightings};
use crate::scenes::{SceneId, View};
use crate::trajectory::{SavedState, Trajectory};

const STEPS: usize = 40;
/// The steps for which a random action is held, on average.
const MEAN_HOLD: u32 = 6;
/// The states so near a setback are likely to be past saving, as those of a fall are.
const DOOMED_STEPS: usize = 8;

/// What a rollout has seen.
#[derive(Default)]
pub struct Rollout {
    pub frames: u64,
    /// For each score that it had, its rarest state.
    pub finds: Vec<Find>,
    /// The distinct cells that it passed through, by score and scene.
    pub cells: BTreeMap<(i64, SceneId), Vec<u16>>,
    /// The trajectory up to its last reward, if it won one.
    pub scored: Option<Trajectory>,
    pub sightings: Sightings,
}

/// A state that was the rarest so far.
struct Candidate {
    snapshot: Snapshot,
    score: i64,
    steps: usize,
    tiles: Tiles,
    view: Option<View>,
}

impl Rollout {
    /// Plays until a setback, a new scene or the last step. A setback is a lost life, lost points, the end of the game or
    /// a reward that the dive avoids.
    pub fn play(env: &mut Env, dive: &Dive, rooms: &Rooms, start: &Start, seed: u64) -> Result<Rollout> {
        let (mut actions, mut rollout) = (start.state.restore(env)?, Rollout::default());
        let (choices, mut rng) = (env.minimal_actions(), Xoshiro256PlusPlus::seed_from_u64(seed));
        let (mut score, mut scene, mut action) = (start.score, start.view.scene, Action::NOOP);
        // A state that is much commoner than the start would never be chosen.
        let mut fewest = start.visits.saturating_add(1).saturating_mul(2);
        let mut candidates: Vec<Candidate> = Vec::new();
        rollout.pass(score, &start.view);
        for step in 0..STEPS {
            if step == 0 || rng.random_ratio(1, MEAN_HOLD) {
                action = *choices.choose(&mut rng).expect("a game has actions");
            }
            let lives = env.lives();
            let (outcome, tiles) = (env.step(action)?, Tiles::of(env.observation()));
            actions.push(action.index());
            rollout.frames += u64::from(outcome.frames);
            rollout.sightings.add(env, rooms);
            score += i64::from(outcome.reward);
            if outcome.reward > 0 {
                (rollout.scored, fewest) = (Some(Trajectory { score, actions: actions.clone() }), u32::MAX);
            }
            if env.lives() < lives || outcome.reward < 0 || outcome.end.is_some() || dive.avoids(outcome.reward, &tiles)
            {
                candidates.retain(|candidate| candidate.steps + DOOMED_STEPS <= actions.len());
                break;
            }
            let view = dive.scenes.view(&tiles, Some(scene));
            let visits = view.as_ref().map_or(0, |view| dive.visits(score, view));
            view.iter().for_each(|view| rollout.pass(score, view));
            let known_scene = view.as_ref().map(|view| view.scene);
            if visits <= fewest {
                fewest = visits;
                candidates.push(Candidate { snapshot: env.snapshot(), score, steps: actions.len(), tiles, view });
            }
            let Some(known_scene) = known_scene else { break };
            scene = known_scene;
        }
        candidates.reverse();
        candidates.dedup_by_key(|candidate| candidate.score);
        for Candidate { snapshot, score, steps, tiles, view } in candidates {
            rollout.finds.push(Find {
                state: SavedState::new(&snapshot, &actions[..steps])?,
                score,
                steps,
                tiles,
                view,
            });
        }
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
