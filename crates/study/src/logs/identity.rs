//! Which agent, game and settings a run had, and how much of that is known and not assumed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use srex_config::{Config, MAX_FILE_BYTES, flatten, parse_toml};
use srex_input::read_text;
use srex_runs::LastSave;

use super::configs::parse_config;
use super::layout;
use super::names::{CONFIG, ORIGINAL, is_called};
use super::options::{GameLookup, ReadOptions};

/// The game of a run, if neither its files, its path nor the user names one.
pub const UNKNOWN_GAME: &str = "unknown";
/// The name of the agent in a log of the thesis's own code.
const ORIGINAL_NAME: &str = "original";

/// The program that wrote a log.
#[derive(PartialEq)]
pub enum LogSource {
    /// srex, or one that writes its `episodes.csv`.
    Srex,
    /// The code that produced the thesis's results.
    Original,
    /// Stable-Baselines3, with the id of the game if its log names one.
    Monitor(Option<String>),
}

pub struct Identity {
    /// Keys that the run does not state have their defaults.
    pub config: Config,
    /// The keys that the run does state.
    stated: Vec<String>,
    /// For a run that states no name: the part of its path that it shares with the other seeds of its agent.
    pub family: Option<PathBuf>,
    /// Whether the game is known.
    has_game: bool,
    /// What a reader must know, each to follow the run's path in a sentence.
    pub remarks: Vec<String>,
}

impl Identity {
    /// From the run's last save and its `config.toml`. A log in another program's format needs neither.
    pub fn read(log: &Path, source: &LogSource, saved: Option<&LastSave>, options: &ReadOptions) -> Result<Identity> {
        let logged = if let LogSource::Monitor(game) = source { game.as_deref() } else { None };
        let (lookup, in_path) = (options.lookup, layout::game(log, options.lookup));
        let given = logged.or(options.game.as_deref()).or(in_path.as_deref());
        let path = log.with_file_name(CONFIG);
        let file = path.exists().then(|| {
            let text = read_text(&path, "config", MAX_FILE_BYTES)?;
            Identity::parse(&text, given, lookup).with_context(|| format!("in {}", path.display()))
        });
        let in_save = || format!("in the config that {} saved", path.with_file_name("").display());
        let trained =
            saved.map(|saved| Identity::parse(&saved.config, given, lookup).with_context(in_save)).transpose()?;
        let mut identity = match (trained, file) {
            (Some(trained), Some(Ok(file))) => trained.beside(file),
            (Some(trained), Some(Err(error))) => {
                let remark = format!("counts with its checkpoint's config, as its own cannot be read: {error:#}");
                Identity { remarks: vec![remark], ..trained }
            }
            (Some(trained), None) => trained,
            (None, Some(file)) => file?,
            (None, None) => {
                ensure!(
                    *source != LogSource::Srex || is_called(log, ORIGINAL),
                    "{} has no {CONFIG} beside it\nWrite one that names at least the game, as in: game = \"venture\"",
                    log.display()
                );
                Identity::of_bare_log(given)
            }
        };
        if !identity.has_game {
            identity.remarks.push("does not say which game it played: name it with --game".to_owned());
        }
        if !identity.states("name") {
            identity.family = Some(layout::family(log, identity.states("seed"), lookup));
            match source {
                LogSource::Monitor(_) => identity.config.name = "sb3".to_owned(),
                LogSource::Original => identity.config.name = ORIGINAL_NAME.to_owned(),
                LogSource::Srex => {}
            }
        }
        Ok(identity)
    }

    fn parse(text: &str, given: Option<&str>, lookup: GameLookup) -> Result<Identity> {
        let mut config = parse_config(text)?;
        let stated: Vec<String> = flatten(parse_toml(text)?).into_iter().map(|(key, _)| key).collect();
        let own = stated.iter().any(|key| key == "game").then_some(config.game.as_str());
        let named = own.or(given).map(lookup).transpose()?;
        let has_game = named.is_some();
        config.game = named.unwrap_or_else(|| UNKNOWN_GAME.to_owned());
        Ok(Identity { config, stated, family: None, has_game, remarks: Vec::new() })
    }

    fn of_bare_log(game: Option<&str>) -> Identity {
        let (has_game, game) = (game.is_some(), game.unwrap_or(UNKNOWN_GAME).to_owned());
        let config = Config { name: ORIGINAL_NAME.to_owned(), game, ..Config::default() };
        Identity { config, stated: Vec::new(), family: None, has_game, remarks: Vec::new() }
    }

    /// The settings that the run was trained with. Only the name and the budget come from `file`, since a user may
    /// change those.
    fn beside(mut self, file: Identity) -> Identity {
        if self.config == file.config {
            return self;
        }
        let changes = self.config.changes(&file.config).into_iter();
        let edits = changes.filter(|it| Config::affects_learning(&it.key) && file.states(&it.key));
        let edits = Vec::from_iter(edits.filter_map(|it| Some(format!("{} = {}, not {}", it.key, it.old?, it.new?))));
        if !edits.is_empty() {
            let edits = edits.join("; ");
            self.remarks.push(format!("has an edited {CONFIG}, so it counts with its checkpoint's values: {edits}"));
        }
        if file.states("name") && file.config.name != self.config.name {
            let old = std::mem::replace(&mut self.config.name, file.config.name.clone());
            self.remarks.push(format!("is called {} in its {CONFIG}, but {old} in its checkpoint", file.config.name));
        }
        if file.states("frames") {
            self.config.frames = file.config.frames;
        }
        self
    }

    pub fn states(&self, key: &str) -> bool {
        self.stated.iter().any(|stated| stated == key)
    }

    /// Whether the config describes the agent and the game. One that leaves out `bonus.kind`, as another program's
    /// would, has the default agent's settings only for want of others.
    pub fn is_described(&self) -> bool {
        self.has_game && self.states("bonus.kind")
    }
}
