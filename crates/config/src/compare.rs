//! Which settings affect learning, and how two configs differ in them.

use toml::Value;

use crate::{Config, ConfigKind, built_in_of_kind};

/// A key in which two configs differ. A value is `None` where that config has no such key.
#[derive(Clone, Debug, PartialEq)]
pub struct ConfigChange {
    pub key: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
}

impl Config {
    /// Whether a change to this key changes what a run learns.
    pub fn affects_learning(key: &str) -> bool {
        ConfigKind::of_key(key) != Some(ConfigKind::Run)
    }

    /// Every key that differs in `new`.
    pub fn changes(&self, new: &Config) -> Vec<ConfigChange> {
        let (old, new) = (self.entries(), new.entries());
        let value =
            |entries: &[(String, Value)], key: &str| entries.iter().find(|it| it.0 == key).map(|it| it.1.clone());
        let keys = old.iter().chain(new.iter().filter(|(key, _)| value(&old, key).is_none()));
        let all = keys.map(|(key, _)| ConfigChange { key: key.clone(), old: value(&old, key), new: value(&new, key) });
        all.filter(|change| change.old != change.new).collect()
    }

    /// The keys that affect learning and differ between the two, `game` and `seed` included.
    pub fn differences(&self, other: &Config) -> Vec<String> {
        self.changes(other).into_iter().map(|change| change.key).filter(|key| Config::affects_learning(key)).collect()
    }

    /// The built-in agent that has this network, these losses, this bonus and this way to explore, if there is one.
    pub fn agent(&self) -> Option<&'static str> {
        built_in_of_kind(ConfigKind::Agent).find(|agent| {
            let built_in = Config::resolve(&[agent.to_string()], &[]).expect("built-in configs are valid");
            !self.differences(&built_in).iter().any(|key| ConfigKind::shapes_agent(key))
        })
    }
}
