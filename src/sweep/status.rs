//! The view of where each run of a sweep stands.

use std::collections::BTreeMap;

use anyhow::Result;
use srex_input::format_count;
use srex_plot::Table;
use srex_study::sweep::{Job, JobState, JobStatus, slurm};

/// Prints each run's status with `print`, and gives their states.
pub fn show(jobs: &[Job], json: bool, print: fn(&str) -> Result<()>) -> Result<Vec<JobState>> {
    let in_slurm = slurm::active(jobs)?;
    let mut runs: Vec<JobStatus> = jobs.iter().map(|job| job.status(&in_slurm)).collect();
    runs.sort_by(|a, b| (&a.game, &a.config, a.seed).cmp(&(&b.game, &b.config, b.seed)));
    print(&if json { format!("{}\n", serde_json::json!({ "runs": runs })) } else { text(&runs) })?;
    Ok(runs.iter().map(|run| run.state).collect())
}

fn text(runs: &[JobStatus]) -> String {
    let cells = |run: &JobStatus| {
        [
            run.game.clone(),
            run.config.clone(),
            run.seed.to_string(),
            format!(
                "{}% of {}",
                (u128::from(run.frames.0) * 100 / u128::from(run.budget.0)),
                format_count(run.budget.0)
            ),
            run.score.map(|score| format!("{score:.1}")).unwrap_or_default(),
            run.state.name(),
            run.error
                .clone()
                .or_else(|| run.warnings.first().map(|text| format!("warning: {text}")))
                .unwrap_or_default(),
        ]
    };
    let table = Table::compact(
        ["Game", "Config", "Seed", "Frames", "Score", "State", "Error"],
        2..5,
        runs.iter().map(cells).collect(),
    );
    let mut counts = BTreeMap::new();
    for run in runs {
        *counts.entry(run.state).or_insert(0) += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(state, count)| format!("{count} {}", state.name())).collect();
    format!("{table}{}\n", counts.join(", "))
}
