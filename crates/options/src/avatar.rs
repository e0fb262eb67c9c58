//! The avatar in the thesis's four games, as RAM tells it.

use srex_atari::{Game, Ram};

/// The size of a room, for laying rooms side by side.
const ROOM_WIDTH: i32 = 160;
const ROOM_HEIGHT: i32 = 150;

/// The middle of the avatar, in screen pixels from the top left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AvatarPosition {
    /// The room in Montezuma's Revenge and the city in Bank Heist. Otherwise 0.
    pub room: u8,
    pub x: u8,
    pub y: u8,
    /// The room's column and row in the game's layout.
    cell: (i32, i32),
}

impl AvatarPosition {
    pub(crate) fn read(game: Game, ram: &Ram) -> Option<Self> {
        let (room, x, y, cell) = match game.id() {
            "freeway" => (0, 47, 197 - i32::from(ram[14]), (0, 0)),
            "ms_pacman" => (0, i32::from(ram[10]) - 8, i32::from(ram[16]) + 6, (0, 0)),
            "bank_heist" => (ram[0], i32::from(ram[28]) + 4, i32::from(ram[8]) + 41, (ram[0].into(), 0)),
            "montezuma_revenge" => {
                let at = game.position(ram)?;
                (at.room, i32::from(at.x) + 3, 318 - i32::from(at.y), pyramid(at.room))
            }
            _ => return None,
        };
        Some(Self { room, x: x.clamp(0, 159) as u8, y: y.clamp(0, 209) as u8, cell })
    }

    /// The distance in pixels, with the rooms laid out as the game joins them.
    pub(crate) fn distance(self, other: Self) -> f32 {
        let across = i32::from(self.x) - i32::from(other.x) + (self.cell.0 - other.cell.0) * ROOM_WIDTH;
        let down = i32::from(self.y) - i32::from(other.y) + (self.cell.1 - other.cell.1) * ROOM_HEIGHT;
        ((across * across + down * down) as f32).sqrt()
    }
}

/// The spare lives. `None` in Freeway, which has none, and in the games that are not known here.
pub(crate) fn lives(game: Game, ram: &Ram) -> Option<u8> {
    match game.id() {
        "ms_pacman" => Some(ram[123] & 7),
        "bank_heist" => Some(ram[85].saturating_sub(wrecked(game, ram).into())),
        "montezuma_revenge" => Some(ram[58] & 7),
        _ => None,
    }
}

/// Bank Heist hides a wrecked car under the maze, well before it takes the life. That is no position.
pub(crate) fn wrecked(game: Game, ram: &Ram) -> bool {
    game.id() == "bank_heist" && ram[8] == 136
}

/// The rooms of Montezuma's Revenge are numbered along centred rows of 3, 5, 7 and 9.
fn pyramid(room: u8) -> (i32, i32) {
    let row = (i32::from(room) + 1).isqrt() - 1;
    let middle = (row + 1) * (row + 2) - 1;
    (i32::from(room) - middle, row)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rooms_join_as_in_the_game() {
        let cells = [0, 1, 2, 3, 4, 7, 8, 11, 14, 15, 23].map(pyramid);
        let expected = [(-1, 0), (0, 0), (1, 0), (-2, 1), (-1, 1), (2, 1), (-3, 2), (0, 2), (3, 2), (-4, 3), (4, 3)];
        assert_eq!(cells, expected);

        let at = |room, x| {
            let mut ram = [0; 128];
            (ram[3], ram[42], ram[43]) = (room, x, 235);
            AvatarPosition::read(Game::parse("montezuma_revenge").unwrap(), &ram).unwrap()
        };
        assert_eq!(at(1, 2).distance(at(0, 152)), 10.0);
    }
}
