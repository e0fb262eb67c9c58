//! From built-in names, files and `KEY=VALUE` to one checked `Config`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use srex_input::{did_you_mean, parse_duration, read_text};
use toml::{Table, Value};

use crate::built_in::{self, BASE, BuiltIn, DEFAULT_AGENT, DEFAULT_SCHEDULE, DEFAULT_SIZE, Header};
use crate::migration::{is_removed, migrate};
use crate::python_bonus::{ARGS, PYTHON_BONUS, typed_argument};
use crate::syntax::{Entries, coerce, flatten, parse_toml};
use crate::{Config, ConfigKind, own_keys};

/// The largest config file that is read.
pub const MAX_FILE_BYTES: u64 = 64_000;

fn kind_of(name: &str) -> Option<ConfigKind> {
    BuiltIn::find(name).ok().map(|config| config.kind)
}

/// A file's entries in today's format, after those of the configs that it includes.
fn read_entries(text: &str, is_stored: bool) -> Result<Entries> {
    let mut table = parse_toml(text)?;
    let included = Header::take(&mut table)?.settings()?.into_iter().map(|(_, entry)| entry.clone());
    Ok(included.chain(migrate(flatten(table), is_stored)?).collect())
}

/// The value of a dotted key. Naming a key of a bonus, head, rule or sampler brings in all of that one's.
fn slot<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Value> {
    match key.split('.').collect::<Vec<_>>()[..] {
        [name] => table.get_mut(name),
        [section, name] => table.get_mut(section)?.get_mut(name),
        [section, owner, name] => {
            let defaults = own_keys::declared(section, owner)?;
            let section = table.entry(section).or_insert_with(|| Table::new().into()).as_table_mut()?;
            section.entry(owner).or_insert(defaults).get_mut(name)
        }
        _ => None,
    }
}

impl Config {
    /// Lays `configs` and then `sets` (`KEY=VALUE`) over the default. A config is a file, a built-in name, or built-in
    /// names joined by `+`. Later ones win, except that built-in ones of different kinds go by [`ConfigKind`]'s order.
    pub fn resolve(configs: &[String], sets: &[String]) -> Result<Config> {
        Config::default().resolve_over(configs, sets)
    }

    /// The same, laid over this config.
    pub fn resolve_over(self, configs: &[String], sets: &[String]) -> Result<Config> {
        let mut config = self;
        // `set_by` has the kind of the built-in config that set each key.
        let (mut names, mut set_by) = (Vec::new(), BTreeMap::new());
        for spec in configs {
            let (built_in, path) = (spec.split('+').map(BuiltIn::find).collect::<Result<Vec<_>>>(), Path::new(spec));
            if built_in.is_ok() || !(path.exists() || path.extension().is_some() || spec.contains('/')) {
                for named in built_in? {
                    for (kind, (key, value)) in named.settings()? {
                        if set_by.get(key).is_none_or(|&earlier| earlier <= kind) {
                            set_by.insert(key.clone(), kind);
                            config = config.set(key, value.clone())?;
                        }
                    }
                    names.push(named.name.to_owned());
                }
            } else {
                config.name.clear();
                let (text, in_file) = (read_text(path, "config", MAX_FILE_BYTES)?, || format!("in the config {spec}"));
                let entries = read_entries(&text, false).with_context(in_file)?;
                set_by.retain(|key, _| entries.iter().all(|entry| entry.0 != *key));
                config = config.set_all(entries).with_context(in_file)?;
                match config.name.as_str() {
                    "" => names.push(path.file_stem().unwrap_or_default().to_string_lossy().into_owned()),
                    own => names = vec![own.to_owned()],
                }
            }
        }
        // Each agent's config holds only what it changes in another, so two would mix.
        if let [first, second, ..] = configs
            .iter()
            .flat_map(|spec| spec.split('+'))
            .filter(|name| kind_of(name) == Some(ConfigKind::Agent))
            .collect::<Vec<_>>()[..]
        {
            bail!("{first} and {second} each choose an agent\nName one, and change it with --set or a config file.");
        }
        let has_schedule = |kind| matches!(kind, ConfigKind::Recipe | ConfigKind::Schedule);
        if names.iter().all(|name| name != BASE.name && kind_of(name).is_some_and(|it| !has_schedule(it))) {
            names.insert(0, DEFAULT_SCHEDULE.to_owned());
        }
        config.name = names.join("+");
        config.with(sets)
    }

    /// Reads a stored config, such as a run's `config.toml`. Nothing in it comes from today's defaults.
    pub fn from_toml(text: &str) -> Result<Config> {
        let entries = read_entries(text, true)?;
        let missing = BASE.entries.iter().find(|(key, _)| entries.iter().all(|entry| entry.0 != *key));
        let config = Config::base().set_all(entries)?;
        if let Some((key, _)) = missing {
            bail!("it lacks {key}, and a stored config has every key\nPut that line back.");
        }
        config.with(&[])
    }

    fn base() -> Config {
        let lines: String = BASE.entries.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
        toml::from_str(&lines).expect("the base is complete")
    }

    /// Every setting, as a file that `resolve` and `from_toml` read back.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a checked config fits TOML")
    }

    /// Applies `KEY=VALUE` settings and checks the result.
    pub fn with(mut self, sets: &[String]) -> Result<Config> {
        for set in sets {
            let (key, text) = set.split_once('=').with_context(|| format!("{set:?} is not of the form KEY=VALUE"))?;
            let (key, text) = (key.trim(), text.trim());
            let as_text = || text.parse().ok().filter(Value::is_str).unwrap_or_else(|| text.into());
            self = self.set(key, if key.starts_with(ARGS) { typed_argument(text) } else { as_text() })?;
        }
        self.settle_own_keys()?;
        self.check()?;
        // The key means nothing without the heads that it is for, and must not make two such configs differ.
        if self.learner.sr_weight == 0.0 && self.learner.recons_weight == 0.0 {
            self.learner.auxiliary_batch = 0;
        }
        Ok(self)
    }

    /// Every dotted key with its value, in the order of the file.
    pub fn entries(&self) -> Vec<(String, Value)> {
        flatten(self.table())
    }

    fn table(&self) -> Table {
        Table::try_from(self).expect("a config fits TOML")
    }

    /// Of several entries with one key, the last counts.
    pub(crate) fn set_all(self, entries: Entries) -> Result<Config> {
        let is_last = |&(k, (key, _)): &(usize, &(String, Value))| entries[k + 1..].iter().all(|later| later.0 != *key);
        entries
            .iter()
            .enumerate()
            .filter(is_last)
            .try_fold(self, |config, (_, (key, value))| config.set(key, value.clone()))
    }

    fn set(self, key: &str, value: Value) -> Result<Config> {
        if is_removed(key, &value)? {
            return Ok(self);
        }
        if let Some(name) = key.strip_prefix(ARGS) {
            return self.with_argument(name, value);
        }
        let mut table = self.table();
        let Some(slot) = slot(&mut table, key).filter(|slot| !slot.is_table()) else {
            return Err(Config::unknown(key));
        };
        let wrong = || format!("wrong value for {key}");
        let value = match value {
            // Here `10m` is ten minutes, and not ten million.
            Value::String(text) if key.ends_with("_seconds") => {
                parse_duration(&text).with_context(wrong)?.as_secs_f64().ceil().into()
            }
            other => other,
        };
        *slot = coerce(value, slot).with_context(wrong)?;
        if let Value::String(word) = slot
            && !matches!(key.rsplit('.').next(), Some("name" | "game" | "code"))
        {
            *word = word.trim().to_lowercase();
        }
        table.try_into().map_err(|error: toml::de::Error| anyhow!("{}: {}", wrong(), error.message()))
    }

    /// Gives the bonus in Python a setting of its own.
    fn with_argument(mut self, name: &str, value: Value) -> Result<Config> {
        let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        ensure!(is_name, "{ARGS}{name} is no argument of a Python function\nIts name can have letters, digits and _.");
        let declared = || own_keys::declared("bonus", PYTHON_BONUS).expect("it has keys");
        let own = self.bonus.own.entry(PYTHON_BONUS).or_insert_with(declared).as_table_mut().expect("it is a table");
        let args = own.entry("args").or_insert_with(|| Table::new().into());
        args.as_table_mut().expect("it is a table").insert(name.to_owned(), value);
        Ok(self)
    }

    fn unknown(key: &str) -> anyhow::Error {
        let own = built_in::own_entries().map(|(_, entry)| entry.clone());
        let keys: Vec<String> = BASE.entries.iter().cloned().chain(own).map(|(key, _)| key).collect();
        let last = |key: &str| key.rsplit('.').next().map(str::to_lowercase);
        // The right name in the wrong section is a likelier slip than any misspelling.
        let same_name: Vec<&String> = keys.iter().filter(|known| last(known) == last(key)).collect();
        let candidates = if same_name.is_empty() { keys.iter().collect() } else { same_name };
        let suggestion = did_you_mean(key, candidates.into_iter().map(String::as_str));
        anyhow!("no setting is called {key:?}\n{suggestion}`srex config fast` lists them all.")
    }
}

impl Default for Config {
    /// The thesis's agent at its full size, under the `fast` schedule.
    fn default() -> Config {
        static DEFAULT: LazyLock<Config> = LazyLock::new(|| {
            let names = [DEFAULT_SIZE, DEFAULT_SCHEDULE, DEFAULT_AGENT].map(str::to_owned);
            Config::base().resolve_over(&names, &[format!("name={DEFAULT_SCHEDULE}")]).expect("the default is valid")
        });
        DEFAULT.clone()
    }
}
