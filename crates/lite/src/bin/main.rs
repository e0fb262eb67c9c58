//! `srex` where there is no libtorch.

use std::process::ExitCode;

use clap::Parser;

/// Exploration in reinforcement learning with the successor representation.
#[derive(Parser)]
#[command(name = "srex", version, max_term_width = 100)]
#[command(after_help = "Commands that need libtorch, which is fetched when one is first used, or by `srex setup`:
  train, eval, inspect, sweep, bench, doctor, config, options, completions

Examples:
  srex search --out runs/search
  srex train --run-dir runs/first
  srex report runs")]
struct Cli {
    #[command(subcommand)]
    command: srex_lite::Command,
}

fn main() -> ExitCode {
    srex_lite::exit::status(Cli::parse().command.run()).into()
}
