//! `srex setup`. The fetching is done by what starts this program: the wheel's launcher, or `scripts/srex`.

use anyhow::Result;
use srex_compute::libtorch;

/// Fetch libtorch now, with its CUDA part, for machines that share this home folder and have no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex setup
  SREX_TORCH=cpu srex setup      only what the CPU needs
  SREX_TORCH=cu126 srex setup    for older GPUs and drivers")]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    libtorch::check_version()?;
    srex_lite::output::print(&format!("srex trains with the libtorch in {}\n", libtorch::folder().display()))
}
