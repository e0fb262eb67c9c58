//! `srex eval` on a folder of runs: each is played in turn, and keeps its scores in its own `evaluations.csv`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use srex_config::{Config, Frames};
use srex_experiment::TrainedAgent;
use srex_input::UsageError;
use srex_lite::output::{self, notice, notify};
use srex_plot::Table;
use srex_runs::{EvaluationLog, WEIGHTS};
use srex_stats::Summary;
use srex_study::logs::{EvaluationProtocol, Failures, find_logs, is_search, read_evaluations};

use super::scores::{Scores, interval_text};
use crate::playing::kind;

pub struct FoundRuns {
    runs: Vec<PathBuf>,
    /// The folders on the way that cannot be read.
    failures: Failures,
}

/// The runs below a folder, unless it holds none or is a run itself.
pub fn runs_in(folder: &Path) -> Option<FoundRuns> {
    if !folder.is_dir() || folder.join(WEIGHTS).exists() {
        return None;
    }
    let (logs, failures) = find_logs(&[folder.to_owned()]).ok()?;
    let mut runs =
        Vec::from_iter(logs.iter().filter(|log| !is_search(log)).filter_map(|log| log.parent().map(Path::to_owned)));
    runs.dedup();
    runs.iter().any(|run| run != folder).then_some(FoundRuns { runs, failures })
}

pub struct FolderEvaluation<'a> {
    pub seed: u64,
    pub epsilon: f64,
    pub episodes: usize,
    /// The weights files of a run that are played before its latest.
    pub earlier: &'a dyn Fn(&Path) -> Result<Vec<PathBuf>>,
    pub load: &'a dyn Fn(&Path) -> Result<TrainedAgent>,
    pub play: &'a dyn Fn(&Path) -> Result<Scores>,
}

/// The scores of one weights file.
struct RunScores {
    run: PathBuf,
    config: Config,
    frames: u64,
    /// What `--set` changed.
    changes: String,
    scores: Vec<f64>,
}

impl FolderEvaluation<'_> {
    /// Evaluates the runs and prints their scores. One that fails does not stop the others.
    pub fn run(&self, FoundRuns { runs, mut failures }: FoundRuns, json: bool) -> Result<()> {
        let (runs, others): (Vec<_>, Vec<_>) = runs.into_iter().partition(|run| run.join(WEIGHTS).exists());
        let fix = "A run writes it at each checkpoint, from its first minute on.";
        ensure!(!runs.is_empty(), "no run in this folder has a {WEIGHTS}\n{fix}");
        others
            .iter()
            .for_each(|run| notice(format_args!("note: {} has no {WEIGHTS}, and is left out.", run.display())));
        let mut results = Vec::new();
        for (number, run) in (1..).zip(&runs) {
            notice(format_args!("Run {number} of {}: {}", runs.len(), run.display()));
            match self.evaluate(run, &mut results) {
                // A wrong setting would be wrong for every run.
                Err(error) if error.is::<UsageError>() && results.is_empty() => return Err(error),
                Err(error) => failures.push((run.clone(), error)),
                Ok(()) => {}
            }
        }
        if json {
            output::print(&format!("{}\n", self.json(&results, &failures)))
        } else {
            output::print_summary(&self.table(&results))
        }?;
        let causes = Vec::from_iter(failures.iter().map(|(run, error)| format!("{}: {error:#}", run.display())));
        ensure!(
            causes.is_empty(),
            "some runs were not evaluated\n{}\nThe same command tries only those again.",
            causes.join("\n")
        );
        notice("Each run has kept its scores. `srex report` with --scores evaluation compares them.");
        Ok(())
    }

    /// Plays each of a run's weights, but for those whose scores it has kept from the same evaluation.
    fn evaluate(&self, run: &Path, results: &mut Vec<RunScores>) -> Result<()> {
        let (log, file) = (EvaluationLog::open(run)?, run.join("evaluations.csv"));
        let modified = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
        let (kept, kept_at) = (read_evaluations(&file, &mut Vec::new()), modified(&file));
        for weights in (self.earlier)(run)?.into_iter().chain([run.join(WEIGHTS)]) {
            let TrainedAgent { config, mut frames, changes, .. } = (self.load)(&weights)?;
            let (changes, episodes_per_run) = (changes.join(" "), self.episodes as u64);
            let settings =
                EvaluationProtocol { changes, epsilon: self.epsilon, episodes_per_run, seed: Some(self.seed) };
            let same = kept.iter().filter(|episode| episode.frames == Frames(frames) && episode.settings == settings);
            let mut scores = Vec::from_iter(same.map(|episode| episode.score));
            if scores.len() != self.episodes || kept_at < modified(&weights) {
                // A run that is training may have saved again since its weights were loaded.
                let played = (self.play)(&weights)?;
                log.add(played.rows(), &mut notify)?;
                (frames, scores) = (played.frames, played.played.iter().map(|episode| episode.score as f64).collect());
            }
            results.push(RunScores { run: run.to_owned(), config, frames, changes: settings.changes, scores });
        }
        Ok(())
    }

    fn table(&self, results: &[RunScores]) -> String {
        let cells = |RunScores { run, config, frames, changes, scores }: &RunScores| {
            let (summary, mark) = (Summary::of(scores), config.is_trained_with_restores().then(|| kind(config)));
            let (mean, interval) = (format!("{:.1}", summary.mean), interval_text(&summary).unwrap_or_default());
            let (run, mark) = (run.display().to_string(), mark.unwrap_or_default().to_owned());
            [run, config.game.clone(), frames.to_string(), mean, interval, changes.clone(), mark]
        };
        let header = ["run", "game", "frames", "mean score", "95% interval", "settings", "kind"];
        let table = Table::compact(header, 2..5, results.iter().map(cells).collect());
        format!("With ε = {}; episodes in each row: {}\n{table}", self.epsilon, self.episodes)
    }

    fn json(&self, results: &[RunScores], failures: &Failures) -> Value {
        let result = |RunScores { run, config, frames, changes, scores }: &RunScores| {
            let summary = Summary::of(scores);
            json!({
                "run": run.display().to_string(), "game": config.game, "config": config.name, "trained_frames": frames,
                "settings": changes, "kind": kind(config), "scores": scores, "mean": summary.mean, "interval": summary.interval(),
            })
        };
        let failed = failures
            .iter()
            .map(|(run, error)| json!({"run": run.display().to_string(), "error": format!("{error:#}")}));
        json!({
            "seed": self.seed, "epsilon": self.epsilon, "results": Vec::from_iter(results.iter().map(result)),
            "failed": Vec::from_iter(failed),
        })
    }
}
