//! The rounds of a search, and what it does when a dive is stuck.

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use srex_atari::{Env, Game, Rom, Snapshot};
use srex_counts::View;

use crate::crossings::Crossings;
use crate::dive::{Dive, MOST_ARCHIVES, ReachedState, Start};
use crate::player::{Player, Probe};
use crate::postponed::{Postponed, choose_size};
use crate::rollout::{Known, Rollout};
use crate::rooms::Rooms;
use crate::time_limit::TimeLimit;
use crate::trajectory::Trajectory;
use crate::walk::Walk;

/// The rollouts of a round. None sees what another of its round finds, so the threads change no result.
const ROLLOUTS: usize = 32;
/// The frames for which a dive may make no advance. A hard jump takes some millions.
const PATIENCE: u64 = 2_000_000;
/// The frames for which it may find no new cell, as in a trap.
const PATIENCE_IN_A_TRAP: u64 = 300_000;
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
pub struct SearchState {
    pub settings: Settings,
    /// Every frame that it has emulated.
    pub frames: u64,
    pub best: Trajectory,
    /// The cells visited. A cell counts again with each score and in each dive.
    pub cells: u64,
    pub rooms: Rooms,
    /// How often it has begun another dive.
    pub restarts: u64,
    /// `None` if none was found. The game is then all one screen.
    player: Option<Player>,
    #[serde(rename = "routes")]
    crossings: Crossings,
    dive: Dive,
    postponed: Option<Postponed>,
    #[serde(default)]
    time_limit: TimeLimit,
    /// The frames at which the dive last [advanced](Dive::is_advance).
    advanced_at: u64,
    /// Those at which it last found a new cell.
    spread_at: u64,
    /// How often it has gone back since the best score last rose.
    failures: u32,
    rng: Xoshiro256PlusPlus,
}

impl SearchState {
    /// The highest score of the dive under way.
    pub fn dive_score(&self) -> i64 {
        self.dive.score()
    }

    /// The scenes that the dive under way has found.
    pub fn scenes(&self) -> u64 {
        self.dive.scenes()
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
        rollout.room_log.record(&mut self.rooms, round_began);
        if let Some((better, points)) = rollout.scored.filter(|(scored, _)| scored.beats(&self.best)) {
            if better.score > self.best.score {
                self.failures = 0;
                self.postponed.iter_mut().for_each(|postponed| postponed.hear_of_record(points));
            }
            self.best = better;
        }
        if let Some((postponed, reached)) = self.postponed.as_mut().zip(rollout.postponed) {
            postponed.keep(reached);
        }
        rollout.ended.into_iter().for_each(|(steps, score)| self.time_limit.hear_of_end(steps, score, self.frames));
        rollout.crossings.into_iter().for_each(|crossing| self.crossings.add(crossing));
        for reached in rollout.reached_states {
            self.dive.add(reached, self.room());
        }
        for ((score, scene), cells) in rollout.cells {
            if self.dive.is_advance(score, scene) {
                self.advanced_at = self.frames;
            }
            let new = self.dive.visit(score, &View { scene, cells });
            (self.cells, self.spread_at) = (self.cells + new, if new > 0 { self.frames } else { self.spread_at });
        }
    }

    fn dive_from(&mut self, reached: ReachedState) {
        (self.dive, self.advanced_at, self.spread_at) = (Dive::default(), self.frames, self.frames);
        self.time_limit.begin_dive();
        self.dive.add(reached, self.room());
    }
}

/// A search with its emulators and threads.
pub struct Search {
    progress: SearchState,
    /// One for each thread.
    envs: Vec<Mutex<Env>>,
    /// The game's start.
    first: Snapshot,
    threads: rayon::ThreadPool,
}

impl Search {
    pub fn new(rom: &Rom, settings: Settings, threads: usize) -> Result<Search> {
        let (mut env, mut frames) = (Trajectory::start(rom)?, 0);
        let player = Player::of(&Probe::all(&mut env, &mut frames)?);
        let mut progress = SearchState {
            settings,
            frames,
            best: Trajectory::default(),
            cells: 0,
            rooms: Rooms::new(),
            restarts: 0,
            player,
            crossings: Crossings::default(),
            dive: Dive::default(),
            postponed: None,
            time_limit: TimeLimit::default(),
            advanced_at: 0,
            spread_at: 0,
            failures: 0,
            rng: Xoshiro256PlusPlus::seed_from_u64(settings.seed),
        };
        progress.dive_from(ReachedState::at(&env, &Walk::default())?);
        Search::resume(rom, progress, threads)
    }

    /// Goes on exactly as the search that made this progress would. Threads beyond a round's rollouts are not started.
    pub fn resume(rom: &Rom, progress: SearchState, threads: usize) -> Result<Search> {
        ensure!(rom.game() == progress.settings.game, "the ROM is of {}, not {}", rom.game(), progress.settings.game);
        let threads = threads.clamp(1, ROLLOUTS);
        let envs = (0..threads).map(|_| Trajectory::start(rom)).collect::<Result<Vec<_>>>()?;
        let (first, threads) = (envs[0].snapshot(), rayon::ThreadPoolBuilder::new().num_threads(threads).build());
        let threads = threads.context("cannot start the search's threads")?;
        Ok(Search { progress, envs: envs.into_iter().map(Mutex::new).collect(), first, threads })
    }

    pub fn progress(&self) -> &SearchState {
        &self.progress
    }

    /// Plays a few thousand frames.
    pub fn round(&mut self) -> Result<()> {
        let Search { progress, envs, threads, .. } = self;
        let choose = |_| (progress.dive.choose(&mut progress.rng), progress.rng.random());
        let starts: Vec<(Start, u64)> = (0..ROLLOUTS).map(choose).collect();
        let SearchState { player, dive, crossings, postponed, rooms, .. } = &*progress;
        let known = Known { player: *player, dive, crossings, postponed: postponed.as_ref(), rooms };
        let play = |(start, seed): &(Start, u64)| {
            let mut env = envs[rayon::current_thread_index().unwrap_or(0)].lock().expect("a panic ends the search");
            Rollout::play(&mut env, known, start, *seed)
        };
        let rollouts = threads.install(|| starts.par_iter().with_max_len(1).map(play).collect::<Result<Vec<_>>>())?;
        let began = progress.frames;
        rollouts.into_iter().for_each(|rollout| progress.absorb(rollout, began));
        let is_stuck = progress.frames - progress.advanced_at > PATIENCE
            || progress.frames - progress.spread_at > PATIENCE_IN_A_TRAP;
        let from = if progress.time_limit.has_stopped(progress.dive.score(), progress.frames) {
            self.begin_again()?
        } else if is_stuck && progress.best.score > 0 {
            progress.postponed.as_mut().and_then(Postponed::take).map_or_else(|| self.go_back(), Ok)?
        } else {
            return Ok(());
        };
        self.progress.restarts += 1;
        self.progress.dive_from(from);
        Ok(())
    }

    /// Puts nothing off, and gives the game's first state.
    fn begin_again(&mut self) -> Result<ReachedState> {
        let env = self.envs[0].get_mut().expect("a panic ends the search");
        env.restore(&self.first)?;
        self.progress.postponed = None;
        ReachedState::at(env, &Walk::default())
    }

    /// Chooses the rewards to put off, and gives a state of the best trajectory from before some of them.
    pub(crate) fn go_back(&mut self) -> Result<ReachedState> {
        let (progress, env) = (&mut self.progress, self.envs[0].get_mut().expect("a panic ends the search"));
        let best = progress.best.clone();
        let mut replay = |steps: usize| -> Result<(Walk, Vec<(usize, i32)>)> {
            env.restore(&self.first)?;
            let (mut walk, mut rewards) = (Walk::default(), Vec::new());
            for (step, action) in (1..=steps).zip(best.steps()) {
                let (outcome, _) = walk.step(env, progress.player, action?)?;
                progress.frames += u64::from(outcome.frames);
                rewards.extend((outcome.reward != 0).then_some((step, outcome.reward)));
            }
            Ok((walk, rewards))
        };
        let (_, rewards) = replay(best.actions.len())?;
        let (points, steps) = choose_size(&rewards, progress.failures, &mut progress.rng)?;
        let (walk, _) = replay(steps)?;
        progress.failures += 1;
        progress.postponed = Some(Postponed::of_size(points));
        ReachedState::at(env, &walk)
    }
}
