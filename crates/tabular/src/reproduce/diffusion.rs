//! Diffusion times with eigenoptions, bottleneck options and random options: Figures 4.6 to 4.8.

use anyhow::Result;
use rayon::prelude::*;
use srex_plot::Table;
use srex_stats::Summary;

use super::effort::Effort;
use super::section::Section;
use crate::basis::Basis;
use crate::grid::Grid;
use crate::numbers::number;
use crate::options::{Cost, OptionSource, Policy, diffusion_time};
use crate::pictures;
use crate::trials::{repeat, run_rng};

/// The random orders, or learned SRs, behind each median.
pub(super) const SAMPLES: usize = 24;

/// The diffusion time with the first K options, for each K of `counts`.
pub(super) fn times(grid: &Grid, options: &[Policy], counts: &[usize], cost: Cost) -> Result<Vec<f64>> {
    counts.par_iter().map(|&count| diffusion_time(grid, &options[..count], cost)).collect()
}

/// The median of each column.
pub(super) fn medians(rows: &[Vec<f64>]) -> Vec<f64> {
    (0..rows[0].len()).map(|col| Summary::of(&rows.iter().map(|row| row[col]).collect::<Vec<_>>()).median).collect()
}

pub(super) fn curve(label: &str, counts: &[usize], times: &[f64]) -> pictures::Points {
    (label.to_owned(), counts.iter().map(|&count| count as f64).zip(times.iter().copied()).collect())
}

pub(super) fn run(effort: Effort) -> Result<Section> {
    let method = format!(
        "The expected steps of a random walk between two random states, solved exactly. The thesis has only plots, \
         so its statements are tested. Random options are the median of {} orders.",
        effort.runs(SAMPLES)
    );
    let mut section = Section::new("Diffusion time (Figures 4.6 to 4.8)", method);
    let mut table = Table::new(&["Map", "0", "2", "4", "8", "16", "32", "64", "128", "All"]);
    let mut tabulate = |label: &str, times: &[f64]| {
        let listed = [0, 2, 4, 8, 16, 32, 64, 128].map(|count| times.get(count / 2)).into_iter().chain([times.last()]);
        table.push(label, listed.map(|time| time.copied().map(number).unwrap_or_default()));
    };
    for (name, grid) in Grid::builtins() {
        let all = 2 * grid.states();
        let options = OptionSource::Eigen(Basis::Normalised).options(&grid, all, &mut run_rng(effort.seed, 0))?;
        let counts: Vec<_> = (0..=all).step_by(2).collect();
        let steps = times(&grid, &options, &counts, Cost::Steps)?;
        tabulate(name, &steps);
        let [none, two, many] = [0, 2, 32].map(|count| steps[count / 2]);
        section.claim(&format!("{name}, 2 eigenoptions"), "slower than none", against(two, none), two > none);
        section.claim(&format!("{name}, 32 eigenoptions"), "faster than none", against(many, none), many < none);

        let mut curves = vec![curve("eigenoptions", &counts[1..], &steps[1..])];
        if grid == Grid::fourrooms() {
            tabulate("fourrooms, in decisions", &times(&grid, &options, &counts, Cost::Decisions)?);
            curves.extend(compare_other_options(&mut section, &grid, &steps, effort)?);
        }
        let title = format!("Diffusion time in {name}");
        section.figure(&format!("diffusion-{name}"), pictures::diffusion(&title, "steps", none, curves));
    }
    section.table("By the number of eigenoptions:", table);
    Ok(section)
}

pub(super) fn against(ours: f64, other: f64) -> String {
    format!("{} against {}", number(ours), number(other))
}

/// `eigen` holds the times with 0, 2, 4, ... eigenoptions.
fn compare_other_options(
    section: &mut Section,
    grid: &Grid,
    eigen: &[f64],
    effort: Effort,
) -> Result<[pictures::Points; 2]> {
    let options = OptionSource::Bottleneck.options(grid, 4, &mut run_rng(effort.seed, 0))?;
    let (time, none) = (diffusion_time(grid, &options, Cost::Steps)?, eigen[0]);
    section.claim("fourrooms, 4 bottleneck options", "slower than none", against(time, none), time > none);
    section.figure("bottleneck-fourrooms", pictures::policies("The bottleneck options of fourrooms", grid, &options));

    let counts = [2, 4, 8, 16, 32, 64, 104];
    let samples = repeat(effort.runs(SAMPLES), effort.seed, &|rng| {
        times(grid, &OptionSource::Random.options(grid, grid.states(), rng)?, &counts, Cost::Steps)
    });
    let random = medians(&samples.into_iter().collect::<Result<Vec<_>>>()?);
    let (ours, theirs) = (random[4], eigen[counts[4] / 2]);
    section.claim("fourrooms, 32 random options", "slower than 32 eigenoptions", against(ours, theirs), ours > theirs);
    let mut table = Table::new(&["Map", "2", "4", "8", "16", "32", "64", "All"]);
    table.push("fourrooms", random.iter().copied().map(number));
    section.table("By the number of random options:", table);
    Ok([curve("random options", &counts, &random), curve("bottleneck options", &[options.len()], &[time])])
}
