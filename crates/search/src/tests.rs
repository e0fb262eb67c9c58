use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Game, Rom};
use srex_counts::{Shades, View};

use crate::archive::{Archive, Entry};
use crate::dive::{Dive, Find};
use crate::postponed::{Postponed, choose_size};
use crate::rollout::Rollout;
use crate::trajectory::{SavedState, start};
use crate::{Rooms, Search, Settings, Trajectory};

const ROOM: usize = 1 << 30;

fn rng() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(0)
}

/// The game's first state, made out to have this score and these steps, and a frame that is all of one grey.
fn find(score: i64, steps: usize, grey: u8) -> Find {
    let state = SavedState::new(&start(&rom()).unwrap().snapshot(), &[]).unwrap();
    Find { state, score, steps, frame: Shades::of(&[grey; 84 * 84]), view: None }
}

fn rom() -> Rom {
    Rom::find(Game::parse("ms_pacman").unwrap(), &[]).unwrap()
}

fn search(seed: u64, threads: usize, rounds: usize) -> Search {
    let mut search = Search::new(&rom(), Settings { game: rom().game(), seed, memory: 1 << 30 }, threads).unwrap();
    (0..rounds).for_each(|_| search.round().unwrap());
    search
}

fn stored(search: &Search) -> Vec<u8> {
    rmp_serde::to_vec(search.progress()).unwrap()
}

/// Each reward with its step.
fn rewards(trajectory: &Trajectory) -> Vec<(usize, i64)> {
    let mut env = start(&rom()).unwrap();
    let rewards = trajectory.steps().map(|action| i64::from(env.step(action.unwrap()).unwrap().reward));
    rewards.enumerate().filter(|(_, points)| *points != 0).collect()
}

fn view(scene: u64, cells: &[u16]) -> View {
    View { scene, cells: cells.to_vec() }
}

#[test]
fn a_full_archive_drops_its_commonest_states() {
    let state = SavedState::new(&start(&rom()).unwrap().snapshot(), &[]).unwrap();
    let (mut archive, room) = (Archive::default(), 2 * state.bytes() + 1000);
    for (cell, visits) in [(0, 5), (1, 900), (2, 0), (3, 70)] {
        (0..visits).for_each(|_| _ = archive.visit(&view(0, &[cell])));
        archive.add(Entry { state: state.clone(), view: view(0, &[cell]), steps: 0, picks: 0 }, room);
    }
    let mut rng = rng();
    let chosen = Vec::from_iter((0..70).map(|_| archive.choose(&mut rng).view.cells[0]));
    let [common, rare] = [0, 2].map(|cell| chosen.iter().filter(|&&it| it == cell).count());
    assert!(common + rare == 70 && common > 0 && rare > 2 * common, "{chosen:?}");
}

#[test]
fn neither_threads_nor_a_stop_change_a_bit() {
    let mut resumed = Search::resume(&rom(), rmp_serde::from_slice(&stored(&search(1, 3, 4))).unwrap(), 2).unwrap();
    (0..4).for_each(|_| resumed.round().unwrap());
    let unbroken = search(1, 1, 8);
    assert!(stored(&resumed) == stored(&unbroken));
    assert_ne!(search(2, 1, 8).progress().best, unbroken.progress().best);
}

#[test]
fn a_higher_score_with_few_cells_gets_few_rollouts() {
    let (mut dive, mut rng) = (Dive::default(), rng());
    // With its scene, and the one that every archive is granted, they have 200 cells and 10.
    for (score, cells) in [(100, 198), (200, 8)] {
        dive.add(find(score, 0, 0), false, ROOM);
        dive.visit(score, &view(0, &Vec::from_iter(0..cells)), false);
    }
    // Five times the effort on a twentieth of the cells is one rollout to the other's four.
    assert_eq!((0..500).filter(|_| dive.choose(&mut rng).score == 200).count(), 100);
}

#[test]
fn a_scout_finds_known_cells_new_and_tells_the_dive_of_its_own() {
    let (mut dive, mut rng) = (Dive::default(), rng());
    dive.add(find(0, 0, 0), false, ROOM);
    (0..9).for_each(|_| _ = dive.visit(0, &view(0, &[7]), false));
    dive.send_scout(&mut rng, ROOM);
    let visits = |dive: &Dive| [false, true].map(|is_scouting| dive.visits(0, &view(0, &[7]), is_scouting));
    assert_eq!(visits(&dive), [9, 0]);
    assert_eq!((dive.visit(0, &view(0, &[7, 8]), true), visits(&dive)), (1, [10, 1]));
    assert!((500..700).contains(&(0..1000).filter(|_| dive.choose(&mut rng).is_scouting).count()));
    dive.add(find(100, 0, 0), true, ROOM);
    assert!((0..20).all(|_| !dive.choose(&mut rng).is_scouting));
}

#[test]
fn small_rewards_are_put_off_most_often_and_the_first_size_only_if_it_is_alone() {
    // A key, a door, two jewels in one burst, a key and a door.
    let rewards = [(50, 100), (100, 300), (200, 1000), (210, 1000), (300, 100), (400, 300)];
    let mut rng = rng();
    assert!((0..50).all(|k| choose_size(&rewards, k % 2, &mut rng).unwrap() == (300, 50)));
    let chosen = Vec::from_iter((0..2300).map(|_| choose_size(&rewards, 2, &mut rng).unwrap()));
    let [doors, jewels] = [(300, 50), (1000, 100)].map(|choice| chosen.iter().filter(|&&it| it == choice).count());
    assert!(doors + jewels == 2300 && (250..350).contains(&jewels), "{doors}, {jewels}");
    // Of 80 bursts of one size it goes back over 32, and over twice as many after every four failures.
    let pellets = Vec::from_iter((1..=80).map(|k| (100 * k, 10)));
    let chosen = [0, 3, 4, 8, u32::MAX].map(|failures| choose_size(&pellets, failures, &mut rng).unwrap());
    assert_eq!(chosen, [(10, 4800), (10, 4800), (10, 1600), (10, 0), (10, 0)]);
}

#[test]
fn the_reward_that_was_met_last_is_taken_from_its_best_state() {
    let mut postponed = Postponed::of_size(300);
    let mut take_after = |finds: &[(i64, usize, u8)]| {
        finds.iter().for_each(|&(score, steps, grey)| postponed.keep(find(score, steps, grey)));
        postponed.take().map(|find| (find.score, find.steps))
    };
    // Each grey is a room. The later one's best state has the highest score, and then the fewest steps.
    assert_eq!(take_after(&[(400, 9, 0), (500, 5, 99), (600, 9, 99), (600, 8, 99), (900, 9, 0)]), Some((600, 8)));
    // The states from before that are of another branch, and the order stays.
    assert_eq!((take_after(&[]), take_after(&[(950, 1, 99), (990, 1, 0)])), (None, Some((950, 1))));
    assert_eq!(take_after(&[(1300, 1, 0)]), None);
    assert_eq!([(300, 950), (300, 1050), (100, 1050)].map(|it| postponed.covers(it.0, it.1)), [false, true, false]);
    for (points, may_take) in [(300, false), (100, true)] {
        postponed.hear_of_record(points);
        postponed.keep(find(1300, 1, 0));
        assert_eq!(postponed.take().is_some(), may_take);
    }
}

#[test]
fn going_back_gives_a_state_of_the_best_trajectory_from_which_no_reward_of_that_size_is_archived() {
    let mut search = search(0, 2, 20);
    let (best, frames) = (search.progress().best.clone(), search.progress().frames);
    let (won, from) = (rewards(&best), search.go_back().unwrap());
    assert_eq!(won.iter().map(|it| it.1).sum::<i64>(), best.score);
    assert_eq!(won.iter().filter(|it| it.0 < from.steps).map(|it| it.1).sum::<i64>(), from.score);
    let mut env = start(&rom()).unwrap();
    assert!(from.score < best.score && best.actions.starts_with(&from.state.restore(&mut env).unwrap()));
    assert_eq!(search.progress().frames, frames + 5 * (best.actions.len() + from.steps) as u64);

    // Just before the first pellet, which is worth 10.
    let before = Trajectory { score: 0, actions: best.actions[..won[0].0 - 1].to_vec() };
    let mut dive = Dive::default();
    before.play(&rom(), |played, _| env.restore(&played.snapshot()).unwrap()).unwrap();
    dive.add(Find::at(&env, before).unwrap(), false, ROOM);
    let (start, pellets) = (dive.choose(&mut rng()), Postponed::of_size(10));
    let rollouts = (0..8).map(|seed| Rollout::play(&mut env, &dive, Some(&pellets), &Rooms::new(), &start, seed));
    let rollouts = Vec::from_iter(rollouts.map(Result::unwrap));
    assert!(rollouts.iter().flat_map(|rollout| &rollout.finds).all(|find| find.score == 0));
    assert!(rollouts.iter().filter_map(|rollout| rollout.postponed.as_ref()).any(|find| find.score == 10));
}
