//! `srex games`: the supported games.

use anyhow::Result;
use serde_json::json;
use srex_atari::Game;

/// List the games: each one's name, title and ROM checksum (MD5)
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  srex games\n  srex games | grep -i pac")]
pub struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let text = if args.json {
        let games = Game::all().map(|game| json!({"game": game.id(), "title": game.title(), "md5": game.md5()}));
        format!("{}\n", json!({"games": games.collect::<Vec<_>>()}))
    } else {
        Game::all().map(|game| format!("{game:<19}{:<24}{}\n", game.title(), game.md5())).collect()
    };
    crate::output::print(&text)
}
