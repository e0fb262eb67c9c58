//! From runs to tables and figures beside the published scores.
//!
//! Runs are sorted into groups that differ only in their seeds. A row averages one group at one number of frames,
//! over the runs that have a score there.

mod aggregate;
mod curves;
mod document;
mod group;
mod iqm;
mod published;
mod render;
mod rooms;
mod scores;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use srex_plot::one_line;

use crate::logs::{GameNames, LoggedRun, find_logs, read_visits};
use aggregate::Aggregate;
use group::Group;
pub use render::ReportFile;
use scores::ScoreRow;

/// The results of a set of runs. It serialises to what `--json` prints.
#[derive(Serialize)]
pub struct Report {
    rows: Vec<ScoreRow>,
    aggregates: Vec<Aggregate>,
    /// What a reader must know about single runs.
    notes: Vec<String>,
    /// The files and folders that were left out because they cannot be read.
    pub unreadable: Vec<Unreadable>,
    #[serde(skip)]
    groups: Vec<Group>,
}

#[derive(Serialize)]
pub struct Unreadable {
    pub path: String,
    pub error: String,
}

impl Report {
    /// The report of the runs that `paths` name or hold. One that cannot be read is left out, unless none can be.
    pub fn read(paths: &[PathBuf], games: &GameNames) -> Result<Report> {
        let (logs, mut failures) = find_logs(paths)?;
        let mut runs = Vec::new();
        for log in logs {
            match LoggedRun::read(&log, games) {
                Ok(run) => runs.push(run),
                Err(error) => failures.push((log, error)),
            }
        }
        if runs.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let groups = group::group(runs);
        let rows: Vec<ScoreRow> = groups.iter().flat_map(scores::rows).collect();
        let notes = groups.iter().flat_map(Group::notes).collect();
        let mut report = Report { aggregates: aggregate::aggregates(&rows), rows, notes, unreadable: vec![], groups };
        failures.into_iter().for_each(|(path, error)| report.leave_out(path, &error));
        Ok(report)
    }

    fn leave_out(&mut self, path: PathBuf, error: &anyhow::Error) {
        let (path, error) = (path.display().to_string(), format!("{error:#}"));
        self.notes.push(one_line(&format!("{path} is left out: {}", error.replace('\n', ". "))));
        self.unreadable.push(Unreadable { path, error });
    }

    /// The tables for a terminal.
    pub fn to_text(&self) -> String {
        render::text(&document::sections(&self.rows, &self.aggregates, &self.notes))
    }

    /// The report as Markdown with its figures, LaTeX, CSV and one self-contained HTML page. Only these need the runs'
    /// positions, so a list of them that cannot be read joins [`unreadable`](Self::unreadable) here.
    pub fn files(&mut self) -> Vec<ReportFile> {
        let mut failures = Vec::new();
        let mut read = |run: &LoggedRun| {
            let failed = |error| failures.push((run.log.with_file_name("positions.csv"), error));
            read_visits(&run.log).map_err(failed).unwrap_or_default()
        };
        let visits: Vec<Vec<_>> =
            self.groups.iter().map(|group| group.runs.iter().flat_map(&mut read).collect()).collect();
        failures.into_iter().for_each(|(path, error)| self.leave_out(path, &error));
        let mut sections = document::sections(&self.rows, &self.aggregates, &self.notes);
        document::illustrate(&mut sections, &self.groups, &visits);
        render::files(&sections, &self.rows)
    }
}
