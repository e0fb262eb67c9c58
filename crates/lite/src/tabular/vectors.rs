//! `srex tabular eigenvectors`, `approximate` and `sr`: functions over a map's cells.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::json;
use srex_input::count_in;
use srex_plot::Table;
use srex_tabular::approximation::{Target, fit};
use srex_tabular::numbers::number;
use srex_tabular::pictures;
use srex_tabular::successor::{self, relative_error};
use srex_tabular::trials::run_rng;

use super::inputs::{MapArg, SourceArgs, WalkArgs};
use super::output::{ExperimentResult, PictureArg};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular eigenvectors --map fourrooms --svg vectors.svg
  srex tabular eigenvectors --map maze.map --source combinatorial --vectors 4 --json")]
pub struct Eigenvectors {
    #[command(flatten)]
    map: MapArg,
    /// How many, from the smoothest [default: 8]
    #[arg(long, value_parser = count_in::<usize>(1..=1000), value_name = "K")]
    vectors: Option<usize>,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    picture: PictureArg,
}

impl Eigenvectors {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let grid = self.map.load()?;
        let count = self.vectors.unwrap_or(grid.states().min(8));
        let spectrum = self.source.basis()?.first(&grid, count, &mut run_rng(seed, 0))?;
        self.picture
            .save(|| Ok(pictures::eigenvectors(&format!("Vectors of {}", self.map.name()), &grid, &spectrum)))?;

        let mut table = Table::new(&["Vector", "Value"]);
        (1..).zip(&spectrum.values).for_each(|(index, value)| table.push(index, [format!("{value:.9}")]));
        let cells: Vec<_> = (0..grid.states()).map(|state| grid.cell(state)).collect();
        let vectors: Vec<_> = (0..count).map(|row| spectrum.vectors.row(row)).collect();
        let json = json!({ "states": grid.states(), "values": spectrum.values, "cells": cells, "vectors": vectors });
        Ok(ExperimentResult { text: table.with_bars(), json })
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum TargetName {
    /// 0.9 to the power of the steps to the goal
    Optimal,
    /// A random walk's discounted visits to the goal
    RandomWalk,
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular approximate --map fourrooms --vectors 20 --svg fit.svg
  srex tabular approximate --map fourrooms --target random-walk --json")]
pub struct Approximate {
    #[command(flatten)]
    map: MapArg,
    /// How many vectors to fit with [default: 10]
    #[arg(long, value_parser = count_in::<usize>(1..=1000), value_name = "K")]
    vectors: Option<usize>,
    /// The value function to fit
    #[arg(long, value_enum, ignore_case = true, default_value = "optimal")]
    target: TargetName,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    picture: PictureArg,
}

impl Approximate {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let grid = self.map.load()?;
        let target = match self.target {
            TargetName::Optimal => Target::Optimal,
            TargetName::RandomWalk => Target::RandomWalk,
        };
        let (values, count) = (target.values(&grid)?, self.vectors.unwrap_or(grid.states().min(10)));
        let fitted = fit(&self.source.basis()?.first(&grid, count, &mut run_rng(seed, 0))?.vectors, count, &values);
        let error = relative_error(&fitted, &values);
        let title = format!("Values in {}", self.map.name());
        self.picture.save(|| Ok(pictures::fits(&title, &grid, &values, &[(count, fitted)])))?;
        let text = format!("Relative error {error:.6} with {count} of {} vectors", grid.states());
        Ok(ExperimentResult { text, json: json!({ "states": grid.states(), "vectors": count, "error": error }) })
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular sr --map fourrooms --svg sr.svg
  srex tabular sr --map fourrooms --sr-episodes 100 --sr-from-start")]
pub struct Sr {
    #[command(flatten)]
    map: MapArg,
    #[command(flatten)]
    walks: WalkArgs,
    #[command(flatten)]
    picture: PictureArg,
}

impl Sr {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let (grid, walks) = (self.map.load()?, self.walks.walks());
        let (learned, exact) = (successor::learned(&grid, walks, &mut run_rng(seed, 0))?, successor::exact(&grid)?);
        let error = relative_error(learned.as_slice(), exact.as_slice());
        let matrices = [("learned".to_owned(), learned), ("exact".to_owned(), exact)];
        let title = format!("The SR of three cells of {}", self.map.name());
        self.picture.save(|| Ok(pictures::successors(&title, &grid, &matrices)))?;
        let text = format!("Relative error {} after {} episodes", number(error), walks.episodes);
        Ok(ExperimentResult {
            text,
            json: json!({ "states": grid.states(), "episodes": walks.episodes, "error": error }),
        })
    }
}
