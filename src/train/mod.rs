//! `srex train`: starts or continues a run, and goes on until its budget is spent or it is told to stop.

mod metrics_logger;
mod plan;
mod progress;
mod session;
pub mod stop;
mod stored;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use srex_input::{parse_count, parse_duration};
use srex_learner::DeviceChoice;

pub use plan::Plan;
use progress::Progress;
pub use session::Session;
use stop::Stop;

use crate::exit::Stopped;
use crate::output::{self, notice};
use crate::settings::Settings;

/// Train an agent on an Atari game, or continue a run
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex train
  srex train --config thesis+mmc --game venture --seed 3 --run-dir runs/venture
  srex train --run-dir runs/venture --frames 200M --time-limit 9m
  srex train --config smoke --set bonus.beta=0.05

SIGINT, SIGTERM, SIGUSR1 and --time-limit save the run and exit with 75. The same command then continues it.")]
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
}

pub fn run(args: Args) -> Result<()> {
    let stop = Stop::watch(args.time_limit)?;
    let settings = args.settings.flag("seed", args.seed).flag("frames", args.frames);
    let plan = Plan::make(settings, args.rom.as_deref(), args.run_dir)?;
    if let Some(finished) = plan.finished() {
        return output::print(&(finished + "\n"));
    }
    let device = args.device.find()?;
    let mut session = plan.start(&device)?;
    let mut progress = Progress::announce(&session, &device, args.device)?;
    let reason = loop {
        session.step()?;
        progress.show(&session);
        if session.is_finished() {
            break None;
        }
        if let Some(reason) = stop.reason() {
            break Some(reason);
        }
    };
    drop(progress);
    if let Some(reason) = reason {
        notice(format_args!("Saving, because of {reason}."));
    }
    session.save_and_wait()?;

    let (stats, folder) = (session.trainer.stats(), session.path().to_string_lossy());
    if reason.is_some() {
        let at = if stats.frames.0 == 0 {
            format!("after {} steps of the warm-up", stats.warmup_steps.0)
        } else {
            format!("at {} frames", stats.frames.0)
        };
        let quoted = shlex::try_quote(&folder)?;
        return Err(Stopped(format!("Stopped {at}. To continue: srex train --run-dir {quoted}")).into());
    }
    let score = stats.score().map_or("No episode ended".to_owned(), |score| format!("The score is {score:.1}"));
    output::print(&format!("Trained for {} frames. {score}. The run is in {folder}\n", stats.frames.0))
}
