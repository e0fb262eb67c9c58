//! The cells of a report's tables.

use std::collections::BTreeMap;

use srex_input::format_count;
use srex_plot::Table;

use super::across::{Aggregate, Improvement};
use super::estimates::{Estimates, IQM, Metric, shown_metrics};
use super::evaluations::EvaluationRow;
use super::overview::OverviewScore;
use super::published::PublishedScore;
use super::scores::ScoreRow;
use super::section::{Layout, ReportTable};
use super::titles::published_title;

/// The marks of a table's cells, each of which has a letter.
#[derive(Default)]
pub struct Marks(Vec<String>);

impl Marks {
    /// A cell's text, and then a letter for each of its marks.
    pub fn after(&mut self, text: String, marks: &[String]) -> String {
        self.0.extend(Vec::from_iter(marks.iter().filter(|mark| !self.0.contains(mark)).cloned()));
        let letters = Vec::from_iter((0..self.0.len()).filter(|&index| marks.contains(&self.0[index])).map(letter));
        if letters.is_empty() { text } else { format!("{text} [{}]", letters.join(",")) }
    }

    /// A sentence for each letter, with a space before each.
    pub fn legend(&self) -> String {
        self.0.iter().enumerate().map(|(index, mark)| format!(" [{}] {mark}.", letter(index))).collect()
    }
}

/// The table of games by agents, and the sentences below it. `source` follows the first of those.
pub fn overview(scores: &[OverviewScore], source: &str) -> (ReportTable, Vec<String>) {
    let agents: BTreeMap<usize, &str> = scores.iter().map(|it| (it.row.agent.place, &*it.row.agent.title)).collect();
    let header: Vec<&str> = ["Game", "Frames"].into_iter().chain(agents.values().copied()).collect();
    let mut table = Table { numeric: 1..header.len(), ..Table::new(&header) };
    let (mut bold, mut marks) = (Vec::new(), Marks::default());
    for game in scores.chunk_by(|a, b| a.row.game == b.row.game) {
        let frames = game.iter().find(|score| score.compared).map(|score| format_count(score.row.frames.0));
        let mut cells = vec![frames.unwrap_or_default()];
        let is_scoreless = game.iter().all(|score| score.row.mean == 0.0);
        for place in agents.keys() {
            let score = game.iter().find(|score| score.row.agent.place == *place);
            bold.extend(score.filter(|score| score.best).map(|_| (table.rows.len(), cells.len() + 1)));
            cells.push(
                score
                    .map(|score| marks.after(overview_cell(&score.row, is_scoreless), &score.row.marks))
                    .unwrap_or_default(),
            );
        }
        table.push(&game[0].row.game_title, cells);
    }
    let seeds = || scores.iter().map(|score| score.row.seeds);
    let over = match (seeds().min().unwrap_or(0), seeds().max().unwrap_or(0)) {
        (1, 1) => "The score of one seed.".to_owned(),
        (least, most) if least == most => format!("The mean (standard deviation) over {most} seeds."),
        (least, most) => format!("The mean (standard deviation) over {least} to {most} seeds."),
    };
    let table = ReportTable { bold, ..ReportTable::new(table, Layout::Agents { labels: 2 }) };
    (table, vec![over + source + &marks.legend()])
}

/// In a game that `is_scoreless` for every agent, only the distinct frames tell them apart.
fn overview_cell(row: &ScoreRow, is_scoreless: bool) -> String {
    let mut score = with_sd(row.mean, row.sd);
    score.extend(row.distinct_frames.filter(|_| is_scoreless).map(|count| format!(", {count:.0} distinct frames")));
    score
}

/// a to z, then aa to zz, and so on.
fn letter(index: usize) -> String {
    char::from(b'a' + (index % 26) as u8).to_string().repeat(index / 26 + 1)
}

/// A row's published score. It names its agent, unless the row's title does.
pub fn published_cell(row: &ScoreRow) -> Option<String> {
    let score = row.published?;
    let is_named = row.agent.title.starts_with(published_title(&score.agent).trim_end_matches(')'));
    Some(if is_named { with_sd(score.mean, score.sd) } else { with_agent(score) })
}

pub fn game(rows: &[&ScoreRow]) -> Table {
    let cells = |row: &&ScoreRow| {
        [
            row.agent.title.clone(),
            format_count(row.frames.0),
            row.seeds.to_string(),
            with_sd(row.mean, row.sd),
            published_cell(row).unwrap_or_default(),
            if row.seeds > 1 { with_interval(row.iqm, row.iqm_interval, 1) } else { String::new() },
            row.human_normalised.map(|score| format!("{score:.3}")).unwrap_or_default(),
            row.rooms_found.map(|rooms| format!("{rooms:.1}")).unwrap_or_default(),
            row.distinct_frames.map(|count| format!("{count:.0}")).unwrap_or_default(),
            Vec::from_iter(row.all_marks()).join("; "),
        ]
    };
    let header = [
        "Agent",
        "Frames",
        "Seeds",
        "Mean (sd)",
        "Published",
        "IQM [95%]",
        "Normalised",
        "Rooms",
        "Distinct frames",
        "Marks",
    ];
    Table::compact(header, 1..9, rows.iter().map(cells).collect())
}

pub fn evaluations(rows: &[&EvaluationRow]) -> Table {
    let cells = |row: &&EvaluationRow| {
        [
            row.agent.title.clone(),
            format_count(row.frames.0),
            row.settings.epsilon.to_string(),
            row.settings.episodes_per_run.to_string(),
            row.settings.seed.map(|seed| seed.to_string()).unwrap_or_default(),
            row.seeds.to_string(),
            with_sd(row.mean, row.sd),
            row.rooms.map(|rooms| format!("{rooms:.1}")).unwrap_or_default(),
            row.settings.changes.clone(),
            row.marks.join("; "),
        ]
    };
    let header =
        ["Evaluation of", "Frames", "ε", "Episodes", "Seed", "Runs", "Mean (sd)", "Rooms an episode", "Under", "Marks"];
    Table::compact(header, 1..8, rows.iter().map(cells).collect())
}

/// The aggregates by frames, with those of the runs first at each. There is room for one interval in a row.
pub fn aggregates(own: &[Aggregate], published: &[Aggregate]) -> Table {
    let mut all = Vec::from_iter(own.iter().chain(published));
    all.sort_by_key(|aggregate| aggregate.point.frames);
    let metrics = shown_metrics(all.iter().map(|aggregate| &aggregate.point.estimates));
    let titles = metrics.iter().map(|&it| if it == IQM { "Human-normalised IQM [95%]" } else { it.title });
    let header = Vec::from_iter(["Agent", "Frames", "Games", "Runs"].into_iter().chain(titles).chain(["Marks"]));
    let mut table = Table { numeric: 1..header.len() - 1, ..Table::new(&header) };
    for Aggregate { agent, games, point, marks, .. } in all {
        let counts = [format_count(point.frames.0), games.len().to_string(), point.runs.to_string()];
        let estimates = metrics.iter().map(|&metric| estimate_cell(&point.estimates, metric, metric == IQM));
        table.push(&agent.title, counts.into_iter().chain(estimates).chain([marks.join("; ")]));
    }
    table.without_empty_columns()
}

pub fn estimate_cell(estimates: &Estimates, metric: Metric, has_interval: bool) -> String {
    estimates.get(metric).map(|it| with_interval(it.value, it.interval.filter(|_| has_interval), 3)).unwrap_or_default()
}

pub fn improvements(improvements: &[Improvement]) -> Table {
    let cells = |pair: &Improvement| {
        let (games, probability) = (pair.games.len().to_string(), with_interval(pair.probability, pair.interval, 2));
        let title = format!("{} over {}", pair.agent.title, pair.over.title);
        [title, format_count(pair.frames.0), games, probability, pair.marks.join("; ")]
    };
    let header = ["Improvement of", "Frames", "Games", "Probability [95%]", "Marks"];
    Table::compact(header, 1..4, improvements.iter().map(cells).collect())
}

pub fn with_agent(score: &PublishedScore) -> String {
    format!("{} {}", published_title(&score.agent), with_sd(score.mean, score.sd))
}

pub fn with_sd(mean: f64, sd: Option<f64>) -> String {
    sd.map_or_else(|| format!("{mean:.1}"), |sd| format!("{mean:.1} ({sd:.1})"))
}

fn with_interval(value: f64, interval: Option<[f64; 2]>, digits: usize) -> String {
    match interval {
        Some([low, high]) => format!("{value:.digits$} [{low:.digits$}, {high:.digits$}]"),
        None => format!("{value:.digits$}"),
    }
}
