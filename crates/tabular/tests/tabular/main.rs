//! The library against an independent implementation's figures, the thesis's theorems, and files as people write them.

mod exploration;
mod formats;
mod golden;
mod sampled;
mod theorems;

use srex_tabular::basis::Basis;
use srex_tabular::grid::Grid;
use srex_tabular::options::{OptionSource, Policy};
use srex_tabular::trials::run_rng;

const PVFS: OptionSource = OptionSource::Eigen(Basis::Normalised);

fn options(grid: &Grid, source: OptionSource, count: usize) -> Vec<Policy> {
    source.options(grid, count, &mut run_rng(0, 0)).unwrap()
}

/// Compares values with a list of numbers, to the digits that each shows.
#[track_caller]
fn assert_digits(values: impl IntoIterator<Item = f64>, expected: &str) {
    let values = Vec::from_iter(values);
    let decimals = expected.split(' ').map(|number| number.split_once('.').map_or(0, |(_, tail)| tail.len()));
    let shown: Vec<_> = values.iter().zip(decimals).map(|(value, decimals)| format!("{value:.decimals$}")).collect();
    assert_eq!((shown.join(" ").as_str(), shown.len()), (expected, values.len()));
}

/// A map without inner walls or a border.
fn open(rows: usize, cols: usize) -> Grid {
    Grid::parse(&format!("{rows},{cols}\n{}", format!("{}\n", ".".repeat(cols)).repeat(rows))).unwrap()
}
