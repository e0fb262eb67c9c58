//! `srex bench save`: what checkpoints cost when the replay is full.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use srex_experiment::RunPlan;
use srex_input::format_bytes;
use srex_learner::DeviceChoice;
use srex_lite::output::{self, notice, notify};
use srex_runs::Stop;

use crate::settings::Settings;

/// Time saving, stopping and continuing a run whose replay random play has filled
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex bench save
  srex bench save --game freeway --set replay.capacity=500k --json")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn bytes_in(path: &Path) -> Result<u64> {
    if !path.is_dir() {
        return Ok(path.metadata()?.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let value = work()?;
    Ok((start.elapsed().as_secs_f64(), value))
}

pub fn run(args: Args) -> Result<()> {
    let stop = Stop::on_signals()?;
    let (folder, device) = (tempfile::tempdir()?, args.device.find()?);
    let capacity = args.settings.resolve()?.replay.capacity;
    let settings = args.settings.flag("actor.warmup_steps", Some(capacity)).flag("checkpoint.every_seconds", Some(0));
    let start = || {
        let plan = RunPlan::make(&settings.spec(), None, Some(folder.path()), &mut |_| ())?;
        plan.start(&device, &mut notify, &mut srex_lite::progress::until(&stop))
    };
    let mut session = start()?;
    notice(format_args!("Filling a replay of {capacity} steps."));
    while session.trainer.is_warming_up() {
        stop.check()?;
        session.step()?;
    }
    // Earlier checkpoints, so that the folder holds as many as are kept.
    for _ in 1..session.config.checkpoint.keep {
        session.step()?;
        session.save_and_wait()?;
    }
    session.step()?;
    let (pause, ()) = timed(|| session.save())?;
    let (rest, ()) = timed(move || session.save_and_wait())?;
    let (restart, _session) = timed(start)?;
    let (stopping, all, replay) = (pause + rest, bytes_in(folder.path())?, bytes_in(&folder.path().join("replay"))?);
    let line = if args.json {
        let report = json!({
            "capacity": capacity, "device": device.to_string(), "pause_seconds": pause, "stop_seconds": stopping,
            "continue_seconds": restart, "folder_bytes": all, "replay_bytes": replay,
        });
        report.to_string()
    } else {
        format!(
            "A checkpoint pauses training for {pause:.2} s. Stopping takes {stopping:.1} s and continuing {restart:.1} s. \
             The folder holds {}, of which the replay is {}.",
            format_bytes(all),
            format_bytes(replay)
        )
    };
    output::print(&(line + "\n"))
}
