//! `srex sweep`: many runs from one file, on this machine or on Slurm.

mod local;
mod slots;
mod status;

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use srex_actor::Trainer;
use srex_compute::DeviceChoice;
use srex_input::{count_in, parse_duration};
use srex_lite::exit::{self, Stopped};
use srex_lite::output::{self, notice, notify};
use srex_runs::Stop;
use srex_study::sweep::slurm::{self, Submission, Submitted};
use srex_study::sweep::{Job, JobState, SweepFile};

use self::local::train;
use self::slots::share_out;

const EXAMPLES: &str = "\
A sweep file:
  games = [\"venture\", \"montezuma_revenge\"]
  configs = [\"fast\", \"fast+mmc\"]
  seeds = 3
  frames = \"50M\"
  [grid]
  learner.learning_rate = [0.00035, 0.0007]

Examples:
  srex sweep mine.toml             start it, or continue what is unfinished
  srex sweep mine.toml --status    see where each run stands
  srex sweep main --slurm          the thesis's main table, as a job array
  srex sweep atari-5               the recipe general on that set of games";

/// Train games × configs × seeds, on this machine or on Slurm
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A sweep file, or a built-in sweep: main, baselines, pseudo-counts, norms, ablations, small-agent, bonuses,
    /// atari-5, atari-57
    file: PathBuf,
    /// The folder of the runs [default: checkpoints/ and the file's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Submit the unfinished runs as a job array, and return
    #[arg(long)]
    slurm: bool,
    /// Show where each run stands, and start nothing
    #[arg(long)]
    status: bool,
    /// The most runs at once [default: one to a GPU, or as many as the cores and memory allow; on Slurm, no limit]
    #[arg(long, value_name = "N", value_parser = count_in(1..=usize::MAX))]
    jobs: Option<usize>,
    /// auto or cuda for every GPU, cuda:N for one, or cpu
    #[arg(long, default_value = "auto")]
    device: String,
    /// Save every run and stop after this long, such as 8h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, conflicts_with = "slurm")]
    time_limit: Option<Duration>,
    /// Print the status as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let choice = args.device.parse::<DeviceChoice>().map_err(exit::usage)?;
    let out =
        args.out.clone().unwrap_or_else(|| Path::new("checkpoints").join(args.file.file_stem().unwrap_or_default()));
    let file = SweepFile::read(&args.file).map_err(exit::usage)?;
    let jobs = file
        .jobs(&out, srex_atari::game_id, srex_experiment::under_protocol_of)
        .with_context(|| format!("in the sweep file {}", args.file.display()));
    let jobs = jobs.map_err(exit::usage)?;
    jobs.iter().try_for_each(|job| srex_actor::Trainer::check(&job.config)).map_err(exit::usage)?;
    jobs.iter().try_for_each(Job::check_unchanged).map_err(exit::usage)?;
    let print = if args.status || args.json { output::print } else { output::print_summary };
    if args.status {
        return status::show(&jobs, args.json, print).map(drop);
    }

    check_trainable(&jobs)
        .with_context(|| format!("in the sweep file {}", args.file.display()))
        .map_err(exit::usage)?;

    // A finished sweep may have been made read-only.
    let is_finished = jobs.iter().all(|job| job.state(&HashSet::new()) == JobState::Finished);
    let _lock = (!is_finished).then(|| lock(&out)).transpose()?;
    let in_slurm = slurm::active(&jobs)?;
    let due: Vec<&Job> = jobs.iter().filter(|job| job.state(&in_slurm).is_due()).collect();
    let (program, at_once) = (std::env::current_exe()?, args.jobs);
    if args.slurm {
        // A job that asked for a GPU must not settle for the CPU.
        let device =
            if choice == DeviceChoice::Auto && slurm::asks_for_gpu(&file.slurm) { "cuda" } else { &args.device };
        let submission = Submission { program: &program, device, out: &out, options: &file.slurm, at_once };
        let Submitted { arrays, runs, queue_full } = submission.submit(&due)?;
        if runs > 0 {
            notice(format_args!("Submitted {runs} of {} runs as job {}.", jobs.len(), arrays.join(", ")));
        }
        status::show(&jobs, args.json, print)?;
        let Some(message) = queue_full else { return Ok(()) };
        let left = due.len() - runs;
        let advice = "The same command submits them, once some jobs have ended.";
        return Err(Stopped(format!("{message}\nSlurm's queue has no room for {left} more runs. {advice}")).into());
    }
    if !due.is_empty() {
        let slots = share_out(&args.device, at_once, &due, &mut notify)?;
        notice(format_args!(
            "Training {} of {} runs in {}, {} at a time.",
            due.len(),
            jobs.len(),
            out.display(),
            slots.len()
        ));
        train(&program, &due, &slots, &Stop::on_signals()?.or_after(args.time_limit), &mut notify)?;
    }
    conclude(&status::show(&jobs, args.json, print)?, &out)
}

/// Keeps a second sweep from starting the same runs. On a file system with no locks, it cannot.
fn lock(out: &Path) -> Result<File> {
    let open = || File::options().create(true).append(true).open(out.join("sweep.lock"));
    let file =
        fs::create_dir_all(out).and_then(|()| open()).with_context(|| format!("cannot write in {}", out.display()))?;
    ensure!(
        !matches!(file.try_lock(), Err(TryLockError::WouldBlock)),
        "another sweep is at work in {}\nWait for it, or watch it with --status.",
        out.display()
    );
    Ok(file)
}

/// Refuses a config that training would refuse. The seeds of a config in a game are alike in that.
fn check_trainable(jobs: &[Job]) -> Result<()> {
    let mut seen = HashSet::new();
    let unfinished = jobs.iter().filter(|job| job.state(&HashSet::new()) != JobState::Finished);
    for Job { config, .. } in unfinished.filter(|job| seen.insert(job.folder.parent())) {
        Trainer::check(config).with_context(|| format!("with {} in {}", config.name, config.game))?;
    }
    Ok(())
}

fn conclude(states: &[JobState], out: &Path) -> Result<()> {
    let failed = states.iter().filter(|state| **state == JobState::Failed).count();
    if failed > 0 {
        bail!(
            "{failed} of {} runs failed\nEach has a .log beside its folder. The same command tries them again.",
            states.len()
        );
    }
    if states.iter().any(|state| *state != JobState::Finished) {
        return Err(Stopped("The sweep is unfinished. The same command continues it.".to_owned()).into());
    }
    notice(format_args!("Every run has finished. `srex report {}` compares them.", out.display()));
    Ok(())
}
