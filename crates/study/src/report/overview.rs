//! Each agent's one score in each game, for the table that opens a report.

use serde::Serialize;
use srex_config::Frames;
use srex_input::format_count;

use super::group::Group;
use super::scores::{ScoreRow, common_point, end, row_among};

#[derive(Debug, Serialize)]
pub struct OverviewScore {
    #[serde(flatten)]
    pub row: ScoreRow,
    /// Whether it stands at the frames at which its game's agents are compared.
    pub compared: bool,
    /// Whether no agent compared under its protocol has a higher mean to one decimal, and one has a lower.
    pub best: bool,
}

/// The scores by game, and then by agent. `groups` must be in that order.
pub fn overview(groups: &[Group], rows: &[ScoreRow]) -> Vec<OverviewScore> {
    let games = groups.chunk_by(|a, b| a.game == b.game);
    games.filter_map(|groups| Some(of_game(groups, rows, common_point(groups)?))).flatten().collect()
}

/// The scores of one game's groups, which are compared at `frames`.
pub fn of_game(groups: &[Group], rows: &[ScoreRow], frames: Frames) -> Vec<OverviewScore> {
    let score = |group: &Group| {
        let mut row = row_among(rows, group, frames).or_else(|| row_among(rows, group, end(group)?))?;
        let compared = row.frames == frames;
        if !compared {
            row.marks.insert(0, format!("at {} frames, and so not compared", format_count(row.frames.0)));
        }
        Some(OverviewScore { row, compared, best: false })
    };
    let mut scores: Vec<OverviewScore> = groups.iter().filter_map(score).collect();
    let shown = |score: &OverviewScore| format!("{:.1}", score.row.mean).parse::<f64>().expect("it is a number");
    for index in 0..scores.len() {
        let own = &scores[index];
        let rivals =
            || scores.iter().filter(|other| other.compared && other.row.protocol == own.row.protocol).map(shown);
        let leads = rivals().all(|mean| mean <= shown(own)) && rivals().any(|mean| mean < shown(own));
        scores[index].best = own.compared && leads;
    }
    scores
}
