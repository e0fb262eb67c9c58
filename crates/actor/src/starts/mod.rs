//! Episodes that begin at the states of a search's trajectory, and so teach the agent to follow it. They are learned from
//! like any other, and count toward no score.

mod curriculum;

use anyhow::{Context, Result, ensure};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{End, Pool, Rom, Snapshot};
use srex_bonus::Checkpointed;
use srex_config::{Config, Reset};
use srex_learner::Metrics;
use srex_search::Trajectory;

use self::curriculum::{Attempt, Curriculum, Frontier, STATE_EVERY};
use crate::part::{Changes, Part};

/// The part that gives each emulator its role: to play from the game's start, or to make attempts from restored states.
pub(crate) struct Starts {
    config: Config,
    rom: Rom,
    /// The trajectory's state at every [`STATE_EVERY`]th step, with the lives left there.
    states: Vec<(Snapshot, i32)>,
    /// `None` in a run that restores nothing.
    course: Option<(Curriculum, StartsState)>,
}

/// What a checkpoint holds. The states are made again from the trajectory.
#[derive(Clone, Serialize, Deserialize)]
struct StartsState {
    trajectory: Trajectory,
    progress: Vec<Frontier>,
    /// For each of the pool's last emulators, its attempt and its lives. There is none before its first step.
    attempts: Vec<Option<(Attempt, i32)>>,
    rng: Xoshiro256PlusPlus,
}

impl Starts {
    pub fn new(config: &Config, rom: &Rom) -> Starts {
        Starts { config: config.clone(), rom: rom.clone(), states: Vec::new(), course: None }
    }

    /// Sets out along a trajectory.
    pub fn begin(&mut self, trajectory: Trajectory, rng: Xoshiro256PlusPlus) -> Result<()> {
        let (mut states, mut rewards) = (Vec::new(), Vec::new());
        trajectory.play(&self.rom, |env, outcome| {
            states.extend(rewards.len().is_multiple_of(STATE_EVERY).then(|| (env.snapshot(), env.lives())));
            rewards.push(outcome.reward);
        })?;
        let curriculum = Curriculum::new(&rewards[1..], self.config.starts.mastery);
        let (progress, attempts) = (curriculum.first_progress(), vec![None; self.config.restarting_envs()]);
        ensure!(
            !progress.is_empty(),
            "the search has scored no points, so there is nothing to learn\nSearch for longer."
        );
        (self.states, self.course) = (states, Some((curriculum, StartsState { trajectory, progress, attempts, rng })));
        Ok(())
    }

    pub fn is_restored(&self, env: usize) -> bool {
        env + self.config.restarting_envs() >= self.config.actor.envs
    }

    /// Follows a step of the pool, and restarts each emulator whose attempt is over.
    pub fn follow(&mut self, pool: &mut Pool, metrics: &mut Metrics) -> Result<()> {
        let Some((curriculum, StartsState { progress, attempts, rng, .. })) = &mut self.course else { return Ok(()) };
        for (env, under_way) in (pool.envs() - attempts.len()..).zip(attempts) {
            let lost_life = under_way.as_ref().is_some_and(|(_, lives)| pool.lives(env) < *lives);
            if let Some((attempt, lives)) = under_way {
                *lives = pool.lives(env);
                let (judged, goes_on) = curriculum.follow(progress, attempt, pool.outcome(env), lost_life);
                judged.into_iter().for_each(|has_won| metrics.record("starts/success", u8::from(has_won).into()));
                if goes_on {
                    continue;
                }
            }
            let (state, attempt) = curriculum.choose(progress, rng);
            let (snapshot, lives) = &self.states[state];
            pool.restart_at(env, snapshot, rng.random(), if lost_life { End::Terminated } else { End::Truncated })?;
            *under_way = Some((attempt, *lives));
        }
        metrics.record("starts/mastered", curriculum.mastered(progress));
        Ok(())
    }
}

impl Part for Starts {
    fn state(&self) -> Result<Vec<u8>> {
        self.course.as_ref().map(|(_, state)| state.clone()).save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        if self.config.restarting_envs() == 0 || changes.reset(Reset::Starts) {
            return Ok(Vec::new());
        }
        let saved = rmp_serde::from_slice::<Option<StartsState>>(state)?.context("it has no trajectory")?;
        self.begin(saved.trajectory, saved.rng)?;
        let (curriculum, own) = self.course.as_mut().expect("it has just begun");
        ensure!(curriculum.fits(&saved.progress), "its progress is not along its trajectory");
        own.progress = saved.progress;
        if !changes.reset(Reset::Episodes) {
            ensure!(saved.attempts.len() == own.attempts.len(), "it does not have an attempt for each emulator");
            own.attempts = saved.attempts;
        }
        Ok(Vec::new())
    }
}
