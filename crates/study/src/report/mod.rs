//! From runs to tables and figures beside the published scores.
//!
//! Runs are sorted into groups that differ only in their seeds. A row averages one group at one number of frames,
//! over the runs that got that far.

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

use anyhow::Result;
use serde::Serialize;

use crate::logs::LoggedRun;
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
    #[serde(skip)]
    groups: Vec<Group>,
}

impl Report {
    pub fn new(runs: Vec<LoggedRun>) -> Report {
        let groups = group::group(runs);
        let rows: Vec<ScoreRow> = groups.iter().flat_map(scores::rows).collect();
        let notes = groups.iter().flat_map(Group::notes).collect();
        Report { aggregates: aggregate::aggregates(&rows), rows, notes, groups }
    }

    /// The tables for a terminal.
    pub fn to_text(&self) -> String {
        render::text(&document::sections(self))
    }

    /// The report as Markdown with its figures, LaTeX, CSV and one self-contained HTML page.
    pub fn outputs(&self) -> Result<Vec<ReportFile>> {
        let mut sections = document::sections(self);
        document::illustrate(&mut sections, self)?;
        Ok(render::outputs(&sections, &self.rows))
    }
}
