//! The training loop. One tick steps every emulator once and makes the updates that those steps are owed.
//!
//! The emulators work while the learner updates, but neither sees the other's result before the next tick. So what is
//! learned depends neither on timing nor on the number of threads.

use anyhow::{Result, ensure};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, Game, Pool, Rom, Snapshot};
use srex_config::{Config, Frames, Steps};
use srex_learner::{Arrays, Decisions, Device, Learner, Pending};
use srex_replay::Replay;
use srex_spaces::{PIXELS, STACK};

use crate::stats::{Episode, Report, RunStats, learning_reward};
use crate::{epsilon_greedy, protocol, streams};

pub struct Trainer {
    config: Config,
    game: Game,
    pool: Pool,
    learner: Learner,
    state: State,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    #[serde(rename = "ledger")]
    stats: RunStats,
    replay: Replay,
    acting: Xoshiro256PlusPlus,
    sampling: Xoshiro256PlusPlus,
}

/// Everything of a trainer but the learner's arrays and the replay's pixels.
#[derive(Serialize, Deserialize)]
pub struct Saved {
    state: State,
    emulators: Vec<Snapshot>,
}

/// What one tick produced.
#[derive(Default)]
pub struct Tick {
    /// The frames that entered the replay, in order.
    pub pixels: Vec<u8>,
    pub episodes: Vec<Episode>,
    pub report: Option<Report>,
}

/// The error of a run in which a loss or a value stopped being finite, at these frames.
#[derive(Debug)]
pub struct Diverged(pub Frames);

impl std::fmt::Display for Diverged {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "training diverged: a loss or a value is NaN or infinite at {} frames\n\
             Any checkpoint from before is kept. A new run may need a lower learner.learning_rate.",
            self.0.0
        )
    }
}

impl std::error::Error for Diverged {}

impl Trainer {
    pub fn new(config: &Config, rom: &Rom, device: &Device) -> Result<Trainer> {
        Trainer::with_progress(config, rom, device, &mut |_| Ok(()))
    }

    /// `loaded` hears how many emulators have loaded, as in [`Pool::with_progress`].
    pub fn with_progress(
        config: &Config,
        rom: &Rom,
        device: &Device,
        loaded: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Trainer> {
        let envs = config.actor.envs;
        let learner = Learner::new(config, device)?;
        let pool =
            Pool::with_progress(rom, &protocol(&config.env), envs, config.threads().min(envs), config.seed, loaded)?;
        let replay = Replay::new(config.replay.capacity.try_into()?, envs, config.learner.gamma);
        let mut streams = streams(config.seed);
        let [acting, sampling] = [(); 2].map(|()| streams.next().expect("streams never end"));
        let state = State { stats: RunStats::new(envs), replay, acting, sampling };
        Ok(Trainer { config: config.clone(), game: rom.game(), pool, learner, state })
    }

    pub fn stats(&self) -> &RunStats {
        &self.state.stats
    }

    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    pub fn is_warming_up(&self) -> bool {
        self.stats().warmup_steps < self.config.actor.warmup_steps
    }

    pub fn epsilon(&self) -> f64 {
        if self.is_warming_up() { 1.0 } else { self.config.actor.epsilon(self.stats().steps) }
    }

    /// After an error, the trainer is between two states, and must be neither ticked nor saved.
    pub fn tick(&mut self) -> Result<Tick> {
        let mut tick = Tick::default();
        if self.state.replay.arrived() == 0 {
            (0..self.pool.envs()).for_each(|env| self.state.replay.begin(env));
            tick.pixels.extend(self.pool.observations());
            self.learner.store(0, &tick.pixels)?;
        }
        if self.is_warming_up() {
            let actions = self.act(None);
            self.collect(&actions, None, &mut tick)?;
            return Ok(tick);
        }
        let RunStats { steps, frames, .. } = *self.stats();
        let next_steps = Steps(steps.0 + self.pool.envs() as u64);
        let updates = self.config.learner.update_every_steps.times_between(steps, next_steps);

        let states: Vec<_> = (0..self.pool.envs()).map(|env| self.state.replay.state(env)).collect();
        let pending = self.learner.decide(&states)?;
        // A GPU is given one update at once, so that it has work while its decisions travel.
        self.update(updates.min(1))?;
        let decisions = self.receive(pending)?;
        let actions = self.act(Some(&decisions));
        self.update(updates.saturating_sub(1))?;
        if self.config.learner.target_every_steps.times_between(steps, next_steps) > 0 {
            self.learner.copy_target()?;
            self.state.stats.target_copies += 1;
        }
        self.collect(&actions, Some(&decisions), &mut tick)?;

        let due = self.config.log.every_frames.times_between(frames, self.stats().frames) > 0;
        tick.report = self.state.stats.report(due);
        Ok(tick)
    }

    /// Updates that are owed before any episode has ended have no returns to learn from, and are not made.
    fn update(&mut self, count: u64) -> Result<()> {
        let State { replay, sampling, stats, .. } = &mut self.state;
        for _ in 0..count {
            let samples: Option<Vec<_>> = (0..self.config.learner.batch).map(|_| replay.sample(sampling)).collect();
            let Some(samples) = samples else { break };
            self.learner.update(&samples)?;
            stats.updates += 1;
        }
        Ok(())
    }

    fn receive(&mut self, pending: Pending) -> Result<Decisions> {
        let (decisions, totals) = pending.wait()?;
        let losses = [totals.td, totals.sr, totals.recons, totals.bonus];
        let mut values = losses.iter().chain(decisions.q.as_flattened()).chain(&decisions.bonus);
        ensure!(values.all(|value| value.is_finite()), Diverged(self.stats().frames));
        self.state.stats.observe(&decisions, totals);
        Ok(decisions)
    }

    /// Chooses the actions, and starts the emulators on them. The warm-up has no decisions.
    fn act(&mut self, decisions: Option<&Decisions>) -> Vec<Action> {
        let epsilon = self.epsilon();
        let choose = |env| epsilon_greedy(&mut self.state.acting, epsilon, || decisions.expect("ε is 1").greedy(env));
        let actions: Vec<Action> = (0..self.pool.envs()).map(choose).collect();
        self.pool.send(&actions);
        actions
    }

    /// Waits for the emulators, and puts their steps into the replay.
    fn collect(&mut self, actions: &[Action], decisions: Option<&Decisions>, tick: &mut Tick) -> Result<()> {
        self.pool.recv()?;
        let State { replay, stats, .. } = &mut self.state;
        let (first, start) = (replay.arrived(), tick.pixels.len());
        tick.pixels.reserve((actions.len() + 4) * PIXELS);
        for (env, action) in actions.iter().enumerate() {
            let outcome = self.pool.outcome(env);
            let reward = learning_reward(
                outcome.reward,
                decisions.map_or(0.0, |it| self.config.bonus.beta as f32 * it.bonus[env]),
            );
            replay.step(env, action.index(), reward, outcome.end.is_some());
            tick.pixels.extend(self.pool.final_observation(env));
            if outcome.end.is_some() {
                replay.begin(env);
                tick.pixels.extend(self.pool.observation(env));
            }
            let position = self.game.position(self.pool.ram(env));
            tick.episodes.extend(stats.step(env, outcome, reward, position, decisions.is_none()));
        }
        self.learner.store(first, &tick.pixels[start..])
    }

    /// For one step of the replay, the predicted next frame and the true one. Asking changes nothing that is learned.
    pub fn preview(&self) -> Result<Option<[Vec<u8>; 2]>> {
        let Some(sample) = self.state.replay.sample(&mut self.state.sampling.clone()) else { return Ok(None) };
        let mut state = self.learner.pixels(&sample.rows)?;
        let next = state.split_off(STACK * PIXELS);
        Ok(self.learner.model().predict(&state, &[sample.action])?.map(|predicted| [predicted, next]))
    }

    pub fn save(&self) -> Saved {
        Saved { state: self.state.clone(), emulators: self.pool.snapshot() }
    }

    /// Takes over a saved trainer of the same config. The replay's pixels follow, through `restore_pixels`.
    pub fn restore(&mut self, saved: Saved, weights: &Arrays, optimiser: &Arrays) -> Result<()> {
        self.pool.restore(&saved.emulators)?;
        self.state = saved.state;
        self.learner.restore(weights, optimiser)
    }

    /// Puts back consecutive frames of the replay, the first of which has the number `first`.
    pub fn restore_pixels(&mut self, first: u64, pixels: &[u8]) -> Result<()> {
        self.learner.store(first, pixels)
    }

    #[cfg(test)]
    pub(crate) fn replay(&self) -> &Replay {
        &self.state.replay
    }
}
