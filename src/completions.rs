//! `srex completions`: a shell's completion script.

use anyhow::Result;
use clap_complete::Shell;

const EXAMPLES: &str = "\
Examples:
  eval \"$(srex completions bash)\"        in ~/.bashrc
  eval \"$(srex completions zsh)\"         in ~/.zshrc, after compinit
  srex completions fish | source         in ~/.config/fish/config.fish";

/// Print the script that completes srex's commands and options in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(args: Args, mut srex: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut srex, "srex", &mut script);
    srex_lite::output::print(&String::from_utf8(script)?)
}
