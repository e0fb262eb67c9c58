//! Collecting steps: from the emulators into the replay, and their frames into the learner's store.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use srex_atari::{Action, End, Pool, Snapshot};
use srex_bonus::{Checkpointed, Features, Transition};
use srex_config::Reset;
use srex_learner::{Learner, StagedFrames};
use srex_replay::{Replay, Row, StateRows, Step, StoredReplay};
use srex_spaces::SharedFrame;

use crate::part::{Changes, Part, afresh};
use crate::returns::returns;

const FRAMES_COPIED_AT_ONCE: usize = 1024;

/// What the agent is to learn from the emulators. By default that is their own frames and steps.
pub trait Teacher {
    /// Whether its frames are other than the emulators'.
    fn changes_frames(&self) -> bool {
        false
    }

    /// The frame for [`Pool::observation`].
    fn frame(&self, pool: &Pool, env: usize) -> SharedFrame {
        pool.share_observation(env)
    }

    /// The frame for [`Pool::final_observation`].
    fn final_frame(&self, pool: &Pool, env: usize) -> SharedFrame {
        pool.share_final_observation(env)
    }

    /// An emulator's last step, as it is to be learned from.
    fn step(&self, _env: usize, step: Step) -> Step {
        step
    }
}

impl Teacher for () {}

/// A pool of emulators with the replay that they feed.
pub struct Collector {
    pub(crate) pool: Pool,
    pub(crate) replay: Replay,
    /// Whether each emulator has yet to take its episode's first step.
    are_at_start: Vec<bool>,
    actions: Vec<Action>,
    acted_on: Vec<SharedFrame>,
    /// Where the emulators leave their frames for a replay on a GPU.
    staged: Option<StagedFrames>,
}

impl Collector {
    /// `learner` is the one that will store the frames.
    pub fn new(mut pool: Pool, replay: Replay, learner: &Learner, teacher: &impl Teacher) -> Result<Collector> {
        let staging = if teacher.changes_frames() { None } else { learner.staging(pool.envs())? };
        let (staged, room) = staging.unzip();
        room.into_iter().for_each(|room| pool.mirror_to(room));
        let are_at_start = vec![true; pool.envs()];
        Ok(Collector { pool, replay, are_at_start, actions: Vec::new(), acted_on: Vec::new(), staged })
    }

    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Makes the replay ready for a step, and returns the frames that this adds: the copies that `keep` makes, as a
    /// [sampler](crate::Sampler::keep) does, and each emulator's first frame unless episodes are under way already.
    pub fn begin(
        &mut self,
        learner: &mut Learner,
        teacher: &impl Teacher,
        keep: impl FnOnce(&mut Replay, usize) -> Vec<Row>,
    ) -> Result<Vec<SharedFrame>> {
        let (first, envs, mut frames) = (self.replay.arrived(), self.pool.envs(), Vec::new());
        // An emulator brings up to three frames in a tick: a first one, that of its step, and the next episode's first.
        for rows in keep(&mut self.replay, 3 * envs).chunks(FRAMES_COPIED_AT_ONCE) {
            frames.extend(learner.pixels(rows)?.as_chunks().0.iter().copied().map(SharedFrame::new));
        }
        if self.replay.is_between_episodes() {
            frames.extend((0..envs).map(|env| teacher.frame(&self.pool, env)));
            (0..envs).for_each(|env| self.replay.begin(env));
        }
        if !frames.is_empty() {
            learner.store_frames(first, &frames)?;
        }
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

    /// Waits for those steps.
    pub fn wait(&mut self) -> Result<()> {
        self.pool.recv()
    }

    /// Stores them, each with the bonus that `bonuses` gives it. The frames that enter the replay are also added to
    /// `frames`.
    pub fn store(
        &mut self,
        learner: &mut Learner,
        frames: &mut Vec<SharedFrame>,
        teacher: &impl Teacher,
        bonuses: impl FnOnce(&[Transition], Features) -> Result<Vec<f32>>,
    ) -> Result<Vec<(Transition<'_>, Step)>> {
        let Collector { pool, replay, are_at_start, actions, acted_on, staged } = self;
        let transition = |(env, &action): (usize, &Action)| Transition {
            env,
            is_first: std::mem::replace(&mut are_at_start[env], pool.outcome(env).end.is_some()),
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
        let (first, start, mut steps) = (replay.arrived(), frames.len(), Vec::with_capacity(transitions.len()));
        for (transition @ Transition { env, action, outcome, .. }, bonus) in transitions.into_iter().zip(bonuses) {
            // To the replay, a life that ends the return is an episode. The next begins with this one's last frame.
            let terminated = outcome.end == Some(End::Terminated) || pool.life_ended_return(env);
            let truncated = outcome.end == Some(End::Truncated) && !terminated;
            let (action, game_reward) = (action.index(), outcome.reward as f32);
            let step = Step { action, game_reward, bonus, terminated, truncated, ..Step::default() };
            let step = replay.step(env, teacher.step(env, step));
            frames.push(teacher.final_frame(pool, env));
            if step.ends_episode() {
                replay.begin(env);
                frames.push(teacher.frame(pool, env));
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
    pub are_at_start: Vec<bool>,
}

impl Part for Collector {
    fn state(&self) -> Result<Vec<u8>> {
        let are_at_start = self.are_at_start.clone();
        CollectorState { emulators: self.pool.snapshot(), replay: self.replay.store(), are_at_start }.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let CollectorState { emulators, replay, are_at_start } = rmp_serde::from_slice(state)?;
        ensure!(are_at_start.len() == self.pool.envs(), "it does not have an episode for each emulator");
        let [new_episodes, new_record, new_scale] =
            [Reset::Episodes, Reset::Records, Reset::StoredBonuses].map(|it| changes.reset(it));
        self.replay.restore(replay)?;
        if new_episodes {
            self.replay.abandon_episodes();
        } else {
            self.pool.restore(&emulators)?;
            self.are_at_start = are_at_start;
        }
        if new_record {
            self.replay.forget_record();
        }
        // Another bonus has another scale, which the new β is for.
        if new_scale {
            self.replay.clear_bonuses();
        } else if !self.replay.has_returns(returns(changes.old)) {
            self.replay.set_returns(self.replay.returns());
        }
        Ok(afresh([
            (new_episodes, "the episodes under way"),
            (new_record && self.replay.returns().withholds_detours, "the record"),
            (new_scale && changes.old.bonus.kind != "none", "the bonuses in the replay"),
        ]))
    }
}
