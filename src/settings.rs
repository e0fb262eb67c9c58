//! The arguments that choose a config, which several commands share.

use std::sync::Once;

use anyhow::Result;
use srex_atari::Game;
use srex_config::Config;
use srex_experiment::{ConfigSpec, is_gymnasium_id};
use srex_lite::output::{notice, notify};

/// What `--threads` may be.
pub const THREADS: std::ops::RangeInclusive<usize> = 1..=512;

/// Reads a game's name where it does not go through a [`ConfigSpec`], which would give a fuller notice.
pub fn parse_game(name: &str) -> Result<Game> {
    static NOTED: Once = Once::new();
    let game = Game::parse(name)?;
    if is_gymnasium_id(name) {
        NOTED
            .call_once(|| notice(format_args!("note: {} chooses the game only, not that id's protocol.", name.trim())));
    }
    Ok(game)
}

#[derive(clap::Args, Clone, Default)]
pub struct Settings {
    /// A built-in config, several joined by +, or a TOML file. Later ones win [default: fast, or cpu to train with no GPU]
    #[arg(long = "config", value_name = "NAME|FILE")]
    pub configs: Vec<String>,
    /// The game [default: montezuma_revenge]
    #[arg(long)]
    pub game: Option<String>,
    /// Change one setting. `srex config fast` lists them all
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<String>,
}

impl Settings {
    pub fn spec(&self) -> ConfigSpec {
        let Settings { configs, game, sets } = self.clone();
        ConfigSpec { configs, game, sets }
    }

    /// The checked config.
    pub fn resolve(&self) -> Result<Config> {
        self.spec().resolve(&mut notify)
    }

    /// Adds a setting that a flag gives, if it was given.
    pub fn flag(mut self, key: &str, value: Option<impl std::fmt::Display>) -> Settings {
        self.sets.extend(value.map(|value| format!("{key}={value}")));
        self
    }
}
