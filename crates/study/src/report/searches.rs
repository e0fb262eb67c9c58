//! The results of `srex search`. A search restores states and has no sticky actions, and its score is the best of many
//! tries. So searches have a section of their own, and are in no table or figure of agents.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use srex_plot::Table;
use srex_runs::{SEARCH_SUMMARY, SearchSummary};

use super::map;
use super::section::{Figure, ReportSection};
use crate::logs::{Failures, ReadOptions, RoomLog};

const TITLE: &str = "Trajectories found by search";
const CAUTION: &str = "Each score is that of one sequence of actions, found by restoring the emulator's state and played \
                       with no sticky actions. It does not compare with an agent's.";

#[derive(Serialize)]
pub struct SearchRow {
    /// The kind of its score.
    kind: &'static str,
    #[serde(flatten)]
    summary: SearchSummary,
    #[serde(skip)]
    game_title: String,
    #[serde(skip)]
    file: PathBuf,
}

impl SearchRow {
    /// By game, and then by seed.
    pub fn read_all(files: Vec<PathBuf>, options: &ReadOptions, failures: &mut Failures) -> Vec<SearchRow> {
        let read = |file: &Path| -> Result<SearchRow> {
            let mut summary = SearchSummary::read(file)?;
            summary.game = (options.lookup)(&summary.game)?;
            Ok(SearchRow { kind: "trajectory", game_title: (options.title)(&summary.game), summary, file: file.into() })
        };
        let readable = |file: PathBuf| read(&file).map_err(|error| failures.push((file, error))).ok();
        let mut rows = Vec::from_iter(files.into_iter().filter_map(readable));
        rows.sort_by_key(|row| (row.summary.game.clone(), row.summary.seed));
        rows
    }
}

/// The table of searches, and if it is `illustrated` a map of each game's.
pub fn section(rows: &[SearchRow], illustrated: bool) -> ReportSection {
    let header = ["Game", "Seed", "Frames", "Best trajectory", "Rooms", "Minutes"];
    let mut table = Table { numeric: 1..header.len(), ..Table::new(&header) };
    for SearchRow { summary: SearchSummary { seed, frames, score, rooms, seconds, .. }, game_title, .. } in rows {
        let (frames, minutes) = (format!("{:.1}M", *frames as f64 / 1e6), format!("{:.1}", seconds / 60.0));
        let rooms = rooms.map(|rooms| rooms.to_string()).unwrap_or_default();
        table.push(game_title, [seed.to_string(), frames, score.to_string(), rooms, minutes]);
    }
    let figure = |rows: &[SearchRow]| {
        let (game, files) = (&rows[0].summary.game, Vec::from_iter(rows.iter().map(|row| row.file.as_path())));
        Some(Figure::wide(format!("{game}-search-map"), draw(game, &files)?))
    };
    let games = rows.chunk_by(|a, b| a.summary.game == b.summary.game).filter(|_| illustrated);
    let mut section = ReportSection::new(TITLE, vec![CAUTION.to_owned()]);
    section.add_tables([table]);
    section.figures.extend(games.filter_map(figure));
    section
}

/// The map of the search in `folder` as SVG, in a game that has rooms.
pub fn search_map(game: &str, folder: &Path) -> Option<String> {
    draw(game, &[&folder.join(SEARCH_SUMMARY)]).map(|[wide, _]| wide)
}

/// A room whose files cannot be read is left off the map.
fn draw(game: &str, summaries: &[&Path]) -> Option<[String; 2]> {
    let rooms = RoomLog::read(summaries.iter().copied(), &mut Vec::new());
    map::draw(game, "search that restores states", &rooms, summaries.len())
}
