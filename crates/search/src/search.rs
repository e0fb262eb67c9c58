//! The rounds of a search, and going back when a dive is stuck.

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use srex_atari::{Env, Game, Rom, Snapshot};
use srex_counts::Tiles;

use crate::dive::{Dive, Find, MOST_ARCHIVES, Reward, Start};
use crate::rollout::Rollout;
use crate::rooms::Rooms;
use crate::scenes::View;
use crate::trajectory::{self, SavedState, Trajectory};

/// The rollouts of a round. None sees what another of its round finds, so the threads change no result.
const ROLLOUTS: usize = 32;
/// The frames for which a dive may find no higher score and no new scene. A hard jump takes some millions.
const PATIENCE: u64 = 4_000_000;
/// The frames for which it may find no new cell, as in a trap.
const PATIENCE_IN_A_TRAP: u64 = 300_000;
/// Rewards that follow each other within so many steps are given up together.
const STEPS_BETWEEN_REWARDS: usize = 20;
/// The bytes that all but the archived states may take: the program, the emulators, the counts and the rooms.
const FIXED_MEMORY: u64 = 250_000_000;
/// The least memory that a search can be kept within.
pub const LEAST_MEMORY: u64 = 300_000_000;

/// What decides a search's result, beside its frames.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub game: Game,
    pub seed: u64,
    /// In bytes.
    pub memory: u64,
}

/// All that a search has found, and all that decides how it goes on.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub settings: Settings,
    /// Every frame that it has emulated.
    pub frames: u64,
    pub best: Trajectory,
    /// The cells visited. A cell counts again with each score and in each dive.
    pub cells: u64,
    pub rooms: Rooms,
    /// How often it has gone back to begin another dive.
    pub restarts: u64,
    dive: Dive,
    /// The frames at which the dive last found a higher score or a new scene.
    advanced_at: u64,
    /// Those at which it last found a new cell.
    spread_at: u64,
    /// The restarts since the best score last rose.
    failures: u32,
    rng: Xoshiro256PlusPlus,
}

impl Progress {
    /// The highest score of the dive under way.
    pub fn dive_score(&self) -> i64 {
        self.dive.score()
    }

    /// The scenes that the dive under way has found.
    pub fn scenes(&self) -> u64 {
        self.dive.scenes.found()
    }

    /// The states in the archives.
    pub fn states(&self) -> usize {
        self.dive.states()
    }

    /// The bytes that each archive may take. A quarter is left for the gaps between the allocator's blocks.
    fn room(&self) -> usize {
        (self.settings.memory.saturating_sub(FIXED_MEMORY) / 4 * 3) as usize / MOST_ARCHIVES
    }

    fn absorb(&mut self, rollout: Rollout, round_began: u64) {
        self.frames += rollout.frames;
        rollout.sightings.record(&mut self.rooms, round_began);
        if let Some(better) = rollout.scored.filter(|scored| scored.beats(&self.best)) {
            self.failures = if better.score > self.best.score { 0 } else { self.failures };
            self.best = better;
        }
        for find in rollout.finds {
            if self.dive.add(find, self.room()) {
                self.advanced_at = self.frames;
            }
        }
        for ((score, scene), cells) in rollout.cells {
            let new = self.dive.visit(score, &View { scene, cells });
            (self.cells, self.spread_at) = (self.cells + new, if new > 0 { self.frames } else { self.spread_at });
        }
    }

    /// Begins a dive where `env` is, which these actions have led to.
    fn dive_from(
        &mut self,
        env: &Env,
        Trajectory { score, actions }: Trajectory,
        avoided: Option<Reward>,
    ) -> Result<()> {
        let (state, tiles) = (SavedState::new(&env.snapshot(), &actions)?, Tiles::of(env.observation()));
        (self.dive, self.advanced_at, self.spread_at) = (Dive::avoiding(avoided), self.frames, self.frames);
        self.dive.add(Find { state, score, steps: actions.len(), tiles, view: None }, self.room());
        Ok(())
    }
}

/// A search with its emulators and threads.
pub struct Search {
    progress: Progress,
    /// One for each thread.
    envs: Vec<Mutex<Env>>,
    /// The game's start.
    first: Snapshot,
    threads: rayon::ThreadPool,
}

impl Search {
    pub fn new(rom: &Rom, settings: Settings, threads: usize) -> Result<Search> {
        let mut progress = Progress {
            settings,
            frames: 0,
            best: Trajectory::default(),
            cells: 0,
            rooms: Rooms::new(),
            restarts: 0,
            dive: Dive::default(),
            advanced_at: 0,
            spread_at: 0,
            failures: 0,
            rng: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
        };
        progress.dive_from(&trajectory::start(rom)?, Trajectory::default(), None)?;
        Search::resume(rom, progress, threads)
    }

    /// Goes on exactly as the search that made this progress would. Threads beyond a round's rollouts are not started.
    pub fn resume(rom: &Rom, progress: Progress, threads: usize) -> Result<Search> {
        ensure!(rom.game() == progress.settings.game, "the ROM is of {}, not {}", rom.game(), progress.settings.game);
        let threads = threads.clamp(1, ROLLOUTS);
        let envs = (0..threads).map(|_| trajectory::start(rom)).collect::<Result<Vec<_>>>()?;
        let (first, threads) = (envs[0].snapshot(), rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let threads = threads.context("cannot start the search's threads")?;
        Ok(Search { progress, envs: envs.into_iter().map(Mutex::new).collect(), first, threads })
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Plays a few thousand frames.
    pub fn round(&mut self) -> Result<()> {
        let Search { progress, envs, threads, .. } = self;
        let choose = |_| (progress.dive.choose(&mut progress.rng), progress.rng.random());
        let starts: Vec<(Start, u64)> = (0..ROLLOUTS).map(choose).collect();
        let play = |(start, seed): &(Start, u64)| {
            let mut env = envs[rayon::current_thread_index().unwrap_or(0)].lock().expect("a panic ends the search");
            Rollout::play(&mut env, &progress.dive, &progress.rooms, start, *seed)
        };
        let rollouts = threads.install(|| starts.par_iter().with_max_len(1).map(play).collect::<Result<Vec<_>>>())?;
        let began = progress.frames;
        rollouts.into_iter().for_each(|rollout| progress.absorb(rollout, began));
        let is_stuck = progress.frames - progress.advanced_at > PATIENCE
            || progress.frames - progress.spread_at > PATIENCE_IN_A_TRAP;
        if is_stuck && progress.best.score > 0 { self.go_back() } else { Ok(()) }
    }

    /// Begins a dive before one of the best trajectory's last rewards, which it must then do without: that reward may
    /// have led into a trap, or have used up a key. Each failure doubles how far back it may go.
    pub(crate) fn go_back(&mut self) -> Result<()> {
        let (progress, env) = (&mut self.progress, self.envs[0].get_mut().expect("a panic ends the search"));
        let best = progress.best.clone();
        let mut replay = |steps: usize| -> Result<Vec<(usize, Reward)>> {
            env.restore(&self.first)?;
            let mut rewards = Vec::new();
            for (step, action) in (1..=steps).zip(best.steps()) {
                let outcome = env.step(action?)?;
                progress.frames += u64::from(outcome.frames);
                if outcome.reward != 0 {
                    rewards.push((
                        step,
                        Reward { points: outcome.reward, tiles: Tiles::of(env.observation()).0.to_vec() },
                    ));
                }
            }
            Ok(rewards)
        };
        let rewards = replay(best.actions.len())?;
        let mut bursts = Vec::from_iter(rewards.chunk_by(|a, b| b.0 - a.0 <= STEPS_BETWEEN_REWARDS));
        let reach = bursts.len().min(2usize.saturating_pow(progress.failures));
        ensure!(reach > 0, "the best trajectory does not replay");
        bursts.truncate(bursts.len() - progress.rng.random_range(0..reach));
        let avoided = bursts.pop().map(|burst| burst[0].1.clone());
        let steps = bursts.last().map_or(0, |burst| burst[burst.len() - 1].0);
        let score = replay(steps)?.iter().map(|(_, reward)| i64::from(reward.points)).sum();
        (progress.restarts, progress.failures) = (progress.restarts + 1, progress.failures + 1);
        progress.dive_from(env, Trajectory { score, actions: best.actions[..steps].to_vec() }, avoided)
    }
}
