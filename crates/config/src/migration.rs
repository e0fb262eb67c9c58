//! Configs that earlier releases wrote. No other file knows a former key or a former default.

use anyhow::{Result, ensure};
use toml::Value;

use crate::python_bonus::PYTHON_BONUS;
use crate::settings::{Config, FORMAT};
use crate::syntax::{Entries, coerce, flatten, key_of, parse_toml};

/// The keys of format 1 that are gone, each with the value that describes what is now always done.
const REMOVED: [(&str, &str); 4] = [
    ("replay.wait", "'auto'"),
    ("learner.share_patches", "true"),
    ("network.sr_relu", "true"),
    ("network.sr_init_scale", "1.0"),
];

/// The keys to which a built-in config now gives another value than in format 1.
const CHANGED: [&str; 2] = ["learner.auxiliary_batch", "learner.bootstrap_at_cap"];

fn defaults_of_format_1() -> Entries {
    flatten(parse_toml(include_str!("format_1.toml")).expect("it is TOML"))
}

/// A file's entries in today's format. A file with no `format` has format 1. One that `is_stored` is also completed.
pub(crate) fn migrate(mut entries: Entries, is_stored: bool) -> Result<Entries> {
    let Some((_, format)) = entries.iter_mut().find(|(key, _)| key == "format") else {
        return migrate([vec![("format".into(), 1.into())], entries].concat(), is_stored);
    };
    let number = coerce(std::mem::replace(format, FORMAT.into()), &FORMAT.into())?.as_integer().unwrap_or(0);
    ensure!(number > 0, "its format is {number}, but formats are numbered from 1");
    ensure!(
        number <= FORMAT.into(),
        "its format is {number}, which is newer than this release's {FORMAT}\nUpgrade srex to read it."
    );
    if number == 1 {
        entries.retain(|(key, _)| REMOVED.iter().all(|(removed, _)| key != removed));
        if is_stored {
            entries.splice(..0, defaults_of_format_1());
        }
    }
    Ok(entries)
}

/// Whether this is a setting of a key that is gone. One that asks for what can no longer be done is refused.
pub(crate) fn is_removed(key: &str, value: &Value) -> Result<bool> {
    let Some((_, always)) = REMOVED.iter().find(|(removed, _)| key == *removed) else { return Ok(false) };
    let always: Value = always.parse().expect("it is TOML");
    ensure!(
        coerce(value.clone(), &always)? == always,
        "{key} is no longer a setting: it is always {always}\nLeave it out."
    );
    Ok(true)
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
        let is_kept =
            |entry: &(String, Value)| CHANGED.contains(&&*entry.0) && !is_set(&entry.0) && own.contains(entry);
        let kept = defaults_of_format_1().into_iter().filter(is_kept).collect();
        self.set_all(kept).expect("a stored config has these values")
    }
}
