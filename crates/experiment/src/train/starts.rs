//! The search whose states a run begins some episodes at, and what a config records of it.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use srex_actor::Trainer;
use srex_config::{Config, StartsConfig, key_of};
use srex_runs::{SEARCH_BEST, SEARCH_SUMMARY, SearchBest, SearchSummary};
use srex_search::{FRAME_SKIP, Trajectory};

use crate::ConfigSpec;

/// The config of a run that is given a search and no config.
pub(super) const WITH_STARTS: &str = "follower";

/// A search's best trajectory, with what finding it cost.
pub struct FoundTrajectory {
    pub(super) game: String,
    trajectory: Trajectory,
    file: PathBuf,
    search_frames: u64,
}

impl FoundTrajectory {
    /// From the folder of `srex search`.
    pub fn read(folder: &Path) -> Result<FoundTrajectory> {
        let (summary, best) = (folder.join(SEARCH_SUMMARY), folder.join(SEARCH_BEST));
        ensure!(
            summary.is_file() && best.is_file(),
            "{} is not the folder of a search that has saved\nGive --starts the --out of `srex search`.",
            folder.display()
        );
        let SearchSummary { game, frames, .. } = SearchSummary::read(&summary)?;
        let SearchBest { frame_skip, score, actions, .. } = SearchBest::read(&best)?;
        ensure!(frame_skip == FRAME_SKIP, "{} has a frame skip of {frame_skip}, and not {FRAME_SKIP}", best.display());
        Ok(FoundTrajectory { game, trajectory: Trajectory { score, actions }, file: best, search_frames: frames })
    }

    /// Has `trainer` begin episodes at its states, which are found by playing it.
    pub(super) fn give_to(self, trainer: Trainer) -> Result<Trainer> {
        trainer.with_starts(self.trajectory).map_err(|error| {
            let (file, cause) = (self.file.display(), format!("{error:#}"));
            let rewrite = "If it was edited, `srex search` with its folder as --out writes it again.";
            let (cause, fix) = cause.split_once('\n').unwrap_or((&cause, rewrite));
            anyhow!("{file} cannot be used: {cause}\n{fix}")
        })
    }

    /// `spec` with the settings that name this trajectory.
    pub(super) fn record_in(&self, spec: ConfigSpec) -> ConfigSpec {
        let Trajectory { score, actions } = &self.trajectory;
        spec.set(TRAJECTORY, format_args!("{score}-{:08x}", crc32fast::hash(actions)))
            .set(SEARCH_FRAMES, self.search_frames)
    }
}

const TRAJECTORY: &str = "starts.trajectory";
const SEARCH_FRAMES: &str = "starts.search_frames";

/// `spec`, for a run that comes after one with the config `earlier`, unless it says otherwise. Weights that have
/// learned from a search stay marked. A run that `has_its_state` also goes on with its trajectory.
pub(super) fn inherit_starts(spec: ConfigSpec, earlier: &Config, has_its_state: bool) -> ConfigSpec {
    let StartsConfig { trajectory, search_frames, .. } = &earlier.starts;
    let inherited = [
        (TRAJECTORY, if has_its_state { trajectory.clone() } else { String::new() }),
        (SEARCH_FRAMES, search_frames.0.to_string()),
    ];
    let is_given = |key: &str| spec.sets.iter().any(|set| key_of(set) == key);
    let missing =
        Vec::from_iter(inherited.into_iter().filter(|(key, _)| earlier.is_trained_with_restores() && !is_given(key)));
    missing.into_iter().fold(spec, |spec, (key, value)| spec.set(key, value))
}

/// Refuses a config that names a trajectory which is neither `given` nor in a checkpoint of the config `saved`, and a
/// trajectory of another game.
pub(super) fn check_starts(config: &Config, given: Option<&FoundTrajectory>, saved: Option<&Config>) -> Result<()> {
    let named = &config.starts.trajectory;
    ensure!(
        !config.starts.guided || !named.is_empty(),
        "this agent is guided along a search's route, and is given none\nName the search's folder: --starts DIR"
    );
    match given {
        Some(FoundTrajectory { game, .. }) => {
            ensure!(*game == config.game, "the search is of {game}, but the run is of {}", config.game)
        }
        None => ensure!(
            named.is_empty() || saved.is_some_and(|saved| saved.starts.trajectory == *named),
            "this run begins episodes at a search's states, and has not saved them yet\nName the search's folder: --starts DIR"
        ),
    }
    Ok(())
}
