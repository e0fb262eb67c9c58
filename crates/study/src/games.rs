//! The benchmarks' sets of games, and the scores of random and of human play that put games on one scale.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

pub const GAME_SETS: [&str; 6] = ["atari-3", "atari-5", "atari-10", "atari-57", "atari-100k", "thesis"];

/// The games from which Aitchison et al. (2023) estimate the median of all 57, each with its coefficient.
pub(crate) const ATARI_3: &[(&str, f64)] = &[("battle_zone", 0.3706), ("name_this_game", 0.5133), ("phoenix", 0.1015)];
pub(crate) const ATARI_5: &[(&str, f64)] = &[
    ("battle_zone", 0.3820),
    ("double_dunk", 0.0679),
    ("name_this_game", 0.3108),
    ("phoenix", 0.1241),
    ("qbert", 0.0805),
];
pub(crate) const ATARI_10: &[(&str, f64)] = &[
    ("amidar", 0.0825),
    ("battle_zone", 0.1888),
    ("bowling", 0.0559),
    ("double_dunk", 0.0852),
    ("frostbite", 0.0691),
    ("kung_fu_master", 0.0986),
    ("name_this_game", 0.1287),
    ("phoenix", 0.1643),
    ("qbert", 0.0592),
    ("riverraid", 0.0486),
];
const ATARI_100K: &str = "alien amidar assault asterix bank_heist battle_zone boxing breakout chopper_command \
    crazy_climber demon_attack freeway frostbite gopher hero jamesbond kangaroo krull kung_fu_master ms_pacman pong \
    private_eye qbert road_runner seaquest up_n_down";
const THESIS: &str = "freeway gravitar montezuma_revenge private_eye solaris venture";

/// The ids of the games of one of the [`GAME_SETS`], whose name may be in any case and need not have its hyphen.
pub fn game_set(name: &str) -> Result<Vec<&'static str>> {
    let ids = |subset: &[(&'static str, f64)]| subset.iter().map(|(game, _)| *game).collect();
    let games = match name.to_lowercase().replace(['-', '_', ' '], "").as_str() {
        "atari3" => Some(ids(ATARI_3)),
        "atari5" => Some(ids(ATARI_5)),
        "atari10" => Some(ids(ATARI_10)),
        "atari57" => Some(ANCHORS.iter().map(|anchors| anchors.game.as_str()).collect()),
        "atari100k" => Some(ATARI_100K.split(' ').collect()),
        "thesis" => Some(THESIS.split(' ').collect()),
        _ => None,
    };
    games.with_context(|| format!("no set of games is called {name:?}\nThe sets are {}.", GAME_SETS.join(", ")))
}

#[derive(Deserialize)]
pub(crate) struct Anchors {
    game: String,
    pub random: f64,
    pub human: f64,
}

static ANCHORS: LazyLock<Vec<Anchors>> = LazyLock::new(|| built_in_table(include_str!("../data/human.csv")));

impl Anchors {
    /// They are known in the games of `atari-57`.
    pub fn of(game: &str) -> Option<&'static Anchors> {
        ANCHORS.iter().find(|anchors| anchors.game == game)
    }

    /// A score on the scale where random play is 0 and a human is 1.
    pub fn normalise(&self, score: f64) -> f64 {
        (score - self.random) / (self.human - self.random)
    }
}

/// The rows of one of the files in `data/`.
pub(crate) fn built_in_table<T: DeserializeOwned>(text: &str) -> Vec<T> {
    let reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(text.as_bytes());
    reader.into_deserialize().map(|row| row.expect("the built-in table is valid")).collect()
}
