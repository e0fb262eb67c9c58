//! `srex tabular options`, `diffusion` and `learn`: options on a map, and what they are good for.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use srex_input::count_in;
use srex_plot::Table;
use srex_stats::Summary;
use srex_tabular::grid::Grid;
use srex_tabular::numbers::interval;
use srex_tabular::options::{Cost, OptionSource, Policy, Schedule, diffusion_time_with_progress, learning_curve};
use srex_tabular::pictures;
use srex_tabular::trials::run_rng;

use super::inputs::{EPISODES, MapArg, RUNS, SourceArgs};
use super::output::{ExperimentResult, PictureArg, progress};
use crate::output::notice;

#[derive(clap::Args)]
struct OptionArgs {
    #[command(flatten)]
    map: MapArg,
    /// How many options. Each eigenvector gives two [default: 0 for diffusion, otherwise 8; all bottleneck options]
    #[arg(long, value_parser = count_in::<usize>(0..=2000), value_name = "K")]
    options: Option<usize>,
    #[command(flatten)]
    source: SourceArgs,
}

impl OptionArgs {
    fn load(&self, default_count: usize, seed: u64) -> Result<(Grid, Vec<Policy>)> {
        let (grid, source) = (self.map.load()?, self.source.source()?);
        let default_count = if source == OptionSource::Bottleneck { usize::MAX } else { default_count };
        let count = self.options.unwrap_or_else(|| source.available(&grid).min(default_count));
        let options = source.options(&grid, count, &mut run_rng(seed, 0))?;
        Ok((grid, options))
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular options --map fourrooms --svg options.svg
  srex tabular options --map maze.map --options 32 --source learned-sr --json")]
pub struct List {
    #[command(flatten)]
    options: OptionArgs,
    #[command(flatten)]
    picture: PictureArg,
}

impl List {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let (grid, options) = self.options.load(8, seed)?;
        let title = format!("Options in {}", self.options.map.name());
        self.picture.save(|| Ok(pictures::policies(&title, &grid, &options)))?;

        let mut table = Table::new(&["Option", "Cells it can start in", "Mean steps", "Ends at (row, column)"]);
        let mut objects = Vec::new();
        for (index, option) in (1..).zip(&options) {
            let runs = option.runs(&grid);
            let steps =
                if runs.is_empty() { 0.0 } else { srex_stats::mean(runs.iter().map(|&(steps, _)| steps as f64)) };
            let ends: BTreeSet<_> = runs.iter().map(|&(_, end)| grid.cell(end)).collect();
            let places = match ends.len() {
                1..=4 => ends.iter().map(|cell| format!("{cell:?}")).collect::<Vec<_>>().join(" "),
                count => format!("{count} cells"),
            };
            table.push(index, [runs.len().to_string(), format!("{steps:.1}"), places]);
            let letter = |state| option.action(state).map_or('.', |action| ['U', 'R', 'D', 'L'][action]);
            let policy: String = (0..grid.states()).map(letter).collect();
            objects.push(json!({ "starts": runs.len(), "mean_steps": steps, "ends": ends, "policy": policy }));
        }
        Ok(ExperimentResult { text: table.with_bars(), json: json!({ "states": grid.states(), "options": objects }) })
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular diffusion --map fourrooms --options 64 --svg diffusion.svg
  srex tabular diffusion --map maze.map --source bottleneck --json")]
pub struct Diffusion {
    #[command(flatten)]
    options: OptionArgs,
    /// Count the choices of an action or an option, instead of primitive steps
    #[arg(long)]
    decisions: bool,
    #[command(flatten)]
    picture: PictureArg,
}

impl Diffusion {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let (grid, options) = self.options.load(0, seed)?;
        let (cost, unit) = if self.decisions { (Cost::Decisions, "decisions") } else { (Cost::Steps, "steps") };
        let time_with = |count: usize| {
            let bar = progress(grid.states(), "goals");
            diffusion_time_with_progress(&grid, &options[..count], cost, &|goals| bar.inc(goals as u64))
        };
        let (states, count, time) = (grid.states(), options.len(), time_with(options.len())?);
        self.picture.save(|| {
            let point = |fewer: usize| Ok((fewer as f64, time_with(fewer)?));
            let doubling = (1..).map(|power| 1 << power).take_while(|&fewer| fewer < count);
            let points = doubling.map(point).chain([Ok((count as f64, time))]).collect::<Result<_>>()?;
            let title = format!("Diffusion time in {}", self.options.map.name());
            Ok(pictures::diffusion(&title, unit, point(0)?.1, vec![(String::new(), points)]))
        })?;
        let shown = if time < 1e12 { format!("{time:.3}") } else { format!("{time:.6e}") };
        let text = format!("Diffusion time {shown} {unit}, with {count} options on {states} states");
        Ok(ExperimentResult {
            text,
            json: json!({ "states": states, "diffusion_time": time, "options": count, "unit": unit }),
        })
    }
}

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular learn --map fourrooms --options 64 --svg learning.svg
  srex tabular learn --map maze.map --options 0 --episodes 2000 --steps 500 --json")]
pub struct Learn {
    #[command(flatten)]
    options: OptionArgs,
    /// Independent runs
    #[arg(long, default_value = "100", value_parser = count_in(RUNS), value_name = "N")]
    runs: usize,
    /// Episodes in a run, each followed by a test episode
    #[arg(long, default_value = "500", value_parser = count_in(EPISODES), value_name = "N")]
    episodes: usize,
    /// Primitive steps after which an episode is truncated
    #[arg(long, default_value = "100", value_parser = count_in::<usize>(1..=1_000_000), value_name = "N")]
    steps: usize,
    #[command(flatten)]
    picture: PictureArg,
}

impl Learn {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let Self { runs, episodes, steps, .. } = self;
        let (grid, options) = self.options.load(8, seed)?;
        let shortest = grid.distances(&[grid.goal()?])[grid.start()?];
        if shortest > steps {
            notice(format_args!(
                "The goal is {shortest} steps from the start, so no episode of {steps} reaches it. Raise --steps."
            ));
        }
        let learn = |options: &[Policy]| {
            let bar = progress(runs, "runs");
            let curve = learning_curve(&grid, options, Schedule { runs, episodes, steps }, seed, &|| bar.inc(1))?;
            anyhow::Ok((format!("{} options", options.len()), curve))
        };
        let (label, curve) = learn(&options)?;
        self.picture.save(|| {
            let mut curves = vec![(label.clone(), curve.clone())];
            if !options.is_empty() {
                curves.push(learn(&[])?);
            }
            Ok(pictures::learning(&format!("Q-learning in {}", self.options.map.name()), &curves))
        })?;
        let text = format!(
            "Share of test episodes that reach the goal, with {label}: {} over all {episodes}, and {:.2} at the last",
            interval(&curve.score),
            curve.by_episode[episodes - 1]
        );
        let Summary { mean, sd, ci95, .. } = curve.score;
        let json = json!({
            "mean": mean, "sd": sd, "runs": runs, "ci95": ci95, "options": options.len(), "curve": curve.by_episode,
        });
        Ok(ExperimentResult { text, json })
    }
}
