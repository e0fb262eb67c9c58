//! The layout of Montezuma's Revenge: the one game in which the rooms' places and the player's pixel are known.

use std::ops::Range;

pub const GAME: &str = "montezuma_revenge";
/// Those of the first level.
pub const ROOMS: u64 = ROW_STARTS[4];
/// The rows of the screen that show the room. The score and the lives are above them.
pub const ROWS: Range<usize> = 48..198;
const WIDTH: usize = 160;
/// Where each row of the pyramid starts, and last the number of rooms. The rows have 3, 5, 7 and 9.
const ROW_STARTS: [u64; 5] = [0, 3, 8, 15, 24];

/// The column and the row of a room whose number is below [`ROOMS`].
pub fn place(room: u64) -> (usize, usize) {
    let row = ROW_STARTS.partition_point(|start| *start <= room) - 1;
    (3 - row + (room - ROW_STARTS[row]) as usize, row)
}

/// The middle of the player within a screen's [`ROWS`], from its x and y in the RAM. There, y grows upwards.
pub fn pixel(x: u64, y: u64) -> (usize, usize) {
    let on_screen = (x.saturating_add(3) as usize, 318u64.saturating_sub(y) as usize);
    (on_screen.0.min(WIDTH - 1), on_screen.1.saturating_sub(ROWS.start).min(ROWS.len() - 1))
}

/// A column and a row for each of these rooms, with no empty ones before the first. `None` unless all are in the pyramid.
pub fn layout(rooms: impl IntoIterator<Item = u64>) -> Option<Vec<(usize, usize)>> {
    let places: Vec<_> = rooms.into_iter().map(|room| (room < ROOMS).then(|| place(room))).collect::<Option<_>>()?;
    let (left, top) = (places.iter().map(|it| it.0).min()?, places.iter().map(|it| it.1).min()?);
    Some(places.iter().map(|(column, row)| (column - left, row - top)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rooms_lie_as_in_the_temple() {
        // The ladders of rooms 0 and 2, on either side of the first room, lead down to rooms 4 and 6.
        assert_eq!([0, 1, 2, 4, 6, 15, 23].map(place), [(3, 0), (4, 0), (5, 0), (3, 1), (5, 1), (0, 3), (8, 3)]);
        assert_eq!([layout([1, 2, 6]), layout([1, 24])], [Some(vec![(0, 0), (1, 0), (1, 1)]), None]);
    }

    #[test]
    fn the_start_is_near_the_top_and_the_floor_near_the_bottom() {
        assert_eq!([(77, 235), (20, 148), (255, 0)].map(|(x, y)| pixel(x, y)), [(80, 35), (23, 122), (159, 149)]);
    }
}
