//! `rooms.csv`, `rooms/ROOM.png` and `positions.csv`: when each room was first reached, how it looks, and where the
//! player has been in it.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::disk::{cannot_write, replace_file};

/// What is kept of a room that a run has reached.
pub struct RoomRecord {
    pub number: u8,
    /// The run's frames when it was first reached, if they are known.
    pub frames: Option<u64>,
    pub png: Option<Vec<u8>>,
}

/// `positions` has the visits to each room, x and y. A game without rooms gets no files.
pub(crate) fn write(run: &Path, rooms: &[RoomRecord], positions: &[([u8; 3], u64)]) -> Result<()> {
    if !positions.is_empty() {
        replace_file(&run.join("positions.csv"), |out| {
            writeln!(out, "room,x,y,visits")?;
            positions.iter().try_for_each(|([room, x, y], visits)| writeln!(out, "{room},{x},{y},{visits}"))
        })?;
    }
    if rooms.is_empty() {
        return Ok(());
    }
    let folder = run.join("rooms");
    fs::create_dir_all(&folder).map_err(cannot_write(&folder))?;
    // A start that was killed may have listed rooms that this one has not reached. Other pictures are the user's.
    let listed = fs::read_to_string(run.join("rooms.csv")).unwrap_or_default();
    for number in listed.lines().filter_map(|line| line.split_once(',')?.0.parse::<u8>().ok()) {
        let path = folder.join(format!("{number}.png"));
        if path.exists() && !rooms.iter().any(|room| room.number == number && room.png.is_some()) {
            fs::remove_file(&path).map_err(cannot_write(&path))?;
        }
    }
    for (number, png) in rooms.iter().filter_map(|room| Some((room.number, room.png.as_ref()?))) {
        replace_file(&folder.join(format!("{number}.png")), |out| out.write_all(png))?;
    }
    replace_file(&run.join("rooms.csv"), |out| {
        writeln!(out, "room,frames")?;
        rooms.iter().try_for_each(|RoomRecord { number, frames, .. }| {
            writeln!(out, "{number},{}", frames.map(|frames| frames.to_string()).unwrap_or_default())
        })
    })
}
