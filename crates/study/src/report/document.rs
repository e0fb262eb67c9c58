//! What a report says, and in which order.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_config::Frames;
use srex_input::format_count;

use super::across::AcrossGames;
use super::evaluations::EvaluationRow;
use super::group::Group;
use super::others::{self, PublishedCurves};
use super::overview::OverviewScore;
use super::published::{LAST_MILESTONE, published};
use super::ranking::{self, RankedConfig};
use super::scores::ScoreRow;
use super::searches::{self, SearchRow};
use super::section::{Figure, Layout, ReportSection, ReportTable};
use super::{benchmark, charts, curves, dopamine, map, tables};
use crate::logs::RoomLog;

/// The figures of a ranking have at most this many configs, so that each has a colour of its own.
const MAX_DRAWN: usize = 10;
/// The first of these follows the sentence that says what a run's score is.
const METHOD: [&str; 5] = [
    "A row has only the runs that have a score at that many \
     frames: their mean and standard deviation, and their interquartile mean (IQM) with a 95% bootstrap interval. Bold \
     marks the highest mean among agents with equal frames and protocol, and is no test of significance. An agent's \
     title has in parentheses what else was chosen, such as a schedule with a network of its own, and how its \
     learning differs from the paper's.",
    "Across games, scores are scaled so that random play is 0 and a human is 1, and runs are resampled within a game \
     (Agarwal et al. 2021). The median and the mean are of the games' means. The optimality gap is how far a run falls \
     short of a human, on average. Atari-3, Atari-5 and Atari-10 estimate the median of 57 games from that many \
     (Aitchison et al. 2023). The probability of improvement is that of a run of one agent scoring more than a run of the \
     other in the same game, a tie counting half. Bands and bars there are 95% intervals.",
    "A game's learning curve is the mean of the runs' training scores, in a band of one standard deviation. It is dashed where some runs have \
     ended. Rings on learning curves are published scores, and rings among evaluations are of only some of the runs.",
    "A map adds up the positions of all runs. Each room has the fewest frames that a run took to reach it.",
    "Other agents played under protocols of their own, which their table names. Dopamine's scores are from the \
     baselines of google/dopamine (Castro et al. 2018), and those of random and human play from DeepMind's dqn_zoo. \
     Other published scores are from chapter 6 of M. C. Machado's thesis, Efficient Exploration in Reinforcement Learning \
     through Time-Based Representations (2019): 10 seeds, but 4 for the two ablations. It quotes DQN, DQN^MMC+CTS, \
     DQN^MMC+PixelCNN and RND from other work.",
];

/// Every number of a report.
#[derive(Serialize)]
pub struct Results {
    /// `training` or `evaluation`.
    pub scores: &'static str,
    pub rows: Vec<ScoreRow>,
    pub overview: Vec<OverviewScore>,
    /// It is empty unless the runs are of many configs of one game.
    pub ranking: Vec<RankedConfig>,
    pub evaluations: Vec<EvaluationRow>,
    #[serde(flatten)]
    pub across: AcrossGames,
    pub searches: Vec<SearchRow>,
    /// What a reader must know about single runs.
    pub notes: Vec<String>,
    /// By game, and then by agent.
    #[serde(skip)]
    pub groups: Vec<Group>,
    #[serde(skip)]
    pub published_curves: PublishedCurves,
    /// The frames at which the user asked for scores.
    #[serde(skip)]
    pub at: Vec<Frames>,
}

impl Results {
    /// The tables and the notes, which are all that a terminal shows. With the `rooms` of each group, the sections also
    /// have what files have room for: figures, the other published agents, and the method.
    pub fn sections(&self, rooms: Option<&[BTreeMap<u64, RoomLog>]>) -> Vec<ReportSection> {
        let (mut sections, mut first) = (Vec::new(), 0);
        sections.extend(self.opening());
        sections.extend(benchmark::section(&self.across, &self.groups, &self.rows, &self.source()));
        sections.push(self.across_games(rooms.is_some()));
        for groups in self.groups.chunk_by(|a, b| a.game == b.game) {
            sections.push(self.game(groups, rooms.map(|all| &all[first..])));
            first += groups.len();
        }
        sections.push(searches::section(&self.searches, rooms.is_some()));
        sections.retain(|section| !section.tables.is_empty() || !section.figures.is_empty());
        sections.extend((!self.notes.is_empty()).then(|| ReportSection::new("Notes", self.notes.clone())));
        let mut method = METHOD.map(String::from);
        method[0] = format!("A run's score is the mean of {}. {}", self.source(), METHOD[0]);
        sections.extend(rooms.map(|_| ReportSection::new("Method", method.into())));
        sections
    }

    /// The episodes that a run's score is the mean of.
    fn source(&self) -> String {
        let evaluations = self.rows.iter().filter_map(|row| row.evaluation.as_ref().map(ToString::to_string));
        match &Vec::from_iter(BTreeSet::from_iter(evaluations))[..] {
            [] => "the last 100 training episodes".to_owned(),
            [settings] => format!("an evaluation with {settings}"),
            _ => "an evaluation with the settings that its marks give".to_owned(),
        }
    }

    /// The ranking if there is one, and otherwise the table of games by agents.
    fn opening(&self) -> Option<ReportSection> {
        let (first, source) = (&self.overview.first()?.row, format!("A run's score is the mean of {}.", self.source()));
        let (title, table, paragraphs) = if self.ranking.is_empty() {
            let source = first.evaluation.as_ref().map(|_| format!(" {source}")).unwrap_or_default();
            let (table, paragraphs) = tables::overview(&self.overview, &source);
            ("Scores".to_owned(), table, paragraphs)
        } else {
            let (table, legend) = ranking::table(&self.ranking, &self.rows, &self.at);
            let title = format!("Ranking in {}", first.game_title);
            (title, ReportTable::new(table, Layout::Plain), vec![format!("{legend} {source}")])
        };
        Some(ReportSection {
            tables: vec![table],
            file: Some("report-table.tex"),
            ..ReportSection::new(&title, paragraphs)
        })
    }

    fn across_games(&self, illustrated: bool) -> ReportSection {
        const SUBJECT: &str = "across-games";
        let (across, mut section) = (&self.across, ReportSection::new("Across games", Vec::new()));
        let aggregates = tables::aggregates(&across.aggregates, &across.published_aggregates);
        section.add_tables([aggregates, tables::improvements(&across.improvements)]);
        section.paragraphs.extend((!across.published_aggregates.is_empty()).then(|| dopamine::LEGEND.to_owned()));
        if !illustrated {
            return section;
        }

        let by_minutes = charts::by_minutes(across);
        for curve in across.curves.iter().filter(|curve| by_minutes.is_some() && !charts::is_timed(curve)) {
            let cause = "in some game, none of its logs has the column seconds";
            section.paragraphs.push(format!("{} is not drawn by minutes: {cause}.", curve.agent.title));
        }
        let grid = curves::grid(&self.groups, &dopamine::agents(&self.groups));
        for (kind, both) in [("intervals", charts::intervals(across)), ("grid", grid), ("minutes", by_minutes)] {
            section.figures.extend(both.map(|both| Figure::wide(format!("{SUBJECT}-{kind}"), both)));
        }
        let figures = [
            ("curve", charts::sample_efficiency(&across.curves)),
            ("profile", charts::profiles(&across.profiles)),
            ("improvement", charts::improvements(&across.improvements)),
        ];
        section.figures.extend(figures.into_iter().filter_map(|(kind, svg)| figure(SUBJECT, kind, svg)));
        section
    }

    fn game(&self, mut groups: &[Group], rooms: Option<&[BTreeMap<u64, RoomLog>]>) -> ReportSection {
        let (game, mut section) = (&groups[0].game, ReportSection::new(&groups[0].game_title, Vec::new()));
        let (is_ranked, is_of_training) = (!self.ranking.is_empty(), groups[0].evaluated.is_none());
        let rows: Vec<_> = self.rows.iter().filter(|row| row.game == *game && !is_ranked).collect();
        let mut evaluations: Vec<_> = self.evaluations.iter().filter(|row| row.game == *game).collect();
        section.add_tables([tables::game(&rows)]);
        section.add_tables((is_of_training || rooms.is_some()).then(|| tables::evaluations(&evaluations)));
        section.add_tables((!is_ranked || rooms.is_some()).then(|| dopamine::table(groups)));
        let Some(rooms) = rooms else { return section };

        if is_ranked && groups.len() > MAX_DRAWN {
            groups = &groups[..MAX_DRAWN];
            evaluations.retain(|row| row.agent.place < MAX_DRAWN);
            section.paragraphs.push(format!("The figures have the first {MAX_DRAWN} configs of the ranking."));
        }
        section.add_tables([others::table(game)]);
        section.paragraphs.extend(all_published(groups));
        let figures =
            curves::figures(groups, &evaluations, &dopamine::agents(if is_ranked { groups } else { &self.groups }));
        section.figures.extend(figures.into_iter().filter_map(|(kind, svg)| figure(game, kind, svg)));
        let beside = curves::beside_others(groups, self.published_curves.series(game));
        section.figures.extend(beside.map(|both| Figure::wide(format!("{game}-published"), both)));
        for (number, (group, rooms)) in (1..).zip(groups.iter().zip(rooms)) {
            let map = map::draw(game, &group.agent.title, rooms, group.runs.len());
            section.figures.extend(map.map(|both| Figure::wide(format!("{game}-map-{number}"), both)));
        }
        section
    }
}

fn figure(subject: &str, kind: &str, svg: Option<String>) -> Option<Figure> {
    Some(Figure { name: format!("{subject}-{kind}"), svg: svg?, narrow: None })
}

/// The thesis's final scores in the groups' game, and which of the groups they do not compare with.
fn all_published(groups: &[Group]) -> Option<String> {
    let scores = published(&groups[0].game).filter(|score| score.frames == LAST_MILESTONE);
    let scores: Vec<String> = scores.map(tables::with_agent).collect();
    let mut text = format!("Published at {} frames: {}.", format_count(LAST_MILESTONE.0), scores.join(", "));
    for group in groups {
        text.extend(group.unlike_published.map(|reason| format!(" {} {reason}.", group.agent.title)));
    }
    (!scores.is_empty()).then_some(text)
}
