//! Finding the runs under the folders that a user names.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::beside::Failures;
use super::monitor_files::{files_of_run, is_monitor};
use super::names::{EPISODES, MONITOR, ORIGINAL, is_called};

/// The episode logs and the summaries of searches that `paths` name or hold at any depth, each once however many paths or links lead to it.
/// With them come the folders on the way that cannot be read.
pub fn find_logs(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Failures)> {
    let (mut logs, mut seen, mut failures) = (Vec::new(), HashSet::new(), Vec::new());
    for path in paths {
        let mut found = Vec::new();
        if fs::metadata(path).with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            search(path, &mut HashSet::new(), &mut found, &mut failures)?;
        } else {
            found.push(path.clone());
        }
        let fix = format!("Name a folder with an {EPISODES}, an {ORIGINAL} or a {MONITOR} in it or below it.");
        ensure!(!found.is_empty(), "{} holds no run\n{fix}", path.display());
        let first_of_run = |log: &PathBuf| Ok(files_of_run(log)?.swap_remove(0));
        let found = found.iter().map(first_of_run).collect::<Result<Vec<_>>>()?;
        logs.extend(found.into_iter().filter(|log| seen.insert(log.canonicalize().unwrap_or_else(|_| log.clone()))));
    }
    Ok((logs, failures))
}

/// Whether a file is the summary of a search, beside what only a search's folder has.
pub fn is_search(file: &Path) -> bool {
    file.ends_with(srex_runs::SEARCH_SUMMARY) && file.with_file_name("best.json").exists()
}

fn search(
    folder: &Path,
    visited: &mut HashSet<PathBuf>,
    found: &mut Vec<PathBuf>,
    failures: &mut Failures,
) -> Result<()> {
    let unreadable = || format!("cannot read {}", folder.display());
    if !visited.insert(folder.canonicalize().with_context(unreadable)?) {
        return Ok(());
    }
    let (mut inner, mut sheets) = (Vec::new(), Vec::new());
    for entry in fs::read_dir(folder).with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        // Hidden folders hold such things as a notebook's stale copies.
        let name = entry.file_name();
        if name.as_encoded_bytes().starts_with(b".") || name == "lost+found" {
            continue;
        }
        if entry.path().is_dir() {
            inner.push(entry.path());
        } else if entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("csv") || it == "zst") {
            sheets.push(entry.path());
        } else if is_search(&entry.path()) {
            found.push(entry.path());
        }
    }
    sheets.sort();
    match [EPISODES, ORIGINAL].iter().find_map(|name| sheets.iter().find(|sheet| is_called(sheet, name))) {
        Some(own) => found.push(own.clone()),
        None => found.extend(sheets.into_iter().filter(|sheet| is_monitor(sheet))),
    }
    inner.sort();
    for path in inner {
        // A live run may remove an old checkpoint's folder at any moment.
        if let Err(error) = search(&path, visited, found, failures)
            && path.exists()
        {
            failures.push((path, error));
        }
    }
    Ok(())
}
