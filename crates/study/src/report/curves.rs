//! Scores and rooms over the course of training.

use std::collections::BTreeSet;

use srex_config::Frames;
use srex_plot::{Axis, Chart, Series, Style};
use srex_stats::{mean, sd};

use super::group::Group;
use crate::logs::LoggedRun;

const POINTS: u64 = 200;

type Measure = fn(&LoggedRun, Frames) -> Option<f64>;

/// The learning curves of one game's groups, with the published scores as rings. `configs` fixes the colours.
pub fn scores(groups: &[&Group], configs: &[&str]) -> Option<String> {
    let mut chart = chart("Learning curves", "score (last 100 episodes)", groups, configs, LoggedRun::score)?;
    let furthest = furthest(groups);
    for group in groups {
        let shown: Vec<_> = group.published.iter().filter(|score| score.frames <= furthest).collect();
        let Some(first) = shown.first() else { continue };
        chart.series.push(Series {
            label: format!("published: {}", first.agent),
            points: shown.iter().map(|score| (score.frames.0 as f64, score.mean)).collect(),
            style: Style::Points,
            colour: colour(group, configs),
            ..Series::default()
        });
    }
    Some(chart.to_svg())
}

/// The rooms found over time, if the groups' game has rooms.
pub fn rooms(groups: &[&Group], configs: &[&str]) -> Option<String> {
    Some(chart("Rooms found", "rooms", groups, configs, |run, frames| run.episodes.rooms_found(frames))?.to_svg())
}

fn furthest(groups: &[&Group]) -> Frames {
    groups.iter().flat_map(|group| &group.runs).map(|run| run.logged).max().unwrap_or_default()
}

fn colour(group: &Group, configs: &[&str]) -> Option<usize> {
    configs.iter().position(|config| *config == group.config)
}

fn chart(title: &str, label: &str, groups: &[&Group], configs: &[&str], measure: Measure) -> Option<Chart> {
    let series: Vec<Series> = groups.iter().flat_map(|group| lines(group, colour(group, configs), measure)).collect();
    let title = format!("{title}: {}", groups.first()?.game);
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
fn lines(group: &Group, colour: Option<usize>, measure: Measure) -> Vec<Series> {
    let end = |run: &LoggedRun| run.scored_until().filter(|end| measure(run, *end).is_some());
    let ends: Vec<Frames> = group.runs.iter().filter_map(end).collect();
    let (Some(&common), Some(&last)) = (ends.iter().min(), ends.iter().max()) else { return Vec::new() };
    let grid = (1..=POINTS).map(|point| Frames((u128::from(last.0) * u128::from(point) / u128::from(POINTS)) as u64));
    let grid: BTreeSet<Frames> = grid.chain([common]).collect();
    let line = |part: &mut dyn Iterator<Item = &Frames>, label: String, style: Style| {
        let mut series = Series { label, style, colour, ..Series::default() };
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
    let label = format!("{} ({} {})", group.config, ends.len(), if ends.len() == 1 { "run" } else { "runs" });
    let mut lines = vec![line(&mut grid.range(..=common), label, Style::Line)];
    if common < last {
        lines.push(line(&mut grid.range(common..), String::new(), Style::Dashed));
    }
    lines
}
