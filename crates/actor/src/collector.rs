//! Collecting steps: from the emulators into the replay, and their frames into the learner's store.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, End, Observation, Outcome, Pool, Ram, Snapshot};
use srex_learner::{Learner, StagedFrames};
use srex_replay::{Replay, StateRows, Step, StoredReplay};
use srex_spaces::SharedFrame;

use crate::checkpointed::Checkpointed;
use crate::part::{Changes, Part, afresh};
use crate::returns::returns;

/// One emulator's step.
#[derive(Clone, Copy)]
pub struct Transition<'a> {
    pub action: Action,
    pub outcome: Outcome,
    /// The frame that was acted on.
    pub previous_frame: &'a Observation,
    /// What the step led to. Where it ended the episode, these are from before the reset.
    pub frame: &'a Observation,
    pub ram: &'a Ram,
    pub lives: i32,
}

/// Computes φ of the states that were acted on, by the latest weights: a row of `network.features` for each emulator.
pub type Features<'a> = &'a dyn Fn() -> Result<Vec<f32>>;

/// A pool of emulators with the replay that they feed.
pub struct Collector {
    pub(crate) pool: Pool,
    pub(crate) replay: Replay,
    actions: Vec<Action>,
    acted_on: Vec<SharedFrame>,
    /// Where the emulators leave their frames for a replay on a GPU.
    staged: Option<StagedFrames>,
}

impl Collector {
    /// `learner` is the one that will store the frames.
    pub fn new(mut pool: Pool, replay: Replay, learner: &Learner) -> Result<Collector> {
        let (staged, room) = learner.staging(pool.envs())?.unzip();
        room.into_iter().for_each(|room| pool.mirror_to(room));
        Ok(Collector { pool, replay, actions: Vec::new(), acted_on: Vec::new(), staged })
    }

    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Stores each emulator's first frame and returns them, unless episodes are under way already.
    pub fn begin(&mut self, learner: &mut Learner) -> Result<Vec<SharedFrame>> {
        if !self.replay.is_between_episodes() {
            return Ok(Vec::new());
        }
        let frames = Vec::from_iter((0..self.pool.envs()).map(|env| self.pool.share_observation(env)));
        learner.store_frames(self.replay.arrived(), &frames)?;
        (0..self.pool.envs()).for_each(|env| self.replay.begin(env));
        Ok(frames)
    }

    /// The state that each emulator is in.
    pub fn states(&self) -> Vec<StateRows> {
        (0..self.pool.envs()).map(|env| self.replay.state(env)).collect()
    }

    /// Starts a step of every emulator, and returns at once.
    pub fn send(&mut self, actions: Vec<Action>) -> Result<()> {
        self.staged.iter_mut().try_for_each(StagedFrames::wait)?;
        self.acted_on = (0..self.pool.envs()).map(|env| self.pool.share_observation(env)).collect();
        self.pool.send(&actions);
        self.actions = actions;
        Ok(())
    }

    /// Waits for those steps and stores them, each with the bonus that `bonuses` gives it. The frames that
    /// enter the replay are also added to `frames`.
    pub fn receive(
        &mut self,
        learner: &mut Learner,
        frames: &mut Vec<SharedFrame>,
        bonuses: impl FnOnce(&[Transition], Features) -> Result<Vec<f32>>,
    ) -> Result<Vec<(Transition<'_>, Step)>> {
        self.pool.recv()?;
        let Collector { pool, replay, actions, acted_on, staged } = self;
        let transition = |(env, &action): (usize, &Action)| Transition {
            action,
            outcome: pool.outcome(env),
            previous_frame: &acted_on[env],
            frame: pool.final_observation(env),
            ram: pool.ram(env),
            lives: pool.lives(env),
        };
        let transitions: Vec<Transition> = actions.iter().enumerate().map(transition).collect();
        let features = || {
            let rows = Vec::from_iter((0..transitions.len()).flat_map(|env| replay.state(env)));
            Ok(learner.model().represent(&learner.pixels(&rows)?, false)?.phi)
        };
        let bonuses = bonuses(&transitions, &features)?;
        assert_eq!(bonuses.len(), transitions.len(), "each transition has one bonus");
        let (first, start) = (replay.arrived(), frames.len());
        let mut steps = Vec::with_capacity(transitions.len());
        for (env, (transition, bonus)) in transitions.into_iter().zip(bonuses).enumerate() {
            let Outcome { reward, end, .. } = transition.outcome;
            // To the replay, a life that ends the return is an episode. The next begins with this one's last frame.
            let terminated = end == Some(End::Terminated) || pool.life_ended_return(env);
            let truncated = end == Some(End::Truncated) && !terminated;
            let (action, game_reward) = (transition.action.index(), reward as f32);
            let step = Step { action, game_reward, bonus, terminated, truncated };
            replay.step(env, step);
            frames.push(pool.share_final_observation(env));
            if step.ends_episode() {
                replay.begin(env);
                frames.push(pool.share_observation(env));
            }
            steps.push((transition, step));
        }
        let Some(staged) = staged else {
            learner.store_frames(first, &frames[start..])?;
            return Ok(steps);
        };
        // The first frame of each new episode comes between the staged ones.
        let (mut next, mut env) = (first, 0);
        for run in steps.split_inclusive(|(_, step)| step.ends_episode()) {
            learner.store_staged(next, staged, env..env + run.len())?;
            (next, env) = (next + run.len() as u64, env + run.len());
            if run[run.len() - 1].1.ends_episode() {
                learner.store(next, pool.observation(env - 1))?;
                next += 1;
            }
        }
        Ok(steps)
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CollectorState {
    pub emulators: Vec<Snapshot>,
    pub replay: StoredReplay,
}

impl Part for Collector {
    fn state(&self) -> Result<Vec<u8>> {
        CollectorState { emulators: self.pool.snapshot(), replay: self.replay.store() }.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let CollectorState { emulators, replay } = rmp_serde::from_slice(state)?;
        self.replay.restore(replay)?;
        if changes.end_episodes() {
            self.replay.abandon_episodes();
        } else {
            self.pool.restore(&emulators)?;
        }
        // Another bonus has another scale, which the new β is for.
        let is_other_bonus = changes.keys.iter().any(|key| key.starts_with("bonus.") && key != "bonus.beta");
        let had_bonus = changes.old.bonus.kind != "none";
        if is_other_bonus {
            self.replay.clear_bonuses();
        } else if self.replay.returns() != returns(changes.old) {
            self.replay.set_returns(self.replay.returns());
        }
        Ok(afresh([
            (changes.end_episodes(), "the episodes under way"),
            (is_other_bonus && had_bonus, "the bonuses in the replay"),
        ]))
    }
}
