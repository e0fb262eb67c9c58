//! One run of a sweep, and where it stands.
//!
//! Beside a run's folder `seed-N` the sweep keeps `seed-N.toml` (its config), `.log` (its output), `.exit` (the exit
//! status of its last attempt) and `.job` (its last Slurm job).

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use srex_config::{Config, Frames, MAX_FILE_BYTES};
use srex_input::read_text;
use srex_runs::{Folder, LastSave, Status};

use crate::logs::{CONFIG, EPISODES, LoggedRun, ReadOptions, parse_config, plain_or_compressed};

/// The exit statuses of `train` that are no failure: finished, and stopped with its state saved.
const CLEAN_EXITS: [&str; 2] = ["0", "75"];
/// The line that parts one attempt from the next in a run's log.
const NEW_ATTEMPT: &str = "--- a new attempt ---";
/// The extensions of the files that say how the last attempt went.
const ATTEMPT: [&str; 2] = ["exit", "job"];

/// The config of the run in `folder`: what it was trained with or, before its first checkpoint, started with. `file` is
/// where that was written.
pub(super) fn stored_config(folder: &Path, file: &Path) -> Option<Config> {
    let file = || read_text(file, "config", MAX_FILE_BYTES).ok();
    parse_config(&LastSave::read(folder).map(|saved| saved.config).or_else(file)?).ok()
}

#[derive(Debug)]
pub struct Job {
    pub config: Config,
    pub folder: PathBuf,
    /// Where the module of its bonus is looked for, if that is written in Python.
    pub(super) bonus_folder: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    Finished,
    Running,
    /// Slurm has it, but it is not training yet.
    Queued,
    Stopped,
    Failed,
    New,
}

/// A line of the status view.
#[derive(Debug, Serialize)]
pub struct JobStatus {
    pub game: String,
    pub config: String,
    pub seed: u64,
    pub state: JobState,
    pub frames: Frames,
    pub budget: Frames,
    pub score: Option<f64>,
    pub folder: String,
    /// Why its last attempt failed.
    pub error: Option<String>,
    /// What its last attempt warned of, such as a GPU that could not be used.
    pub warnings: Vec<String>,
}

impl JobState {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the run is unfinished and nothing is working on it.
    pub fn is_due(self) -> bool {
        matches!(self, JobState::Stopped | JobState::Failed | JobState::New)
    }
}

impl Job {
    /// The flags of `srex train` that supply its bonus, if that is written in Python.
    pub fn bonus_flags(&self) -> Result<Vec<OsString>> {
        let Some((bonus, folder)) = self.config.python_bonus().zip(self.bonus_folder.as_ref()) else {
            return Ok(Vec::new());
        };
        Ok(vec![format!("--bonus={}", bonus.code).into(), "--bonus-folder".into(), std::path::absolute(folder)?.into()])
    }

    pub fn config_file(&self) -> PathBuf {
        self.folder.with_extension("toml")
    }

    pub fn log_file(&self) -> PathBuf {
        self.folder.with_extension("log")
    }

    fn note(&self, extension: &str) -> Option<String> {
        Some(fs::read_to_string(self.folder.with_extension(extension)).ok()?.trim().to_owned())
    }

    fn write_note(&self, extension: &str, text: &str) -> Result<()> {
        srex_runs::replace_file(&self.folder.with_extension(extension), |out| out.write_all(text.as_bytes()))
    }

    /// Its last Slurm job, as `ARRAY_INDEX`.
    pub(super) fn slurm_job(&self) -> Option<String> {
        self.note("job")
    }

    pub(super) fn record_slurm_job(&self, id: &str) -> Result<()> {
        self.write_note("job", id)
    }

    /// Records how an attempt ended, as a shell would give it.
    pub fn record_exit(&self, status: i32) -> Result<()> {
        self.write_note("exit", &status.to_string())
    }

    /// Refuses a folder that holds a run with other settings, which a finished run would otherwise hide.
    pub fn check_unchanged(&self) -> Result<()> {
        // A config that cannot be read is for `train` to report, as the failure of this run alone.
        let changed = stored_config(&self.folder, &self.folder.join(CONFIG))
            .map(|stored| stored.differences(&self.config.clone().continuing(&stored, &[])))
            .unwrap_or_default();
        ensure!(
            changed.is_empty(),
            "the run in {} has another {}\nChange the sweep file back, or give another --out.",
            self.folder.display(),
            changed.join(", ")
        );
        Ok(())
    }

    /// Writes its config for a new attempt, and forgets how the last one ended.
    pub fn prepare(&self) -> Result<()> {
        let parent = self.folder.parent().expect("a run's folder lies in the sweep's");
        fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
        self.write_note("toml", &self.config.to_toml())?;
        if let Ok(mut log) = fs::File::options().append(true).open(self.log_file()) {
            writeln!(log, "{NEW_ATTEMPT}").with_context(|| format!("cannot write {}", self.log_file().display()))?;
        }
        for path in ATTEMPT.map(|extension| self.folder.with_extension(extension)).iter().filter(|path| path.exists()) {
            fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }

    /// What [`prepare`](Self::prepare) forgets.
    pub(super) fn last_attempt(&self) -> [Option<String>; 2] {
        ATTEMPT.map(|extension| self.note(extension))
    }

    /// Puts that back, for a new attempt that did not start. The reason for that is the error to report.
    pub(super) fn restore_last_attempt(&self, notes: [Option<String>; 2]) {
        for (extension, text) in ATTEMPT.into_iter().zip(notes) {
            let _ = text.map(|text| self.write_note(extension, &text));
        }
    }

    /// The frames at its last checkpoint.
    fn saved(&self) -> Frames {
        Frames(Status::read(&self.folder).ok().flatten().map_or(0, |status| status.frames))
    }

    /// `in_slurm` holds the jobs that Slurm has pending or running.
    pub fn state(&self, in_slurm: &HashSet<String>) -> JobState {
        if Folder::is_locked(&self.folder) {
            JobState::Running
        } else if self.saved() >= self.config.frames {
            JobState::Finished
        } else if self.slurm_job().is_some_and(|id| in_slurm.contains(&id)) {
            JobState::Queued
        } else if self.note("exit").is_some_and(|status| !CLEAN_EXITS.contains(&status.as_str())) {
            JobState::Failed
        } else if self.folder.exists() || self.slurm_job().is_some() {
            JobState::Stopped
        } else {
            JobState::New
        }
    }

    /// The last error in its log, or else its exit status.
    pub fn failure(&self) -> String {
        let status = self.note("exit").unwrap_or_default();
        let log = read_text(&self.log_file(), "log", 100_000_000).unwrap_or_default();
        // After any other status, such as that of a kill, the last error is one of an earlier attempt.
        let error =
            log.lines().rev().find_map(|line| line.strip_prefix("error: ")).filter(|_| status == "1" || status == "2");
        error.map_or_else(|| format!("exit status {status}"), str::to_owned)
    }

    /// The first line of each warning in the log of its last attempt. A job that is requeued repeats its warnings.
    fn warnings(&self) -> Vec<String> {
        let log = read_text(&self.log_file(), "log", 100_000_000).unwrap_or_default();
        let (lines, mut seen) = (log.rsplit(NEW_ATTEMPT).take(1).flat_map(str::lines), HashSet::new());
        let warnings = lines.filter_map(|line| line.strip_prefix("warning: "));
        warnings.filter(|warning| seen.insert(*warning)).map(str::to_owned).collect()
    }

    pub fn status(&self, in_slurm: &HashSet<String>) -> JobStatus {
        let state = self.state(in_slurm);
        let run = LoggedRun::read(&plain_or_compressed(self.folder.join(EPISODES)), &ReadOptions::default()).ok();
        let last = run.as_ref().map_or(Frames(0), |run| run.episodes.last());
        let frames = if state == JobState::Finished { self.config.frames } else { self.saved().max(last) };
        JobStatus {
            game: self.config.game.clone(),
            config: self.config.name.clone(),
            seed: self.config.seed,
            state,
            frames,
            budget: self.config.frames,
            score: run.and_then(|run| run.score(frames.min(run.played))),
            folder: self.folder.display().to_string(),
            error: match state {
                JobState::Failed => Some(self.failure()),
                JobState::Stopped if self.note("exit").is_none() => {
                    self.slurm_job().map(|id| format!("job {id} was cancelled or could not run: ask sacct"))
                }
                _ => None,
            },
            warnings: self.warnings(),
        }
    }
}
