//! Episodes that begin at the states of a search's trajectory, and so teach the agent to follow it. They are learned from
//! like any other, and count toward no score.

mod curriculum;

use anyhow::{Result, ensure};
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{Pool, Rom, Snapshot};
use srex_config::Config;
use srex_learner::Metrics;
use srex_search::Trajectory;

use self::curriculum::{Attempt, Curriculum, Progress, STATE_EVERY};

pub(crate) struct Starts {
    /// The trajectory's state at every [`STATE_EVERY`]th step, with the lives left there.
    states: Vec<(Snapshot, i32)>,
    curriculum: Curriculum,
    saved: SavedStarts,
    /// Whether each attempt that the last step decided had won its first stage.
    judged: Vec<bool>,
}

/// What a checkpoint holds. The states are made again from the trajectory.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SavedStarts {
    trajectory: Trajectory,
    progress: Progress,
    /// For each of the pool's last emulators, its attempt and its lives. There is none before its first step.
    attempts: Vec<Option<(Attempt, i32)>>,
    rng: Xoshiro256PlusPlus,
}

impl Starts {
    pub fn new(config: &Config, rom: &Rom, trajectory: Trajectory, rng: Xoshiro256PlusPlus) -> Result<Starts> {
        let (mut states, mut rewards) = (Vec::new(), Vec::new());
        trajectory.play(rom, |env, outcome| {
            states.extend(rewards.len().is_multiple_of(STATE_EVERY).then(|| (env.snapshot(), env.lives())));
            rewards.push(outcome.reward);
        })?;
        let curriculum = Curriculum::new(&rewards[1..], config.starts.mastery);
        let progress = curriculum.first_progress();
        ensure!(
            !progress.is_empty(),
            "the search has scored no points, so there is nothing to learn\nSearch for longer."
        );
        let attempts = vec![None; config.restarting_envs()];
        Ok(Starts {
            states,
            curriculum,
            saved: SavedStarts { trajectory, progress, attempts, rng },
            judged: Vec::new(),
        })
    }

    /// Goes on from a checkpoint. Unless the episodes under way `go_on` too, each emulator begins a new attempt.
    pub fn restore(config: &Config, rom: &Rom, saved: SavedStarts, go_on: bool) -> Result<Starts> {
        let mut starts = Starts::new(config, rom, saved.trajectory, saved.rng)?;
        ensure!(starts.curriculum.fits(&saved.progress), "its progress is not along its trajectory");
        starts.saved.progress = saved.progress;
        if go_on {
            ensure!(
                saved.attempts.len() == starts.saved.attempts.len(),
                "it does not have an attempt for each emulator"
            );
            starts.saved.attempts = saved.attempts;
        }
        Ok(starts)
    }

    /// How many of the pool's last emulators are its own.
    pub fn envs(&self) -> usize {
        self.saved.attempts.len()
    }

    pub fn saved(&self) -> &SavedStarts {
        &self.saved
    }

    /// Follows a step of the pool, and restarts each of its own emulators whose attempt is over.
    pub fn follow(&mut self, pool: &mut Pool) -> Result<()> {
        let SavedStarts { progress, attempts, rng, .. } = &mut self.saved;
        for (env, under_way) in (pool.envs() - attempts.len()..).zip(attempts) {
            if let Some((attempt, lives)) = under_way {
                let (outcome, lost_life) =
                    (pool.outcome(env), pool.lives(env) < std::mem::replace(lives, pool.lives(env)));
                let (judged, goes_on) = self.curriculum.follow(progress, attempt, outcome, lost_life);
                self.judged.extend(judged);
                if goes_on {
                    continue;
                }
            }
            let (state, attempt) = self.curriculum.choose(progress, rng);
            let (snapshot, lives) = &self.states[state];
            pool.restart_at(env, snapshot, rng.random())?;
            *under_way = Some((attempt, *lives));
        }
        Ok(())
    }

    /// It must be called after each step.
    pub fn log(&mut self, metrics: &mut Metrics) {
        self.judged.drain(..).for_each(|has_won| metrics.record("starts/success", u8::from(has_won).into()));
        metrics.record("starts/mastered", self.curriculum.mastered(&self.saved.progress));
    }
}
