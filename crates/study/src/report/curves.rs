//! One game's scores and exploration over the course of training.

use std::collections::{BTreeMap, BTreeSet};

use srex_config::Frames;
use srex_plot::{Axis, Chart, Series, Style, charts_svg};
use srex_stats::{mean, sd};

use super::dopamine;
use super::evaluations::EvaluationRow;
use super::group::{AgentLabel, Group};
use super::titles::published_title;
use crate::logs::LoggedRun;

const POINTS: u64 = 200;
/// The points of a curve in the grid of all games.
const GRID_POINTS: u64 = 50;
const GRID_COLUMNS: usize = 6;

type Measure = fn(&LoggedRun, Frames) -> Option<f64>;

/// The figures of one game's groups, each with the last part of its file's name. One that has no data is `None`.
/// `published` are Dopamine's agents.
pub fn figures(
    groups: &[Group],
    evaluated: &[&EvaluationRow],
    published: &[AgentLabel],
) -> [(&'static str, Option<String>); 4] {
    let rooms: Measure = |run, frames| run.episodes.so_far(frames, |it| it.rooms_found);
    let distinct: Measure = |run, frames| run.episodes.so_far(frames, |it| it.distinct_frames);
    [
        ("scores", scores(groups, published)),
        ("evaluations", evaluations(&groups[0].game_title, evaluated)),
        ("rooms", chart("Rooms found", "rooms", groups, rooms)),
        ("distinct-frames", chart("Distinct frames", "distinct frames seen", groups, distinct)),
    ]
    .map(|(kind, chart)| (kind, chart.map(|chart| chart.to_compact_svg())))
}

/// The learning curves, with the published scores as rings.
fn scores(groups: &[Group], published: &[AgentLabel]) -> Option<Chart> {
    let mut chart = chart("Learning curves", "score (last 100 episodes)", groups, LoggedRun::score)?;
    let furthest = furthest(groups);
    for group in groups {
        let shown: Vec<_> = group.published.iter().filter(|score| score.frames <= furthest).collect();
        let Some(first) = shown.first() else { continue };
        let other = if group.unlike_published.is_some() { " with another network" } else { "" };
        let (label, colour) = (format!("published{other}: {}", published_title(&first.agent)), Some(group.agent.place));
        let points = shown.iter().map(|score| (score.frames.0 as f64, score.mean)).collect();
        chart.series.push(Series { label, points, colour, style: Style::Points, ..Series::default() });
    }
    chart.series.extend(dopamine::series(groups, published));
    Some(chart)
}

/// The learning curves of all games, if there are several: for a wide page, and for a phone.
pub fn grid(groups: &[Group], published: &[AgentLabel]) -> Option<[String; 2]> {
    let panel = |groups: &[Group]| {
        let own =
            groups.iter().flat_map(|group| lines(group, LoggedRun::score, GRID_POINTS, |_| group.agent.title.clone()));
        let mut chart = Chart::linear(&groups[0].game_title, ["", ""], own.collect());
        let has_curves = !chart.series.is_empty();
        chart.series.extend(dopamine::series(groups, published));
        has_curves.then_some(chart)
    };
    let charts = Vec::from_iter(groups.chunk_by(|a, b| a.game == b.game).filter_map(panel));
    let draw = |columns| charts_svg("Training scores by frames", &charts, columns);
    (charts.len() > 1).then(|| [charts.len().min(GRID_COLUMNS), 2].map(draw))
}

/// The same curves beside the published results of `others`, on a logarithmic scale of frames: for a wide
/// page, and for a phone.
pub fn beside_others(groups: &[Group], others: Vec<Series>) -> Option<[String; 2]> {
    let mut chart =
        chart("Beside published agents", "score", groups, LoggedRun::score).filter(|_| !others.is_empty())?;
    // The first frames would take up most of such a scale.
    let shortest = others.iter().filter_map(|it| Some(it.points.last()?.0)).fold(furthest(groups).0 as f64, f64::min);
    let first = 10f64.powf((shortest / 100.0).log10().ceil());
    let (mut colour, mut colours) = (groups.iter().map(|group| group.agent.place).max()?, BTreeMap::new());
    for series in others {
        colour = colour.max(*colours.entry(series.label.clone()).or_insert(colour + 1));
        chart.series.push(Series { colour: Some(colours[&series.label]), ..series });
    }
    for series in &mut chart.series {
        series.points.retain(|point| point.0 >= first);
        series.band.retain(|point| point.0 >= first);
    }
    chart.x = Axis::log("frames");
    Some([chart.to_svg(), chart.to_compact_svg()])
}

/// A line for each agent and way to evaluate it, through the points that have all its evaluated runs. The other points are rings.
fn evaluations(game_title: &str, rows: &[&EvaluationRow]) -> Option<Chart> {
    let (mut series, mut previous) = (Vec::new(), None);
    for rows in rows.chunk_by(|a, b| a.agent.place == b.agent.place && a.settings == b.settings) {
        let (EvaluationRow { agent, settings, .. }, runs) = (rows[0], rows.iter().map(|row| row.seeds).max()?);
        let (whole, partial): (Vec<&EvaluationRow>, Vec<_>) = rows.iter().partition(|row| row.seeds == runs);
        let colour = Some(agent.place);
        // An agent's further evaluations have its colour too.
        let style = if std::mem::replace(&mut previous, colour) == colour { Style::Dashed } else { Style::Dotted };
        let line = whole.iter().map(|it| (it.frames.0 as f64, it.mean, it.sd.map(|sd| [it.mean - sd, it.mean + sd])));
        let label = format!("{}, {settings}", agent.title);
        series.push(Series { label, style, colour, ..Series::through(line) });
        let points = partial.iter().map(|row| (row.frames.0 as f64, row.mean)).collect();
        series.push(Series { points, style: Style::Points, colour, ..Series::default() });
    }
    (!series.is_empty()).then(|| Chart::linear(&format!("Evaluations: {game_title}"), ["frames", "score"], series))
}

fn furthest(groups: &[Group]) -> Frames {
    groups.iter().flat_map(|group| &group.runs).map(|run| run.logged).max().unwrap_or_default()
}

fn chart(title: &str, label: &str, groups: &[Group], measure: Measure) -> Option<Chart> {
    let with_runs =
        |group: &Group, runs| format!("{} ({runs} {})", group.agent.title, if runs == 1 { "run" } else { "runs" });
    let series: Vec<Series> =
        groups.iter().flat_map(|it| lines(it, measure, POINTS, |runs| with_runs(it, runs))).collect();
    let title = format!("{title}: {}", groups.first()?.game_title);
    (!series.is_empty()).then(|| Chart::linear(&title, ["frames", label], series))
}

/// The mean with a band of one standard deviation: solid where it has all the runs that have a value at all, and
/// dashed from where some have ended. `label` is given the number of runs.
fn lines(group: &Group, measure: Measure, points: u64, label: impl Fn(usize) -> String) -> Vec<Series> {
    let end = |run: &LoggedRun| run.scored_until().filter(|end| measure(run, *end).is_some());
    let ends: Vec<Frames> = group.runs.iter().filter_map(end).collect();
    let (Some(&common), Some(&last)) = (ends.iter().min(), ends.iter().max()) else { return Vec::new() };
    let grid = (1..=points).map(|point| Frames((u128::from(last.0) * u128::from(point) / u128::from(points)) as u64));
    let grid: BTreeSet<Frames> = grid.chain([common]).collect();
    let point = |&frames: &Frames| {
        let scored = group.runs.iter().filter(|run| run.score(frames).is_some());
        let values: Vec<f64> = scored.filter_map(|run| measure(run, frames)).collect();
        let (centre, spread) = (mean(values.iter().copied()), sd(&values).unwrap_or(0.0));
        // The band stops at zero where no run is below it, as in a game with no negative scores.
        let floor = if values.iter().all(|value| *value >= 0.0) { 0.0 } else { f64::MIN };
        (!values.is_empty()).then(|| (frames.0 as f64, centre, Some([(centre - spread).max(floor), centre + spread])))
    };
    let (label, colour) = (label(ends.len()), Some(group.agent.place));
    let solid = Series { label, colour, ..Series::through(grid.range(..=common).filter_map(point)) };
    let dashed = Series { style: Style::Dashed, colour, ..Series::through(grid.range(common..).filter_map(point)) };
    [solid].into_iter().chain((common < last).then_some(dashed)).collect()
}
