//! `srex train`: starts or continues a run, and goes on until its budget is spent or it is told to stop.

mod progress;
mod progress_line;
mod watchdog;

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use srex_config::PYTHON_CODE;
use srex_experiment::{FoundTrajectory, PythonLink, RunPlan, Session, Source};
use srex_input::{parse_count, parse_duration, usage};
use srex_learner::{Device, DeviceChoice};
use srex_lite::exit::Stopped;
use srex_lite::output::{notice, notify, print_summary};
use srex_runs::{Interrupted, OriginKind, StartRecord, Stop};

use crate::settings::Settings;
use progress::RunProgress;
use watchdog::{Watchdog, stopped_while_starting};

/// The agent with the thesis's parts that learns on a CPU.
const WITHOUT_GPU: &str = "cpu+sr-cells";

/// Train an agent on an Atari game, or continue a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex train
  srex train --config thesis+mmc --game venture --seed 3 --run-dir runs/venture
  srex train --run-dir runs/venture --frames 200M --time-limit 9m
  srex train --config smoke --set bonus.beta=0.05
  srex train --config cpu+mmc --bonus my_module:Curiosity --set bonus.beta=0.01
  srex train --config fast+ale-v5 --game breakout
  srex train --starts runs/search
  srex train --init runs/freeway --set env.mode=1 --run-dir runs/freeway-mode-1
  srex train --fork runs/venture --set bonus.beta=0 --frames 150M --run-dir runs/venture-no-bonus

SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU and --time-limit save the run and exit with 75. To continue it, give
its folder as --run-dir. Without --run-dir, each command starts a new run.")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
    /// The seed of every random stream [default: 0]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    seed: Option<u64>,
    /// The budget in emulator frames, such as 100M. A larger one extends a run
    #[arg(long, value_name = "N", value_parser = parse_count)]
    frames: Option<u64>,
    /// Save and stop after this long, such as 9m or 1h30m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    time_limit: Option<Duration>,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// The run's folder. A run that is already there is continued [default: a new folder under checkpoints/]
    #[arg(long, value_name = "DIR")]
    run_dir: Option<PathBuf>,
    /// Start a new run from these weights, on any game. With no --config, it has their settings
    #[arg(long, value_name = "RUN_DIR|WEIGHTS", conflicts_with = "fork")]
    init: Option<PathBuf>,
    /// Start a new run from a copy of this one's whole state. Settings that affect learning may change
    #[arg(long, value_name = "RUN_DIR")]
    fork: Option<PathBuf>,
    /// Begin some episodes at the states of this search's best trajectory. With no --config it trains `follower`. The scores are marked as trained with restores
    #[arg(long, value_name = "SEARCH_DIR")]
    starts: Option<PathBuf>,
    /// Import this bonus in Python, and make it with the settings bonus.python.args.NAME
    #[arg(long, value_name = "MODULE:CLASS")]
    bonus: Option<String>,
    /// Look for its module in this folder too
    #[arg(long, value_name = "DIR", requires = "bonus")]
    bonus_folder: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<()> {
    let (caller, signals) = (PythonLink::to_caller()?, Stop::on_signals()?);
    let signals = if caller.is_some() { signals.or_with_parent() } else { signals };
    let stop = signals.or_after(args.time_limit);
    // A limit of 0 asks for one step and a checkpoint, so the watchdog does not enforce it.
    let watchdog = Watchdog::start(signals.or_after(args.time_limit.filter(|limit| !limit.is_zero())))?;
    let settings = args.settings.clone().flag("seed", args.seed).flag("frames", args.frames);
    let spec = settings.flag(PYTHON_CODE, args.bonus.as_ref()).spec();
    let mut found = None;
    let mut default = || Ok(default_config(found.insert(args.device.find()?)));
    let (rom, run_dir) = (args.rom.as_deref(), args.run_dir.as_deref());
    let starts = args.starts.as_deref().map(FoundTrajectory::read).transpose().map_err(usage)?;
    let plan = RunPlan::make_from(args.source().as_ref(), starts, &spec, rom, run_dir, &mut default, &mut notify)?;
    if let Some(finished) = plan.finished() {
        return print_summary(&(finished + "\n"));
    }
    let device = found.map_or_else(|| args.device.find(), Ok)?;
    let link = |code: &String| caller.clone().map_or_else(|| PythonLink::start(code, args.bonus_folder.as_deref()), Ok);
    let plan = plan.with_python_bonus(args.bonus.as_ref().map(link).transpose()?);
    let started = plan.start(&device, &mut notify, &mut srex_lite::progress::until(&stop));
    let mut session = started.map_err(|error| match error.downcast_ref() {
        Some(Interrupted(reason)) => stopped_while_starting(reason).into(),
        None => error,
    })?;
    start_record(&session, &device).append(session.path())?;
    caller.as_ref().map(|caller| caller.announce(session.path())).transpose()?;
    let mut progress = RunProgress::announce(&session, &device, args.device)?;
    session.step()?;
    drop(watchdog);

    let reason = loop {
        progress.show(&session);
        let asked = caller.as_ref().and_then(|caller| caller.report(&session.take_log_point()?));
        if session.is_finished() {
            break None;
        }
        if let Some(reason) = stop.reason().or(asked) {
            break Some(reason);
        }
        session.step()?;
    };
    drop(progress);
    if let Some(reason) = reason {
        notice(format_args!("Saving, because of {reason}."));
    }
    session.save_and_wait()?;
    if reason.is_some() {
        return Err(args.stopped(&session, caller.is_some())?.into());
    }
    let (stats, folder) = (session.trainer.stats(), session.path().display());
    let score = stats.score().map_or("No episode ended".to_owned(), |score| format!("The score is {score:.1}"));
    let mark = if session.config.is_trained_with_restores() { ", with restores" } else { "" };
    print_summary(&format!("Trained for {} frames{mark}. {score}. The run is in {folder}\n", stats.frames.0))
}

/// What a new run on this device trains if it is given no config, unless that is the default one.
fn default_config(device: &Device) -> Option<&'static str> {
    matches!(device, Device::Cpu).then(|| {
        notice(format_args!(
            "With no GPU this trains the small agent, {WITHOUT_GPU}. The full one, for a GPU, is --config fast."
        ));
        WITHOUT_GPU
    })
}

fn start_record(session: &Session, device: &Device) -> StartRecord {
    StartRecord {
        time: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        frames: session.trainer.stats().frames.0,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        commit: Some(env!("SREX_COMMIT").to_owned()).filter(|commit| !commit.is_empty()),
        device: device.to_string(),
        command: std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect(),
    }
}

impl Args {
    fn source(&self) -> Option<Source> {
        let source = |kind, path: &Option<PathBuf>| path.clone().map(|path| Source { kind, path });
        source(OriginKind::Init, &self.init).or(source(OriginKind::Fork, &self.fork))
    }

    /// Says where a saved run stands, and gives the command that continues it.
    fn stopped(&self, session: &Session, from_python: bool) -> Result<Stopped> {
        let stats = session.trainer.stats();
        let at = if stats.frames.0 == 0 {
            format!("after {} steps of the warm-up", stats.warmup_steps.0)
        } else {
            format!("at {} frames", stats.frames.0)
        };
        if from_python {
            return Ok(Stopped(format!("Stopped {at}. To continue, train with run_dir={:?}.", session.path())));
        }
        let mut command = format!("srex train --run-dir {}", shlex::try_quote(&session.path().to_string_lossy())?);
        let path = |path: &Option<PathBuf>| path.as_ref().map(|path| path.to_string_lossy().into_owned());
        for (flag, value) in
            [("rom", path(&self.rom)), ("bonus", self.bonus.clone()), ("bonus-folder", path(&self.bonus_folder))]
        {
            if let Some(value) = value {
                command += &format!(" --{flag} {}", shlex::try_quote(&value)?);
            }
        }
        Ok(Stopped(format!("Stopped {at}. To continue: {command}")))
    }
}
