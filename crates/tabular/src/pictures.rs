//! The experiments' pictures, as SVG.

use srex_linalg::{Matrix, Spectrum};
use srex_plot::{Axis, Cell, Chart, Level, Marker, Panel, Series, Style, panels_svg};
use srex_stats::wilson_interval;

use crate::cycle::Iteration;
use crate::explore::RewardRate;
use crate::grid::Grid;
use crate::mdp::Mdp;
use crate::numbers::number;
use crate::options::{LearningCurve, Policy};

/// A bound on the cells of a picture, walls included. Panels beyond it are left out, and the title says so.
const MAX_CELLS: usize = 12_000_000;

/// A bound on transitions × steps, past which the exact returns would take too long to be worth their two lines.
const MAX_INDUCTION_WORK: usize = 100_000_000;

/// A curve's label and points.
pub type Points = (String, Vec<(f64, f64)>);

fn panel(grid: &Grid, title: String, cell: impl Fn(usize) -> Cell) -> Panel {
    let (rows, cols) = grid.size();
    let mut cells = vec![Cell::Wall; rows * cols];
    for state in 0..grid.states() {
        let (row, col) = grid.cell(state);
        cells[row * cols + col] = cell(state);
    }
    Panel { title, cols, cells }
}

fn side_by_side(
    title: &str,
    grid: &Grid,
    legend: &[(Cell, &str)],
    panels: impl ExactSizeIterator<Item = Panel>,
) -> String {
    let ((rows, cols), all) = (grid.size(), panels.len());
    let room = MAX_CELLS / (rows * cols);
    let title = if all > room { format!("{title}: the first {room} of {all}") } else { title.to_owned() };
    panels_svg(&title, &panels.take(room).collect::<Vec<_>>(), legend)
}

/// Named functions of the state, as colours on the map.
fn values(title: &str, grid: &Grid, functions: &[(String, &[f64])]) -> String {
    let draw = |(name, values): &(String, &[f64])| {
        panel(grid, name.clone(), |state| Cell::Free { value: values[state], mark: None })
    };
    side_by_side(title, grid, &[], functions.iter().map(draw))
}

pub fn eigenvectors(title: &str, grid: &Grid, spectrum: &Spectrum) -> String {
    let named = |(index, &value): (usize, &f64)| {
        let value = if value < 1e-12 { 0.0 } else { value };
        (format!("Vector {}: {}", index + 1, number(value)), spectrum.vectors.row(index))
    };
    values(title, grid, &spectrum.values.iter().enumerate().map(named).collect::<Vec<_>>())
}

/// A value function, and its fits by different numbers of vectors.
pub fn fits(title: &str, grid: &Grid, target: &[f64], fits: &[(usize, Vec<f64>)]) -> String {
    let mut functions = vec![("True values".to_owned(), target)];
    functions.extend(fits.iter().map(|(count, fitted)| (format!("Fit by {count}"), &fitted[..])));
    values(title, grid, &functions)
}

/// Each option's actions as arrows, with a dot wherever one of its runs ends.
pub fn policies(title: &str, grid: &Grid, options: &[Policy]) -> String {
    let draw = |(index, option): (usize, &Policy)| {
        let arrow = |state| Some([Marker::Up, Marker::Right, Marker::Down, Marker::Left][option.action(state)?]);
        let mut marks: Vec<_> = (0..grid.states()).map(arrow).collect();
        option.runs(grid).into_iter().for_each(|(_, end)| marks[end] = Some(Marker::Dot));
        panel(grid, format!("Option {}", index + 1), |state| Cell::Free { value: 0.0, mark: marks[state] })
    };
    let free = |mark| Cell::Free { value: 0.0, mark };
    let legend = [
        (free(Some(Marker::Right)), "the option's action"),
        (free(Some(Marker::Dot)), "it ends here"),
        (free(None), "it neither starts nor ends here"),
        (Cell::Wall, "wall"),
    ];
    side_by_side(title, grid, &legend, options.iter().enumerate().map(draw))
}

/// The row of each named SR for the first, the middle and the last state.
pub fn successors(title: &str, grid: &Grid, matrices: &[(String, Matrix)]) -> String {
    let mut rows = Vec::new();
    for state in [0, grid.states() / 2, grid.states() - 1] {
        let (row, col) = grid.cell(state);
        rows.extend(matrices.iter().map(|(name, sr)| (format!("({row}, {col}), {name}"), sr.row(state))));
    }
    values(title, grid, &rows)
}

/// Named curves of `(options, diffusion time)`, against the time with no options.
pub fn diffusion(title: &str, unit: &str, baseline: f64, curves: Vec<Points>) -> String {
    let series = |(label, points)| Series { label, points, style: Style::Dotted, ..Series::default() };
    let chart = Chart {
        title: title.to_owned(),
        x: Axis::linear("options"),
        y: Axis::log(&format!("diffusion time, in {unit}")),
        series: curves.into_iter().map(series).collect(),
        levels: vec![Level { label: "no options".to_owned(), y: baseline }],
    };
    chart.to_svg()
}

/// Named learning curves, each with its 95% band (Wilson's interval, which stays between 0 and 1).
pub fn learning(title: &str, curves: &[(String, LearningCurve)]) -> String {
    let series = |(label, curve): &(String, LearningCurve)| {
        let points: Vec<_> = (1..).map(f64::from).zip(curve.by_episode.iter().copied()).collect();
        let bounds = |&(x, share): &(f64, f64)| {
            let [low, high] = wilson_interval(share, curve.score.runs);
            (x, low, high)
        };
        Series { label: label.clone(), band: points.iter().map(bounds).collect(), points, ..Series::default() }
    };
    let (x, y) = (Axis::linear("episodes"), Axis::linear("share of tests that reach the goal"));
    Chart { title: title.to_owned(), x, y, series: curves.iter().map(series).collect(), levels: Vec::new() }.to_svg()
}

/// An exploring agent's reward per step with its 95% band, between that of the best policy and of random actions.
pub fn exploration(title: &str, mdp: &Mdp, curve: &[RewardRate]) -> String {
    let bounds = |point: &RewardRate| point.ci95.map(|half| (point.step as f64, point.mean - half, point.mean + half));
    let series = Series {
        points: curve.iter().map(|point| (point.step as f64, point.mean)).collect(),
        band: curve.iter().filter_map(bounds).collect(),
        ..Series::default()
    };
    let mut levels = Vec::new();
    let outcomes: usize = (0..mdp.pair_count()).map(|pair| mdp.outcomes(pair).len()).sum();
    if outcomes * mdp.time_limit() <= MAX_INDUCTION_WORK {
        let level = |label: &str, total: f64| Level { label: label.to_owned(), y: total / mdp.time_limit() as f64 };
        levels = vec![level("best policy", mdp.optimal_return()), level("random actions", mdp.random_return())];
    }
    let (x, y) = (Axis::linear("steps"), Axis::linear("reward per step"));
    Chart { title: title.to_owned(), x, y, series: vec![series], levels }.to_svg()
}

/// The distance walked in each iteration of the cycle, with its 95% band, and `published` values if there are any.
pub fn cycle(title: &str, iterations: &[Iteration], published: &[f64]) -> String {
    let distances = || (0..).map(f64::from).zip(iterations.iter().map(|iteration| iteration.distance));
    let mut series = vec![Series {
        label: "measured".to_owned(),
        points: distances().map(|(x, distance)| (x, distance.mean)).collect(),
        band: distances().filter_map(|(x, distance)| distance.interval().map(|[low, high]| (x, low, high))).collect(),
        style: Style::Dotted,
        ..Series::default()
    }];
    if !published.is_empty() {
        let points = (0..).map(f64::from).zip(published.iter().copied()).collect();
        series.push(Series { label: "published".to_owned(), points, style: Style::Points, ..Series::default() });
    }
    let (x, y) = (Axis::linear("iteration"), Axis::linear("greatest distance from the iteration's start"));
    Chart { title: title.to_owned(), x, y, series, levels: Vec::new() }.to_svg()
}
