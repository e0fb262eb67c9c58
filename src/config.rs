//! `srex config`: every setting of a config.

use anyhow::Result;
use srex_config::built_in_names;
use srex_lite::output;

use crate::settings::Settings;

/// Print a config with every setting resolved, or list the built-in ones
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex config
  srex config thesis+mmc
  srex config fast --set bonus.beta=0.05 > mine.toml")]
pub struct Args {
    /// Built-in configs or TOML files. Later ones win
    #[arg(value_name = "NAME|FILE")]
    configs: Vec<String>,
    /// Change one setting
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
}

pub fn run(Args { configs, sets }: Args) -> Result<()> {
    if configs.is_empty() && sets.is_empty() {
        return output::print(&built_in_names().map(|name| format!("{name}\n")).collect::<String>());
    }
    output::print(&Settings { configs, sets, game: None }.resolve()?.to_toml())
}
