//! The `srex` command: arguments and output. The work is done in `crates/`.

mod bench;
mod completions;
mod config;
mod doctor;
mod eval;
mod inspect;
mod options;
mod playing;
mod settings;
mod setup;
mod sweep;
mod train;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use srex_lite::exit;

/// Exploration in reinforcement learning with the successor representation.
#[derive(Parser)]
#[command(name = "srex", version, max_term_width = 100)]
#[command(after_help = "Examples:
  srex doctor
  srex train --run-dir runs/first
  srex eval runs/first --video play.gif")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Train(train::Args),
    Eval(eval::Args),
    Inspect(inspect::Args),
    Sweep(sweep::Args),
    #[command(flatten)]
    Lite(srex_lite::Command),
    Bench(bench::Args),
    Doctor(doctor::Args),
    Setup(setup::Args),
    Config(config::Args),
    Options(options::Args),
    Completions(completions::Args),
}

fn main() -> ExitCode {
    if let Some(checked) = srex_experiment::serve_path_check() {
        return end(exit::status(checked));
    }
    end(match Cli::try_parse() {
        Ok(cli) => exit::status(run(cli.command)),
        Err(help_or_error) => {
            let _ = help_or_error.print();
            help_or_error.exit_code() as u8
        }
    })
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Train(args) => train::run(args),
        Command::Eval(args) => eval::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Config(args) => config::run(args),
        Command::Setup(args) => setup::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Lite(command) => command.run(),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Options(args) => options::run(args),
    }
}

/// Ends the process. libtorch's destructors take a third of a short command's time, and only a GPU has a use for them.
fn end(status: u8) -> ExitCode {
    let _ = std::io::stdout().flush();
    if !srex_compute::libtorch::has_tried_cuda() {
        signal_hook::low_level::exit(status.into());
    }
    status.into()
}
