//! The files of `configs/`, and what they declare: their own kinds, and the keys of each bonus, head, exploration rule
//! and sampler.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use srex_input::did_you_mean;
use toml::{Table, Value};

use crate::keys::ConfigKind;
use crate::python_bonus::{DECLARED, PYTHON_BONUS};
use crate::settings::{key, keys};
use crate::syntax::{Entries, flatten, parse_toml};

pub(crate) const DEFAULT_SIZE: &str = "full";
pub(crate) const DEFAULT_SCHEDULE: &str = "fast";
pub(crate) const DEFAULT_AGENT: &str = "sr";

static NAMED: LazyLock<Vec<BuiltIn>> = LazyLock::new(|| {
    let files: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/configs.rs"));
    files.iter().map(|(name, text)| BuiltIn::parse(name, text)).collect()
});

/// Every key that all configs have, with the value that they start from.
pub(crate) static BASE: LazyLock<BuiltIn> = LazyLock::new(|| {
    let entries = keys().map(|key| (key.name.to_owned(), key.base.parse().expect("a base value is TOML"))).collect();
    BuiltIn { name: "base", kind: ConfigKind::Size, header: Header::default(), entries }
});

static PYTHON: LazyLock<[BuiltIn; 2]> = LazyLock::new(|| DECLARED.map(|text| BuiltIn::parse(PYTHON_BONUS, text)));

/// A key with its value, and the kind of the built-in config that sets it.
pub(crate) type Setting = (ConfigKind, &'static (String, Value));

pub(crate) struct BuiltIn {
    pub name: &'static str,
    pub kind: ConfigKind,
    header: Header,
    pub entries: Entries,
}

/// The keys of a file that describe it, and are no settings.
#[derive(Default, Deserialize)]
pub(crate) struct Header {
    kind: Option<ConfigKind>,
    /// The built-in configs that it builds on. An agent that has this key builds on those and the base alone, and one
    /// without it changes the default agent.
    includes: Option<Vec<String>>,
    /// What a recipe sets beside each of some other built-in configs, by that one's name, or beside any `agent`. It
    /// wins over that config.
    #[serde(default)]
    beside: Table,
    /// The values that its keys had in an earlier release, which runs from then keep.
    #[serde(default)]
    formerly: Table,
}

impl Header {
    pub fn take(table: &mut Table) -> Result<Header> {
        let entry = |key: &str| Some((key.to_owned(), table.remove(key)?));
        let header = Table::from_iter(["kind", "includes", "beside", "formerly"].into_iter().filter_map(entry));
        header.try_into().map_err(|error: toml::de::Error| anyhow!("wrong value: {}", error.to_string().trim_end()))
    }

    /// What is set before the file's own keys.
    pub fn settings(&self) -> Result<Vec<Setting>> {
        let Some(includes) = &self.includes else { return Ok(Vec::new()) };
        let mut settings = Vec::new();
        if self.kind == Some(ConfigKind::Agent) {
            let default = BuiltIn::find(DEFAULT_AGENT)?;
            settings.extend(BASE.entries.iter().filter(|(key, _)| default.sets(key)).map(|it| (ConfigKind::Agent, it)));
        }
        for name in includes {
            settings.extend(BuiltIn::find(name)?.settings()?);
        }
        Ok(settings)
    }
}

impl BuiltIn {
    fn parse(name: &'static str, text: &str) -> BuiltIn {
        let parse = || {
            let mut table = parse_toml(text)?;
            let header = Header::take(&mut table)?;
            let kind = header.kind.ok_or_else(|| anyhow!("it does not say its kind"))?;
            anyhow::Ok(BuiltIn { name, kind, header, entries: flatten(table) })
        };
        parse().unwrap_or_else(|error| panic!("the built-in config {name}: {error:#}"))
    }

    /// The config of this name, which may be `base`.
    pub fn find(name: &str) -> Result<&'static BuiltIn> {
        NAMED.iter().chain([&*BASE]).find(|config| config.name.eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let (suggestion, all) = (did_you_mean(name, built_in_names()), Vec::from_iter(built_in_names()).join(", "));
            anyhow!("no config or file is called {name:?}\n{suggestion}The built-in configs are: {all}.")
        })
    }

    /// Everything that naming it sets, in order.
    pub fn settings(&'static self) -> Result<Vec<Setting>> {
        let mut settings = self.header.settings()?;
        // What it includes gives way to whatever it gives way to itself.
        settings.iter_mut().for_each(|(kind, _)| *kind = self.kind.min(*kind));
        Ok(settings.into_iter().chain(self.entries.iter().map(|entry| (self.kind, entry))).collect())
    }

    /// What it sets when it is named together with `other`.
    pub fn beside(&self, other: &BuiltIn) -> Entries {
        let names = (other.kind == ConfigKind::Agent).then_some("agent").into_iter().chain([other.name]);
        names.filter_map(|name| self.header.beside.get(name)?.as_table().cloned()).flat_map(flatten).collect()
    }

    /// Whether it, or a config that it includes, sets a key.
    fn sets(&self, key: &str) -> bool {
        let mut included = self.header.includes.iter().flatten().flat_map(|name| BuiltIn::find(name));
        self.entries.iter().any(|entry| entry.0 == key) || included.any(|config| config.sets(key))
    }
}

/// The names of the built-in configs.
pub fn built_in_names() -> impl Iterator<Item = &'static str> + Clone {
    NAMED.iter().map(|config| config.name)
}

/// Whether this is the name of a built-in recipe.
pub fn is_recipe(name: &str) -> bool {
    built_in_of_kind(ConfigKind::Recipe).any(|recipe| recipe == name)
}

/// The names of the built-in configs of one kind.
pub fn built_in_of_kind(kind: ConfigKind) -> impl Iterator<Item = &'static str> + Clone {
    NAMED.iter().filter(move |config| config.kind == kind).map(|config| config.name)
}

/// The keys in the table `[SECTION.NAME]` of each `configs/NAME.toml`, with their defaults. They belong to the bonus,
/// head, exploration rule or sampler of that name.
pub(crate) fn own_entries() -> impl Iterator<Item = (&'static BuiltIn, &'static (String, Value))> {
    let all = NAMED.iter().chain(&*PYTHON).flat_map(|config| config.entries.iter().map(move |entry| (config, entry)));
    all.filter(
        |(config, (key, _))| matches!(key.split('.').collect::<Vec<_>>()[..], [_, name, _] if name == config.name),
    )
}

/// The keys to which a built-in config now gives another value than it once did, each with that value.
pub(crate) fn former_entries() -> Entries {
    NAMED.iter().flat_map(|config| flatten(config.header.formerly.clone())).collect()
}

/// The values that the built-in configs give to a key, such as the name of every bonus.
pub(crate) fn values_of(key: &str) -> Vec<&'static str> {
    let entries = NAMED.iter().chain([&*BASE]).flat_map(|config| &config.entries);
    let mut values: Vec<_> = entries.filter(|entry| entry.0 == key).filter_map(|(_, value)| value.as_str()).collect();
    values.sort_unstable();
    values.dedup();
    values
}

impl ConfigKind {
    /// Whether a key is one of those that make one agent another.
    pub fn shapes_agent(key: &str) -> bool {
        !matches!(ConfigKind::of_key(key), None | Some(ConfigKind::Schedule | ConfigKind::Protocol | ConfigKind::Run))
    }

    pub fn of_key(name: &str) -> Option<ConfigKind> {
        let own = || own_entries().find(|(_, entry)| entry.0 == name).map(|(config, _)| config.kind);
        key(name).map(|key| key.kind).or_else(own)
    }
}
