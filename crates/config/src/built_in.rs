//! The files of `configs/`, and what they declare: their own kinds, the kind of each key, and the keys of each bonus,
//! head and exploration rule.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use toml::{Table, Value};

use crate::syntax::{flatten, parse_toml};

/// The name under which the files of `configs/base/` are one config.
const BASE_NAME: &str = "base";

static BASE: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| parse(include!(concat!(env!("OUT_DIR"), "/base.rs"))));
static NAMED: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| parse(include!(concat!(env!("OUT_DIR"), "/named.rs"))));

/// What a config, or a key, decides. A run takes one config of each kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConfigKind {
    /// When the agent acts and learns, and at what size.
    Schedule,
    /// The network, the losses and the bonus.
    Agent,
    /// A further head with its loss. Any number of these go with any agent.
    Head,
    /// How actions depart from the greedy ones.
    Exploration,
    /// The game and the rules of play.
    Protocol,
    /// How a run is computed and recorded, which does not change what it learns.
    Run,
}

pub(crate) struct BuiltIn {
    pub name: &'static str,
    pub kind: ConfigKind,
    /// Its dotted keys with their values.
    pub entries: Vec<(String, Value)>,
}

fn parse(files: &[(&'static str, &str)]) -> Vec<BuiltIn> {
    let parse = |&(name, text): &(&'static str, &str)| {
        let read = || {
            let mut table = parse_toml(text)?;
            let kind = take_kind(&mut table)?.ok_or_else(|| anyhow!("it does not say its kind"))?;
            anyhow::Ok(BuiltIn { name, kind, entries: flatten(table) })
        };
        read().unwrap_or_else(|error| panic!("the built-in config {name}: {error:#}"))
    };
    files.iter().map(parse).collect()
}

/// Removes a file's `kind`, which describes it and is no setting.
pub(crate) fn take_kind(table: &mut Table) -> Result<Option<ConfigKind>> {
    let kind = table.remove("kind").map(Value::try_into).transpose();
    kind.map_err(|error: toml::de::Error| anyhow!("wrong value for kind: {}", error.message()))
}

/// The names of the built-in configs.
pub fn built_in_names() -> impl Iterator<Item = &'static str> + Clone {
    NAMED.iter().map(|config| config.name)
}

/// The names of the built-in configs of one kind.
pub fn built_in_of_kind(kind: ConfigKind) -> impl Iterator<Item = &'static str> + Clone {
    NAMED.iter().filter(move |config| config.kind == kind).map(|config| config.name)
}

pub(crate) fn named(name: &str) -> Option<&'static BuiltIn> {
    NAMED.iter().find(|config| config.name.eq_ignore_ascii_case(name.trim()))
}

/// Every key that all configs have, with the value that they start from.
pub(crate) fn base_entries() -> Vec<(String, Value)> {
    BASE.iter().flat_map(|file| file.entries.clone()).collect()
}

/// The keys that a built-in name sets, with their values.
pub(crate) fn entries_of(name: &str) -> Option<Vec<(String, Value)>> {
    let base = || name.trim().eq_ignore_ascii_case(BASE_NAME).then(base_entries);
    named(name).map(|config| config.entries.clone()).or_else(base)
}

/// The keys in the table `[SECTION.NAME]` of each `configs/NAME.toml`, with their defaults. They belong to the bonus,
/// head or exploration rule of that name.
pub(crate) fn own_entries() -> impl Iterator<Item = (&'static BuiltIn, &'static (String, Value))> {
    let all = NAMED.iter().flat_map(|config| config.entries.iter().map(move |entry| (config, entry)));
    all.filter(
        |(config, (key, _))| matches!(key.split('.').collect::<Vec<_>>()[..], [_, name, _] if name == config.name),
    )
}

/// The values that the built-in configs give to a key, such as the name of every bonus.
pub(crate) fn values_of(key: &str) -> Vec<&'static str> {
    let entries = BASE.iter().chain(NAMED.iter()).flat_map(|config| &config.entries);
    let mut values: Vec<_> = entries.filter(|entry| entry.0 == key).filter_map(|(_, value)| value.as_str()).collect();
    values.sort_unstable();
    values.dedup();
    values
}

impl ConfigKind {
    /// Whether a key is one of those that make one agent another.
    pub fn shapes_agent(key: &str) -> bool {
        matches!(ConfigKind::of_key(key), Some(ConfigKind::Agent | ConfigKind::Head | ConfigKind::Exploration))
    }

    /// The kind of the file that declares a key.
    pub fn of_key(key: &str) -> Option<ConfigKind> {
        let base = BASE.iter().flat_map(|file| file.entries.iter().map(move |entry| (file, entry)));
        base.chain(own_entries()).find(|(_, entry)| entry.0 == key).map(|(file, _)| file.kind)
    }
}
