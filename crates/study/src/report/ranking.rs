//! Many configs of one game, as from tuning: one table from the best down, with the settings that differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_config::Frames;
use srex_input::format_count;
use srex_plot::Table;

use super::group::{Group, settings};
use super::overview::of_game;
use super::scores::{ScoreRow, common_point};
use super::tables::{published_cell, with_sd};
use super::titles::{is_built_in, rounded_setting, with_rounded_settings};
use crate::logs::LoggedRun;

/// With fewer configs, each has a column of the opening table.
const MIN_CONFIGS: usize = 5;
/// Configs with names of the user's own that differ in more keys than this are told apart by their names alone.
const MAX_KEYS: usize = 12;

#[derive(Serialize)]
pub struct RankedConfig {
    /// From 1. There is none if it has no score at the frames at which the others are compared.
    pub rank: Option<usize>,
    #[serde(flatten)]
    pub row: ScoreRow,
    /// Its values, unrounded, of the keys in which the configs differ.
    pub settings: BTreeMap<String, String>,
    /// The folders of its runs.
    pub runs: Vec<String>,
}

/// The configs that have a score, or none unless there are many of one game. They are compared where the finished
/// ones end, so that a trial that was stopped early does not decide where.
pub fn rank(groups: &[Group], rows: &[ScoreRow]) -> Vec<RankedConfig> {
    if groups.len() < MIN_CONFIGS || groups.iter().any(|group| group.game != groups[0].game) {
        return Vec::new();
    }
    let finished = groups.iter().filter(|group| group.runs.iter().any(LoggedRun::finished));
    let Some(frames) = common_point(finished).or_else(|| common_point(groups)) else { return Vec::new() };
    let mut scores = of_game(groups, rows, frames);
    scores.sort_by(|a, b| b.compared.cmp(&a.compared).then(b.row.mean.total_cmp(&a.row.mean)));
    let settings = differing_settings(groups);
    let ranked = (1..).zip(scores).map(|(rank, score)| {
        let index = groups.partition_point(|group| group.agent.place < score.row.agent.place);
        let runs = groups[index].runs.iter().map(|run| run.place().display().to_string()).collect();
        RankedConfig { rank: score.compared.then_some(rank), row: score.row, settings: settings[index].clone(), runs }
    });
    ranked.collect()
}

/// Each group's values of the keys that vary under one built-in name, or among the names of the user's own.
fn differing_settings(groups: &[Group]) -> Vec<BTreeMap<String, String>> {
    let mut all = Vec::from_iter(groups.iter().map(|group| settings(&group.runs[0])));
    let mut values: BTreeMap<(Option<&str>, &str), BTreeSet<&str>> = BTreeMap::new();
    for (group, own) in groups.iter().zip(&all) {
        let family = group.agent.config.split(' ').next().filter(|name| is_built_in(name));
        own.iter().for_each(|(key, value)| _ = values.entry((family, key)).or_default().insert(value));
    }
    values.retain(|_, values| values.len() > 1);
    let has_room = values.keys().filter(|(family, _)| family.is_none()).count() <= MAX_KEYS;
    let keys = values.keys().filter(|(family, _)| family.is_some() || has_room);
    let keys = BTreeSet::from_iter(keys.map(|(_, key)| (*key).to_owned()));
    all.iter_mut().for_each(|own| own.retain(|key, value| keys.contains(key) && !value.is_empty()));
    all
}

/// The table, with a column for the mean among the `rows` at each of `at`, and its legend.
pub fn table(ranking: &[RankedConfig], rows: &[ScoreRow], at: &[Frames]) -> (Table, String) {
    let each = |cell: &dyn Fn(&RankedConfig) -> Option<String>| {
        Vec::from_iter(ranking.iter().map(|config| cell(config).unwrap_or_default()))
    };
    // Runs that share a name, such as a study's trials, are known by their folders.
    let folders = each(&|it| Some(it.runs.first().filter(|_| it.runs.len() == 1)?.rsplit('/').next()?.to_owned()));
    let names = each(&|it| Some(name(it)));
    let is_distinct = |cells: &[String]| BTreeSet::from_iter(cells).len() == cells.len();
    let mut columns = vec![("Rank".to_owned(), each(&|it| Some(it.rank?.to_string())))];
    let has_folders = is_distinct(&folders) && !is_distinct(&names);
    let mut legend =
        format!("The configs are ranked in {}, and their settings are rounded.", ranking[0].row.game_title);
    if names.iter().all(|name| *name == names[0]) {
        legend += &format!(" All are {}.", names[0]);
    } else {
        columns.push(("Config".to_owned(), names));
    }
    columns.extend(has_folders.then(|| ("Run".to_owned(), folders)));
    let first_number = columns.len();
    columns.push(("Mean (sd)".to_owned(), each(&|it| Some(with_sd(it.row.mean, it.row.sd)))));
    for key in BTreeSet::from_iter(ranking.iter().flat_map(|config| config.settings.keys())) {
        columns.push((key.clone(), each(&|it| Some(rounded_setting(it.settings.get(key)?)))));
    }
    columns.push(("Frames".to_owned(), each(&|it| Some(format_count(it.row.frames.0)))));
    columns.push(("Seeds".to_owned(), each(&|it| Some(it.row.seeds.to_string()))));
    for frames in at {
        let earlier =
            |it: &RankedConfig| rows.iter().find(|row| row.frames == *frames && row.agent.place == it.row.agent.place);
        let cells = each(&|it| earlier(it).map(|row| with_sd(row.mean, row.sd)));
        columns.push((format!("At {}", format_count(frames.0)), cells));
    }
    columns.push(("Published".to_owned(), each(&|it| published_cell(&it.row))));
    columns.push(("Rooms".to_owned(), each(&|it| Some(format!("{:.1}", it.row.rooms_found?)))));
    let is_scoreless = ranking.iter().all(|config| config.row.mean == 0.0);
    let distinct = each(&|it| Some(format!("{:.0}", it.row.distinct_frames.filter(|_| is_scoreless)?)));
    columns.push(("Distinct frames".to_owned(), distinct));
    let numeric = first_number..columns.len();
    let is_common = |mark: &&str| ranking.iter().all(|config| config.row.marks.iter().any(|own| own == mark));
    let own_marks = |row: &ScoreRow| Vec::from_iter(row.all_marks().filter(|mark| !is_common(mark))).join("; ");
    columns.push(("Marks".to_owned(), each(&|it| Some(own_marks(&it.row)))));
    legend.extend(ranking[0].row.all_marks().filter(is_common).map(|mark| format!(" In every row: {mark}.")));

    let mut table = Table { numeric, ..Table::new(&Vec::from_iter(columns.iter().map(|(name, _)| name.as_str()))) };
    (0..ranking.len())
        .for_each(|row| table.push(&columns[0].1[row], columns[1..].iter().map(|(_, cells)| cells[row].clone())));
    (table.without_empty_columns(), legend)
}

/// A config's name, without the settings that have columns.
fn name(RankedConfig { row, settings, .. }: &RankedConfig) -> String {
    if row.agent.is_renamed {
        return row.agent.title.clone();
    }
    let without = |name: String, (key, value)| name.replace(&format!(" {key}={value} "), " ");
    with_rounded_settings(settings.iter().fold(format!("{} ", row.agent.config), without).trim_end())
}
