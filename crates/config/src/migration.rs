//! Configs that earlier releases wrote. A key says in which format it was added, and a built-in config what it
//! formerly set.

use anyhow::{Result, ensure};
use toml::Value;

use crate::built_in::{BASE, former_entries, is_recipe};
use crate::python_bonus::PYTHON_BONUS;
use crate::settings::{Config, FORMAT, keys};
use crate::syntax::{Entries, coerce, flatten, key_of, parse_toml};

/// The keys that are gone, each with the last format that had it.
const REMOVED: [(&str, i64); 6] = [
    ("replay.wait", 1),
    ("learner.share_patches", 1),
    ("network.sr_relu", 1),
    ("network.sr_init_scale", 1),
    ("bonus.rnd.learns_from", 3),
    ("starts.mastery", 3),
];

fn defaults_of_format_1() -> Entries {
    flatten(parse_toml(include_str!("format_1.toml")).expect("it is TOML"))
}

/// A file's entries in today's format. A file with no `format` has format 1. One that `is_stored` is also completed.
pub(crate) fn migrate(mut entries: Entries, is_stored: bool) -> Result<Entries> {
    let stated = entries.iter().position(|(key, _)| key == "format").map(|place| entries.remove(place).1);
    let is_dated = is_stored || stated.is_some();
    let number = coerce(stated.unwrap_or(1.into()), &FORMAT.into())?.as_integer().unwrap_or(0);
    entries.push(("format".into(), FORMAT.into()));
    ensure!(number > 0, "its format is {number}, but formats are numbered from 1");
    ensure!(
        number <= FORMAT.into(),
        "its format is {number}, which is newer than this release's {FORMAT}\nUpgrade srex to read it."
    );
    entries.retain(|(key, _)| REMOVED.iter().all(|(removed, last)| key != removed || number > *last));
    if is_stored {
        let added = keys().zip(&BASE.entries).filter(|(key, _)| i64::from(key.since) > number);
        let defaults = if number == 1 { defaults_of_format_1() } else { Vec::new() };
        entries.splice(..0, added.map(|(_, entry)| entry.clone()).chain(defaults));
    }
    // Format 3 gave the bonuses further keys, whose former values describe each bonus as it was.
    let bonus = entries.iter().rfind(|(key, _)| key == "bonus.kind").and_then(|(_, kind)| kind.as_str());
    if let Some(prefix) = bonus.filter(|_| number < 3 && is_dated).map(|kind| format!("bonus.{kind}.")) {
        entries.splice(..0, former_entries().into_iter().filter(|(key, _)| key.starts_with(&prefix)));
    }
    Ok(entries)
}

impl Config {
    /// This config, after a run that has the config `earlier` and recorded only the name of its bonus in Python. Unless
    /// the name is another, the bonus is taken to be the same.
    pub fn after_unrecorded_bonus(mut self, earlier: &Config) -> Config {
        if let Some((old, new)) = earlier.python_bonus().zip(self.python_bonus())
            && (old.code.is_empty() && !new.name.is_empty() && new.added == 0.0)
            && (old.name.is_empty() || old.name == new.name)
        {
            self.bonus.own = earlier.bonus.own.clone();
            self.bonus.own[PYTHON_BONUS]["name"] = new.name.into();
        }
        self
    }

    /// This config, for going on with a run that has the config `stored`. If both have one name, the run keeps what
    /// that name meant when it began, in the keys that neither a file nor `sets` has changed.
    pub fn continuing(self, stored: &Config, sets: &[String]) -> Config {
        let Some(named) =
            Config::resolve(std::slice::from_ref(&self.name), &[]).ok().filter(|_| self.name == stored.name)
        else {
            return self;
        };
        let (own, unlike_name) = (stored.entries(), self.differences(&named));
        let is_set = |key: &String| unlike_name.contains(key) || sets.iter().any(|set| key_of(set) == key);
        // A recipe may have changed in any key. The game and the seed were never its choice.
        let is_recipe = self.name.split('+').any(is_recipe);
        let former = former_entries();
        let may_have_changed = |entry: &(String, Value)| match is_recipe {
            true => Config::affects_learning(&entry.0) && !["game", "seed"].contains(&entry.0.as_str()),
            false => former.contains(entry),
        };
        let kept = own.into_iter().filter(|entry| may_have_changed(entry) && !is_set(&entry.0)).collect();
        // If the two do not go together, the caller finds the differences and names them.
        self.clone().set_all(kept).and_then(|config| config.with(&[])).unwrap_or(self)
    }
}
