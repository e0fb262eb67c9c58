//! The sweep file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use srex_config::{MAX_FILE_BYTES, PYTHON_CODE, flatten, parse_toml};
use srex_input::{count_in, did_you_mean, parse_count, read_text};
use toml::{Table, Value};

const FORMAT: u64 = 1;
const KEYS: [&str; 9] = ["format", "games", "configs", "seeds", "frames", "bonus", "set", "grid", "slurm"];
/// The options of `sbatch` that the sweep sets itself.
const RESERVED: [&str; 4] = ["array", "wrap", "parsable", "no-requeue"];
pub(super) const MAX_RUNS: u64 = 10_000;

/// The files of `sweeps/`, for users who have no checkout.
const BUILT_IN: [(&str, &str); 9] = [
    ("main", include_str!("../../../../sweeps/main.toml")),
    ("pseudo-counts", include_str!("../../../../sweeps/pseudo-counts.toml")),
    ("baselines", include_str!("../../../../sweeps/baselines.toml")),
    ("norms", include_str!("../../../../sweeps/norms.toml")),
    ("ablations", include_str!("../../../../sweeps/ablations.toml")),
    ("small-agent", include_str!("../../../../sweeps/small-agent.toml")),
    ("bonuses", include_str!("../../../../sweeps/bonuses.toml")),
    ("atari-5", include_str!("../../../../sweeps/atari-5.toml")),
    ("atari-57", include_str!("../../../../sweeps/atari-57.toml")),
];

/// What a sweep file says. An empty list of games, configs or seeds stands for the one that `srex train` would take.
#[derive(Debug, Default, PartialEq)]
pub struct SweepFile {
    /// Where the configs and the Python modules that it names are looked for first.
    pub(super) folder: PathBuf,
    /// Games, and sets of games.
    pub(super) games: Vec<String>,
    /// Each config as its layers, later ones winning.
    pub(super) configs: Vec<Vec<String>>,
    pub(super) seeds: Vec<u64>,
    /// `KEY=VALUE` for every run.
    pub(super) sets: Vec<String>,
    pub(super) grid: Vec<(String, Vec<String>)>,
    /// Options for `sbatch`.
    pub slurm: Vec<String>,
}

impl SweepFile {
    /// Reads a file or, where there is none of that name, the built-in sweep.
    pub fn read(path: &Path) -> Result<SweepFile> {
        let text = match BUILT_IN.iter().find(|(name, _)| path == Path::new(name) && !path.is_file()) {
            Some((_, text)) => (*text).to_owned(),
            None if !path.exists() => {
                let names = BUILT_IN.map(|(name, _)| name).join(", ");
                bail!("there is no sweep file {}\nName a file, or a built-in sweep: {names}.", path.display())
            }
            None => read_text(path, "sweep file", MAX_FILE_BYTES)?,
        };
        let file = SweepFile::parse(&text).with_context(|| format!("in the sweep file {}", path.display()))?;
        Ok(SweepFile { folder: path.parent().unwrap_or(path).to_owned(), ..file })
    }

    pub(super) fn parse(text: &str) -> Result<SweepFile> {
        let table = parse_toml(text)?;
        if let Some(format) = table.get("format").filter(|format| parse_count(&self::text(format)).ok() != Some(FORMAT))
        {
            bail!("its format is {format}, but this release reads format {FORMAT}\nUpgrade srex to read a newer one.");
        }
        let mut file = SweepFile::default();
        for (key, value) in table {
            file.take(&key, value)?;
        }
        ensure!(
            !(file.games.is_empty() && file.configs.is_empty() && file.seeds.is_empty() && file.grid.is_empty()),
            "it names no games, configs, seeds or grid\n`srex sweep --help` shows a sweep file."
        );
        Ok(file)
    }

    fn take(&mut self, key: &str, value: Value) -> Result<()> {
        let words = |value| list(key, value).map(|values| values.iter().map(text).collect::<Vec<_>>());
        match (key, value) {
            ("format", _) => {}
            ("games", value) => self.games = words(value)?,
            ("configs", value) => self.configs = list(key, value)?.into_iter().map(words).collect::<Result<_>>()?,
            ("seeds", value) => self.seeds = seeds(value)?,
            ("frames", value) => self.sets.insert(0, format!("frames={}", text(&value))),
            ("bonus", Value::String(code)) => self.sets.insert(0, format!("{PYTHON_CODE}={}", code.trim())),
            ("bonus", _) => bail!(
                "bonus must name one in Python, as \"my_module:Curiosity\"\nA run's own settings go under [set] or [grid]."
            ),
            ("set", Value::Table(table)) => {
                for (key, value) in flatten(table) {
                    self.sets.push(format!("{}={}", settable(key)?, text(&value)));
                }
            }
            ("grid", Value::Table(table)) => {
                for (key, value) in flatten(table) {
                    let values = list(&key, value)?.iter().map(text).collect();
                    self.grid.push((settable(key)?, values));
                }
            }
            ("slurm", Value::Table(table)) => self.slurm = sbatch_options(table)?,
            ("set" | "grid" | "slurm", _) => bail!("{key} must be a section: write [{key}], then its keys below"),
            _ => bail!(
                "no key is called {key:?}\n{}A run's own settings go under [set] or [grid].",
                did_you_mean(key, KEYS)
            ),
        }
        Ok(())
    }
}

/// A value as it is typed after `--set KEY=`.
fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned())
}

/// `KEY=VALUE`, as it stands in a run's name.
pub(super) fn setting(key: &str, value: &Value) -> String {
    format!("{key}={}", text(value))
}

/// A list's items. One value stands for a list of one.
fn list(key: &str, value: Value) -> Result<Vec<Value>> {
    let items = if let Value::Array(items) = value { items } else { vec![value] };
    ensure!(!items.is_empty(), "{key} is an empty list, which leaves nothing to run");
    Ok(items)
}

/// A list of seeds, or how many to take from 0 on.
fn seeds(value: Value) -> Result<Vec<u64>> {
    let count = |value: &Value| {
        parse_count(&text(value))
            .map_err(|_| anyhow!("seeds has {value}\nWrite how many, as 10, or which, as [1, 2, 3]."))
    };
    if value.is_array() {
        return list("seeds", value)?.iter().map(count).collect();
    }
    count(&value)?;
    let count = count_in(1..=MAX_RUNS)(&text(&value)).with_context(|| format!("seeds is {value}, which is a count"))?;
    Ok((0..count).collect())
}

/// Refuses the keys that the sweep sets itself, and its own keys where they have slipped under a section.
fn settable(key: String) -> Result<String> {
    ensure!(key != "name", "a sweep names its runs itself\nTo choose a name, put it in a config file.");
    let own = ["games", "configs", "seeds"].into_iter().find(|own| own.strip_suffix('s') == Some(&key) || *own == key);
    own.map_or(Ok(key), |own| {
        Err(anyhow!("{own} cannot be chosen under [set] or [grid]\nWrite {own} = [...] above the first section."))
    })
}

/// The `[slurm]` section as long options of `sbatch`.
fn sbatch_options(section: Table) -> Result<Vec<String>> {
    let mut options = Vec::new();
    for (key, value) in section {
        let name = key.trim_start_matches('-').replace('_', "-").to_lowercase();
        ensure!(!RESERVED.contains(&name.as_str()), "slurm.{key} is set by the sweep itself\nRemove it.");
        match value {
            Value::Boolean(true) => options.push(format!("--{name}")),
            Value::Boolean(false) => {}
            Value::Array(items) => {
                options.push(format!("--{name}={}", items.iter().map(text).collect::<Vec<_>>().join(",")))
            }
            Value::Table(_) => bail!("slurm.{key} must be one option of sbatch, such as time = \"4:00:00\""),
            value => options.push(format!("--{name}={}", text(&value))),
        }
    }
    Ok(options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ways_to_write_a_sweep_agree() {
        let plain =
            "games = ['pong']\nconfigs = [['fast']]\nseeds = [0, 1]\nframes = '1M'\n[grid]\n'bonus.beta' = [0.5]";
        let loose = "format = 1\r\ngames = ' pong'\r\nconfigs = 'fast'\r\nseeds = 2.0\r\nset.frames = 1M\r\n[grid.bonus]\r\nbeta = 0.5";
        assert_eq!(SweepFile::parse(loose).unwrap(), SweepFile::parse(plain).unwrap());
    }

    #[test]
    fn mistakes_are_named() {
        for (text, message) in [
            ("", "names no games"),
            ("game = 'pong'", "Did you mean games?"),
            ("games = []", "games is an empty list"),
            ("seeds = 0", "from 1 to 10000"),
            ("seeds = 1e12", "from 1 to 10000"),
            ("seeds = '1-3'", "[1, 2, 3]"),
            ("[set]\nseeds = 3", "above the first section"),
            ("[grid]\ngame = ['pong']", "Write games ="),
            ("grid = 3", "must be a section"),
            ("format = 2\nnovel = 1", "Upgrade srex"),
        ] {
            let error = format!("{:#}", SweepFile::parse(text).unwrap_err());
            assert!(error.contains(message), "{text}: {error}");
        }
    }

    #[test]
    fn every_built_in_sweep_can_be_run() {
        let runs = |(name, _)| {
            let file = SweepFile::read(Path::new(name)).unwrap();
            file.jobs(Path::new("out"), |game| Ok(game.to_owned()), |_, _| Ok(None)).unwrap().len()
        };
        assert_eq!(BUILT_IN.map(runs), [120, 120, 120, 120, 16, 40, 21, 15, 57]);
    }

    #[test]
    fn the_slurm_section_becomes_sbatch_options() {
        let section = "cpus_per_task = 4\ntime = 04:00:00\nexclusive = true\nhold = false\npartition = ['a', 'b']";
        let expected = ["--cpus-per-task=4", "--time=04:00:00", "--exclusive", "--partition=a,b"];
        assert_eq!(sbatch_options(section.parse().unwrap()).unwrap(), expected);
        assert!(sbatch_options("array = '1-2'".parse().unwrap()).is_err());
    }
}
