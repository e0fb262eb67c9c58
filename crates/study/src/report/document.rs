//! What a report says, in sections that every format can show.

use std::collections::BTreeSet;

use srex_input::format_count;
use srex_plot::Table;

use super::aggregate::Aggregate;
use super::group::Group;
use super::published::{MILESTONES, PublishedScore, published};
use super::scores::ScoreRow;
use super::{curves, rooms};
use crate::logs::Visits;

pub const TITLE: &str = "Atari scores";
const ACROSS_GAMES: &str = "Across games";
const METHOD: [&str; 4] = [
    "A run's score is the mean of its last 100 training episodes. A row has only the runs that played that many \
     frames: their mean and standard deviation, and their interquartile mean (IQM) with a 95% bootstrap interval.",
    "Across games, scores are scaled so that random play is 0 and a human is 1, and runs are resampled within a game.",
    "A curve is the mean over runs, in a band of one standard deviation. It is dashed where some runs have ended. \
     Rings are published scores. On a map, colour is the logarithm of the visits of all runs, from blue to yellow.",
    "Published scores are from chapter 6 of M. C. Machado's thesis, Efficient Exploration in Reinforcement Learning \
     through Time-Based Representations (2019): 10 seeds, but 4 for no-recons and no-sr. It quotes dqn, cts, \
     pixelcnn and rnd from other work.",
];

/// All its text is plain, for each format to escape.
#[derive(Default)]
pub struct ReportSection {
    pub title: String,
    pub table: Option<Table>,
    pub paragraphs: Vec<String>,
    pub figures: Vec<Figure>,
}

pub struct Figure {
    /// A file name without its extension, of letters, digits, `_` and `-`.
    pub name: String,
    pub svg: String,
}

/// The tables, which are all that a terminal shows.
pub fn sections(rows: &[ScoreRow], aggregates: &[Aggregate], notes: &[String]) -> Vec<ReportSection> {
    let games = rows.chunk_by(|a, b| a.game == b.game);
    let mut sections: Vec<ReportSection> = games.map(|rows| section(&rows[0].game, game_table(rows))).collect();
    if !aggregates.is_empty() {
        sections.push(section(ACROSS_GAMES, aggregate_table(aggregates)));
    }
    if !notes.is_empty() {
        sections.push(ReportSection {
            title: "Notes".to_owned(),
            paragraphs: notes.to_vec(),
            ..ReportSection::default()
        });
    }
    sections
}

/// Adds what files have room for: figures, the other published agents, and the method. `visits` has each group's.
pub fn illustrate(sections: &mut Vec<ReportSection>, all: &[Group], visits: &[Vec<Visits>]) {
    let configs = Vec::from_iter(all.iter().map(|group| group.config.as_str()).collect::<BTreeSet<_>>());
    for section in sections.iter_mut() {
        let (groups, visits): (Vec<_>, Vec<_>) =
            all.iter().zip(visits).filter(|(group, _)| group.game == section.title).unzip();
        section.paragraphs.extend(all_published(&section.title));
        let mut figures = vec![
            ("scores".to_owned(), curves::scores(&groups, &configs)),
            ("rooms".to_owned(), curves::rooms(&groups, &configs)),
        ];
        for (index, group) in groups.iter().enumerate() {
            figures.push((
                format!("map-{}", index + 1),
                rooms::map(&format!("Positions: {}", group.config), visits[index]),
            ));
        }
        let named = |(kind, svg): (String, Option<String>)| {
            Some(Figure { name: format!("{}-{kind}", section.title), svg: svg? })
        };
        section.figures = figures.into_iter().filter_map(named).collect();
    }
    sections.push(ReportSection {
        title: "Method".to_owned(),
        paragraphs: METHOD.map(String::from).into(),
        ..ReportSection::default()
    });
}

fn section(title: &str, table: Table) -> ReportSection {
    ReportSection { title: title.to_owned(), table: Some(table), ..ReportSection::default() }
}

fn game_table(rows: &[ScoreRow]) -> Table {
    let cells = |row: &ScoreRow| {
        [
            row.config.clone(),
            format_count(row.frames.0),
            row.seeds.to_string(),
            with_sd(row.mean, row.sd),
            row.published.map(with_agent).unwrap_or_default(),
            if row.seeds > 1 { with_interval(row.iqm, row.iqm_interval, 1) } else { String::new() },
            row.rooms_found.map(|rooms| format!("{rooms:.1}")).unwrap_or_default(),
            row.marks.join("; "),
        ]
    };
    let header = ["Config", "Frames", "Seeds", "Mean (sd)", "Published", "IQM [95%]", "Rooms", "Marks"];
    Table::compact(header, 1..7, rows.iter().map(cells).collect())
}

fn aggregate_table(aggregates: &[Aggregate]) -> Table {
    let cells = |aggregate: &Aggregate| {
        [
            aggregate.config.clone(),
            format_count(aggregate.frames.0),
            aggregate.games.len().to_string(),
            aggregate.runs.to_string(),
            with_interval(aggregate.iqm, aggregate.iqm_interval, 3),
            aggregate.marks.join("; "),
        ]
    };
    let header = ["Config", "Frames", "Games", "Runs", "Human-normalised IQM [95%]", "Marks"];
    Table::compact(header, 1..5, aggregates.iter().map(cells).collect())
}

fn all_published(game: &str) -> Option<String> {
    let last = MILESTONES[MILESTONES.len() - 1];
    let scores = published(game).filter(|score| score.frames == last);
    let scores: Vec<String> = scores.map(with_agent).collect();
    (!scores.is_empty()).then(|| format!("Published at {} frames: {}.", format_count(last.0), scores.join(", ")))
}

fn with_agent(score: &PublishedScore) -> String {
    format!("{} {}", score.agent, with_sd(score.mean, score.sd))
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
