//! The figures that compare agents across games.

use std::collections::BTreeSet;

use srex_input::format_count;
use srex_plot::{BandedPoint, Chart, Probability, Series, Style, probabilities_svg};

use super::across::{AgentCurve, Improvement, IqmPoint, ProfilePoint};

/// Each agent's curve, dashed from where some of its runs have ended.
pub fn sample_efficiency(curves: &[AgentCurve<IqmPoint>]) -> Option<String> {
    let (games, mut lines) = (games(curves), Vec::new());
    for curve @ AgentCurve { points, .. } in curves {
        let part = |part: &[IqmPoint]| {
            series(curve, games, part.iter().map(|it| (it.frames.0 as f64, it.iqm, it.iqm_interval)))
        };
        let fullest = (0..points.len()).max_by_key(|&index| points[index].runs)?;
        lines.push(Series { style: Style::Dotted, ..part(&points[..=fullest]) });
        let rest = Series { style: Style::Dashed, label: String::new(), ..part(&points[fullest..]) };
        lines.extend((rest.points.len() > 1).then_some(rest));
    }
    let title = format!("Sample efficiency in {games} games");
    (games > 0).then(|| Chart::linear(&title, ["frames", "human-normalised IQM"], lines).to_compact_svg())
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
    let (agent, own) = (&curve.agent, curve.games.len());
    let lacking = if own < games { format!(", only {own} of {games} games") } else { String::new() };
    Series { label: agent.title.clone() + &lacking, colour: Some(agent.place), ..Series::through(points) }
}
