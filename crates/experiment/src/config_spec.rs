//! From the configs, the game and the settings that a user names to one checked config.

use std::fmt::Display;

use anyhow::Result;
use srex_actor::Trainer;
use srex_atari::Game;
use srex_config::Config;

use crate::{Notify, gymnasium, usage};

/// The id of a game as people type it.
pub fn game_id(name: &str) -> Result<String> {
    Ok(Game::parse(name)?.id().to_owned())
}

/// A config as a user asks for it.
#[derive(Clone, Debug, Default)]
pub struct ConfigSpec {
    /// Built-in configs, several joined by `+`, or TOML files. Later ones win.
    pub configs: Vec<String>,
    /// The game, which wins over one that `configs` or `sets` name.
    pub game: Option<String>,
    /// `KEY=VALUE` settings, which win over `configs`.
    pub sets: Vec<String>,
}

impl ConfigSpec {
    /// Adds a setting, which wins over those before it.
    pub fn set(mut self, key: &str, value: impl Display) -> ConfigSpec {
        self.sets.push(format!("{key}={value}"));
        self
    }

    /// The checked config. Any error is a [`UsageError`](crate::UsageError).
    pub fn resolve(&self, notify: Notify) -> Result<Config> {
        self.resolve_over(Config::default(), None, notify)
    }

    /// The checked config, laid over `defaults`; or over a run's `stored` config, if this names no config itself.
    pub(crate) fn resolve_over(&self, defaults: Config, stored: Option<&Config>, notify: Notify) -> Result<Config> {
        let resolve = || {
            let mut config = match stored.filter(|_| self.configs.is_empty()) {
                Some(stored) => stored.clone().with(&self.sets)?,
                None => defaults.resolve_over(&self.configs, &self.sets)?,
            };
            let typed = self.game.clone().unwrap_or_else(|| config.game.clone());
            config.game = game_id(&typed)?;
            Trainer::check(&config)?;
            Ok((config, typed))
        };
        let (config, typed) = resolve().map_err(usage)?;
        gymnasium::protocol_notice(&typed, &config).as_deref().map(notify);
        Ok(config)
    }
}
