//! From runs to tables and figures beside the published scores.
//!
//! Runs are sorted into groups that differ only in their seeds. A row averages one group at one number of frames,
//! over the runs that have a score there.

mod across;
mod benchmark;
mod charts;
mod columns;
mod curves;
mod document;
mod dopamine;
mod estimates;
mod evaluated;
mod evaluations;
mod group;
mod inputs;
mod map;
mod naming;
mod others;
mod overview;
mod published;
mod ranking;
mod render;
mod scores;
mod searches;
mod section;
mod tables;
#[cfg(test)]
mod tests;
mod titles;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use srex_input::{format_count, usage};
use srex_plot::one_line;

use crate::logs::{Failures, ReadOptions, RoomLog, ScoreSource};
use across::AcrossGames;
pub use columns::RunColumns;
use document::Results;
use group::{Group, sort_groups};
use inputs::Inputs;
pub use render::ReportFile;
use scores::ScoreRow;
pub use searches::search_map;

/// The results of a set of runs. It serialises to what `--json` prints.
#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    results: Results,
    /// The files and folders that were left out because they cannot be read.
    pub unreadable: Vec<Unreadable>,
}

#[derive(Serialize)]
pub struct Unreadable {
    pub path: String,
    pub error: String,
}

impl Report {
    /// The report of the runs that `paths` name or hold. One that cannot be read is left out, unless none can be.
    pub fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<Report> {
        let Inputs { mut groups, searches, mut notes, mut failures } = Inputs::read(paths, options)?;
        naming::arrange(&mut groups, &options.agents).map_err(usage)?;
        let played = Vec::from_iter(groups.iter().map(|group| evaluations::episodes(group, &mut failures)));
        let mut scores = "training";
        if let ScoreSource::Evaluation(wanted) = &options.scores {
            scores = "evaluation";
            // Where no evaluation could be read, the cause is the better error.
            let cause = |error| if failures.is_empty() { error } else { failures.swap_remove(0).1 };
            notes.extend(evaluated::take_scores(&mut groups, &played, wanted).map_err(cause)?);
        }
        let rows: Vec<ScoreRow> = groups.iter().flat_map(|group| scores::rows(group, &options.at)).collect();
        let unscored = options.at.iter().filter(|frames| rows.iter().all(|row| row.frames != **frames));
        notes.extend(unscored.map(|frames| format!("No run has a score at {} frames.", format_count(frames.0))));
        let mut evaluations =
            Vec::from_iter(groups.iter().zip(&played).flat_map(|(it, own)| evaluations::rows(it, own)));
        let (overview, across) = (overview::overview(&groups, &rows), AcrossGames::of(&groups, &rows));
        let ranking = ranking::rank(&groups, &rows);
        // The figures of a ranking have its configs in its order.
        let order = Vec::from_iter(ranking.iter().map(|config| config.row.agent.place));
        let agents = groups.iter_mut().map(|group| &mut group.agent);
        naming::reorder(agents.chain(evaluations.iter_mut().map(|row| &mut row.agent)), &order);
        sort_groups(&mut groups);
        let (published_curves, at) = (Default::default(), options.at.clone());
        let results = Results {
            scores,
            rows,
            overview,
            ranking,
            evaluations,
            across,
            searches,
            notes,
            groups,
            published_curves,
            at,
        };
        let mut report = Report { results, unreadable: Vec::new() };
        report.leave_out(failures);
        Ok(report)
    }

    /// Adds the curves of one of Dopamine's or DreamerV3's files to the figures of their games.
    pub fn add_published(&mut self, file: &Path, options: &ReadOptions) -> Result<()> {
        let games = self.results.published_curves.read(file, options.lookup)?;
        if !self.results.rows.iter().any(|row| games.contains(&row.game)) {
            self.results
                .notes
                .push(one_line(&format!("{} is not drawn: no run has a score in its games.", file.display())));
        }
        Ok(())
    }

    fn leave_out(&mut self, failures: Failures) {
        for (path, error) in failures {
            let (path, error) = (path.display().to_string(), format!("{error:#}"));
            self.results.notes.push(one_line(&format!("{path} is left out: {}", error.replace('\n', ". "))));
            self.unreadable.push(Unreadable { path, error });
        }
    }

    /// The tables for a terminal.
    pub fn to_text(&self) -> String {
        render::text(&self.results.sections(None))
    }

    /// The report as Markdown with its figures, LaTeX, CSV and one self-contained HTML page. Only these need the runs'
    /// rooms, so a file of those that cannot be read joins [`unreadable`](Self::unreadable) here.
    pub fn files(&mut self) -> Vec<ReportFile> {
        let mut failures = Vec::new();
        let read = |group: &Group| RoomLog::read(group.runs.iter().map(|run| run.log.as_path()), &mut failures);
        let rooms: Vec<_> = self.results.groups.iter().map(read).collect();
        self.leave_out(failures);
        render::files(&self.results.sections(Some(&rooms)), &self.results.rows)
    }
}
