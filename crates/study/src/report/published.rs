//! Scores from the literature: the thesis's tables, and random and human play.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use srex_config::Frames;

/// The config of the thesis's own agent, which is also the default one.
pub const THESIS_AGENT: &str = "sr";
/// The frames at which the thesis gives every agent's score.
pub const LAST_MILESTONE: Frames = Frames(100_000_000);

#[derive(Debug, Deserialize, Serialize)]
pub struct PublishedScore {
    #[serde(skip_serializing)]
    pub game: String,
    pub agent: String,
    #[serde(skip_serializing)]
    pub frames: Frames,
    pub mean: f64,
    pub sd: Option<f64>,
}

#[derive(Deserialize)]
struct Anchors {
    game: String,
    random: f64,
    human: f64,
}

pub static THESIS: LazyLock<Vec<PublishedScore>> = LazyLock::new(|| parse(include_str!("../../data/published.csv")));
static ANCHORS: LazyLock<Vec<Anchors>> = LazyLock::new(|| parse(include_str!("../../data/human.csv")));

pub fn parse<T: DeserializeOwned>(text: &str) -> Vec<T> {
    let reader = csv::ReaderBuilder::new().comment(Some(b'#')).from_reader(text.as_bytes());
    reader.into_deserialize().map(|row| row.expect("the built-in table is valid")).collect()
}

/// Every score that the thesis gives for a game.
pub fn published(game: &str) -> impl Iterator<Item = &'static PublishedScore> {
    THESIS.iter().filter(move |score| score.game == game)
}

/// A score on the scale where random play is 0 and a human is 1, in the games for which both are known.
pub fn human_normalised(game: &str, score: f64) -> Option<f64> {
    let Anchors { random, human, .. } = ANCHORS.iter().find(|anchors| anchors.game == game)?;
    Some((score - random) / (human - random))
}
