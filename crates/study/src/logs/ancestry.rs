//! The run or the weights that a run began from, as its `origin.json` says.

use std::path::Path;

use anyhow::{Context, Result};
use srex_config::{Config, Frames};
use srex_runs::{Origin, OriginKind};

use super::configs::{Settings, learning_settings, parse_config};

/// How many sources of sources are followed. Only folders that were moved about can form a ring.
const MAX_GENERATIONS: usize = 100;

#[derive(Debug)]
pub struct Ancestry {
    /// Whether it took its source's whole state and logs, and not only the weights.
    pub is_fork: bool,
    /// The source's path, as it was typed.
    pub source: String,
    /// The frames that the source had trained for.
    pub frames: Frames,
    /// What the source was trained with.
    pub config: Config,
    /// The seed, the game and the settings of the earliest ancestor that can still be traced. They tell one run from
    /// another, wherever its folder lay.
    pub root: (u64, String, Settings),
}

impl Ancestry {
    /// `None` for a run that began from nothing.
    pub fn read(folder: &Path) -> Result<Option<Ancestry>> {
        let Some(origin) = Origin::read(folder)? else { return Ok(None) };
        let config = parse_config(&origin.config).with_context(|| format!("in the origin of {}", folder.display()))?;
        let line = std::iter::successors(Some(origin.clone()), |origin| {
            // The source of `--init` may be a run's weights file, or one in its `milestones/`.
            let run = Path::new(&origin.path).ancestors().find(|path| !path.is_file() && !path.ends_with("milestones"));
            Origin::read(run?).ok()?
        });
        let root = line.take(MAX_GENERATIONS).filter_map(|origin| parse_config(&origin.config).ok()).last();
        let root = root.as_ref().unwrap_or(&config);
        Ok(Some(Ancestry {
            is_fork: origin.kind == OriginKind::Fork,
            source: origin.given,
            frames: Frames(origin.frames),
            root: (root.seed, root.game.clone(), learning_settings(root)),
            config,
        }))
    }
}
