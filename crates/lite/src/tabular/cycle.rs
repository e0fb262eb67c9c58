//! `srex tabular cycle`.

use anyhow::Result;
use serde_json::json;
use srex_input::count_in;
use srex_plot::Table;
use srex_tabular::cycle::{Observability, discover};
use srex_tabular::numbers::interval;
use srex_tabular::pictures;

use super::output::{ExperimentResult, PictureArg, progress};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular cycle
  srex tabular cycle --partial --runs 200 --svg cycle.svg")]
pub struct Args {
    /// Hide the lowest 3 of the position's 12 bits
    #[arg(long)]
    partial: bool,
    /// Walks of 1000 steps, each with the options found in those before
    #[arg(long, default_value = "6", value_parser = count_in::<usize>(1..=100), value_name = "N")]
    iterations: usize,
    /// Independent runs
    #[arg(long, default_value = "30", value_parser = count_in::<usize>(1..=100_000), value_name = "N")]
    runs: usize,
    #[command(flatten)]
    picture: PictureArg,
}

impl Args {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let observability = if self.partial { Observability::Partial } else { Observability::Full };
        let bar = progress(self.runs, "runs");
        let iterations = discover(observability, self.iterations, self.runs, seed, &|| bar.inc(1))?;
        drop(bar);
        self.picture.save(|| Ok(pictures::cycle("The discovery cycle on the ring", &iterations, &[])))?;

        let mut table = Table::new(&["Iteration", "New option pairs", "Mean option length", "Greatest distance"]);
        for (index, iteration) in iterations.iter().enumerate() {
            let length = iteration.length.as_ref().map(interval).unwrap_or_default();
            table.push(index, [interval(&iteration.options), length, interval(&iteration.distance)]);
        }
        Ok(ExperimentResult { text: table.with_bars(), json: json!({ "iterations": iterations }) })
    }
}
