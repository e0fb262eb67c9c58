//! The ways across each screen that the search has found. A hard jump takes millions of frames to find by chance, and is
//! needed again with every score and in every dive.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde::{Deserialize, Serialize};

use crate::player::{Pixel, ScreenOffset, apart};

/// Any more crossings are not kept.
const MOST_CROSSINGS: usize = 4096;
/// A crossing is joined from no more pixels away than this.
const NEAR: u8 = 2;

/// Where the player was before each step, and the action.
type Steps = Vec<(Pixel, u8)>;

/// Where a crossing begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Landmark {
    /// The way from this screen, or to it.
    Screen(ScreenOffset),
    /// A reward of these points.
    Reward(i32),
}

/// A way across a screen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Crossing {
    pub screen: ScreenOffset,
    pub ends: [Landmark; 2],
    pub steps: Steps,
}

/// For each screen, the shortest crossing between each two landmarks.
#[derive(Default, Serialize, Deserialize)]
pub struct Crossings {
    known: BTreeMap<ScreenOffset, BTreeMap<[Landmark; 2], Steps>>,
    count: usize,
}

impl Crossings {
    pub fn add(&mut self, Crossing { screen, ends, steps }: Crossing) {
        match self.known.get_mut(&screen).and_then(|crossings| crossings.get_mut(&ends)) {
            Some(known) if known.len() > steps.len() => *known = steps,
            None if self.count < MOST_CROSSINGS => {
                self.count += 1;
                self.known.entry(screen).or_default().insert(ends, steps);
            }
            _ => {}
        }
    }

    /// The rest of a random crossing that passes this pixel and leads to a landmark that `is_wanted`. It is empty if there is
    /// none. Where the crossing passes more than once, it is joined at the last time as often as not.
    pub fn join(
        &self,
        screen: ScreenOffset,
        at: Pixel,
        is_wanted: impl Fn(Landmark) -> bool,
        rng: &mut impl Rng,
    ) -> Vec<u8> {
        let is_near = |&(pixel, _): &(Pixel, u8)| apart(pixel, at) <= NEAR;
        let crossings = self.known.get(&screen).into_iter().flatten();
        let passing = crossings.filter(|([_, end], steps)| is_wanted(*end) && steps.iter().any(is_near));
        let Some((_, steps)) = passing.choose(rng) else { return Vec::new() };
        let joins = Vec::from_iter((0..steps.len()).filter(|&step| is_near(&steps[step])));
        let join = if rng.random_bool(0.5) { joins.last() } else { joins.choose(rng) };
        steps[*join.expect("the crossing passes")..].iter().map(|&(_, action)| action).collect()
    }
}
