//! Every tabular table and figure of the thesis, regenerated and judged against what was published.
//!
//! The published values and the known causes of misses are written down here. Every verdict is computed.

mod cycle;
mod diffusion;
mod effort;
mod exploration;
mod learning;
mod section;
mod spectra;
mod successor;

use anyhow::Result;

pub use effort::Effort;
pub use section::{Claim, Section, SvgFile};

/// One part of the study.
pub type Experiment = fn(Effort) -> Result<Section>;

/// The parts, in the order in which they are reported.
pub const PARTS: [Experiment; 6] =
    [exploration::run, spectra::run, diffusion::run, learning::run, successor::run, cycle::run];

/// The whole report, in Markdown that also reads well in a terminal.
pub fn report(sections: &[Section]) -> String {
    let claims = || sections.iter().flat_map(|section| &section.claims);
    let (reproduced, all) = (claims().filter(|claim| claim.reproduces).count(), claims().count());
    let body: String = sections.iter().map(|section| format!("{section}\n")).collect();
    let misses: String = sections.iter().map(Section::misses).collect();
    format!(
        "# The tabular experiments beside the thesis (Machado, 2019)\n\n± is the 95% interval of a mean.\n\n\
         {body}## What does not reproduce, and why\n\n{reproduced} of the {all} comparisons reproduce.\n{misses}"
    )
}
