//! Where the player is: in which room or scene, and at which pixel of it.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use serde::Serialize;
use srex_atari::{Env, Protocol, Rom, Screen};
use srex_counts::{MOST_CELLS, Scenes, TileSums};
use srex_media::pyramid;
use srex_search::PlayerLocator;

/// Once there are so many scenes, a frame that fits none belongs to the nearest.
const MOST_SCENES: u64 = 24;
/// The tiles in which a frame may differ from the one before, or from a scene that it returns to. Enemies and eaten dots
/// should not split one screen into many maps.
const MOST_TILES: u16 = 3 * MOST_CELLS;
/// A place's screen is taken after so many steps in it, when it has been drawn.
const STEPS_TO_DRAW: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlaceKind {
    /// The game's RAM numbers it.
    Room,
    /// Frames that look alike, numbered from 1 as they are found.
    Scene,
}

impl PlaceKind {
    pub fn noun(self) -> &'static str {
        if self == PlaceKind::Room { "room" } else { "scene" }
    }
}

/// A column and a row, which is counted from the first of [`Places::rows`].
pub type Pixel = [u8; 2];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub place: u8,
    /// Where the player was last seen, if it has been.
    pub pixel: Option<Pixel>,
}

/// Follows episodes, and keeps a screen of each place that they pass through.
pub struct Places {
    pub kind: PlaceKind,
    pub is_pyramid: bool,
    /// Those of a screen that maps show.
    pub rows: Range<usize>,
    /// Each with the steps for which its place had lasted.
    screens: BTreeMap<u8, (usize, Screen)>,
    locator: Option<PlayerLocator>,
    scenes: Scenes,
    last_frame: Option<TileSums>,
    /// The steps since the place changed.
    stay: usize,
}

impl Places {
    pub fn new(rom: &Rom, protocol: &Protocol) -> Result<Places> {
        let env = Env::new(rom, protocol, 0)?;
        let is_pyramid = env.game().id() == pyramid::GAME;
        Ok(Places {
            kind: if env.game().position(env.ram()).is_some() { PlaceKind::Room } else { PlaceKind::Scene },
            is_pyramid,
            rows: if is_pyramid { pyramid::ROWS } else { 0..env.screen_rgb().height },
            screens: BTreeMap::new(),
            locator: if is_pyramid { None } else { PlayerLocator::find(rom, protocol)? },
            scenes: Scenes::default(),
            last_frame: None,
            stay: 0,
        })
    }

    /// Whether a location can have a pixel.
    pub fn has_player(&self) -> bool {
        self.is_pyramid || self.locator.is_some()
    }

    /// Each place's number and screen, in order.
    pub fn screens(&self) -> impl Iterator<Item = (u8, &Screen)> {
        self.screens.iter().map(|(&place, (_, screen))| (place, screen))
    }

    /// Where the player is in `env`, a step after it was at `before` unless the episode has just begun.
    pub fn follow(&mut self, env: &Env, before: Option<Location>) -> Location {
        let (position, last_place) = (env.game().position(env.ram()), before.map(|it| it.place));
        let place = position.map_or_else(|| self.scene(env, last_place), |at| at.room);
        self.stay = if last_place == Some(place) { STEPS_TO_DRAW.min(self.stay + 1) } else { 0 };
        if self.screens.get(&place).is_none_or(|(stay, _)| *stay < self.stay) {
            self.screens.insert(place, (self.stay, env.screen_rgb()));
        }
        // The RAM names a new room before the player has moved into it.
        if position.is_some() && last_place.is_some_and(|last| last != place) {
            return Location { place, pixel: None };
        }
        let from_ram = position.filter(|_| self.is_pyramid).map(|at| pyramid::pixel(at.x.into(), at.y.into()));
        let seen = || self.locator.as_ref()?.locate(env);
        Location { place, pixel: from_ram.map(|(x, y)| [x as u8, y as u8]).or_else(seen).or_else(|| before?.pixel) }
    }

    /// A scene lasts for as long as its frames change gradually.
    fn scene(&mut self, env: &Env, last: Option<u8>) -> u8 {
        let (frame, found) = (TileSums::of(env.observation()), self.scenes.found());
        let is_gradual = self.last_frame.replace(frame.clone()).is_some_and(|it| it.distance(&frame) <= MOST_TILES);
        last.filter(|_| is_gradual).unwrap_or_else(|| {
            let most_tiles = if found == MOST_SCENES { u16::MAX } else { MOST_TILES };
            let nearest = self.scenes.view_among(0..found, &frame, None, most_tiles);
            nearest.unwrap_or_else(|| self.scenes.add(frame)).scene as u8 + 1
        })
    }
}
