//! Reading all that lies in the folders that a user names.

use std::path::PathBuf;

use anyhow::Result;
use srex_plot::one_line;

use super::group::{Group, group};
use super::searches::SearchRow;
use crate::logs::{Failures, LoggedRun, ReadOptions, find_logs, is_search, lacks_frame_skip, needs_frame_skip};

pub struct Inputs {
    pub groups: Vec<Group>,
    pub searches: Vec<SearchRow>,
    pub notes: Vec<String>,
    pub failures: Failures,
}

impl Inputs {
    /// What cannot be read is among the failures, unless nothing can be.
    pub fn read(paths: &[PathBuf], options: &ReadOptions) -> Result<Inputs> {
        let (mut logs, mut failures) = find_logs(paths)?;
        let summaries = logs.extract_if(.., |log| is_search(log)).collect();
        let (searches, mut notes) = (SearchRow::read_all(summaries, options, &mut failures), Vec::new());
        // A monitor's log that merely lies among other runs is no reason to fail.
        if options.frame_skips.is_empty() && !logs.iter().all(|log| lacks_frame_skip(log)) {
            let skipped = logs.extract_if(.., |log| lacks_frame_skip(log) && !paths.contains(log));
            notes.extend(skipped.map(|log| one_line(&needs_frame_skip(&log).replace('\n', ", and is left out. "))));
        }
        let read = |log: PathBuf| LoggedRun::read(&log, options).map_err(|error| failures.push((log, error))).ok();
        let runs = Vec::from_iter(logs.into_iter().filter_map(read));
        if runs.is_empty() && searches.is_empty() && !failures.is_empty() {
            return Err(failures.swap_remove(0).1);
        }
        let groups = group(runs, options.title);
        notes.extend(groups.iter().flat_map(Group::notes));
        Ok(Inputs { groups, searches, notes, failures })
    }
}
