//! `srex bench env`: random play through the pool that training uses.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde_json::json;
use srex_atari::{Action, Core, CoreInUse, Game, Pool, Protocol};
use srex_input::count_in;
use srex_lite::output::{self, notice};

use crate::settings::THREADS;

const ENVS_PER_THREAD: usize = 8;

/// Time the emulators under random play, with preprocessing and resets
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex bench env
  srex bench env --game freeway --threads 1 --core stock --json")]
pub struct Args {
    /// The game to play
    #[arg(long, default_value = "montezuma_revenge", value_parser = crate::settings::parse_game)]
    game: Game,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
    /// Threads that step the emulators [default: the CPUs allotted]
    #[arg(long, value_name = "N", value_parser = count_in(THREADS))]
    threads: Option<usize>,
    /// Emulators [default: 8 for each thread]
    #[arg(long, value_name = "N", value_parser = count_in::<usize>(1..=4096))]
    envs: Option<usize>,
    /// How long to play, after loading
    #[arg(long, value_name = "S", default_value = "3", value_parser = srex_input::parse_duration)]
    seconds: Duration,
    /// This project's emulator core, or ALE's own
    #[arg(long, default_value = "fast", value_parser = core_parser())]
    core: Core,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn core_parser() -> impl TypedValueParser<Value = Core> {
    PossibleValuesParser::new(["fast", "stock"]).map(|name| if name == "fast" { Core::Fast } else { Core::Stock })
}

pub fn run(args: Args) -> Result<()> {
    let rom = srex_experiment::find_rom(args.game, args.rom.as_deref())?;
    let threads = args.threads.unwrap_or_else(srex_config::allotted_cpus);
    let envs = args.envs.unwrap_or(threads * ENVS_PER_THREAD);
    let mut pool = Pool::new(&rom, &Protocol { core: args.core, ..Protocol::default() }, envs, threads, 0)?;
    let core = pool.core_in_use()?;
    if core != CoreInUse::Fast {
        notice(format_args!("The emulators run on {core}."));
    }

    let (choices, mut rng) = (Vec::from_iter(Action::all()), Xoshiro256PlusPlus::seed_from_u64(0));
    let mut actions = vec![Action::NOOP; envs];
    let (mut frames, mut episodes, start) = (0, 0, Instant::now());
    while frames == 0 || start.elapsed() < args.seconds {
        actions.fill_with(|| *choices.choose(&mut rng).expect("there are actions"));
        pool.send(&actions);
        pool.recv()?;
        for outcome in (0..envs).map(|env| pool.outcome(env)) {
            frames += u64::from(outcome.frames);
            episodes += u64::from(outcome.end.is_some());
        }
    }
    let seconds = start.elapsed().as_secs_f64();

    let (game, speed) = (args.game, frames as f64 / seconds);
    let line = if args.json {
        let report = json!({
            "game": game, "core": args.core, "threads": threads, "envs": envs,
            "frames": frames, "episodes": episodes, "seconds": seconds, "frames_per_second": speed,
        });
        report.to_string()
    } else {
        format!("{game}: {speed:.0} frames/s (emulators: {envs}, threads: {threads})")
    };
    output::print(&(line + "\n"))
}
