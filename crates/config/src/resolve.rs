//! From built-in names, files and `KEY=VALUE` to one checked `Config`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use srex_input::{did_you_mean, read_text};
use toml::{Table, Value};

use crate::built_in::{self, BASE, BuiltIn, DEFAULT_AGENT, DEFAULT_SCHEDULE, DEFAULT_SIZE, Header};
use crate::migration::migrate;
use crate::python_bonus::{ARGS, PYTHON_BONUS, PYTHON_CODE, typed_argument};
use crate::syntax::{Entries, coerce_for_key, flatten, parse_toml};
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
        let all_named = Vec::from_iter(configs.iter().flat_map(|spec| spec.split('+')).flat_map(BuiltIn::find));
        for spec in configs {
            let (built_in, path) = (spec.split('+').map(BuiltIn::find).collect::<Result<Vec<_>>>(), Path::new(spec));
            if built_in.is_ok() || !(path.exists() || path.extension().is_some() || spec.contains('/')) {
                for named in built_in? {
                    let own = named.settings()?.into_iter().map(|(kind, entry)| (kind, entry.clone()));
                    let of_recipes = all_named.iter().flat_map(|recipe| recipe.beside(named));
                    let mut winning = Vec::new();
                    for (kind, (key, value)) in own.chain(of_recipes.map(|entry| (named.kind, entry))) {
                        if set_by.get(&key).is_none_or(|&earlier| earlier <= kind) {
                            set_by.insert(key.clone(), kind);
                            winning.push((key, value));
                        }
                    }
                    config = config.set_all(winning)?;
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
        let mut agents = all_named.iter().filter(|named| named.kind == ConfigKind::Agent).map(|agent| agent.name);
        if let Some((first, second)) = agents.next().zip(agents.next()) {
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
        static CONFIG: LazyLock<Config> = LazyLock::new(|| {
            let lines: String = BASE.entries.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
            toml::from_str(&lines).expect("the base is complete")
        });
        CONFIG.clone()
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
            let value = if key.starts_with(ARGS) { typed_argument(text) } else { as_text() };
            self = self.set_all(vec![(key.to_owned(), value)])?;
        }
        self.settle_own_keys()?;
        self.check()?;
        // The key means nothing without the heads that it is for, and must not make two such configs differ.
        if !self.has_auxiliary_heads() {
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
        let mut table = self.table();
        for (k, (key, value)) in entries.iter().enumerate() {
            if entries[k + 1..].iter().all(|later| later.0 != *key) {
                Config::set(&mut table, key, value.clone())?;
            }
        }
        table.try_into().map_err(|error: toml::de::Error| {
            // The error's text is its message, and then the key.
            let key = error.to_string().rsplit('`').nth(1).unwrap_or_default().to_owned();
            anyhow!("wrong value for {key}: {}", error.message())
        })
    }

    fn set(table: &mut Table, key: &str, value: Value) -> Result<()> {
        if let Some(name) = key.strip_prefix(ARGS) {
            return Config::set_argument(table, name, value);
        }
        let slot = slot(table, key).filter(|slot| !slot.is_table()).ok_or_else(|| Config::unknown(key))?;
        *slot = coerce_for_key(key, value, slot).with_context(|| format!("wrong value for {key}"))?;
        if let Value::String(word) = slot
            && !matches!(key.rsplit('.').next(), Some("name" | "game" | "code"))
        {
            *word = word.trim().to_lowercase();
        }
        Ok(())
    }

    /// Gives the bonus in Python a setting of its own.
    fn set_argument(table: &mut Table, name: &str, value: Value) -> Result<()> {
        let is_name = !name.is_empty() && name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
        ensure!(is_name, "{ARGS}{name} is no argument of a Python function\nIts name can have letters, digits and _.");
        slot(table, PYTHON_CODE);
        let own = table["bonus"][PYTHON_BONUS].as_table_mut().expect("naming a key has brought in its table");
        let args = own.entry("args").or_insert_with(|| Table::new().into());
        args.as_table_mut().expect("it is a table").insert(name.to_owned(), value);
        Ok(())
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
