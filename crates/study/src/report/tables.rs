//! The cells of a report's tables.

use std::collections::BTreeMap;

use srex_input::format_count;
use srex_plot::Table;

use super::across::{Aggregate, Improvement};
use super::evaluations::EvaluationRow;
use super::overview::OverviewScore;
use super::published::PublishedScore;
use super::scores::ScoreRow;
use super::section::ReportTable;
use super::titles::published_title;

/// The table of games by agents, and the sentences below it.
pub fn overview(scores: &[OverviewScore]) -> (ReportTable, Vec<String>) {
    let agents: BTreeMap<usize, &str> = scores.iter().map(|it| (it.row.agent.place, &*it.row.agent.title)).collect();
    let header: Vec<&str> = ["Game", "Frames"].into_iter().chain(agents.values().copied()).collect();
    let mut table = Table { numeric: 1..header.len(), ..Table::new(&header) };
    let (mut bold, mut marks) = (Vec::new(), Vec::new());
    for game in scores.chunk_by(|a, b| a.row.game == b.row.game) {
        let frames = game.iter().find(|score| score.compared).map(|score| format_count(score.row.frames.0));
        let mut cells = vec![frames.unwrap_or_default()];
        let is_scoreless = game.iter().all(|score| score.row.mean == 0.0);
        for place in agents.keys() {
            let score = game.iter().find(|score| score.row.agent.place == *place);
            bold.extend(score.filter(|score| score.best).map(|_| (table.rows.len(), cells.len() + 1)));
            cells.push(score.map(|score| with_letters(&score.row, is_scoreless, &mut marks)).unwrap_or_default());
        }
        table.push(&game[0].row.game_title, cells);
    }
    let seeds = || scores.iter().map(|score| score.row.seeds);
    let over = match (seeds().min().unwrap_or(0), seeds().max().unwrap_or(0)) {
        (1, 1) => "The score of one seed.".to_owned(),
        (least, most) if least == most => format!("The mean (standard deviation) over {most} seeds."),
        (least, most) => format!("The mean (standard deviation) over {least} to {most} seeds."),
    };
    let notes = marks.iter().enumerate().map(|(index, mark)| format!(" [{}] {mark}.", letter(index)));
    (ReportTable { table, bold, is_overview: true }, vec![over + &notes.collect::<String>()])
}

/// A score with a letter for each of its marks, which join those `seen` so far. In a game that
/// `is_scoreless` for every agent, only the distinct frames tell them apart.
fn with_letters<'a>(row: &'a ScoreRow, is_scoreless: bool, seen: &mut Vec<&'a String>) -> String {
    seen.extend(Vec::from_iter(row.marks.iter().filter(|mark| !seen.contains(mark))));
    let letters = Vec::from_iter((0..seen.len()).filter(|&index| row.marks.contains(seen[index])).map(letter));
    let mut score = with_sd(row.mean, row.sd);
    score.extend(row.distinct_frames.filter(|_| is_scoreless).map(|count| format!(", {count:.0} distinct frames")));
    if letters.is_empty() { score } else { format!("{score} [{}]", letters.join(",")) }
}

/// a to z, then aa to zz, and so on.
fn letter(index: usize) -> String {
    char::from(b'a' + (index % 26) as u8).to_string().repeat(index / 26 + 1)
}

pub fn game(rows: &[&ScoreRow]) -> Table {
    let cells = |row: &&ScoreRow| {
        // A published score names its agent, unless the row's title does.
        let published = row.published.map(|score| {
            let title = published_title(&score.agent);
            let is_named = row.agent.title.starts_with(title.trim_end_matches(')'));
            if is_named { with_sd(score.mean, score.sd) } else { with_agent(score) }
        });
        [
            row.agent.title.clone(),
            format_count(row.frames.0),
            row.seeds.to_string(),
            with_sd(row.mean, row.sd),
            published.unwrap_or_default(),
            if row.seeds > 1 { with_interval(row.iqm, row.iqm_interval, 1) } else { String::new() },
            row.rooms_found.map(|rooms| format!("{rooms:.1}")).unwrap_or_default(),
            row.distinct_frames.map(|count| format!("{count:.0}")).unwrap_or_default(),
            row.all_marks(),
        ]
    };
    let header =
        ["Agent", "Frames", "Seeds", "Mean (sd)", "Published", "IQM [95%]", "Rooms", "Distinct frames", "Marks"];
    Table::compact(header, 1..8, rows.iter().map(cells).collect())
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

pub fn aggregates(aggregates: &[Aggregate]) -> Table {
    let cells = |Aggregate { agent, games, point, marks }: &Aggregate| {
        let (frames, iqm) = (format_count(point.frames.0), with_interval(point.iqm, point.iqm_interval, 3));
        [agent.title.clone(), frames, games.len().to_string(), point.runs.to_string(), iqm, marks.join("; ")]
    };
    let header = ["Agent", "Frames", "Games", "Runs", "Human-normalised IQM [95%]", "Marks"];
    Table::compact(header, 1..5, aggregates.iter().map(cells).collect())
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

fn with_sd(mean: f64, sd: Option<f64>) -> String {
    sd.map_or_else(|| format!("{mean:.1}"), |sd| format!("{mean:.1} ({sd:.1})"))
}

fn with_interval(value: f64, interval: Option<[f64; 2]>, digits: usize) -> String {
    match interval {
        Some([low, high]) => format!("{value:.digits$} [{low:.digits$}, {high:.digits$}]"),
        None => format!("{value:.digits$}"),
    }
}
