//! `srex options ram`: options from the changes of RAM under random play.

use anyhow::Result;
use srex_atari::Game;
use srex_input::count_in;
use srex_lite::output::notice;
use srex_lite::progress;
use srex_options::ram::Transitions;
use srex_options::{Purposes, World};

use super::findings::Source;
use super::trial::{self, Discovery};

/// Discover options from the console's memory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex options ram --game montezuma_revenge --out found
  srex options ram --game freeway --legacy --json
  srex options ram --game venture --starts mine.starts --start 2")]
pub struct Args {
    /// The game to play
    #[arg(long, value_parser = crate::settings::parse_game)]
    game: Game,
    /// Follow the author's script where it departs from the thesis, to reproduce its Freeway score
    #[arg(long)]
    legacy: bool,
    /// Distinct changes of RAM to decompose
    #[arg(long, value_name = "N", default_value = "25k", value_parser = count_in::<u32>(1..=1_000_000))]
    transitions: u32,
    /// Frames for which an option holds each action [default: 5; with --legacy, 1]
    #[arg(long, value_name = "N", value_parser = count_in(srex_options::FRAMES_PER_DECISION))]
    frames_per_decision: Option<u32>,
    #[command(flatten)]
    trial: trial::Args,
}

pub fn run(args: Args) -> Result<()> {
    let Args { game, legacy, transitions: wanted, frames_per_decision, trial } = args;
    let (source, hold) = if legacy { (Source::LegacyRam, 1) } else { (Source::Ram, 5) };
    let rom = srex_experiment::find_rom(game, trial.rom.as_deref())?;
    let world = World::new(rom, frames_per_decision.unwrap_or(hold), trial.threads())?;
    let starts = trial.starts(&world)?;
    let folder = trial.folder(game, source, &[])?;

    let transitions = Transitions::collect(&world, &starts, wanted as usize, trial.seed, &mut progress::reporter())?;
    let (rows, gram) = (transitions.rows(), transitions.gram());
    if rows < wanted as usize {
        notice(format_args!(
            "{} frames of random play showed only {rows} distinct changes; using those.",
            transitions.frames
        ));
    }
    let purposes = if legacy { Purposes::legacy_from_gram(&gram) } else { Purposes::from_incidence_gram(&gram) }?;
    trial.conclude(world, &starts, Discovery { source, purposes, rows, predictions: Vec::new(), maps: None }, &folder)
}
