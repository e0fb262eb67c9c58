//! `srex games`: the supported games.

use anyhow::Result;
use serde_json::json;
use srex_atari::Game;
use srex_study::games::game_set;

/// List the games: each one's name, title and ROM checksum (MD5)
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  srex games\n  srex games atari-5\n  srex games | grep -i pac")]
pub struct Args {
    /// List only the games of atari-3, atari-5, atari-10, atari-57, atari-100k or thesis
    set: Option<String>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let set = args.set.as_deref().map(game_set).transpose().map_err(crate::exit::usage)?;
    let games = Game::all().filter(|game| set.as_ref().is_none_or(|set| set.contains(&game.id())));
    let text = if args.json {
        let games = games.map(|game| json!({"game": game.id(), "title": game.title(), "md5": game.md5()}));
        format!("{}\n", json!({"games": games.collect::<Vec<_>>()}))
    } else {
        games.map(|game| format!("{game:<19}{:<24}{}\n", game.title(), game.md5())).collect()
    };
    crate::output::print(&text)
}
