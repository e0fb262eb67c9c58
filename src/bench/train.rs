//! `srex bench train`: a real run, with its logs and checkpoints, in a temporary folder.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;
use srex_experiment::{RunPlan, Session};
use srex_learner::DeviceChoice;
use srex_lite::output::{self, notice, notify};
use srex_runs::Stop;

use crate::settings::Settings;

/// Ticks with updates that are left out, in which a GPU chooses its algorithms and records its graphs.
const SETTLING_TICKS: usize = 3;

/// Time training, once the warm-up is over and updates have begun
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex bench train
  srex bench train --config thesis --game freeway --seconds 60 --json")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// How long to measure for
    #[arg(long, value_name = "S", default_value = "20", value_parser = srex_input::parse_duration)]
    seconds: Duration,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let stop = Stop::on_signals()?;
    let step = |session: &mut Session| stop.check().and_then(|()| session.step());
    let (folder, device) = (tempfile::tempdir()?, args.device.find()?);
    let plan = RunPlan::make(&args.settings.spec(), None, Some(folder.path()), &mut notify)?;
    let mut session = plan.start(&device, &mut notify, &mut srex_lite::progress::until(&stop))?;
    notice(format_args!("Warming up {} on {device}.", session.config.name));
    while session.trainer.stats().updates == 0 {
        ensure!(!session.is_finished(), "this config makes no update within its {} frames", session.config.frames.0);
        step(&mut session)?;
    }
    (0..SETTLING_TICKS).try_for_each(|_| step(&mut session))?;

    let (start, first, saving) = (Instant::now(), session.trainer.stats().frames, session.saving_time);
    while session.trainer.stats().frames == first || start.elapsed() < args.seconds {
        step(&mut session)?;
    }
    let (seconds, frames) = (start.elapsed().as_secs_f64(), session.trainer.stats().frames.0 - first.0);
    let (speed, saving_share) = (frames as f64 / seconds, (session.saving_time - saving).as_secs_f64() / seconds);
    let (name, game) = (&session.config.name, &session.config.game);
    let line = if args.json {
        let report = json!({
            "config": name, "game": game, "device": device.to_string(), "frames": frames, "seconds": seconds,
            "frames_per_second": speed, "saving_share": saving_share,
        });
        report.to_string()
    } else {
        format!("{name} on {game}, on {device}: {speed:.0} frames/s, {:.1}% of the time saving", 100.0 * saving_share)
    };
    output::print(&(line + "\n"))
}
