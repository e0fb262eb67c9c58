//! Proto-value functions, value approximation and the options that they give: sections 4.1 and 4.3.1.

use anyhow::Result;
use srex_plot::Table;

use super::effort::Effort;
use super::section::Section;
use crate::approximation::{Target, fit};
use crate::basis::Basis;
use crate::grid::Grid;
use crate::options::eigenoptions;
use crate::pictures;
use crate::successor::relative_error;
use crate::theorems::{endless_starts, incidence_error};
use crate::trials::run_rng;

pub(super) fn run(effort: Effort) -> Result<Section> {
    let method = "These results are exact. The thesis shows them as pictures and theorems, without numbers.";
    let mut section = Section::new("Proto-value functions and eigenoptions (sections 4.1 and 4.3.1)", method.into());
    let mut eigenvalues = Table::new(&["Map, Laplacian", "λ2", "λ3", "λ4", "λ5", "λ6", "Largest"]);
    let rng = &mut run_rng(effort.seed, 0);
    for (name, grid) in Grid::builtins() {
        let states = grid.states();
        let mut pvfs = Basis::Normalised.first(&grid, states, rng)?;
        let combinatorial = Basis::Combinatorial.first(&grid, states, rng)?;
        for (kind, values) in [("normalised", &pvfs.values), ("combinatorial", &combinatorial.values)] {
            eigenvalues
                .push(format!("{name}, {kind}"), [1, 2, 3, 4, 5, states - 1].map(|i| format!("{:.6}", values[i])));
        }

        let options = eigenoptions(&grid, &pvfs.vectors, 2 * states);
        let ending = options.iter().filter(|option| endless_starts(&grid, option) == 0).count();
        let (result, measured) = (format!("{name}, Theorem 4.1.1"), format!("{ending} of {} do", options.len()));
        section.claim(&result, "every option terminates", measured, ending == options.len());
        section.theorem(&format!("{name}, Theorem 4.3.1"), incidence_error(&grid));

        pvfs.truncate(8);
        let title = format!("The first proto-value functions of {name}, with their eigenvalues");
        section.figure(&format!("eigenvectors-{name}"), pictures::eigenvectors(&title, &grid, &pvfs));
        let title = format!("The first eigenoptions of {name}");
        section.figure(&format!("eigenoptions-{name}"), pictures::policies(&title, &grid, &options[..8]));
    }
    section.table("Eigenvalues:", eigenvalues);
    approximate(&mut section, effort)?;
    Ok(section)
}

fn approximate(section: &mut Section, effort: Effort) -> Result<()> {
    let grid = Grid::fourrooms();
    let pvfs = Basis::Normalised.first(&grid, grid.states(), &mut run_rng(effort.seed, 0))?.vectors;
    let mut errors = Table::new(&["Values of", "1", "3", "5", "10", "20", "104"]);
    for (name, target) in [("the optimal policy", Target::Optimal), ("the random walk", Target::RandomWalk)] {
        let values = target.values(&grid)?;
        let fits = [1, 3, 5, 10, 20, 104].map(|count| (count, fit(&pvfs, count, &values)));
        errors.push(name, fits.iter().map(|(_, fitted)| format!("{:.6}", relative_error(fitted, &values))));
        if target == Target::Optimal {
            let title = "The optimal values in fourrooms, fitted by proto-value functions";
            section.figure("approximation-fourrooms", pictures::fits(title, &grid, &values, &fits[1..5]));
        }
    }
    section.table("The relative error of a least-squares fit in fourrooms, by the number of vectors:", errors);
    Ok(())
}
