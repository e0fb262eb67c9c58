//! Training a sweep's runs as child processes, so that one that fails leaves the others alone.

use std::collections::HashSet;
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use srex_experiment::Notify;
use srex_runs::{EXIT_STOPPED, STOP_SIGNALS, Stop};
use srex_study::sweep::{Job, JobState};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, Signal, System};

use super::slots::RunSlot;

const POLL: Duration = Duration::from_millis(50);

/// Trains `jobs` in order, one to a slot, until all have ended or `stop` stops them. `program` is the `srex` binary.
pub fn train(program: &Path, jobs: &[&Job], slots: &[RunSlot], stop: &Stop, notify: Notify) -> Result<()> {
    let mut stopping = false;
    let mut waiting = jobs.iter();
    let mut running: Vec<Option<(&Job, Child)>> = slots.iter().map(|_| None).collect();
    loop {
        if !stopping && let Some(reason) = stop.reason() {
            stopping = true;
            notify(&format!("Stopping for {reason}: each run saves its state."));
            running.iter().flatten().for_each(|(_, child)| ask_to_stop(child));
        }
        for (place, slot) in running.iter_mut().zip(slots) {
            if let Some((job, child)) = place
                && let Some(status) = child.try_wait()?
            {
                ended(job, status, notify);
                *place = None;
            }
            if place.is_none()
                && !stopping
                && let Some(job) = waiting.next()
            {
                match start(program, job, slot, notify) {
                    Ok(child) => *place = Some((job, child)),
                    Err(error) => not_started(job, &error, notify),
                }
            }
        }
        if running.iter().all(Option::is_none) && (stopping || waiting.len() == 0) {
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

fn start(program: &Path, job: &Job, slot: &RunSlot, notify: Notify) -> Result<Child> {
    job.prepare()?;
    let path = job.log_file();
    let log = File::options().create(true).append(true).open(&path);
    let log = log.with_context(|| format!("cannot write {}", path.display()))?;
    let mut command = Command::new(program);
    command.args(["train", "--device", &slot.device]);
    command.arg("--config").arg(std::path::absolute(job.config_file())?);
    command.arg("--run-dir").arg(std::path::absolute(&job.folder)?);
    command.args(job.bonus_flags()?);
    if job.config.actor.threads == 0 {
        command.args(["--set", &format!("actor.threads={}", slot.threads)]);
    }
    let child = command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn();
    let child = child.with_context(|| format!("cannot run {}", program.display()))?;
    notify(&format!("{}: started on {}", job.folder.display(), slot.device));
    Ok(child)
}

fn ask_to_stop(child: &Child) {
    let (pid, mut system) = (Pid::from_u32(child.id()), System::new());
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, ProcessRefreshKind::nothing());
    if let Some(process) = system.process(pid) {
        process.kill_with(Signal::Term);
    }
}

fn not_started(job: &Job, error: &anyhow::Error, notify: Notify) {
    notify(&format!("{}: failed: {error:#}", job.folder.display()));
    // What kept it from starting may keep this from being written too, and has been reported.
    job.record_exit(126).ok();
}

fn ended(job: &Job, status: ExitStatus, notify: Notify) {
    let code = match status.signal() {
        // It was asked to stop so early that it had nothing to save.
        Some(signal) if STOP_SIGNALS.contains(&signal) => EXIT_STOPPED.into(),
        Some(signal) => 128 + signal,
        None => status.code().unwrap_or(1),
    };
    let outcome = match job.record_exit(code).map(|()| job.state(&HashSet::new())) {
        Ok(JobState::Failed) => format!("failed: {}", job.failure()),
        Ok(JobState::New) => JobState::Stopped.name(),
        Ok(state) => state.name(),
        Err(error) => format!("ended with status {code}, but {error:#}"),
    };
    notify(&format!("{}: {outcome}", job.folder.display()));
}
