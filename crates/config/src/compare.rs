//! Which settings affect learning, and how two configs differ in them.

use std::sync::LazyLock;

use toml::Value;

use crate::settings::key;
use crate::{Config, ConfigKind, PYTHON_BONUS, Reset, built_in_of_kind};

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
        // A NaN is not equal to itself, but is written the same.
        all.filter(|ConfigChange { old, new, .. }| old != new && format!("{old:?}") != format!("{new:?}")).collect()
    }

    /// The keys that affect learning and differ between the two, `game` and `seed` included.
    pub fn differences(&self, other: &Config) -> Vec<String> {
        self.changes(other).into_iter().map(|change| change.key).filter(|key| Config::affects_learning(key)).collect()
    }

    /// What a fork with this config starts afresh, if it has another value for a key than its source.
    pub fn resets(&self, name: &str) -> &'static [Reset] {
        match name.split('.').collect::<Vec<_>>()[..] {
            // A built-in bonus is the same whatever is added to it.
            ["bonus", PYTHON_BONUS, ..] if self.bonus.kind != PYTHON_BONUS => {
                &[Reset::AddedBonus, Reset::StoredBonuses]
            }
            [section, _, _, ..] => self.resets(&format!("{section}.kind")),
            _ => key(name).map_or(&[], |key| key.resets),
        }
    }

    /// The built-in agent that has this network, these losses, this bonus and this way to explore, if there is one.
    pub fn agent(&self) -> Option<&'static str> {
        static AGENTS: LazyLock<Vec<(&str, Config)>> = LazyLock::new(|| {
            let resolve = |name: &str| Config::resolve(&[name.to_owned()], &[]).expect("built-in configs are valid");
            built_in_of_kind(ConfigKind::Agent).map(|name| (name, resolve(name))).collect()
        });
        let is_same = |agent: &Config| !self.differences(agent).iter().any(|key| ConfigKind::shapes_agent(key));
        AGENTS.iter().find(|(_, agent)| agent.bonus.kind == self.bonus.kind && is_same(agent)).map(|(name, _)| *name)
    }
}
