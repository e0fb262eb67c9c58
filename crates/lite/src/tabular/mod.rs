//! `srex tabular`: the experiments on small MDPs and grids.

mod cycle;
mod explore;
mod inputs;
mod options;
mod output;
mod reproduce;
mod vectors;

use anyhow::{Context, Result};
use clap::Subcommand;
use srex_input::count_in;

/// Run the experiments on small MDPs and grids: exploration, eigenoptions and the option cycle
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular explore --mdp riverswim --agent essr
  srex tabular diffusion --map fourrooms --options 32
  srex tabular reproduce --out results")]
pub struct Args {
    #[command(subcommand)]
    experiment: Experiment,
    /// The seed of everything that is random
    #[arg(long, global = true, default_value_t = 0, value_name = "N", display_order = 100)]
    seed: u64,
    /// Threads to use, which never changes a result [default: one per available core]
    #[arg(long, global = true, value_parser = count_in::<usize>(1..=1024), value_name = "N", display_order = 101)]
    threads: Option<usize>,
    /// Print one JSON object
    #[arg(long, global = true, display_order = 102)]
    json: bool,
}

#[derive(Subcommand)]
enum Experiment {
    /// Score an exploring agent on an MDP or a map
    Explore(explore::Args),
    /// Find a map's proto-value functions, or the eigenvectors of its SR
    Eigenvectors(vectors::Eigenvectors),
    /// Fit a value function by least squares with a map's first eigenvectors
    Approximate(vectors::Approximate),
    /// Learn a map's successor representation and compare it with the exact one
    Sr(vectors::Sr),
    /// Find a map's eigenoptions, bottleneck options or random options
    #[command(alias = "eigenoptions")]
    Options(options::List),
    /// Compute how long a random walk with options takes between two cells
    Diffusion(options::Diffusion),
    /// Learn the way from S to G by Q-learning, exploring with options
    Learn(options::Learn),
    /// Run the option discovery cycle on a ring of 4096 states
    Cycle(cycle::Args),
    /// Regenerate every table and figure, beside the published values
    Reproduce(reproduce::Args),
}

pub fn run(Args { experiment, seed, threads, json }: Args) -> Result<()> {
    let threads = threads.unwrap_or_else(srex_config::allotted_cpus);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().context("cannot start the threads")?;
    let result = pool.install(|| match experiment {
        Experiment::Explore(args) => args.run(seed),
        Experiment::Eigenvectors(args) => args.run(seed),
        Experiment::Approximate(args) => args.run(seed),
        Experiment::Sr(args) => args.run(seed),
        Experiment::Options(args) => args.run(seed),
        Experiment::Diffusion(args) => args.run(seed),
        Experiment::Learn(args) => args.run(seed),
        Experiment::Cycle(args) => args.run(seed),
        Experiment::Reproduce(args) => args.run(seed),
    })?;
    result.print(json)
}
