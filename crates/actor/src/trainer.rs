//! The training loop. One tick steps every emulator once and makes the updates that those steps are owed.
//!
//! The emulators work while the learner updates, but neither sees the other's result before the next tick. So what is
//! learned depends neither on timing nor on the number of threads.

use anyhow::{Result, ensure};
use srex_atari::{Env, Rom, Screen};
use srex_bonus::{Features, HostBonusInput, Transition};
use srex_config::{Config, Frames, Steps};
use srex_learner::{Decisions, Learner, Metrics, Pending, STATE_VALUE};
use srex_search::PlayerLocator;
use srex_spaces::SharedFrame;

use crate::bonus_chain::BonusChain;
use crate::collector::Collector;
use crate::policy::Policy;
use crate::sampling::Sampling;
use crate::starts::Starts;
use crate::stats::{Episode, RunStats};

/// The gradient's norm takes an operation for each parameter, so it is measured only once in so many updates.
const UPDATES_TO_A_NORM: u64 = 64;

/// The parts that a step passes through, in order.
pub struct Trainer {
    pub(crate) config: Config,
    pub(crate) rom: Rom,
    pub(crate) policy: Policy,
    pub(crate) collector: Collector,
    pub(crate) starts: Starts,
    pub(crate) bonus: BonusChain,
    pub(crate) sampling: Sampling,
    pub(crate) learner: Learner,
    pub(crate) stats: RunStats,
    /// For the map of visits, in any game but Montezuma's Revenge, whose map is of `stats.visits`.
    pub(crate) locator: Option<PlayerLocator>,
}

/// What one tick produced.
#[derive(Default)]
pub struct Tick {
    /// The frames that entered the replay, in order.
    pub frames: Vec<SharedFrame>,
    pub episodes: Vec<Episode>,
    /// The metrics since the last tick that had some.
    pub metrics: Option<Metrics>,
    /// The first emulator's last screens, at each multiple of `log.image_every_frames`.
    pub clip: Option<Vec<Screen>>,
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
    /// After an error, the trainer is between two states, and must be neither ticked nor saved.
    pub fn tick(&mut self) -> Result<Tick> {
        if self.collector.replay.is_between_episodes() {
            self.starts.begin_episodes(&self.collector.pool);
        }
        let keep = |replay: &mut _, coming| self.sampling.samplers().flat_map(|it| it.keep(replay, coming)).collect();
        let mut tick = Tick { frames: self.collector.begin(&mut self.learner, &self.starts, keep)?, ..Tick::default() };
        if self.is_warming_up() {
            self.collector.send(self.starts.lead(self.policy.act_at_random()))?;
            self.collect(None, &mut tick)?;
            return Ok(tick);
        }
        self.stats.count_search();
        let RunStats { steps, frames, updates: earlier_updates, .. } = self.stats;
        let next_steps = Steps(steps.0 + self.config.actor.envs as u64);
        let updates = self.config.learner.updates_between(steps, next_steps);

        let pending = self.learner.decide(&self.collector.states())?;
        // A GPU is given one update at once, so that it has work while its decisions travel. On a CPU that would
        // keep the emulators waiting.
        let early = updates.min(self.learner.is_asynchronous().into());
        self.stats.updates += self.sampling.update(&self.collector.replay, &mut self.learner, early)?;
        let (decisions, epsilon) = (self.receive(pending)?, self.epsilon());
        let actions = self.policy.act(&decisions, |env| self.starts.epsilon(env, epsilon), &mut self.stats.metrics);
        self.collector.send(self.starts.lead(actions))?;
        self.stats.updates += self.sampling.update(&self.collector.replay, &mut self.learner, updates - early)?;
        if self.stats.updates.div_ceil(UPDATES_TO_A_NORM) > earlier_updates.div_ceil(UPDATES_TO_A_NORM) {
            self.learner.record_gradient_norm()?;
        }
        if self.config.learner.target_every_steps.times_between(steps, next_steps) > 0 {
            self.learner.copy_target()?;
            self.stats.target_copies += 1;
        }
        self.collect(Some(&decisions), &mut tick)?;
        if !self.starts.is_restored(0) {
            let RunStats { footage, frames: now, .. } = &mut self.stats;
            let film = |env: &Env| footage.step(env, self.locator.as_ref(), &self.config, [frames, *now]);
            tick.clip = self.collector.pool.look_at(0, film);
        }

        self.sampling.samplers().for_each(|sampler| sampler.log(&mut self.stats.metrics));
        tick.metrics = self.stats.report(self.config.log.every_frames.times_between(frames, self.stats.frames) > 0);
        Ok(tick)
    }

    fn receive(&mut self, pending: Pending) -> Result<Decisions> {
        let (decisions, metrics) = self.learner.receive(pending)?;
        let values_are_finite =
            decisions.q.as_flattened().iter().chain(&decisions.bonus).all(|value| value.is_finite());
        ensure!(values_are_finite && metrics.losses().all(|(_, loss)| loss.is_finite()), Diverged(self.stats.frames));
        self.stats.metrics.merge(&metrics);
        decisions.outputs.iter().for_each(|(name, values)| self.stats.metrics.record_all(name, values));
        Ok(decisions)
    }

    /// Waits for the emulators, and puts their steps into the replay. The warm-up has no decisions, and logs nothing.
    fn collect(&mut self, decisions: Option<&Decisions>, tick: &mut Tick) -> Result<()> {
        let (returns, warm_up, mut unlogged) =
            (self.collector.replay.returns(), decisions.is_none(), Metrics::default());
        let (frame_count, game) = (self.stats.frames, self.rom.game());
        let metrics = if warm_up { &mut unlogged } else { &mut self.stats.metrics };
        self.collector.wait()?;
        self.starts.follow(&mut self.collector.pool, metrics)?;
        if let Some(values) = decisions.and_then(|decisions| decisions.outputs.get(STATE_VALUE)) {
            self.collector.replay.value_present_states(values);
        }
        let bonuses = |transitions: &[Transition], features: Features| {
            self.bonus.bonuses(HostBonusInput { transitions, frame_count, features, threads: None, metrics }, decisions)
        };
        let steps = self.collector.store(&mut self.learner, &mut tick.frames, &self.starts, bonuses)?;
        for (Transition { env, outcome, ram, frame, .. }, step) in steps {
            if outcome.end.is_some() {
                self.policy.rules[env].end_episode();
            }
            if warm_up && self.config.actor.count_warmup {
                self.stats.frames.0 += u64::from(outcome.frames);
            }
            if step.is_restored {
                self.stats.step_unscored(outcome, warm_up);
                continue;
            }
            self.stats.distinct_frames.iter_mut().filter(|_| !warm_up).for_each(|seen| seen.add(frame));
            let position = game.position(ram);
            tick.episodes.extend(self.stats.step(env, outcome, returns.intrinsic_share(step), position, warm_up));
        }
        let pool = &self.collector.pool;
        for env in (0..pool.envs()).filter(|&env| !self.starts.is_restored(env)) {
            let Some(at) = game.position(pool.ram(env)) else { break };
            self.stats.room_screens.step(env, at.room, pool.outcome(env), || pool.look_at(env, Env::screen_rgb));
        }
        self.sampling.catch_up(&mut self.collector.replay)
    }

    pub fn is_warming_up(&self) -> bool {
        self.stats.warmup_steps < self.config.actor.warmup_steps
    }

    pub fn epsilon(&self) -> f64 {
        if self.is_warming_up() { 1.0 } else { self.config.actor.epsilon(self.stats.steps) }
    }
}
