//! `srex bench`: the speed of each part, on this machine.

mod env;
mod save;
mod train;
mod update;

use anyhow::Result;

/// Measure speed on this machine
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  srex bench env --game freeway --threads 1\n  srex bench update --batch 32\n  srex bench train --config thesis"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Env(env::Args),
    Update(update::Args),
    Train(train::Args),
    Save(save::Args),
}

pub fn run(args: Args) -> Result<()> {
    match args.command {
        Command::Env(args) => env::run(args),
        Command::Update(args) => update::run(args),
        Command::Train(args) => train::run(args),
        Command::Save(args) => save::run(args),
    }
}
