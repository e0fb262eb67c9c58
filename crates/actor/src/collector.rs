//! Collecting steps: from the emulators into the replay, and their frames into the learner's store.

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, End, Observation, Outcome, Pool, Ram, Snapshot};
use srex_learner::{Learner, StagedFrames};
use srex_replay::{BestEpisodes, Replay, StateRows, Step, StoredReplay};
use srex_spaces::SharedFrame;

use crate::checkpointed::Checkpointed;
use crate::detours::Detours;
use crate::part::{Changes, Part, afresh};
use crate::returns::returns;
use crate::starts::Starts;

const FRAMES_COPIED_AT_ONCE: usize = 1024;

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
    pub(crate) best: BestEpisodes,
    /// With this, the replay gets no points for a detour.
    pub(crate) detours: Option<Detours>,
    pub(crate) starts: Option<Starts>,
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
        Ok(Collector {
            pool,
            replay,
            best: BestEpisodes::new(0),
            detours: None,
            starts: None,
            actions: Vec::new(),
            acted_on: Vec::new(),
            staged,
        })
    }

    /// Keeps the episodes with the highest scores in the replay, up to this many frames of them, and perhaps
    /// withholds the points of [detours](Detours).
    pub(crate) fn keeping_best(self, frames: usize, withholds_detours: bool) -> Collector {
        Collector { best: BestEpisodes::new(frames), detours: withholds_detours.then(Detours::default), ..self }
    }

    pub fn replay(&self) -> &Replay {
        &self.replay
    }

    /// Makes the replay ready for a step, and returns the frames that this adds: copies of the best episodes that the
    /// step would overwrite, and each emulator's first frame unless episodes are under way already.
    pub fn begin(&mut self, learner: &mut Learner) -> Result<Vec<SharedFrame>> {
        let (first, envs, mut frames) = (self.replay.arrived(), self.pool.envs(), Vec::new());
        // An emulator brings up to three frames in a tick: a first one, that of its step, and the next episode's first.
        for rows in self.best.renew(&mut self.replay, 3 * envs).chunks(FRAMES_COPIED_AT_ONCE) {
            frames.extend(learner.pixels(rows)?.as_chunks().0.iter().copied().map(SharedFrame::new));
        }
        if self.replay.is_between_episodes() {
            frames.extend((0..envs).map(|env| self.pool.share_observation(env)));
            (0..envs).for_each(|env| self.replay.begin(env));
        }
        if !frames.is_empty() {
            learner.store_frames(first, &frames)?;
        }
        Ok(frames)
    }

    /// Gives up the steps that need these frames, whose pixels cannot be put back.
    pub(crate) fn lose_pixels(&mut self, frames: Range<u64>) {
        let ends = self.best.take_ends();
        self.replay.lose(frames);
        ends.into_iter().for_each(|last| self.best.offer(&self.replay, last));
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
        let Collector { pool, replay, best, detours, starts, actions, acted_on, staged } = self;
        starts.iter_mut().try_for_each(|starts| starts.follow(pool))?;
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
        let from_game_start = transitions.len() - starts.as_ref().map_or(0, Starts::envs);
        let (mut steps, mut ends) = (Vec::with_capacity(transitions.len()), Vec::new());
        for (env, (transition, bonus)) in transitions.into_iter().zip(bonuses).enumerate() {
            let Outcome { reward, end, .. } = transition.outcome;
            // To the replay, a life that ends the return is an episode. The next begins with this one's last frame.
            let terminated = end == Some(End::Terminated) || pool.life_ended_return(env);
            let truncated = end == Some(End::Truncated) && !terminated;
            let is_detour =
                env < from_game_start && detours.as_mut().is_some_and(|it| it.follow(env, reward, end.is_some()));
            let (action, game_reward) = (transition.action.index(), if is_detour { 0.0 } else { reward as f32 });
            let step = Step { action, game_reward, bonus, terminated, truncated };
            ends.extend((step.ends_episode() && env < from_game_start).then(|| replay.newest_frame(env)));
            replay.step(env, step);
            frames.push(pool.share_final_observation(env));
            if step.ends_episode() {
                replay.begin(env);
                frames.push(pool.share_observation(env));
            }
            steps.push((transition, step));
        }
        ends.into_iter().for_each(|last| best.offer(replay, last));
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
    /// As [`BestEpisodes::ends`] gives them.
    #[serde(default)]
    pub best: Vec<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detours: Option<Detours>,
}

impl Part for Collector {
    fn state(&self) -> Result<Vec<u8>> {
        CollectorState {
            emulators: self.pool.snapshot(),
            replay: self.replay.store(),
            best: self.best.ends(),
            detours: self.detours.clone(),
        }
        .save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let CollectorState { emulators, replay, best, detours } = rmp_serde::from_slice(state)?;
        self.best.take_ends();
        self.replay.restore(replay)?;
        self.detours = self.detours.take().map(|fresh| detours.unwrap_or(fresh));
        if changes.end_episodes() {
            self.detours.iter_mut().for_each(Detours::abandon_episodes);
            self.replay.abandon_episodes();
        } else {
            self.pool.restore(&emulators)?;
        }
        // Another bonus has another scale, which the new β is for.
        let is_other_bonus = changes.keys.iter().any(|key| key.starts_with("bonus.") && key != "bonus.beta");
        let had_bonus = changes.old.bonus.kind != "none";
        if is_other_bonus {
            self.replay.clear_bonuses();
        } else if !self.replay.has_returns(returns(changes.old)) {
            self.replay.set_returns(self.replay.returns());
        }
        best.into_iter().for_each(|last| self.best.offer(&self.replay, last));
        Ok(afresh([
            (changes.end_episodes(), "the episodes under way"),
            (is_other_bonus && had_bonus, "the bonuses in the replay"),
        ]))
    }
}
