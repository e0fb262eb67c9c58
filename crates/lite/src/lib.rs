//! The commands of `srex` that need no libtorch, and what all its commands share: exit statuses, output and progress.
//!
//! The program `srex` has each [`Command`] among its own. The program `srex-lite` has these alone, so it starts where
//! there is no libtorch: the wheel's launcher runs it for them, and it is what builds for aarch64.
//!
//! ```
//! let failure = srex_input::usage(anyhow::anyhow!("no such game"));
//! assert_eq!([srex_lite::exit::status(Ok(())), srex_lite::exit::status(Err(failure))], [0, 2]);
//! ```

pub mod exit;
mod games;
pub mod output;
mod pdf;
pub mod progress;
mod report;
mod search;
mod tabular;

#[derive(clap::Subcommand)]
pub enum Command {
    Search(search::Args),
    Report(report::Args),
    Games(games::Args),
    Tabular(tabular::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Command::Search(args) => search::run(args),
            Command::Report(args) => report::run(args),
            Command::Games(args) => games::run(args),
            Command::Tabular(args) => tabular::run(args),
        }
    }
}
