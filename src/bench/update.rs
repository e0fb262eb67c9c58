//! `srex bench update`: one update, from the choice of frames to the optimiser's step.

use anyhow::Result;
use serde_json::json;
use srex_learner::SyntheticLearner;
use srex_learner::{Device, DeviceChoice};
use srex_lite::output;

use crate::settings::Settings;

/// The first round warms up, and the result is the median of the others.
const ROUNDS: usize = 8;

/// Time one update of the network, on random frames
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex bench update --batch 32
  srex bench update --config fast+mmc --set learner.deterministic=true --json")]
pub struct Args {
    #[command(flatten)]
    settings: Settings,
    /// The steps in a batch [default: the config's]
    #[arg(long, value_name = "N")]
    batch: Option<u32>,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let config = args.settings.flag("learner.batch", args.batch).resolve()?;
    let device = args.device.find()?;
    let (mut synthetic, repeats) =
        (SyntheticLearner::new(&config, &device)?, if device == Device::Cpu { 2 } else { 50 });
    let mut times = (0..ROUNDS).map(|_| Ok(synthetic.time(repeats)?.0)).collect::<Result<Vec<f64>>>()?.split_off(1);
    times.sort_by(f64::total_cmp);
    let (seconds, batch) = (times[times.len() / 2], config.learner.batch);
    let line = if args.json {
        json!({ "config": config.name, "device": device.to_string(), "batch": batch, "seconds_per_update": seconds })
            .to_string()
    } else {
        format!("batch {batch} on {device}: {:.3} ms an update, {:.0} samples/s", 1e3 * seconds, batch as f64 / seconds)
    };
    output::print(&(line + "\n"))
}
