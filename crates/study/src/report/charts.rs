//! The figures that compare agents across games.

use std::collections::BTreeSet;

use srex_input::format_count;
use srex_plot::{
    BandedPoint, Chart, IntervalPanel, IntervalPlot, Level, Probability, Series, Style, probabilities_svg,
};

use super::across::{AcrossGames, AgentCurve, Aggregate, AggregatePoint, Improvement, ProfilePoint};
use super::dopamine;
use super::estimates::{IQM, Metric, headline_metric, shown_metrics};

/// The aggregates at the frames at which the agents are compared: for a wide page, and for a phone.
pub fn intervals(across: &AcrossGames) -> Option<[String; 2]> {
    let (own, published) = across.compared();
    let (frames, all) = (own.first()?.point.frames, [&own[..], &published].concat());
    let panel = |metric: Metric| {
        let value = |row: &&Aggregate| row.point.estimates.get(metric).map(|it| (it.value, it.interval));
        IntervalPanel { title: metric.title.to_owned(), values: all.iter().map(value).collect() }
    };
    let games = BTreeSet::from_iter(all.iter().flat_map(|row| &row.games)).len();
    let label =
        |row: &Aggregate| row.title_beside(frames).replace('†', " (Dopamine)") + &lacking(row.games.len(), games);
    let plot = IntervalPlot {
        title: format!("Human-normalised scores at {}", format_count(frames.0)),
        rows: all.iter().map(|row| (label(row), row.agent.place)).collect(),
        panels: shown_metrics(all.iter().map(|row| &row.point.estimates)).into_iter().map(panel).collect(),
    };
    Some([plot.to_svg(), plot.to_compact_svg()])
}

/// Each agent's IQM by frames.
pub fn sample_efficiency(curves: &[AgentCurve<AggregatePoint>]) -> Option<String> {
    let games = games(curves);
    let lines = curves.iter().flat_map(|curve| lines(curve, games, IQM, |point| Some(point.frames.0 as f64))).collect();
    let title = format!("Sample efficiency in {games} games");
    (games > 0).then(|| Chart::linear(&title, ["frames", "human-normalised IQM"], lines).to_compact_svg())
}

/// The aggregate score of each agent whose logs have their times, by minutes of training, beside the levels at which
/// Dopamine's agents end: for a wide page, and for a phone.
pub fn by_minutes(across: &AcrossGames) -> Option<[String; 2]> {
    let timed = Vec::from_iter(across.curves.iter().filter(|curve| is_timed(curve)));
    let games = Vec::from_iter(BTreeSet::from_iter(timed.iter().flat_map(|curve| curve.games.iter().cloned())));
    let metric = timed.first().map(|_| headline_metric(&games))?;
    let lines = timed.iter().flat_map(|curve| lines(curve, games.len(), metric, |point| point.minutes)).collect();
    let (title, y) =
        (format!("Training time in {} games", games.len()), format!("human-normalised score ({})", metric.title));
    let mut chart = Chart::linear(&title, ["minutes of training for each game", &y], lines);
    // A level of other games, or of another protocol, would not compare.
    let is_comparable = |it: &&Aggregate| {
        let is_known = |game: &&String| dopamine::score(game, &it.agent.config, it.point.frames).is_some();
        it.point.frames == dopamine::END && games.iter().filter(is_known).eq(&it.games)
    };
    let has_protocol = timed.iter().any(|curve| curve.has_dopamines_protocol);
    for Aggregate { agent, point, games: own, .. } in
        across.published_aggregates.iter().filter(is_comparable).filter(|_| has_protocol)
    {
        chart.levels.extend(point.estimates.get(metric).map(|it| Level { label: agent.config.clone(), y: it.value }));
        let label = format!(
            "Dopamine's agents after {} frames{}",
            format_count(point.frames.0),
            lacking(own.len(), games.len())
        );
        chart.series.push(Series { label, style: Style::Level, colour: Some(0), ..Series::default() });
    }
    Some([chart.to_svg(), chart.to_compact_svg()])
}

pub fn is_timed(curve: &AgentCurve<AggregatePoint>) -> bool {
    curve.points.iter().any(|point| point.minutes.is_some())
}

/// An agent's curve of one metric over `x`, dashed from where some of its runs have ended.
fn lines(
    curve: &AgentCurve<AggregatePoint>,
    games: usize,
    metric: Metric,
    x: fn(&AggregatePoint) -> Option<f64>,
) -> Vec<Series> {
    let point =
        |point: &AggregatePoint| point.estimates.get(metric).and_then(|it| Some((x(point)?, it.value, it.interval)));
    let (points, part) = (&curve.points, |part: &[AggregatePoint]| series(curve, games, part.iter().filter_map(point)));
    let Some(fullest) = (0..points.len()).max_by_key(|&index| points[index].runs) else { return Vec::new() };
    let whole = Series { style: Style::Dotted, ..part(&points[..=fullest]) };
    let rest = Series { style: Style::Dashed, label: String::new(), ..part(&points[fullest..]) };
    [whole].into_iter().chain((rest.points.len() > 1).then_some(rest)).collect()
}

pub fn profiles(profiles: &[AgentCurve<ProfilePoint>]) -> Option<String> {
    let title = format!("Performance profile at {}", format_count(profiles.first()?.frames.0));
    let lines = profiles.iter().map(|profile| {
        series(profile, games(profiles), profile.points.iter().map(|it| (it.threshold, it.share, it.interval)))
    });
    Some(Chart::linear(&title, ["human-normalised score τ", "share of runs above τ"], lines.collect()).to_compact_svg())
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

/// How many different games the curves have.
fn games<P>(curves: &[AgentCurve<P>]) -> usize {
    curves.iter().flat_map(|curve| &curve.games).collect::<BTreeSet<_>>().len()
}

/// An agent's line in a chart of this many `games`.
fn series<P>(curve: &AgentCurve<P>, games: usize, points: impl Iterator<Item = BandedPoint>) -> Series {
    let label = curve.agent.title.clone() + &lacking(curve.games.len(), games);
    Series { label, colour: Some(curve.agent.place), ..Series::through(points) }
}

/// What follows the name of an agent that has its `own` number of a figure's `games`.
fn lacking(own: usize, games: usize) -> String {
    if own < games { format!(", only {own} of {games} games") } else { String::new() }
}
