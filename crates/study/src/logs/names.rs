//! The names of a run's files, and of games.

pub const CONFIG: &str = "config.toml";
pub const EPISODES: &str = "episodes.csv";
/// The log of the code that produced the thesis's results.
pub const ORIGINAL: &str = "episodeResults.csv";

/// Turns a game's name as people type it into its id, or says that there is no such game.
pub type GameLookup = fn(&str) -> anyhow::Result<String>;

/// How to tell which game a run played.
pub struct GameNames {
    pub lookup: GameLookup,
    /// The id that the user gave for runs that name no game.
    pub given: Option<String>,
}
