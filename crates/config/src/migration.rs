//! Configs that earlier releases wrote. No other file knows a former key or a former default.

use anyhow::{Result, ensure};
use toml::Value;

use crate::built_in::{BASE, is_recipe};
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

/// The keys to which a built-in config now gives another value than it once did, each with that value.
const CHANGED: [(&str, &str); 6] = [
    ("learner.auxiliary_batch", "0"),
    ("learner.bootstrap_at_cap", "false"),
    ("learner.intrinsic_gamma", "0.0"),
    ("bonus.beta", "0.025"),
    ("bonus.normalised", "false"),
    ("bonus.rnd.span_updates", "1000"),
];

/// The keys and sections that format 3 added to every config. Their base values turn off what they are for.
const ADDED: [&str; 8] = [
    "actor.decay_after_steps",
    "replay.best_",
    "replay.withhold_detours",
    "learner.reward_transform",
    "learner.advantage_learning",
    "learner.decay_after_updates",
    "bonus.normalised",
    "starts.",
];

/// Those that format 3 added to a bonus, each with the value that describes the bonus as it was.
const ADDED_TO_BONUSES: [(&str, &str); 3] =
    [("bonus.rnd.size", "'published'"), ("bonus.rnd.learns_from", "'replay'"), ("bonus.pixelcnn.size", "'published'")];

fn entry(&(key, value): &(&str, &str)) -> (String, Value) {
    (key.to_owned(), value.parse().expect("it is TOML"))
}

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
    if number == 1 {
        entries.retain(|(key, _)| REMOVED.iter().all(|(removed, _)| key != removed));
        if is_stored {
            entries.splice(..0, defaults_of_format_1());
        }
    }
    if is_stored && number < 3 {
        let is_added = |(key, _): &&(String, Value)| ADDED.iter().any(|start| key.starts_with(start));
        entries.splice(..0, BASE.entries.iter().filter(is_added).cloned());
    }
    let bonus = entries.iter().rfind(|(key, _)| key == "bonus.kind").and_then(|(_, kind)| kind.as_str());
    if let Some(prefix) = bonus.filter(|_| number < 3 && is_dated).map(|kind| format!("bonus.{kind}.")) {
        entries.splice(..0, ADDED_TO_BONUSES.iter().filter(|(key, _)| key.starts_with(&prefix)).map(entry));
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
        // A recipe may have changed in any key. The game and the seed were never its choice.
        let is_recipe = self.name.split('+').any(is_recipe);
        let former = Vec::from_iter(CHANGED.iter().chain(&ADDED_TO_BONUSES).map(entry));
        let may_have_changed = |entry: &(String, Value)| match is_recipe {
            true => Config::affects_learning(&entry.0) && !["game", "seed"].contains(&entry.0.as_str()),
            false => former.contains(entry),
        };
        let kept = own.into_iter().filter(|entry| may_have_changed(entry) && !is_set(&entry.0)).collect();
        // If the two do not go together, the caller finds the differences and names them.
        self.clone().set_all(kept).and_then(|config| config.with(&[])).unwrap_or(self)
    }
}
