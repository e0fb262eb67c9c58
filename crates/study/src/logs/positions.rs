//! `positions.csv`: where the player has been.

use std::path::Path;

use anyhow::{Context, Result};
use srex_input::{Sheet, read_text};

/// How often the player stood at a place in Montezuma's Revenge. The coordinates are those of the game's RAM.
pub struct Visits {
    pub room: u64,
    pub x: u64,
    pub y: u64,
    pub count: u64,
}

/// The `positions.csv` beside an episode log, or nothing if there is none.
pub fn read_visits(log: &Path) -> Result<Vec<Visits>> {
    let path = log.with_file_name("positions.csv");
    if !path.exists() {
        return Ok(Vec::new());
    }
    let text = read_text(&path, "list of positions", 100_000_000)?;
    let sheet = Sheet::find(&text, &["room", "x", "y", "visits"]).context("its header is not room,x,y,visits");
    let visits = sheet.and_then(|sheet| {
        sheet.lines(|line| {
            Ok(Visits {
                room: line.count("room")?,
                x: line.count("x")?,
                y: line.count("y")?,
                count: line.count("visits")?,
            })
        })
    });
    visits.with_context(|| format!("in {}", path.display()))
}
