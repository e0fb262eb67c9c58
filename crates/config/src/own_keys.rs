//! The keys that belong to one part, such as `bonus.rnd.span_updates`. A config has them only while it uses that part.

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use srex_input::did_you_mean;
use toml::{Table, Value};

use crate::Config;
use crate::built_in::{own_entries, values_of};
use crate::python_bonus::{PYTHON_BONUS, is_added};

/// The table `[section.name]` with its defaults, if a built-in config declares it.
pub(crate) fn declared(section: &str, name: &str) -> Option<Value> {
    let prefix = format!("{section}.{name}.");
    let own =
        own_entries().filter_map(|(_, (key, value))| Some((key.strip_prefix(&prefix)?.to_owned(), value.clone())));
    Some(own.collect::<Table>()).filter(|table| !table.is_empty()).map(Value::Table)
}

/// Checks that `kind` exists, and leaves its table alone in `tables`, but for that of a bonus that is added to it.
fn choose(section: &str, kind: &str, tables: &mut Table) -> Result<()> {
    let kinds = values_of(&format!("{section}.kind"));
    ensure!(
        kinds.contains(&kind) || (section, kind) == ("bonus", PYTHON_BONUS),
        "{section}.kind is {kind:?}, but it must be one of: {}\n{}",
        kinds.join(", "),
        did_you_mean(kind, kinds.iter().copied()).trim_end()
    );
    let chosen = tables.remove(kind).or_else(|| declared(section, kind));
    let added = tables.remove(PYTHON_BONUS).filter(is_added);
    for (other, table) in std::mem::take(tables) {
        ensure!(
            declared(section, &other) == Some(table),
            "the keys of {section}.{other} are set, but {section}.kind is {kind:?}\n\
             Leave them out, or set {section}.kind={other}."
        );
    }
    tables.extend(chosen.map(|table| (kind.to_owned(), table)));
    tables.extend(added.map(|table| (PYTHON_BONUS.to_owned(), table)));
    Ok(())
}

fn typed<T: DeserializeOwned>(section: &str, name: &str, tables: &Table) -> Result<T> {
    let table = tables.get(name).cloned().unwrap_or_else(|| Table::new().into());
    table.try_into().map_err(|error: toml::de::Error| anyhow!("in the keys of {section}.{name}: {}", error.message()))
}

impl Config {
    pub(crate) fn settle_own_keys(&mut self) -> Result<()> {
        choose("bonus", &self.bonus.kind, &mut self.bonus.own)?;
        choose("values", &self.values.kind, &mut self.values.own)?;
        choose("sampler", &self.sampler.kind, &mut self.sampler.own)?;
        choose("exploration", &self.exploration.kind, &mut self.exploration.own)
    }

    /// The keys of the bonus, as a struct of its own.
    pub fn bonus_keys<T: DeserializeOwned>(&self) -> Result<T> {
        typed("bonus", &self.bonus.kind, &self.bonus.own)
    }

    /// The keys of the exploration rule, as a struct of its own.
    pub fn exploration_keys<T: DeserializeOwned>(&self) -> Result<T> {
        typed("exploration", &self.exploration.kind, &self.exploration.own)
    }

    /// The keys of the sampler, as a struct of its own.
    pub fn sampler_keys<T: DeserializeOwned>(&self) -> Result<T> {
        typed("sampler", &self.sampler.kind, &self.sampler.own)
    }

    /// The keys of the form of the action values, as a struct of its own.
    pub fn values_keys<T: DeserializeOwned>(&self) -> Result<T> {
        typed("values", &self.values.kind, &self.values.own)
    }

    /// The keys of a head, as a struct of its own.
    pub fn head_keys<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        typed("heads", name, &self.heads)
    }
}
