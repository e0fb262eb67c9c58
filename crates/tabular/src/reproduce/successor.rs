//! Eigenoptions from the SR: Theorem 5.1.1 and Figures 5.2 to 5.5.

use anyhow::Result;
use srex_linalg::{Matrix, right_singular_vectors};
use srex_plot::Table;

use super::diffusion::{SAMPLES, against, curve, medians, times};
use super::effort::Effort;
use super::learning::{learn, sampled_score};
use super::section::Section;
use crate::basis::Basis;
use crate::grid::Grid;
use crate::numbers::number;
use crate::options::{Cost, OptionSource, diffusion_time, eigenoptions};
use crate::pictures;
use crate::successor::{self, GAMMA, SrEpisodes, relative_error};
use crate::theorems::{sr_eigenvector_error, sr_theorem_error};
use crate::trials::{Rng, repeat, run_rng};

const COUNTS: [usize; 4] = [16, 32, 64, 128];
const BUMPS: &str = "Theorem 5.1.1 assumes a walk that never bumps into a wall. An agent's real walk does, and its SR \
    has the eigenvectors of the combinatorial Laplacian instead of the normalised one.";
const FIXED_START: &str = "The thesis does not say where episodes start. A few short walks from S hardly reach the \
    far rooms, so the options lead only to the states near S and trap the walker there.";

pub(super) fn run(effort: Effort) -> Result<Section> {
    let method = format!(
        "The SR of a random walk in fourrooms, with γ = 0.9, learned in episodes of 100 steps. Each row is the median \
         of {} estimates. Options count as helpful if 32 of them lower the diffusion time.",
        effort.runs(SAMPLES)
    );
    let mut section = Section::new("Eigenoptions from the SR (Theorem 5.1.1, Figures 5.2 to 5.5)", method);
    for (name, grid) in Grid::builtins() {
        section.theorem(&format!("{name}, Theorem 5.1.1"), sr_theorem_error(&grid, GAMMA)?);
    }
    let grid = Grid::fourrooms();
    let exact = successor::exact(&grid)?;
    let error = sr_eigenvector_error(&grid, &exact, GAMMA)?;
    section.theorem("fourrooms, Theorem 5.1.1 applied to a walk with bumps", error).else_because(BUMPS);

    let none = diffusion_time(&grid, &[], Cost::Steps)?;
    let mut table = Table::new(&["SR", "Error", "16", "32", "64", "128", "Q-learning score with 32"]);
    let mut curves = Vec::new();
    let mut tabulate = |label: &str, row: &[f64]| {
        table.push(label, row.iter().copied().map(number));
        curves.push(curve(label, &COUNTS, &row[1..]));
    };
    tabulate("exact", &measure_estimate(&grid, &exact, &exact, &mut run_rng(effort.seed, 0))?);
    for (from_start, place) in [(false, "random states"), (true, "S")] {
        for episodes in [100, 500, 1000] {
            let rows = repeat(effort.runs(SAMPLES), effort.seed, &|rng| {
                measure_estimate(
                    &grid,
                    &successor::learned(&grid, SrEpisodes { episodes, from_start }, rng)?,
                    &exact,
                    rng,
                )
            });
            let row = medians(&rows.into_iter().collect::<Result<Vec<_>>>()?);
            let label = format!("{episodes} episodes from {place}");
            tabulate(&label, &row);
            let claim = section.claim(&label, "helpful options", against(row[2], none), row[2] < none);
            if from_start {
                claim.else_because(FIXED_START);
            }
        }
    }
    section.table("The SR's relative error, and the diffusion time by the number of its options:", table);
    let title = "Diffusion time in fourrooms with options from the SR";
    section.figure("diffusion-sr", pictures::diffusion(title, "steps", none, curves));
    draw(&mut section, &grid, exact, effort)?;
    Ok(section)
}

/// An estimate's error, its diffusion times for `COUNTS`, and its Q-learning score with 32 options.
fn measure_estimate(grid: &Grid, estimate: &Matrix, exact: &Matrix, rng: &mut Rng) -> Result<Vec<f64>> {
    let options = eigenoptions(grid, &right_singular_vectors(&estimate.gram())?.vectors, 128);
    let error = relative_error(estimate.as_slice(), exact.as_slice());
    let score = sampled_score(grid, &options[..32], rng)?;
    Ok([vec![error], times(grid, &options, &COUNTS, Cost::Steps)?, vec![score]].concat())
}

fn draw(section: &mut Section, grid: &Grid, exact: Matrix, effort: Effort) -> Result<()> {
    let rng = || run_rng(effort.seed, 0);
    let (mut matrices, mut curves) = (Vec::new(), Vec::new());
    let mut add_curve = |label: &str, basis, count| -> Result<()> {
        let options = OptionSource::Eigen(basis).options(grid, count, &mut rng())?;
        curves.push((label.to_owned(), learn(grid, &options, effort.runs(100), effort.seed)?));
        Ok(())
    };
    add_curve("no options", Basis::Sr, 0)?;
    for episodes in [100, 500, 1000] {
        let (walks, label) = (SrEpisodes { episodes, from_start: false }, format!("{episodes} episodes"));
        add_curve(&label, Basis::LearnedSr(walks), 32)?;
        matrices.push((label, successor::learned(grid, walks, &mut rng())?));
    }
    add_curve("exact SR", Basis::Sr, 32)?;
    matrices.push(("exact".to_owned(), exact));
    section.figure("learning-sr", pictures::learning("Q-learning in fourrooms with 32 options from the SR", &curves));
    section.figure("sr-fourrooms", pictures::successors("The SR of three cells of fourrooms", grid, &matrices));

    let learned = Basis::LearnedSr(SrEpisodes { episodes: 1000, from_start: false }).first(grid, 8, &mut rng())?;
    let title = "The first singular vectors of an SR learned in 1000 episodes";
    section.figure("eigenvectors-sr", pictures::eigenvectors(title, grid, &learned));
    let (title, options) =
        ("The first options of an SR learned in 1000 episodes", eigenoptions(grid, &learned.vectors, 8));
    section.figure("eigenoptions-sr", pictures::policies(title, grid, &options));
    Ok(())
}
