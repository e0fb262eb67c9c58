//! Following the player from screen to screen, so that two rooms are told apart even where they look alike.
//!
//! The player is known by its colour: the one that moves with the joystick. When that jumps from one edge of the screen
//! to the other, the player has gone on to the next screen.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, Env, WIDTH};
use srex_counts::TILES;

/// The states in which the joystick is tried, and the random steps from one to the next.
const PROBES: usize = 30;
const STEPS_BETWEEN_PROBES: usize = 10;
/// The steps for which each direction is held.
const STEPS_OF_A_PROBE: usize = 2;
/// A probe counts for no more pixels than this, so that what flickers cannot outweigh what moves.
pub const MOST_PIXELS: i32 = 8;
/// The pixels by which the player follows the joystick in all the probes together, at least.
pub const LEAST_PIXELS: i32 = 30;
/// The width and the height of the cells in which the player's position is counted.
const CELL: [usize; 2] = [4, 8];

/// The player's colour, as an index into the palette.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Player(pub u8);

/// The screens to the right of the first one, and those below it.
pub type ScreenOffset = [i32; 2];

/// A column and a row of the screen.
pub type Pixel = [u8; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub screen: ScreenOffset,
    /// The pixel at which the player was last seen.
    pub pixel: Option<Pixel>,
}

impl Location {
    /// Where the player is if it is next seen at this pixel, on screens of this height.
    pub fn moved_to(self, pixel: Pixel, height: usize) -> Location {
        let (last, size) = (self.pixel.unwrap_or(pixel), [WIDTH, height]);
        // A jump of over half the screen to the left is a step through its right edge.
        let crossed = |axis: usize| (2 * shift(pixel, last, axis) / size[axis] as i32).signum();
        Location { screen: [0, 1].map(|axis| self.screen[axis] + crossed(axis)), pixel: Some(pixel) }
    }

    /// The cell that the player is in. Its number comes after those of a frame's tiles.
    pub fn cell(&self) -> Option<u16> {
        let [x, y] = self.pixel?.map(usize::from);
        Some((TILES + 1 + y / CELL[1] * (WIDTH / CELL[0]) + x / CELL[0]) as u16)
    }
}

/// The mean column and row of the pixels that have this colour.
fn centre(pixels: &[u8], colour: u8) -> Option<Pixel> {
    let (mut sums, mut count) = ([0, 0], 0);
    for (y, row) in Player(colour).rows(pixels) {
        for (x, _) in (0..).zip(row).filter(|(_, pixel)| **pixel == colour) {
            (sums, count) = ([sums[0] + x, sums[1] + y], count + 1);
        }
    }
    (count > 0).then(|| sums.map(|sum| (sum / count) as u8))
}

/// The pixels between two places, along the axis on which they are further apart.
pub fn apart(one: Pixel, other: Pixel) -> u8 {
    one[0].abs_diff(other[0]).max(one[1].abs_diff(other[1]))
}

fn shift(from: Pixel, to: Pixel, axis: usize) -> i32 {
    i32::from(to[axis]) - i32::from(from[axis])
}

/// The screens after holding the joystick one way and the other from the same state: left and right, or up and down.
pub struct Probe {
    pub axis: usize,
    pub back: Vec<u8>,
    pub forth: Vec<u8>,
}

impl Probe {
    /// Tries the joystick in some states that random play leads to from that of `env`, and adds the frames that this takes
    /// to `frames`.
    pub fn all(env: &mut Env, frames: &mut u64) -> Result<Vec<Probe>> {
        let (first, choices, mut rng) = (env.snapshot(), env.minimal_actions(), Xoshiro256PlusPlus::seed_from_u64(0));
        // Says whether the game goes on.
        let mut hold = |env: &mut Env, action: Action, steps: usize| -> Result<bool> {
            for _ in 0..steps {
                let outcome = env.step(action)?;
                *frames += u64::from(outcome.frames);
                if outcome.end.is_some() {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let mut probes = Vec::new();
        for _ in 0..PROBES {
            if !hold(env, *choices.choose(&mut rng).expect("a game has actions"), STEPS_BETWEEN_PROBES)? {
                env.restore(&first)?;
            }
            let state = env.snapshot();
            for (axis, pair) in [[Action::LEFT, Action::RIGHT], [Action::UP, Action::DOWN]].into_iter().enumerate() {
                let mut screen_after = |action| -> Result<Vec<u8>> {
                    hold(env, action, STEPS_OF_A_PROBE)?;
                    let pixels = env.palette_indices().to_vec();
                    env.restore(&state).map(|()| pixels)
                };
                probes.push(Probe { axis, back: screen_after(pair[0])?, forth: screen_after(pair[1])? });
            }
        }
        env.restore(&first)?;
        Ok(probes)
    }
}

impl Player {
    /// `None` if no colour follows the joystick.
    pub fn of(probes: &[Probe]) -> Option<Player> {
        let mut followed = [0; 256];
        for Probe { axis, back, forth } in probes {
            let changed = back.iter().zip(forth).filter(|(a, b)| a != b).map(|(&colour, _)| colour);
            for colour in BTreeSet::from_iter(changed) {
                let moved = centre(back, colour).zip(centre(forth, colour)).map_or(0, |(a, b)| shift(a, b, *axis));
                followed[usize::from(colour)] += moved.clamp(-MOST_PIXELS, MOST_PIXELS);
            }
        }
        let best = (0..=u8::MAX).zip(followed).max_by_key(|&(_, pixels)| pixels);
        best.filter(|&(_, pixels)| pixels >= LEAST_PIXELS).map(|(colour, _)| Player(colour))
    }

    /// The rows of a screen in which its colour appears, each with its number.
    pub fn rows(self, pixels: &[u8]) -> impl Iterator<Item = (usize, &[u8; WIDTH])> {
        // Unlike `contains`, this has no branch, and so compares many pixels at once.
        let has_colour = move |row: &[u8; WIDTH]| row.iter().fold(false, |found, &pixel| found | (pixel == self.0));
        pixels.as_chunks().0.iter().enumerate().filter(move |(_, row)| has_colour(row))
    }

    /// Where the player is on a screen of these pixels, one step after it was at `before`.
    pub fn follow(self, before: Location, pixels: &[u8]) -> Location {
        centre(pixels, self.0).map_or(before, |pixel| before.moved_to(pixel, pixels.len() / WIDTH))
    }
}
