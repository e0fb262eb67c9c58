//! One run as a report sees it: what it is, how far it got and what it logged.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use srex_config::{Config, Frames, MAX_FILE_BYTES, parse_toml};
use srex_input::{Sheet, read_text};
use srex_runs::Status;

use super::{CONFIG, Episodes};
use crate::GameLookup;

/// How to tell the game of a log that has no `config.toml`.
pub struct Naming {
    pub lookup: GameLookup,
    /// The id that the user gave, if any. Otherwise the log's path may name the game.
    pub game: Option<String>,
}

#[derive(Debug)]
pub struct LoggedRun {
    pub log: PathBuf,
    /// Its `frames` is the run's budget.
    pub config: Config,
    /// For a log with no config: the folder that it shares with other seeds of its kind, less any game's name.
    pub family: Option<PathBuf>,
    pub episodes: Episodes,
    /// The frames that the run is known to have played, up to its budget.
    pub reached: Frames,
}

/// How often the player stood at a place in Montezuma's Revenge. The coordinates are those of the game's RAM.
pub struct Visits {
    pub room: u64,
    pub x: u64,
    pub y: u64,
    pub count: u64,
}

impl LoggedRun {
    /// The game of a log that does not say which it is.
    pub const UNKNOWN_GAME: &str = "unknown";

    /// Reads an episode log, and the `config.toml` and `status.json` beside it.
    pub fn read(log: &Path, naming: &Naming) -> Result<LoggedRun> {
        let folder = log.parent().unwrap_or(Path::new(""));
        // The status is read first, so that the log of a live run is never behind it.
        let status = Status::read(folder)?;
        let episodes = Episodes::read(log)?;
        let path = folder.join(CONFIG);
        let (mut config, family) = if path.exists() {
            let text = read_text(&path, "config", MAX_FILE_BYTES)?;
            (stated_config(&text, &episodes, naming).with_context(|| format!("in {}", path.display()))?, None)
        } else {
            ensure!(
                episodes.original || log.ends_with(super::ORIGINAL),
                "{} has no {CONFIG} beside it\nWrite one that names at least the game, as in: game = \"venture\"",
                log.display()
            );
            let (game, family) = from_path(folder, naming);
            (Config { game, ..original_config() }, Some(family))
        };
        let reached = match status {
            Some(status) => Frames(status.frames).max(episodes.last()).min(config.frames),
            None => {
                // A log that goes well past the budget shows that the budget was another.
                if episodes.last().0 > config.frames.0 + config.frames.0 / 100 {
                    config.frames = episodes.last();
                }
                let marks = config.checkpoint.milestones.iter().copied().chain([config.frames]);
                let under_way = Frames(config.actor.envs as u64 * u64::from(config.env.max_episode_frames));
                let covered = marks.filter(|mark| episodes.cover(*mark, under_way));
                covered.fold(episodes.last(), Frames::max).min(config.frames)
            }
        };
        Ok(LoggedRun { log: log.to_owned(), config, family, episodes, reached })
    }

    pub fn finished(&self) -> bool {
        self.reached >= self.config.frames
    }

    /// The run's folder or, for a log under a name of the user's, the log.
    pub fn place(&self) -> &Path {
        let usual = self.log.ends_with(super::EPISODES) || self.log.ends_with(super::ORIGINAL);
        self.log.parent().filter(|folder| usual && folder.file_name().is_some()).unwrap_or(&self.log)
    }

    /// The run's `positions.csv`, or nothing.
    pub fn visits(&self) -> Result<Vec<Visits>> {
        let path = self.log.with_file_name("positions.csv");
        if !path.exists() {
            return Ok(Vec::new());
        }
        let text = read_text(&path, "list of positions", 100_000_000)?;
        let sheet = Sheet::find(&text, &["room", "x", "y", "visits"]).context("its header is not room,x,y,visits");
        let visits = sheet.and_then(|sheet| {
            sheet.lines(|line| {
                Ok(Visits {
                    room: line.count("room")?,
                    x: line.count("x")?,
                    y: line.count("y")?,
                    count: line.count("visits")?,
                })
            })
        });
        visits.with_context(|| format!("in {}", path.display()))
    }
}

fn original_config() -> Config {
    Config { name: "original".to_owned(), ..Config::default() }
}

fn stated_config(text: &str, episodes: &Episodes, naming: &Naming) -> Result<Config> {
    let mut config = Config::from_toml(text)?;
    config.game = (naming.lookup)(&config.game)?;
    if episodes.original && !parse_toml(text)?.contains_key("name") {
        config.name = original_config().name;
    }
    Ok(config)
}

/// The game that a folder such as `sr/venture/seed1` or `sr/venture_1` names, and its family: here `sr`.
fn from_path(folder: &Path, naming: &Naming) -> (String, PathBuf) {
    let game_of = |name: &std::ffi::OsStr| {
        let name = name.to_str()?;
        let ends = std::iter::once(name.len()).chain(name.rmatch_indices(['_', '-', '.']).map(|(at, _)| at));
        ends.into_iter().find_map(|end| (naming.lookup)(&name[..end]).ok())
    };
    let game = naming.game.clone().or_else(|| folder.iter().rev().find_map(game_of));
    let above = folder.parent().unwrap_or(folder);
    let family = above.iter().filter(|name| name.to_str().is_none_or(|name| (naming.lookup)(name).is_err())).collect();
    (game.unwrap_or_else(|| LoggedRun::UNKNOWN_GAME.to_owned()), family)
}
