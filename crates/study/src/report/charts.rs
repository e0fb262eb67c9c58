//! The figures that compare agents across games.

use std::collections::BTreeSet;

use srex_input::format_count;
use srex_plot::{Axis, Chart, Probability, Series, Style, probabilities_svg};

use super::across::{AggregateCurve, CurvePoint, Improvement, Profile};
use super::group::Agent;

/// Each agent's curve, dashed from where some of its runs have ended.
pub fn sample_efficiency(curves: &[AggregateCurve]) -> Option<String> {
    let games = count(curves.iter().map(|curve| &curve.games));
    let mut lines = Vec::new();
    for AggregateCurve { agent, games: own, points } in curves {
        let part = |points: &[CurvePoint]| {
            series(agent, own.len(), games, points.iter().map(|it| (it.frames.0 as f64, it.iqm, it.iqm_interval)))
        };
        let fullest = (0..points.len()).max_by_key(|&index| points[index].runs)?;
        lines.push(Series { style: Style::Dotted, ..part(&points[..=fullest]) });
        if fullest + 1 < points.len() {
            lines.push(Series { style: Style::Dashed, label: String::new(), ..part(&points[fullest..]) });
        }
    }
    chart(format!("Sample efficiency in {games} games"), ["frames", "human-normalised IQM"], lines)
}

pub fn profiles(profiles: &[Profile]) -> Option<String> {
    let games = count(profiles.iter().map(|profile| &profile.games));
    let line = |Profile { agent, games: own, points, .. }: &Profile| {
        series(agent, own.len(), games, points.iter().map(|it| (it.threshold, it.share, it.interval)))
    };
    let title = format!("Performance profile at {}", format_count(profiles.first()?.frames.0));
    chart(title, ["human-normalised score τ", "share of runs above τ"], profiles.iter().map(line).collect())
}

pub fn improvements(pairs: &[Improvement]) -> Option<String> {
    let row = |pair: &Improvement| Probability {
        label: pair.marks.iter().fold(format!("{} over {}", pair.agent.title, pair.over.title), |a, b| a + "; " + b),
        value: pair.probability,
        interval: pair.interval,
        colour: pair.agent.place,
    };
    (!pairs.is_empty()).then(|| probabilities_svg("Probability of improvement", &Vec::from_iter(pairs.iter().map(row))))
}

/// How many different games there are in some lists of them.
fn count<'a>(lists: impl Iterator<Item = &'a Vec<String>>) -> usize {
    lists.flatten().collect::<BTreeSet<_>>().len()
}

/// A line through `(x, y, interval)` for an agent that has `own` of the chart's `games`.
fn series(
    agent: &Agent,
    own: usize,
    games: usize,
    points: impl Iterator<Item = (f64, f64, Option<[f64; 2]>)>,
) -> Series {
    let lacking = if own < games { format!(", only {own} of {games} games") } else { String::new() };
    let mut series = Series { label: agent.title.clone() + &lacking, colour: Some(agent.place), ..Series::default() };
    for (x, y, interval) in points {
        series.points.push((x, y));
        series.band.extend(interval.map(|[low, high]| (x, low, high)));
    }
    series
}

fn chart(title: String, axes: [&str; 2], series: Vec<Series>) -> Option<String> {
    let [x, y] = axes.map(Axis::linear);
    (!series.is_empty()).then(|| Chart { title, x, y, series, levels: Vec::new() }.to_compact_svg())
}
