//! The configs of many runs. Parsing or listing a config costs more than reading a short log, so each is done once for
//! all the configs that differ only in their game and seed.

use std::sync::Mutex;

use anyhow::Result;
use srex_config::{Config, parse_toml};
use toml::Value;

pub type Settings = Vec<(String, Value)>;

fn cached<K: PartialEq, V: Clone>(cache: &Mutex<Vec<(K, V)>>, key: K, compute: impl FnOnce(&K) -> V) -> V {
    let mut cache = cache.lock().expect("no computation has panicked");
    let place = cache.iter().rposition(|(known, _)| *known == key).unwrap_or(cache.len());
    if place == cache.len() {
        let value = compute(&key);
        cache.push((key, value));
    }
    cache[place].1.clone()
}

/// The same as [`Config::from_toml`].
pub fn parse_config(text: &str) -> Result<Config> {
    static CACHE: Mutex<Vec<(String, Option<Config>)>> = Mutex::new(Vec::new());
    let mut table = parse_toml(text)?;
    let (game, seed) = (table.insert("game".into(), "any".into()), table.insert("seed".into(), 0.into()));
    match (cached(&CACHE, table.to_string(), |text| Config::from_toml(text).ok()), game, seed) {
        (Some(config), Some(Value::String(game)), Some(Value::Integer(seed @ 0..))) => {
            Ok(Config { game, seed: seed as u64, ..config })
        }
        _ => Config::from_toml(text),
    }
}

/// The settings that affect learning, but for the game and the seed.
pub fn learning_settings(config: &Config) -> Settings {
    static CACHE: Mutex<Vec<(Config, Settings)>> = Mutex::new(Vec::new());
    cached(&CACHE, Config { game: String::new(), seed: 0, ..config.clone() }, |config| {
        config.entries().into_iter().filter(|(key, _)| key.contains('.') && Config::affects_learning(key)).collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_that_shares_its_parse_keeps_its_own_game_seed_and_errors() {
        let stored = |game: &str, seed| Config { game: game.to_owned(), seed, ..Config::default() }.to_toml();
        let edited =
            ["", "seed = -1", "seed = '2k'", "seed = 1.5"].map(|line| stored("pong", 7).replace("seed = 7", line));
        let others = [stored("pong", 1), stored("venture", 2), "game = 'pong'\nseed = 3".to_owned(), String::new()];
        for text in others.iter().chain(&edited) {
            let [shared, alone] =
                [parse_config(text), Config::from_toml(text)].map(|it| it.map_err(|it| it.to_string()));
            assert_eq!(shared, alone, "{text}");
        }
    }
}
