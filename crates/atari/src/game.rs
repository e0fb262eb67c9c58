//! Games, and their names as people type them.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::Ram;
use crate::catalogue::GAMES;

/// One of the games that the emulator supports. It is displayed and stored as its id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Game(u8);

/// Where the player is, in the game's own coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Position {
    pub room: u8,
    pub x: u8,
    pub y: u8,
}

impl Game {
    /// Every game, sorted by id.
    pub fn all() -> impl ExactSizeIterator<Item = Game> + Clone {
        (0..GAMES.len() as u8).map(Game)
    }

    /// Reads an id, a title or a Gymnasium name, whatever its case and punctuation.
    pub fn parse(name: &str) -> Result<Game> {
        let typed = letters(without_gymnasium_affixes(&name.trim().to_lowercase()));
        let named = |game: &Game| letters(game.id()) == typed || letters(game.title()) == typed;
        Game::all().find(named).ok_or_else(|| {
            let hint = srex_input::did_you_mean(&typed, Game::all().map(Game::id));
            anyhow!("no game is called {name:?}\n{hint}`srex games` lists all {}.", GAMES.len())
        })
    }

    /// ALE's name for the game, such as `montezuma_revenge`.
    pub fn id(self) -> &'static str {
        GAMES[usize::from(self.0)].0
    }

    pub fn title(self) -> &'static str {
        GAMES[usize::from(self.0)].1
    }

    /// The checksum of the game's ROM, in hexadecimal.
    pub fn md5(self) -> &'static str {
        GAMES[usize::from(self.0)].2
    }

    /// The player's position, in the games for which its place in RAM is known.
    pub fn position(self, ram: &Ram) -> Option<Position> {
        let [room, x, y] = match self.id() {
            "montezuma_revenge" => [3, 42, 43],
            "pitfall" => [1, 97, 105],
            "private_eye" => [92, 63, 86],
            "venture" => [90, 85, 26],
            _ => return None,
        };
        Some(Position { room: ram[room], x: ram[x], y: ram[y] })
    }

    /// The player's column and row on the screen in Venture, where it is too small and flickers too much to be seen.
    pub fn pixel(self, ram: &Ram) -> Option<[u8; 2]> {
        let at = self.position(ram).filter(|_| self.id() == "venture")?;
        Some([at.x.min(158) + 1, 2 * at.y.min(92) + 25])
    }
}

/// The id of a game as people type it.
pub fn game_id(name: &str) -> Result<String> {
    Ok(Game::parse(name)?.id().to_owned())
}

/// The title of the game with this id, or else the id.
pub fn game_title(id: &str) -> String {
    Game::parse(id).map_or(id, |game| game.title()).to_owned()
}

/// `pong` from `ale/pong-v5`, `srex/pong-v5`, `pongnoframeskip-v4` or `pong-ramdeterministic-v0`.
fn without_gymnasium_affixes(name: &str) -> &str {
    // Gymnasium imports the module that stands before a colon.
    let prefixes = ["ale_py:", "srex:", "ale/", "srex/"];
    let name = prefixes.iter().fold(name, |name, prefix| name.rsplit_once(prefix).map_or(name, |(_, rest)| rest));
    let suffixes = ["-v0", "-v4", "-v5", "noframeskip", "deterministic", "-ram", ".bin"];
    suffixes.iter().fold(name, |name, suffix| name.strip_suffix(suffix).unwrap_or(name))
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase()).collect()
}

impl fmt::Display for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl fmt::Debug for Game {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl Serialize for Game {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.id())
    }
}

impl<'de> Deserialize<'de> for Game {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Game, D::Error> {
        Game::parse(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_as_people_type_them() {
        let names = [
            "montezuma_revenge",
            "MontezumaRevenge",
            "ALE/MontezumaRevenge-v5",
            "ale_py:ALE/MontezumaRevenge-ram-v5",
            "MontezumaRevengeNoFrameskip-v4",
            "ale_py:MontezumaRevengeNoFrameskip-v4",
            "srex/MontezumaRevenge-v5",
            "srex:srex/MontezumaRevenge-v5",
            "Montezuma's Revenge",
            " Montezuma’s revenge ",
            "montezuma-revenge",
        ];
        for name in names {
            assert_eq!(Game::parse(name).unwrap().id(), "montezuma_revenge", "{name}");
        }
        for game in Game::all() {
            assert_eq!([game.id(), game.title()].map(|name| Game::parse(name).unwrap()), [game; 2]);
        }
    }

    #[test]
    fn a_wrong_name_gets_a_suggestion() {
        for name in ["montezuma_revange", "monte", "ALE/Montezuma-v5"] {
            let error = Game::parse(name).unwrap_err().to_string();
            assert!(error.contains(name) && error.contains("Did you mean montezuma_revenge?"), "{error}");
        }
        for name in ["", "combat", "MiniGrid", "MiniGrid-Empty-8x8-v0", "CartPole-v1", "HalfCheetah-v4", "procgen"] {
            assert!(!Game::parse(name).unwrap_err().to_string().contains("Did you mean"), "{name}");
        }
    }
}
