//! What a report says, and in which order.

use std::collections::BTreeMap;

use serde::Serialize;
use srex_input::format_count;

use super::across::AcrossGames;
use super::evaluations::EvaluationRow;
use super::group::Group;
use super::others::{self, PublishedCurves};
use super::overview::OverviewScore;
use super::published::{LAST_MILESTONE, published};
use super::scores::ScoreRow;
use super::searches::{self, SearchRow};
use super::section::{Figure, ReportSection};
use super::{charts, curves, map, tables};
use crate::logs::RoomLog;

const METHOD: [&str; 5] = [
    "A run's score is the mean of its last 100 training episodes. A row has only the runs that played that many \
     frames: their mean and standard deviation, and their interquartile mean (IQM) with a 95% bootstrap interval. Bold \
     marks the highest mean among agents with equal frames and protocol, and is no test of significance. An agent's \
     title has in parentheses what else was chosen, such as a schedule with a network of its own, and how its \
     learning differs from the paper's.",
    "Across games, scores are scaled so that random play is 0 and a human is 1, and runs are resampled within a game \
     (Agarwal et al. 2021). The probability of improvement is that of a run of one agent scoring more than a run of the \
     other in the same game, a tie counting half. Bands and bars there are 95% intervals.",
    "A game's curve is the mean over runs, in a band of one standard deviation. It is dashed where some runs have \
     ended. Rings on learning curves are published scores, and rings among evaluations are of only some of the runs.",
    "A map adds up the positions of all runs. Each room has the fewest frames that a run took to reach it.",
    "Other agents played under protocols of their own, which their table names. Other published scores are from chapter 6 of M. C. Machado's thesis, Efficient Exploration in Reinforcement Learning \
     through Time-Based Representations (2019): 10 seeds, but 4 for the two ablations. It quotes DQN, DQN^MMC+CTS, \
     DQN^MMC+PixelCNN and RND from other work.",
];

/// Every number of a report.
#[derive(Serialize)]
pub struct Results {
    pub rows: Vec<ScoreRow>,
    pub overview: Vec<OverviewScore>,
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
}

impl Results {
    /// The tables and the notes, which are all that a terminal shows. With the `rooms` of each group, the sections also
    /// have what files have room for: figures, the other published agents, and the method.
    pub fn sections(&self, rooms: Option<&[BTreeMap<u64, RoomLog>]>) -> Vec<ReportSection> {
        let (mut sections, mut first) = (Vec::new(), 0);
        if !self.overview.is_empty() {
            let (table, paragraphs) = tables::overview(&self.overview);
            sections.push(ReportSection { tables: vec![table], ..ReportSection::new("Scores", paragraphs) });
        }
        sections.push(self.across_games(rooms.is_some()));
        for groups in self.groups.chunk_by(|a, b| a.game == b.game) {
            sections.push(self.game(groups, rooms.map(|all| &all[first..])));
            first += groups.len();
        }
        sections.push(searches::section(&self.searches, rooms.is_some()));
        sections.retain(|section| !section.tables.is_empty() || !section.figures.is_empty());
        sections.extend((!self.notes.is_empty()).then(|| ReportSection::new("Notes", self.notes.clone())));
        sections.extend(rooms.map(|_| ReportSection::new("Method", METHOD.map(String::from).into())));
        sections
    }

    fn across_games(&self, illustrated: bool) -> ReportSection {
        let (across, mut section) = (&self.across, ReportSection::new("Across games", Vec::new()));
        section.add_tables([tables::aggregates(&across.aggregates), tables::improvements(&across.improvements)]);
        if illustrated {
            let figures = [
                ("curve", charts::sample_efficiency(&across.curves)),
                ("profile", charts::profiles(&across.profiles)),
                ("improvement", charts::improvements(&across.improvements)),
            ];
            section.figures.extend(figures.into_iter().filter_map(|(kind, svg)| figure("across-games", kind, svg)));
        }
        section
    }

    fn game(&self, groups: &[Group], rooms: Option<&[BTreeMap<u64, RoomLog>]>) -> ReportSection {
        let (game, mut section) = (&groups[0].game, ReportSection::new(&groups[0].game_title, Vec::new()));
        let rows: Vec<_> = self.rows.iter().filter(|row| row.game == *game).collect();
        let evaluations: Vec<_> = self.evaluations.iter().filter(|row| row.game == *game).collect();
        section.add_tables([tables::game(&rows), tables::evaluations(&evaluations)]);
        let Some(rooms) = rooms else { return section };

        section.add_tables([others::table(game)]);
        section.paragraphs.extend(all_published(groups));
        let figures = curves::figures(groups, &evaluations);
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
