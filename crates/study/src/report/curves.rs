//! One game's scores and exploration over the course of training.

use std::collections::BTreeSet;

use srex_config::Frames;
use srex_plot::{Axis, Chart, Series, Style, one_line};
use srex_stats::{mean, sd};

use super::evaluations::EvaluationRow;
use super::group::Group;
use super::titles::published_title;
use crate::logs::{EvaluationSettings, LoggedRun};

const POINTS: u64 = 200;

type Measure = fn(&LoggedRun, Frames) -> Option<f64>;

/// The learning curves of one game's groups, with the published scores as rings.
pub fn scores(groups: &[Group]) -> Option<String> {
    let mut chart = chart("Learning curves", "score (last 100 episodes)", groups, LoggedRun::score)?;
    let furthest = furthest(groups);
    for group in groups {
        let shown: Vec<_> = group.published.iter().filter(|score| score.frames <= furthest).collect();
        let Some(first) = shown.first() else { continue };
        let other = if group.unlike_published.is_some() { " with another network" } else { "" };
        chart.series.push(Series {
            label: format!("published{other}: {}", published_title(&first.agent)),
            points: shown.iter().map(|score| (score.frames.0 as f64, score.mean)).collect(),
            style: Style::Points,
            colour: Some(group.agent.place),
            ..Series::default()
        });
    }
    Some(chart.to_compact_svg())
}

/// The same curves beside the published results of `others`, on a logarithmic scale of frames: for a wide
/// page, and for a phone.
pub fn beside_others(groups: &[Group], others: Vec<Series>) -> Option<[String; 2]> {
    let mut chart =
        chart("Beside published agents", "score", groups, LoggedRun::score).filter(|_| !others.is_empty())?;
    let colours = groups.iter().map(|group| group.agent.place).max()? + 1..;
    chart
        .series
        .extend(others.into_iter().zip(colours).map(|(series, colour)| Series { colour: Some(colour), ..series }));
    // The first frames would take up most of such a scale.
    let first = 10f64.powf((furthest(groups).0 as f64 / 100.0).log10().ceil());
    for series in &mut chart.series {
        series.points.retain(|point| point.0 >= first);
        series.band.retain(|point| point.0 >= first);
    }
    chart.x = Axis::log("frames");
    Some([chart.to_svg(), chart.to_compact_svg()])
}

/// The rooms found over time, if the groups' game has rooms.
pub fn rooms(groups: &[Group]) -> Option<String> {
    Some(chart("Rooms found", "rooms", groups, |run, frames| run.episodes.rooms_found(frames))?.to_compact_svg())
}

/// The distinct frames seen over time, if the logs count them.
pub fn distinct_frames(groups: &[Group]) -> Option<String> {
    let measure: Measure = |run, frames| run.episodes.distinct_frames(frames);
    Some(chart("Distinct frames", "distinct frames seen", groups, measure)?.to_compact_svg())
}

/// A line for each agent and way to evaluate it, through the points that have all its evaluated runs. The other points are rings.
pub fn evaluations(game_title: &str, rows: &[&EvaluationRow]) -> Option<String> {
    let (mut series, mut previous) = (Vec::new(), None);
    for rows in rows.chunk_by(|a, b| a.agent.place == b.agent.place && a.settings == b.settings) {
        let (EvaluationRow { agent, settings, .. }, runs) = (rows[0], rows.iter().map(|row| row.seeds).max()?);
        let (whole, partial): (Vec<&EvaluationRow>, Vec<_>) = rows.iter().partition(|row| row.seeds == runs);
        let point = |row: &&EvaluationRow| (row.frames.0 as f64, row.mean);
        let band = |row: &&EvaluationRow| Some((row.frames.0 as f64, row.mean - row.sd?, row.mean + row.sd?));
        let colour = Some(agent.place);
        series.push(Series {
            label: format!("{}, {}", agent.title, describe(settings)),
            points: whole.iter().map(point).collect(),
            band: whole.iter().filter_map(band).collect(),
            // An agent's further evaluations have its colour too.
            style: if std::mem::replace(&mut previous, colour) == colour { Style::Dashed } else { Style::Dotted },
            colour,
        });
        let points = partial.iter().map(point).collect();
        series.push(Series { points, style: Style::Points, colour, ..Series::default() });
    }
    let (title, x, y) = (format!("Evaluations: {game_title}"), Axis::linear("frames"), Axis::linear("score"));
    (!series.is_empty()).then(|| Chart { title, x, y, series, levels: Vec::new() }.to_compact_svg())
}

/// As in `ε = 0.05, 30 episodes, seed 0, env.sticky=0.0`.
fn describe(EvaluationSettings { changes, epsilon, episodes_per_run, seed }: &EvaluationSettings) -> String {
    let mut parts = vec![format!("ε = {epsilon}"), format!("{episodes_per_run} episodes")];
    parts.extend(seed.map(|seed| format!("seed {seed}")));
    parts.extend((!changes.is_empty()).then(|| one_line(changes)));
    parts.join(", ")
}

fn furthest(groups: &[Group]) -> Frames {
    groups.iter().flat_map(|group| &group.runs).map(|run| run.logged).max().unwrap_or_default()
}

fn chart(title: &str, label: &str, groups: &[Group], measure: Measure) -> Option<Chart> {
    let series: Vec<Series> = groups.iter().flat_map(|group| lines(group, measure)).collect();
    let title = format!("{title}: {}", groups.first()?.game_title);
    (!series.is_empty()).then(|| Chart {
        title,
        x: Axis::linear("frames"),
        y: Axis::linear(label),
        series,
        levels: vec![],
    })
}

/// The mean with a band of one standard deviation: solid where it has all the runs that have a value at all, and
/// dashed from where some have ended.
fn lines(group: &Group, measure: Measure) -> Vec<Series> {
    let end = |run: &LoggedRun| run.scored_until().filter(|end| measure(run, *end).is_some());
    let ends: Vec<Frames> = group.runs.iter().filter_map(end).collect();
    let (Some(&common), Some(&last)) = (ends.iter().min(), ends.iter().max()) else { return Vec::new() };
    let grid = (1..=POINTS).map(|point| Frames((u128::from(last.0) * u128::from(point) / u128::from(POINTS)) as u64));
    let grid: BTreeSet<Frames> = grid.chain([common]).collect();
    let line = |part: &mut dyn Iterator<Item = &Frames>, label: String, style: Style| {
        let mut series = Series { label, style, colour: Some(group.agent.place), ..Series::default() };
        for &frames in part {
            let scored = group.runs.iter().filter(|run| run.score(frames).is_some());
            let values: Vec<f64> = scored.filter_map(|run| measure(run, frames)).collect();
            if !values.is_empty() {
                let (x, centre, spread) = (frames.0 as f64, mean(values.iter().copied()), sd(&values).unwrap_or(0.0));
                // The band stops at zero where no run is below it, as in a game with no negative scores.
                let floor = if values.iter().all(|value| *value >= 0.0) { 0.0 } else { f64::MIN };
                series.points.push((x, centre));
                series.band.push((x, (centre - spread).max(floor), centre + spread));
            }
        }
        series
    };
    let label = format!("{} ({} {})", group.agent.title, ends.len(), if ends.len() == 1 { "run" } else { "runs" });
    let mut lines = vec![line(&mut grid.range(..=common), label, Style::Line)];
    if common < last {
        lines.push(line(&mut grid.range(common..), String::new(), Style::Dashed));
    }
    lines
}
