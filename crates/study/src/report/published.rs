//! The scores of the thesis's tables.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use srex_config::Frames;

use crate::games::built_in_table;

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

pub static THESIS: LazyLock<Vec<PublishedScore>> =
    LazyLock::new(|| built_in_table(include_str!("../../data/published.csv")));

/// Every score that the thesis gives for a game.
pub fn published(game: &str) -> impl Iterator<Item = &'static PublishedScore> {
    THESIS.iter().filter(move |score| score.game == game)
}
