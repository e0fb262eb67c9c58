//! From built-in names, files and `KEY=VALUE` to one checked `Config`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail, ensure};
use srex_input::{did_you_mean, parse_duration, read_text};
use toml::{Table, Value};

use crate::syntax::{coerce, flatten, parse_toml};
use crate::{Config, ConfigKind, FORMAT, built_in, built_in_names, own_keys};

/// The largest config file that is read.
pub const MAX_FILE_BYTES: u64 = 64_000;

const DEFAULT: &str = "fast";

fn kind_of(name: &str) -> Option<ConfigKind> {
    built_in::named(name).map(|config| config.kind)
}

/// The value of a dotted key. Naming a key of a bonus, head or exploration rule brings in all of that one's.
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
    /// Lays `configs` and then `sets` (`KEY=VALUE`) over `fast`, later ones winning. A config is a file, a built-in
    /// name, or built-in names joined by `+`.
    pub fn resolve(configs: &[String], sets: &[String]) -> Result<Config> {
        Config::default().resolve_over(configs, sets)
    }

    /// The same, laid over this config.
    pub fn resolve_over(self, configs: &[String], sets: &[String]) -> Result<Config> {
        let mut config = self;
        let mut names = Vec::new();
        for spec in configs {
            if let Some(layers) = spec.split('+').map(built_in::entries_of).collect::<Option<Vec<_>>>() {
                config = config.set_all(layers.concat())?;
                names.extend(spec.split('+').map(|name| name.trim().to_lowercase()));
            } else {
                config.name.clear();
                config = config.overlay_file(spec)?;
                match config.name.as_str() {
                    "" => names.push(Path::new(spec).file_stem().unwrap_or_default().to_string_lossy().into_owned()),
                    own => names = vec![own.to_owned()],
                }
            }
        }
        // Each agent's config holds only what it changes in the default one, so two would mix.
        if let [first, second, ..] = configs
            .iter()
            .flat_map(|spec| spec.split('+'))
            .filter(|name| kind_of(name) == Some(ConfigKind::Agent))
            .collect::<Vec<_>>()[..]
        {
            bail!("{first} and {second} each choose an agent\nName one, and change it with --set or a config file.");
        }
        if names.iter().all(|name| kind_of(name).is_some_and(|kind| kind != ConfigKind::Schedule)) {
            names.insert(0, DEFAULT.to_owned());
        }
        config.name = names.join("+");
        config.with(sets)
    }

    /// Reads a stored config, such as a run's `config.toml`. Keys that it lacks keep their defaults.
    pub fn from_toml(text: &str) -> Result<Config> {
        Config::default().overlay(text)?.with(&[])
    }

    /// Every setting, as a file that `resolve` and `from_toml` read back.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("a checked config fits TOML")
    }

    /// Applies `KEY=VALUE` settings and checks the result.
    pub fn with(mut self, sets: &[String]) -> Result<Config> {
        for set in sets {
            let (key, text) = set.split_once('=').with_context(|| format!("{set:?} is not of the form KEY=VALUE"))?;
            let value = text.trim().parse().ok().filter(Value::is_str).unwrap_or_else(|| text.trim().into());
            self = self.set(key.trim(), value)?;
        }
        self.settle_own_keys()?;
        self.check()?;
        Ok(self)
    }

    /// Every dotted key with its value, in the order of the file.
    pub fn entries(&self) -> Vec<(String, Value)> {
        flatten(self.table())
    }

    fn table(&self) -> Table {
        Table::try_from(self).expect("a config fits TOML")
    }

    fn overlay_file(self, spec: &str) -> Result<Config> {
        let path = Path::new(spec);
        if !path.exists() && path.extension().is_none() && !spec.contains('/') {
            let unknown = spec.split('+').find(|name| built_in::entries_of(name).is_none()).unwrap_or(spec);
            bail!(
                "no config or file is called {unknown:?}\n{}The built-in configs are: {}.",
                did_you_mean(unknown, built_in_names()),
                built_in_names().collect::<Vec<_>>().join(", ")
            );
        }
        self.overlay(&read_text(path, "config", MAX_FILE_BYTES)?).with_context(|| format!("in the config {spec}"))
    }

    fn overlay(self, text: &str) -> Result<Config> {
        let mut table = parse_toml(text)?;
        // A newer file is likely to have unknown keys too, and its version is the better thing to report.
        if let Some(format) = table.get("format").and_then(Value::as_integer) {
            ensure!(
                format <= FORMAT.into(),
                "its format is {format}, which is newer than this release's {FORMAT}\nUpgrade srex to read it."
            );
        }
        built_in::take_kind(&mut table)?;
        self.set_all(flatten(table))
    }

    fn set_all(self, entries: Vec<(String, Value)>) -> Result<Config> {
        entries.into_iter().try_fold(self, |config, (key, value)| config.set(&key, value))
    }

    fn set(self, key: &str, value: Value) -> Result<Config> {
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
            && key.contains('.')
        {
            *word = word.trim().to_lowercase();
        }
        table.try_into().map_err(|error: toml::de::Error| anyhow!("{}: {}", wrong(), error.message()))
    }

    fn unknown(key: &str) -> anyhow::Error {
        let own = built_in::own_entries().map(|(_, entry)| entry.clone());
        let keys: Vec<String> = built_in::base_entries().into_iter().chain(own).map(|(key, _)| key).collect();
        let last = |key: &str| key.rsplit('.').next().map(str::to_lowercase);
        // The right name in the wrong section is a likelier slip than any misspelling.
        let same_name: Vec<&String> = keys.iter().filter(|known| last(known) == last(key)).collect();
        let candidates = if same_name.is_empty() { keys.iter().collect() } else { same_name };
        let suggestion = did_you_mean(key, candidates.into_iter().map(String::as_str));
        anyhow!("no setting is called {key:?}\n{suggestion}`srex config fast` lists them all.")
    }
}

impl Default for Config {
    /// The `fast` config.
    fn default() -> Config {
        static FAST: LazyLock<Config> = LazyLock::new(|| {
            let lines: String =
                built_in::base_entries().iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
            let base: Config = toml::from_str(&lines).expect("the base is complete");
            let fast = base.set_all(built_in::entries_of(DEFAULT).expect("the default is built in"));
            fast.and_then(|fast| fast.with(&[format!("name={DEFAULT}")])).expect("the default is valid")
        });
        FAST.clone()
    }
}
