//! From a sweep file to its runs, every one checked before any starts.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use srex_config::{Config, PYTHON_ADDED, PYTHON_BONUS, PYTHON_CODE, key_of};

use super::earlier::{EarlierConfig, EarlierRuns};
use super::file::{MAX_RUNS, SweepFile, setting};
use super::job::Job;
use crate::games::{GAME_SETS, game_set};
use crate::logs::GameLookup;

/// One config at one point of the grid.
struct GridConfig {
    config: Config,
    /// Its name without the grid's values.
    base: String,
}

/// Gives a config the protocol that its game's name stands for, as an id of Gymnasium's does, or `None` to leave it.
pub type IdProtocol = fn(&str, &Config) -> Result<Option<Config>>;

impl SweepFile {
    /// The runs, in folders under `out`. All first seeds come first, so that a sweep cut short covers every cell.
    pub fn jobs(&self, out: &Path, lookup: GameLookup, protocol: IdProtocol) -> Result<Vec<Job>> {
        let games = self.each_game(lookup);
        let sizes = [games.len(), self.configs.len(), self.seeds.len()];
        let sizes = sizes.into_iter().chain(self.grid.iter().map(|(_, values)| values.len()));
        let total = sizes.fold(1u64, |total, size| total.saturating_mul(size.max(1) as u64));
        ensure!(
            total <= MAX_RUNS,
            "the sweep has {total} runs, over the limit of {MAX_RUNS}\nSplit it into several files."
        );

        let variants = self.variants()?;
        let own_folder = |variant: &GridConfig| OsString::from(folder_name(&variant.config.name));
        let grid_keys: Vec<&str> = self.grid.iter().map(|(key, _)| key.as_str()).collect();
        let earlier = EarlierRuns::find(out, &variants.iter().map(own_folder).collect(), &grid_keys);
        let earlier: Vec<_> = variants.iter().map(|variant| earlier.matching(&variant.config, &variant.base)).collect();
        let (mut jobs, mut folders) = (Vec::new(), HashSet::new());
        for seed in or_default(&self.seeds) {
            for game in or_default(&games) {
                for (GridConfig { config, .. }, earlier) in variants.iter().zip(&earlier) {
                    let typed = game.copied().unwrap_or(&config.game);
                    let sets = || format!("The sets of games are {}.", GAME_SETS.join(", "));
                    let game = lookup(typed).map_err(|error| anyhow!("{error:#} {}", sets()))?;
                    let seed = seed.copied().unwrap_or(config.seed);
                    ensure!(i64::try_from(seed).is_ok(), "the seed {seed} is too large");
                    let config = Config { game, seed, ..config.clone() };
                    let which = format!("with {} in {}", config.name, config.game);
                    self.check_python_bonus(&config).context(which.clone())?;
                    let mut job = place(config.with(&[]).context(which)?, earlier, out);
                    // A run keeps the protocol that it began with.
                    if let Some(config) = protocol(typed, &job.config)?.filter(|_| !is_begun(&job.folder)) {
                        job = place(config, &[], out);
                    }
                    ensure!(
                        folders.insert(job.folder.clone()),
                        "two runs would share the folder {}\nList each game, config, value and seed once.",
                        job.folder.display()
                    );
                    job.bonus_folder = job.config.python_bonus().map(|_| self.folder.join("."));
                    jobs.push(job);
                }
            }
        }
        Ok(jobs)
    }

    /// The games, with each set replaced by those of its own that are not listed otherwise.
    fn each_game(&self, lookup: GameLookup) -> Vec<&str> {
        let mut listed: HashSet<String> = self.games.iter().filter_map(|name| lookup(name).ok()).collect();
        let each = self.games.iter().flat_map(|name| match game_set(name) {
            Ok(set) => set.into_iter().filter(|game| listed.insert((*game).to_owned())).collect(),
            Err(_) => vec![name.as_str()],
        });
        each.collect()
    }

    fn check_python_bonus(&self, config: &Config) -> Result<()> {
        let Some(bonus) = config.python_bonus() else { return Ok(()) };
        ensure!(
            bonus.is_importable(),
            "the bonus is written in Python, but the sweep does not say where\nAdd bonus = \"my_module:Curiosity\"."
        );
        let mut keys = self.sets.iter().map(|set| key_of(set)).chain(self.grid.iter().map(|(key, _)| key.as_str()));
        ensure!(
            config.bonus.beta != 0.0 || keys.any(|key| key == "bonus.beta"),
            "bonus.beta is 0, so the bonus would have no effect\nGive its weight under [set] or [grid]."
        );
        Ok(())
    }

    /// Each config at each point of the grid, named after both. A config skips the settings of a part that it
    /// does not use, so it comes once, and not once for each of their values.
    fn variants(&self) -> Result<Vec<GridConfig>> {
        let (mut variants, mut used, mut skipped) = (Vec::new(), HashSet::new(), BTreeMap::new());
        for layers in or_default(&self.configs) {
            let layers: Vec<String> = layers.into_iter().flatten().map(|layer| self.located(layer)).collect();
            let mut seen = HashSet::new();
            for point in self.grid_points() {
                let mut all = [&self.sets[..], &point].concat();
                // A bonus in Python takes the place of each config's, unless it is added to that or the sweep chooses.
                let has = |key: &str| all.iter().any(|set| key_of(set) == key);
                let is_added = has(PYTHON_ADDED);
                if has(PYTHON_CODE) && !is_added {
                    all.insert(0, format!("bonus.kind={PYTHON_BONUS}"));
                }
                let resolve = |keep: &dyn Fn(&str) -> bool, has_bonus: bool| {
                    let kept = all.iter().filter(|set| keep(key_of(set))).cloned();
                    let sets: Vec<String> = kept.chain((!has_bonus).then(|| "bonus.beta=0".to_owned())).collect();
                    Config::resolve(&layers, &sets).map_err(|error| match [&layers[..], &point].concat().join(" ") {
                        which if which.is_empty() => error,
                        which => error.context(format!("with {which}")),
                    })
                };
                // This tells which bonus and rule the config uses. If it fails, the whole config gives the error.
                let untuned = resolve(&|key| !is_tuning(key), false).ok();
                let is_read = |key: &str, it: &Config| it.has_effect(key) || self.grid.iter().all(|own| own.0 != key);
                let keep = |key: &str| untuned.iter().all(|it| applies(key, it, is_added) && is_read(key, it));
                for key in all.iter().map(|set| key_of(set)) {
                    if keep(key) {
                        used.insert(key.to_owned());
                    } else if !skipped.contains_key(key) {
                        let forced = resolve(&|other| other == key || keep(other), true);
                        let refusal = forced.and_then(|config| config.refuse_unused(&[key.to_owned()])).err();
                        skipped.extend(refusal.map(|error| (key.to_owned(), error)));
                    }
                }
                let kept: Vec<String> = point.iter().filter(|set| keep(key_of(set))).cloned().collect();
                // A point that is listed twice is kept twice, to be refused as such.
                if kept.len() == point.len() || seen.insert(kept) {
                    variants.push(self.named(resolve(&keep, keep("bonus.beta"))?, &keep)?);
                }
            }
        }
        // A setting that applies to no run at all is a mistake.
        skipped.into_iter().find(|(key, _)| !used.contains(key)).map_or(Ok(variants), |(_, error)| Err(error))
    }

    /// Adds the values of the grid's keys that `apply` to a config's name. They are the checked ones, so that `1e-2` and
    /// `0.01` are one.
    fn named(&self, mut config: Config, apply: &dyn Fn(&str) -> bool) -> Result<GridConfig> {
        let (base, entries) = (config.name.clone(), config.entries());
        let keys = self.grid.iter().map(|(key, _)| key).filter(|key| apply(key));
        for (key, value) in keys.filter_map(|key| entries.iter().find(|entry| entry.0 == *key)) {
            config.name = format!("{} {}", config.name, setting(key, value));
        }
        Ok(GridConfig { config, base })
    }

    fn located(&self, layer: &str) -> String {
        let beside = self.folder.join(layer);
        if beside.is_file() { beside.to_string_lossy().into_owned() } else { layer.to_owned() }
    }

    /// Every combination of the grid's values, as `KEY=VALUE`.
    fn grid_points(&self) -> Vec<Vec<String>> {
        self.grid.iter().fold(vec![Vec::new()], |points, (key, values)| {
            let extend = |point: &Vec<String>, value| [point.clone(), vec![format!("{key}={value}")]].concat();
            points.iter().flat_map(|point| values.iter().map(|value| extend(point, value))).collect()
        })
    }
}

/// Whether a key tunes a bonus or an exploration rule, and does not choose it.
fn is_tuning(key: &str) -> bool {
    key.split_once('.')
        .is_some_and(|(section, rest)| ["bonus", "exploration", "sampler"].contains(&section) && rest != "kind")
}

/// Whether a key means anything to a config with this bonus, this exploration rule and this sampler, where a bonus in Python
/// `is_added` to any built-in one or not.
fn applies(key: &str, config: &Config, is_added: bool) -> bool {
    match key.split('.').collect::<Vec<_>>()[..] {
        ["bonus", PYTHON_BONUS, ..] if is_added => config.bonus.kind != "none",
        ["bonus", owner, _, ..] => owner == config.bonus.kind,
        ["exploration", owner, _] => owner == config.exploration.kind,
        ["sampler", owner, _] => owner == config.sampler.kind,
        ["bonus", name] => name == "kind" || config.bonus.kind != "none",
        _ => true,
    }
}

/// Gives a run its folder. A config that was run under an `earlier` name keeps that name, for its new seeds and games
/// too, so that a report takes them all as one.
fn place(config: Config, earlier: &[&EarlierConfig], out: &Path) -> Job {
    let folder = |name: &OsStr| out.join(&config.game).join(name).join(format!("seed-{}", config.seed));
    let own = folder(folder_name(&config.name).as_ref());
    match earlier.iter().find(|earlier| is_begun(&folder(&earlier.folder))).or(earlier.first()) {
        Some(earlier) if !is_begun(&own) => Job {
            folder: folder(&earlier.folder),
            config: Config { name: earlier.config.name.clone(), ..config },
            bonus_folder: None,
        },
        _ => Job { config, folder: own, bonus_folder: None },
    }
}

fn is_begun(folder: &Path) -> bool {
    folder.exists() || folder.with_extension("toml").exists()
}

/// The items, or one `None` if there are none.
fn or_default<T>(items: &[T]) -> impl Iterator<Item = Option<&T>> {
    items.iter().map(Some).chain(items.is_empty().then_some(None))
}

/// A name as one folder that is not hidden and needs no quoting.
fn folder_name(name: &str) -> String {
    let plain = |(index, character): (usize, char)| match character {
        ' ' => ',',
        '.' | '-' if index == 0 => '_',
        _ if character.is_alphanumeric() || "+-_.=".contains(character) => character,
        _ => '_',
    };
    name.char_indices().map(plain).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn jobs(text: &str) -> Result<Vec<Job>> {
        SweepFile::parse(text)?.jobs(Path::new("out"), |game| Ok(game.to_lowercase()), |_, _| Ok(None))
    }

    #[test]
    fn a_set_stands_for_its_games_and_sets_may_overlap() {
        let games = jobs("games = ['atari-3', 'Atari 5', 'Phoenix', 'pong']").unwrap();
        assert_eq!(
            Vec::from_iter(games.iter().map(|job| job.config.game.as_str())),
            ["battle_zone", "name_this_game", "double_dunk", "qbert", "phoenix", "pong"]
        );
        assert!(jobs("games = 'atari-57'\nseeds = 200").unwrap_err().to_string().contains("has 11400 runs"));
    }

    #[test]
    fn the_runs_are_the_product_of_every_list() {
        let text = "games = ['Pong', 'venture']\nconfigs = ['fast', ['thesis', 'sr-l1']]\nseeds = [4, 9]\nframes = 2M\n\
                    [grid]\nbonus.beta = ['1e-2', 1]\nlearner.batch = [8, 16, 32]";
        let jobs = jobs(text).unwrap();
        assert_eq!(jobs.len(), 2 * 2 * 2 * 2 * 3);
        assert_eq!(jobs[1].folder, Path::new("out/pong/fast,bonus.beta=0.01,learner.batch=16/seed-4"));
        assert!(jobs[..24].iter().all(|job| job.config.seed == 4));
        let last = &jobs[47].config;
        assert_eq!(last.name, "thesis+sr-l1 bonus.beta=1.0 learner.batch=32");
        assert_eq!((&*last.game, last.seed, last.frames.0, last.bonus.beta), ("venture", 9, 2_000_000, 1.0));
    }

    #[test]
    fn a_sweep_with_one_bad_run_is_refused_whole() {
        for (text, message) in [
            ("games = ['Pong', 'pong']", "would share the folder"),
            ("[grid]\nbonus.beta = [0.01, '1e-2']", "would share the folder"),
            ("[grid]\nenv.sticky = [0.25, 2]", "env.sticky=2"),
            ("[grid]\nbonus.betta = [1]", "Did you mean bonus.beta?"),
            ("[grid]\nbonus.kind = ['sr', 'typo']", "typo"),
            ("configs = ['mmc']\n[grid]\nbonus.beta = [0, 0.1]", "bonus.kind is \"none\""),
            ("[grid]\nbonus.rnd.span_updates = [1000, 5]", "bonus.kind is \"sr\""),
            ("configs = ['sr', 'rnd']\n[grid]\nbonus.rdn.span_updates = [5]", "bonus.rdn"),
            ("[grid]\nbonus.kind = ['sr', 'python']", "does not say where"),
            ("configs = 'mmc'\nbonus = 'm:C'", "no effect"),
            ("seeds = 10000\ngames = ['a', 'b']", "20000 runs, over the limit"),
        ] {
            let error = format!("{:#}", jobs(text).unwrap_err());
            assert!(error.contains(message), "{text}: {error}");
        }
    }

    #[test]
    fn a_baseline_runs_once_whatever_the_bonus_is_tuned_to() {
        let runs =
            |text| Vec::from_iter(jobs(text).unwrap().into_iter().map(|job| (job.config.name, job.config.bonus.beta)));
        let kinds = runs("[grid]\nbonus.kind = ['sr', 'none']\nbonus.beta = [0.01, 0.1]");
        assert_eq!((kinds.len(), &kinds[2]), (3, &("fast bonus.kind=none".to_owned(), 0.0)));
        let agents = runs("configs = ['mmc', 'rnd']\n[grid]\nbonus.beta = [0.01, 0.1]\nlearner.batch = [8, 16]");
        assert_eq!((agents.len(), &agents[1]), (2 + 4, &("fast+mmc learner.batch=16".to_owned(), 0.0)));
        let betas = runs("configs = ['sr', 'dqn']\nset.bonus.beta = 0.5").into_iter().map(|(_, beta)| beta);
        assert_eq!(Vec::from_iter(betas), [0.5, 0.0]);
    }

    #[test]
    fn the_keys_of_one_bonus_skip_the_others() {
        let grid = "[grid]\nbonus.kind = ['sr', 'rnd', 'none']\nbonus.rnd.span_updates = [10, 20]";
        let names: Vec<String> = jobs(grid).unwrap().into_iter().map(|job| job.config.name).collect();
        let kinds: Vec<&str> = names.iter().map(|name| name.strip_prefix("fast bonus.kind=").unwrap()).collect();
        assert_eq!(kinds, ["sr", "rnd bonus.rnd.span_updates=10", "rnd bonus.rnd.span_updates=20", "none"]);
        assert_eq!(jobs(&format!("{grid}\nbonus.beta = [0.1, 0.2]")).unwrap().len(), 2 + 4 + 1);
        assert_eq!(jobs("configs = ['sr', 'rnd', 'mmc']\nset.bonus.rnd.span_updates = 5").unwrap().len(), 3);
    }

    #[test]
    fn a_key_of_the_grid_that_has_no_effect_is_in_no_name() {
        let grid = "[grid]\nlearner.adam_epsilon = [0.1, 0.2]";
        let names = jobs(&format!("configs = ['fast', 'cpu']\n{grid}")).unwrap().into_iter().map(|job| job.config.name);
        assert_eq!(Vec::from_iter(names), ["fast", "cpu learner.adam_epsilon=0.1", "cpu learner.adam_epsilon=0.2"]);
        assert!(jobs(grid).unwrap_err().to_string().contains("would have no effect: it is for Adam"));
    }

    #[test]
    fn a_bonus_in_python_has_its_own_settings_in_the_grid() {
        let runs = |text: &str| {
            let file = format!("bonus = 'my:Icm'\n{text}\nbonus.python.args.size = [8, 'Wide']");
            let describe = |Job { config, .. }| {
                let size = config.python_bonus().map(|it| format!(" {} {} {}", it.added, it.code, it.args["size"]));
                config.bonus.kind + &size.unwrap_or_default()
            };
            Vec::from_iter(jobs(&file).unwrap().into_iter().map(describe))
        };
        assert_eq!(runs("[grid]"), ["python 0 my:Icm 8", "python 0 my:Icm \"Wide\""]);
        assert_eq!(runs("[grid]\nbonus.kind = ['none', 'python']")[..2], ["none", "python 0 my:Icm 8"]);
        let added = runs("configs = ['mmc', 'cts']\nset.bonus.python.added = 0.5\n[grid]");
        assert_eq!(added, ["none", "cts 0.5 my:Icm 8", "cts 0.5 my:Icm \"Wide\""]);
    }

    #[test]
    fn runs_keep_their_folders_as_grid_keys_come_and_go() {
        let out = tempfile::tempdir().unwrap();
        let begin = |text: &str| -> Vec<String> {
            let jobs =
                SweepFile::parse(text).unwrap().jobs(out.path(), |game| Ok(game.to_owned()), |_, _| Ok(None)).unwrap();
            jobs.iter().for_each(|job| job.prepare().unwrap());
            let folder = |job: &Job| job.folder.strip_prefix(out.path().join("montezuma_revenge")).unwrap().to_owned();
            jobs.iter().map(|job| folder(job).display().to_string()).collect()
        };
        assert_eq!(begin("seeds = 1"), ["fast/seed-0"]);
        assert_eq!(
            begin("seeds = 2\n[grid]\nbonus.beta = [0.025, 0.1]"),
            ["fast/seed-0", "fast,bonus.beta=0.1/seed-0", "fast/seed-1", "fast,bonus.beta=0.1/seed-1"]
        );
        assert_eq!(
            begin("[grid]\nlearner.fused = [true, false]\nbonus.beta = [0.1]"),
            ["fast,bonus.beta=0.1/seed-0", "fast,learner.fused=false,bonus.beta=0.1/seed-0"]
        );
        assert_eq!(begin("seeds = 1\nset.bonus.beta = 0.1\nconfigs = ['sr']"), ["fast+sr/seed-0"]);
    }

    #[test]
    fn a_name_is_one_folder() {
        assert_eq!(["..", "../a b", "-é$(x)"].map(folder_name), ["_.", "_._a,b", "_é__x_"]);
    }
}
