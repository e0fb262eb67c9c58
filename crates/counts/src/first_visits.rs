//! A bonus for the first visit to a cell in each *leg* of an episode: the steps from one change of the score to the next.
//!
//! Standing still or pacing to and fro earns nothing, so the only way to earn more is to go on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use srex_spaces::Frame;

use crate::scenes::{SceneId, Scenes, Shades};
use crate::tiles::TILES;
use crate::visits::Visits;

/// The legs that have visited each cell. It takes under 2 MB, and up to 60 kB more for each emulator.
#[derive(Default, Serialize, Deserialize)]
pub struct FirstVisits {
    scenes: Scenes,
    visits: Visits,
    /// One for each emulator.
    legs: Vec<Leg>,
}

#[derive(Default, Serialize, Deserialize)]
struct Leg {
    /// That of its last frame.
    scene: Option<SceneId>,
    /// A bit for each cell that it has visited.
    visited: BTreeMap<SceneId, [u64; TILES.div_ceil(64)]>,
}

impl Leg {
    /// Says whether this is its first visit to the cell.
    fn visit(&mut self, scene: SceneId, cell: u16) -> bool {
        let (word, bit) = (&mut self.visited.entry(scene).or_default()[usize::from(cell / 64)], 1 << (cell % 64));
        std::mem::replace(word, *word | bit) & bit == 0
    }
}

impl FirstVisits {
    /// Learns an emulator's next frame. Its bonus is 1 / √n for the rarest of its cells that are new to the leg, where n
    /// legs have now visited that cell. With no such cell it is 0.
    pub fn learn(&mut self, env: usize, frame: &Frame, begins_leg: bool) -> f32 {
        self.legs.resize_with(self.legs.len().max(env + 1), Leg::default);
        let (leg, frame) = (&mut self.legs[env], Shades::of(frame));
        if begins_leg {
            leg.visited.clear();
        }
        let mut view = self.scenes.view(&frame, leg.scene).unwrap_or_else(|| {
            let view = self.scenes.add(frame);
            self.visits.forget_before(self.scenes.oldest());
            view
        });
        if leg.scene.replace(view.scene) != Some(view.scene) {
            leg.visited = leg.visited.split_off(&self.scenes.oldest());
        }
        view.cells.retain(|&cell| leg.visit(view.scene, cell));
        if view.cells.is_empty() {
            return 0.0;
        }
        self.visits.add(&view);
        (self.visits.of(&view) as f32).sqrt().recip()
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::scenes::tests::frame;

    #[test]
    fn a_leg_is_paid_once_for_a_cell_and_less_the_more_legs_have_been_there() {
        let mut model = FirstVisits::default();
        let mut learn = |env, tiles: &[usize], begins| model.learn(env, &frame(tiles.iter().copied(), 255), begins);
        // The first frame is the scene, and has no cells.
        let paid = [&[][..], &[5], &[5], &[69], &[5, 69]].map(|tiles| learn(0, tiles, false));
        assert_eq!(paid, [0.0, 1.0, 0.0, 1.0, 0.0]);
        assert_eq!([learn(1, &[5], false), learn(0, &[5], true)], [2f32.sqrt().recip(), 3f32.sqrt().recip()]);
        // Of the counts 4 and 2, the lower is paid for. Then 5 is no longer new to the leg, and 7 is new to all.
        assert_eq!([learn(1, &[5, 69], true), learn(1, &[5, 7], false)], [2f32.sqrt().recip(), 1.0]);
        // The same tile in another room is another cell.
        let room = Vec::from_iter(100..200);
        assert_eq!([learn(1, &room, false), learn(1, &[&room[..], &[5]].concat(), false)], [0.0, 1.0]);
    }

    #[test]
    fn endless_new_scenes_take_no_more_room() {
        let (mut model, mut rng) = (FirstVisits::default(), rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(0));
        let mut play = || {
            for _ in 0..600 {
                let room = Vec::from_iter((1..TILES).filter(|_| rng.random_bool(0.5)));
                model.learn(0, &frame(room.clone(), 255), false);
                assert_eq!(model.learn(0, &frame(room.into_iter().chain([0]), 255), false), 1.0);
            }
            (model.legs[0].visited.len(), rmp_serde::to_vec(&model).unwrap().len())
        };
        let (first, second) = (play(), play());
        assert!(first.0 == 512 && second.0 == 512 && second.1 < first.1 + first.1 / 100, "{first:?}, {second:?}");
    }
}
