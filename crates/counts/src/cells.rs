//! The norm of a successor representation (SR) over the cells of scenes, as a bonus for first visits.
//!
//! Learned by temporal differences (TD) from zero, ‖ψ‖₁ is the value of a reward of 1 at each step, so one number m for
//! each cell is enough. The table holds the *pseudo-count* n = m / η, where η is the step size. As η falls to 0, n becomes
//! the plain count of visits.
//!
//! A cell is learned and paid for once in each *leg* of an episode: the steps from one gain of points to the next. So
//! standing still or pacing to and fro earns nothing, and the only way to earn more is to go on.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use srex_spaces::Frame;

use crate::scenes::{MOST_SCENES, SceneId, Scenes, TileSums, View};
use crate::tiles::TILES;

/// The TD rule m += η (1 + γ ‖ψ(s′)‖ − m), where s′ comes `lag` steps later. The default is the plain count.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct CellRule {
    pub gamma: f32,
    /// η.
    pub step_size: f32,
    pub lag: usize,
}

/// What one frame is paid, and why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellVisit {
    /// 1 / √(1 + n) for the rarest of its cells that are new to the leg, or 0 with no such cell.
    pub bonus: f32,
    /// ‖ψ‖: the least m of all its cells and its scene.
    pub norm: f32,
}

/// It takes under 2 MB, and up to 60 kB more for each emulator.
#[derive(Default, Serialize, Deserialize)]
pub struct SuccessorCells {
    #[serde(default)]
    rule: CellRule,
    scenes: Scenes,
    visits: PseudoCounts,
    /// The frames learned so far, and how many that was when each scene was last seen, by its number modulo the most.
    #[serde(default)]
    frames: u64,
    #[serde(default)]
    last_seen: Vec<u64>,
    /// One for each emulator.
    legs: Vec<Leg>,
}

#[derive(Default, Serialize, Deserialize)]
struct PseudoCounts {
    /// For each scene, one for each tile and then one for the scene itself.
    counts: BTreeMap<SceneId, Vec<f32>>,
}

#[derive(Default, Serialize, Deserialize)]
struct Leg {
    /// Those of its last frame.
    scene: Option<SceneId>,
    #[serde(default)]
    cells: Vec<u16>,
    /// A bit for each cell that it has visited.
    visited: BTreeMap<SceneId, [u64; TILES.div_ceil(64)]>,
    /// The first visits of each of its last `lag` steps, which have yet to learn what follows them. They outlast an
    /// episode's end, or ‖ψ‖ would follow the lives left.
    #[serde(default)]
    waiting: VecDeque<View>,
}

impl Leg {
    /// Marks cells as visited, and returns those that were not yet.
    fn visit(&mut self, scene: SceneId, cells: &[u16]) -> Vec<u16> {
        let words = self.visited.entry(scene).or_default();
        let is_first = |&cell: &u16| {
            let (word, bit) = (&mut words[usize::from(cell / 64)], 1 << (cell % 64));
            std::mem::replace(word, *word | bit) & bit == 0
        };
        cells.iter().copied().filter(is_first).collect()
    }

    fn forget(&mut self, scene: SceneId) {
        self.visited.remove(&scene);
        self.scene.take_if(|last| *last == scene);
        self.waiting.iter_mut().filter(|view| view.scene == scene).for_each(|view| view.cells.clear());
    }
}

impl SuccessorCells {
    pub fn new(rule: CellRule) -> SuccessorCells {
        SuccessorCells { rule, ..SuccessorCells::default() }
    }

    /// Whether it learns an SR, and not a plain count.
    pub fn has_norm(&self) -> bool {
        self.rule.step_size > 0.0
    }

    /// Learns the frame that an emulator's step led to. `is_first` says that the step began an episode, and `gained` that
    /// it gained points.
    pub fn learn(&mut self, env: usize, frame: &Frame, is_first: bool, gained: bool) -> CellVisit {
        self.legs.resize_with(self.legs.len().max(env + 1), Leg::default);
        let View { scene, cells } = self.view(TileSums::of(frame), self.legs[env].scene);
        let leg = &mut self.legs[env];
        if is_first || gained {
            leg.visited.clear();
        }
        // A leg has visited the cells that it begins in, so points that come while standing still bring no bonus.
        if let Some(last) = leg.scene.filter(|_| gained && !is_first) {
            let cells = std::mem::take(&mut leg.cells);
            leg.visit(last, &cells);
        }
        let new = leg.visit(scene, &cells);

        let counts = self.visits.counts.entry(scene).or_insert_with(|| vec![0.0; TILES + 1]);
        let least = |cells: &[u16]| cells.iter().map(|&cell| counts[usize::from(cell)]).fold(counts[TILES], f32::min);
        let (CellRule { gamma, step_size, lag }, count) = (self.rule, least(&cells));
        let bonus = if new.is_empty() { 0.0 } else { (1.0 + least(&new)).sqrt().recip() };
        // The rule is split in two. η (1 − (1 − γ) m) is added now, and η γ (‖ψ(s′)‖ − m) once s′ is known.
        for cell in new.iter().map(|&cell| usize::from(cell)).chain((!new.is_empty()).then_some(TILES)) {
            counts[cell] += 1.0 - step_size * (1.0 - gamma) * counts[cell];
        }
        leg.waiting.push_back(View { scene, cells: new });
        if let Some(earlier) = (leg.waiting.len() > lag).then(|| leg.waiting.pop_front()).flatten()
            && let Some(counts) = self.visits.counts.get_mut(&earlier.scene)
        {
            for cell in earlier.cells.into_iter().map(usize::from) {
                counts[cell] += step_size * gamma * (count - counts[cell]);
            }
        }
        (leg.scene, leg.cells) = (Some(scene), cells);
        CellVisit { bonus, norm: step_size * count }
    }

    /// The frame in a known scene, or as a new one. That takes the place of the least recently seen if there is no room.
    fn view(&mut self, frame: TileSums, likely: Option<SceneId>) -> View {
        self.last_seen.resize(MOST_SCENES, 0);
        let place = |scene: SceneId| scene as usize % MOST_SCENES;
        let view = self.scenes.view(&frame, likely).unwrap_or_else(|| {
            if !self.scenes.is_full() {
                return self.scenes.add(frame);
            }
            let known = self.scenes.oldest()..self.scenes.found();
            let stalest = known.min_by_key(|&scene| self.last_seen[place(scene)]).expect("it is full");
            self.visits.counts.remove(&stalest);
            self.legs.iter_mut().for_each(|leg| leg.forget(stalest));
            self.scenes.replace(stalest, frame)
        });
        self.frames += 1;
        self.last_seen[place(view.scene)] = self.frames;
        view
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;
    use crate::scenes::tests::frame;

    fn step(model: &mut SuccessorCells, env: usize, tiles: &[usize], is_first: bool, gained: bool) -> CellVisit {
        model.learn(env, &frame(tiles.iter().copied(), 255), is_first, gained)
    }

    fn random_room(rng: &mut impl Rng) -> Vec<usize> {
        (1..TILES).filter(|_| rng.random_bool(0.5)).collect()
    }

    #[test]
    fn a_leg_is_paid_once_for_a_cell_and_less_the_more_legs_have_been_there() {
        let mut model = SuccessorCells::default();
        let mut learn = |env, tiles: &[usize], begins| step(&mut model, env, tiles, begins, false).bonus;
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
    fn a_gain_makes_the_way_back_new_but_standing_still_is_never_paid() {
        let mut model = SuccessorCells::default();
        let steps = [(&[][..], false), (&[5], false), (&[6], false), (&[6], true), (&[6], true), (&[5], false)];
        let paid = steps.map(|(tiles, gained)| step(&mut model, 0, tiles, false, gained).bonus);
        assert_eq!(paid, [0.0, 1.0, 1.0, 0.0, 0.0, 2f32.sqrt().recip()]);
    }

    #[test]
    fn the_norm_is_learned_by_td_from_the_state_some_steps_later() {
        let mut model = SuccessorCells::new(CellRule { gamma: 0.5, step_size: 0.5, lag: 1 });
        let mut learn = |tiles: &[usize], is_first| step(&mut model, 0, tiles, is_first, false);
        learn(&[], true);
        // In pseudo-counts, a visit adds 1 − n / 4 at once, and (n′ − n) / 4 a step later.
        // The cell 5 goes to 1, and then to ¾, since 6 has 0. The cell 6 goes to 1, and the scene to 1¾.
        assert_eq!([learn(&[5], false), learn(&[6], false)], [CellVisit { bonus: 1.0, norm: 0.0 }; 2]);
        // The next episode begins at 5, whose ¾ takes 6 to 15/16 across the episode's end. 5 itself goes to 25/16.
        assert_eq!(learn(&[5], true), CellVisit { bonus: 1.75f32.sqrt().recip(), norm: 0.375 });
        // That takes 5 to 45/32. A second visit in one leg shows the norm, and is not paid.
        assert_eq!(learn(&[6], false), CellVisit { bonus: 1.9375f32.sqrt().recip(), norm: 15.0 / 32.0 });
        assert_eq!(learn(&[5], false), CellVisit { bonus: 0.0, norm: 45.0 / 64.0 });
    }

    #[test]
    fn a_new_cell_that_leads_back_to_familiar_ones_soon_stops_paying() {
        let last_bonuses = |rule| {
            let mut model = SuccessorCells::new(rule);
            let mut episode = |tiles: [usize; 2]| {
                step(&mut model, 0, &[], true, false);
                tiles.map(|tile| step(&mut model, 0, &[tile], false, false).bonus)[0]
            };
            (0..2000).for_each(|_| _ = episode([1, 2]));
            // From 3 the way falls back to 1, and from 4 it goes on to a new cell.
            [[3, 1], [4, 5]].map(|way| (0..5).fold(0.0, |_, _| episode(way)))
        };
        assert_eq!(last_bonuses(CellRule::default()), [5f32.sqrt().recip(); 2]);
        let [fall, onward] = last_bonuses(CellRule { gamma: 0.99, step_size: 0.01, lag: 1 });
        // After five visits, the first pays as a count of over 100 would, and the second as one of under 8.
        assert!(fall < 100f32.sqrt().recip() && onward > 8f32.sqrt().recip(), "{fall}, {onward}");
    }

    #[test]
    fn the_least_recently_seen_scene_is_forgotten() {
        let (mut model, mut rng) = (SuccessorCells::default(), Xoshiro256PlusPlus::seed_from_u64(0));
        let early = random_room(&mut rng);
        let mut visit = |room: &[usize]| {
            step(&mut model, 0, room, true, false);
            step(&mut model, 0, &[room, &[0]].concat(), false, false).bonus
        };
        assert_eq!([visit(&[]), visit(&early)], [1.0; 2]);
        for episode in 2..=600 {
            assert_eq!([visit(&random_room(&mut rng)), visit(&[])], [1.0, (episode as f32).sqrt().recip()]);
        }
        assert_eq!(visit(&early), 1.0);
    }

    #[test]
    fn the_state_of_checkpoint_format_3_goes_on_counting() {
        #[derive(Serialize)]
        struct Earlier {
            scenes: Scenes,
            visits: crate::Visits,
            legs: [BTreeMap<&'static str, BTreeMap<SceneId, [u64; 7]>>; 1],
        }
        let legs = [[("visited", [(0, [1 << 5, 0, 0, 0, 0, 0, 0])].into())].into()];
        let mut earlier = Earlier { scenes: Scenes::default(), visits: crate::Visits::default(), legs };
        earlier.scenes.add(TileSums::of(&frame([], 0)));
        (0..3).for_each(|_| _ = earlier.visits.add(&View { scene: 0, cells: vec![5, 6] }));
        let mut model: SuccessorCells = rmp_serde::from_slice(&rmp_serde::to_vec_named(&earlier).unwrap()).unwrap();
        assert_eq!([5, 6].map(|tile| step(&mut model, 0, &[tile], false, false).bonus), [0.0, 0.5]);
    }

    #[test]
    fn endless_new_scenes_take_no_more_room() {
        let rule = CellRule { gamma: 0.99, step_size: 0.01, lag: 16 };
        let (mut model, mut rng) = (SuccessorCells::new(rule), Xoshiro256PlusPlus::seed_from_u64(0));
        let mut play = || {
            for _ in 0..600 {
                let room = random_room(&mut rng);
                step(&mut model, 0, &room, false, false);
                assert_eq!(step(&mut model, 0, &[&room[..], &[0]].concat(), false, false).bonus, 1.0);
            }
            (model.legs[0].visited.len(), rmp_serde::to_vec(&model).unwrap().len())
        };
        let (first, second) = (play(), play());
        assert!(first.0 == 512 && second.0 == 512 && second.1 < first.1 + first.1 / 100, "{first:?}, {second:?}");
    }
}
