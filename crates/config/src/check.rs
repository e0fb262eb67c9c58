//! Holds each setting to its range, and states the rules between settings.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail, ensure};
use toml::Value;

use crate::settings::{Config, ReplayConfig, key};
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
            match (value, key(&name).and_then(|key| key.range)) {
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

    /// The part that a key is for, if this config does not use it.
    fn unused_reader(&self, name: &str) -> Option<&'static str> {
        key(name)?.read_by.filter(|(_, is_used)| !is_used(self)).map(|(reader, _)| reader)
    }

    /// Whether anything in this config reads a key.
    pub fn has_effect(&self, key: &str) -> bool {
        self.unused_reader(key).is_none()
    }

    /// Refuses a `KEY=VALUE` setting of a key that has no effect.
    pub fn refuse_unused(&self, sets: &[String]) -> Result<()> {
        let unused = sets.iter().find_map(|set| Some((key_of(set), self.unused_reader(key_of(set))?)));
        let Some((key, reader)) = unused else { return Ok(()) };
        bail!("{key} would have no effect: it is for {reader}, which {} does not use\nLeave it out.", self.name)
    }

    fn check_network(&self) -> Result<()> {
        let Config { network, learner, bonus, .. } = self;
        let widths = [network.channels, network.features, network.decoder_features];
        for (key, width) in ["channels", "features", "decoder_features"].into_iter().zip(widths) {
            ensure!(width % 8 == 0, "network.{key} is {width}, but it must be a multiple of 8");
        }
        let tail = network.tail_channels;
        ensure!(tail == 1 || tail % 8 == 0, "network.tail_channels is {tail}, but it must be 1 or a multiple of 8");
        network.encoder.shape(network.channels).context("in network.encoder")?;
        ensure!(
            bonus.kind != "sr" || learner.sr_weight > 0.0,
            "the SR bonus needs successor features, which learner.sr_weight = 0 removes\nSet bonus.kind=none as well."
        );
        ensure!(
            bonus.kind != "none" || bonus.beta == 0.0,
            "bonus.beta is {}, but bonus.kind is \"none\"\nSet bonus.beta=0, or choose a bonus.",
            bonus.beta
        );
        ensure!(
            learner.munchausen == 0.0 || learner.advantage_learning == 0.0,
            "learner.munchausen and learner.advantage_learning are both above 0, but they are two forms of one term\n\
             Set one of them to 0."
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
