//! Q-learning with options: section 4.2.3.

use anyhow::Result;
use srex_plot::Table;
use srex_stats::Summary;

use super::diffusion::{SAMPLES, against};
use super::effort::Effort;
use super::section::Section;
use crate::basis::Basis;
use crate::grid::Grid;
use crate::options::{LearningCurve, OptionSource, Policy, Schedule, learning_curve};
use crate::pictures;
use crate::trials::{Rng, repeat, run_rng};

const RUNS: usize = 500;
const COUNTS: [usize; 8] = [0, 2, 4, 8, 16, 32, 64, 128];
const EASY_GOAL: &str = "The goal lies in a corner, next to where one of the first four eigenoptions ends, so further \
    options only make that one a rarer choice. A large random set also tends to hold an option that ends near it. The \
    thesis compares plots, where this test takes the mean over all episodes.";

/// Learning in the thesis's episodes of 100 steps.
pub(super) fn learn(grid: &Grid, options: &[Policy], runs: usize, seed: u64) -> Result<LearningCurve> {
    let episodes = if *grid == Grid::fourrooms() { 500 } else { 250 };
    learning_curve(grid, options, Schedule { runs, episodes, steps: 100 }, seed, &|| ())
}

/// The score with one of many sampled sets of options, from a few runs of its own.
pub(super) fn sampled_score(grid: &Grid, options: &[Policy], rng: &mut Rng) -> Result<f64> {
    Ok(learn(grid, options, 50, rand::Rng::random(rng))?.score.mean)
}

pub(super) fn run(effort: Effort) -> Result<Section> {
    let runs = effort.runs(RUNS);
    let method = format!(
        "The share of test episodes that reach the goal, over all 250 episodes (500 in fourrooms) of {runs} runs. \
         The thesis has only plots, so its statements are tested."
    );
    let mut section = Section::new("Q-learning with options (section 4.2.3)", method);
    let mut table = Table::new(&["Map", "0", "2", "4", "8", "16", "32", "64", "128"]);
    for (name, grid) in Grid::builtins() {
        let options =
            OptionSource::Eigen(Basis::Normalised).options(&grid, 2 * grid.states(), &mut run_rng(effort.seed, 0))?;
        let mut curves = Vec::new();
        for count in COUNTS.into_iter().filter(|&count| count <= options.len()) {
            curves.push((format!("{count} options"), learn(&grid, &options[..count], runs, effort.seed)?));
        }
        let scores: Vec<_> = curves.iter().map(|(_, curve)| curve.score).collect();
        let cell = |index| scores.get(index).map(|score: &Summary| format!("{:.3}", score.mean)).unwrap_or_default();
        table.push(name, (0..COUNTS.len()).map(cell));
        let (none, many) = (scores[0].mean, scores[5].mean);
        section.claim(&format!("{name}, 32 eigenoptions"), "better than none", against(many, none), many > none);
        if grid == Grid::fourrooms() {
            curves
                .push(("bottleneck options".to_owned(), compare_in_four_rooms(&mut section, &grid, &scores, effort)?));
        }
        let title = format!("Q-learning with eigenoptions in {name}");
        section.figure(&format!("learning-{name}"), pictures::learning(&title, &curves));
    }
    let caption = "By the number of eigenoptions. In open10, the score with 4 hangs on which vector of a repeated \
                   eigenvalue comes first:";
    section.table(caption, table);
    Ok(section)
}

/// Judges the statements about four rooms, given the scores for `COUNTS`, and returns the bottleneck options' curve.
fn compare_in_four_rooms(
    section: &mut Section,
    grid: &Grid,
    scores: &[Summary],
    effort: Effort,
) -> Result<LearningCurve> {
    let ours = scores[6];
    let best = (0..scores.len()).max_by(|&a, &b| scores[a].mean.total_cmp(&scores[b].mean)).unwrap_or_default();
    let measured = format!("{} with {}", against(ours.mean, scores[best].mean), COUNTS[best]);
    let is_best = ours.bounds()[1] >= scores[best].bounds()[0];
    section.claim("fourrooms, 64 eigenoptions", "the best number", measured, is_best).else_because(EASY_GOAL);

    let options = OptionSource::Bottleneck.options(grid, 4, &mut run_rng(effort.seed, 0))?;
    let bottleneck = learn(grid, &options, effort.runs(RUNS), effort.seed)?;
    let (measured, worse) = (against(bottleneck.score.mean, ours.mean), bottleneck.score.mean < ours.mean);
    section.claim("fourrooms, 4 bottleneck options", "worse than 64 eigenoptions", measured, worse);

    let sample = |rng: &mut Rng| sampled_score(grid, &OptionSource::Random.options(grid, 64, rng)?, rng);
    let random = repeat(effort.runs(SAMPLES), effort.seed, &sample).into_iter().collect::<Result<Vec<_>>>()?;
    let median = Summary::of(&random).median;
    let (measured, worse) = (against(median, ours.mean), median < 0.95 * ours.mean);
    section
        .claim("fourrooms, 64 random options, median set", "cannot compete (over 5% worse)", measured, worse)
        .else_because(EASY_GOAL);
    Ok(bottleneck)
}
