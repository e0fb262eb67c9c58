//! Holds each setting to its range, and states the rules between settings.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use anyhow::{Result, ensure};
use toml::Value;

use crate::settings::{Config, EncoderKind, OptimiserKind, ReplayConfig, RewardTransform, keys};
use crate::syntax::key_of;

/// The frames that an episode holds in the replay beyond one a step: its last, and those behind its oldest state.
const SPARE_FRAMES: u64 = srex_spaces::STACK as u64;
/// The steps of each emulator that a replay must hold if episodes can be longer: the thesis's longest episode. Then
/// a Monte-Carlo return that cannot wait for its episode's end still sums 900 rewards or more.
const ENOUGH_STEPS: u64 = 3600;

/// Refuses a value of `key` that is outside its range.
pub fn within<T: PartialOrd + Debug>(key: &str, value: T, range: RangeInclusive<T>) -> Result<()> {
    let (low, high) = (range.start(), range.end());
    ensure!(range.contains(&value), "{key} is {value:?}, but it must be between {low:?} and {high:?}");
    Ok(())
}

impl Config {
    /// Refuses any setting that is out of range or impossible beside another.
    pub(crate) fn check(&self) -> Result<()> {
        within("the length of name", self.name.chars().count(), 1..=200)?;
        for (name, value) in self.entries() {
            match (value, keys().find(|key| key.name == name).and_then(|key| key.range)) {
                (Value::Integer(number), Some([low, high])) => within(&name, number, low as i64..=high as i64)?,
                (Value::Float(number), Some([low, high])) => within(&name, number, low..=high)?,
                _ => {}
            }
        }
        self.check_network()?;
        self.check_python_bonus()?;
        self.check_starts()?;
        self.check_replay()
    }

    /// Refuses a `KEY=VALUE` setting of a key that nothing in this config reads.
    pub fn refuse_unused(&self, sets: &[String]) -> Result<()> {
        for key in sets.iter().map(|set| key_of(set)) {
            let (is_used, owner) = self.owner(key);
            ensure!(
                is_used,
                "{key} would have no effect: it is for {owner}, which {} does not use\nLeave it out.",
                self.name
            );
        }
        Ok(())
    }

    /// Whether anything in this config reads a key.
    pub fn has_effect(&self, key: &str) -> bool {
        self.owner(key).0
    }

    /// Whether this config uses the part that a key is for, and that part's name.
    fn owner(&self, key: &str) -> (bool, &'static str) {
        let Config { network, learner, bonus, .. } = self;
        let (has_sr, has_decoder) = (learner.sr_weight > 0.0, learner.recons_weight > 0.0);
        let has_deconvolutions = has_decoder && network.encoder != EncoderKind::Small;
        match key {
            "learner.rmsprop_decay" | "learner.rmsprop_epsilon" => {
                (learner.optimiser == OptimiserKind::RmsProp, "RMSProp")
            }
            "learner.adam_epsilon" | "learner.decay_after_updates" => {
                (learner.optimiser == OptimiserKind::Adam, "Adam")
            }
            "learner.sr_feature" => (has_sr, "the SR head"),
            "learner.auxiliary_batch" => (has_sr || has_decoder, "the SR head and the decoder"),
            "network.tail_channels" => (has_deconvolutions, "the full decoder"),
            "starts.share" | "starts.mastery" => (self.restarting_envs() > 0, "--starts"),
            "replay.best_share" | "replay.best_reward" => (self.replay.best_frames > 0, "the best episodes"),
            "learner.clip_rewards" => (learner.reward_transform == RewardTransform::None, "untransformed rewards"),
            "bonus.centred" => (bonus.kind != "none" || !bonus.centred, "a bonus"),
            "bonus.episodic" => (bonus.kind != "none" || !bonus.episodic, "a bonus"),
            "bonus.normalised" => (bonus.kind != "none" || !bonus.normalised, "a bonus"),
            _ => (true, "every run"),
        }
    }

    fn check_network(&self) -> Result<()> {
        let Config { network, learner, bonus, .. } = self;
        for (key, width) in [("network.channels", network.channels), ("network.features", network.features)] {
            ensure!(width % 8 == 0, "{key} is {width}, but it must be a multiple of 8");
        }
        let tail = network.tail_channels;
        ensure!(tail == 1 || tail % 8 == 0, "network.tail_channels is {tail}, but it must be 1 or a multiple of 8");
        ensure!(
            network.encoder == EncoderKind::Thesis || network.channels % 16 == 0,
            "network.channels is {}, but the nature and small encoders need a multiple of 16",
            network.channels
        );
        ensure!(
            bonus.kind != "sr" || learner.sr_weight > 0.0,
            "the SR bonus needs successor features, which learner.sr_weight = 0 removes\nSet bonus.kind=none as well."
        );
        ensure!(
            bonus.kind != "none" || bonus.beta == 0.0,
            "bonus.beta is {}, but bonus.kind is \"none\"\nSet bonus.beta=0, or choose a bonus.",
            bonus.beta
        );
        Ok(())
    }

    fn check_starts(&self) -> Result<()> {
        let (Config { env, starts, .. }, envs) = (self, self.actor.envs);
        if starts.trajectory.is_empty() {
            return Ok(());
        }
        ensure!(
            (1..envs).contains(&self.restarting_envs()),
            "starts.share is {} of {envs} emulators, but some must begin at the search's states and some at the game's start\n\
             Change it, or raise actor.envs.",
            starts.share
        );
        ensure!(
            env.mode.0.is_none() && env.difficulty.0.is_none(),
            "a search's states are of the game's default mode and difficulty\nLeave env.mode and env.difficulty out."
        );
        ensure!(
            self.frames > starts.search_frames,
            "the budget is {} frames, and the search's {} count toward it\nPass a larger --frames.",
            self.frames.0,
            starts.search_frames.0
        );
        Ok(())
    }

    /// The replay must outlast the steps that cannot be sampled yet: all but very long episodes, or else n steps of each.
    fn check_replay(&self) -> Result<()> {
        let (envs, ReplayConfig { capacity, best_frames, .. }) = (self.actor.envs as u64, self.replay.clone());
        let steps = self.longest_episode().0;
        let needed = match self.has_monte_carlo_returns() {
            true => envs * (steps.min(ENOUGH_STEPS) + SPARE_FRAMES),
            // A step that ends an episode brings two frames.
            false => 2 * envs * (u64::from(self.learner.n_step) + SPARE_FRAMES),
        };
        ensure!(
            capacity >= needed || self.has_monte_carlo_returns(),
            "replay.capacity is {capacity}, too small for {envs} emulators\nRaise it to {needed}."
        );
        ensure!(
            capacity >= needed,
            "replay.capacity is {capacity}, too small for {envs} unfinished episodes of up to {steps} steps\n\
             Raise it to {needed}, or lower actor.envs or env.max_episode_frames."
        );
        // Copies of the best episodes, made in several ticks in a row, must not overwrite an emulator's present state.
        let most = (capacity / (2 * SPARE_FRAMES)).saturating_sub(2 * envs).min(capacity - needed);
        ensure!(
            best_frames <= most,
            "replay.best_frames is {best_frames}, but this replay has room for {most}\nLower it, or raise replay.capacity."
        );
        Ok(())
    }
}
