//! The table that papers give: human-normalised scores by game, above the estimates across the games.

use std::collections::BTreeMap;

use srex_input::format_count;
use srex_plot::Table;

use super::across::{AcrossGames, Aggregate};
use super::dopamine;
use super::estimates::shown_metrics;
use super::group::Group;
use super::scores::{ScoreRow, row_among};
use super::section::{Layout, ReportSection, ReportTable};
use super::tables::{Marks, estimate_cell};
use crate::games::Anchors;

/// The section, if some agent has an aggregate. `source` says what the runs' scores are the means of.
pub fn section(across: &AcrossGames, groups: &[Group], rows: &[ScoreRow], source: &str) -> Option<ReportSection> {
    let (own, published) = across.compared();
    let frames = own.first()?.point.frames;
    let columns = || own.iter().chain(&published).copied();
    let mut header = ["Game", "Random", "Human"].map(String::from).to_vec();
    header.extend(columns().map(|column| column.title_beside(frames)));
    let (mut table, mut marks) = (Table { numeric: 1..header.len(), header, rows: Vec::new() }, Marks::default());

    let shown = groups.iter().filter(|group| own.iter().any(|column| column.games.contains(&group.game)));
    for (game, title) in BTreeMap::from_iter(shown.map(|group| (&group.game, &group.game_title))) {
        let anchors = Anchors::of(game)?;
        let of_runs = |column: &&Aggregate| {
            let group = groups.iter().find(|it| it.game == *game && it.agent.place == column.agent.place)?;
            let row = row_among(rows, group, frames)?;
            Some(marks.after(format!("{:.3}", row.human_normalised?), &row.marks))
        };
        let of_dopamine = |column: &&Aggregate| {
            let score = dopamine::score(game, &column.agent.config, column.point.frames)?;
            column.games.contains(game).then(|| format!("{:.3}", anchors.normalise(score)))
        };
        let scores = own.iter().map(of_runs).chain(published.iter().map(of_dopamine)).map(Option::unwrap_or_default);
        table.push(title, [anchors.random, anchors.human].map(|score| format!("{score:.1}")).into_iter().chain(scores));
    }

    let games = table.rows.len();
    let mut add = |name: &str, cells: Vec<String>| table.push(name, [vec![String::new(); 2], cells].concat());
    add("Games", columns().map(|column| marks.after(column.games.len().to_string(), &column.marks)).collect());
    for metric in shown_metrics(columns().map(|column| &column.point.estimates)) {
        add(metric.title, columns().map(|column| estimate_cell(&column.point.estimates, metric, true)).collect());
    }
    let legend = format!(
        "Random and Human are the game's scores that count as 0 and 1. An agent has the mean over its seeds of {source}. \
         Brackets hold 95% intervals, which need two seeds in every game.{}",
        marks.legend()
    );
    let mut paragraphs = vec![legend];
    paragraphs.extend((!published.is_empty()).then(|| dopamine::LEGEND.to_owned()));
    let title = format!("Human-normalised scores at {} frames", format_count(frames.0));
    let tables = vec![ReportTable { footer: Some(games), ..ReportTable::new(table, Layout::Agents { labels: 1 }) }];
    Some(ReportSection { tables, file: Some("report-normalised.tex"), ..ReportSection::new(&title, paragraphs) })
}
