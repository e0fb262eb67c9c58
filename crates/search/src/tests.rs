use std::collections::BTreeSet;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Action, Env, Game, Rom};
use srex_counts::{TileSums, View};

use crate::archive::{Archive, Entry};
use crate::crossings::{Crossing, Crossings, Landmark};
use crate::dive::{Dive, ReachedState};
use crate::player::{Location, Player, Probe};
use crate::postponed::{Postponed, choose_size};
use crate::rollout::{Known, Rollout};
use crate::walk::{SavedState, Walk};
use crate::{Rooms, Search, Settings, Trajectory};

const ROOM: usize = 1 << 30;

fn rng() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(0)
}

/// The game's first state, made out to have this score and these steps, and a frame that is all of one grey.
fn reached(score: i64, steps: usize, grey: u8) -> ReachedState {
    let state = SavedState::new(&Trajectory::start(&rom()).unwrap().snapshot(), &Walk::default()).unwrap();
    ReachedState { state, score, steps, at: Location::default(), frame: TileSums::of(&[grey; 84 * 84]), view: None }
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
    let mut env = Trajectory::start(&rom()).unwrap();
    let rewards = trajectory.steps().map(|action| i64::from(env.step(action.unwrap()).unwrap().reward));
    rewards.enumerate().filter(|(_, points)| *points != 0).collect()
}

fn view(scene: u64, cells: &[u16]) -> View {
    View { scene, cells: cells.to_vec() }
}

#[test]
fn a_full_archive_drops_its_commonest_states() {
    let state = SavedState::new(&Trajectory::start(&rom()).unwrap().snapshot(), &Walk::default()).unwrap();
    let (mut archive, room) = (Archive::default(), 2 * state.bytes() + 1000);
    for (cell, visits) in [(0, 5), (1, 900), (2, 0), (3, 70)] {
        (0..visits).for_each(|_| _ = archive.visit(&view(0, &[cell])));
        archive.add(Entry { state: state.clone(), screen: [0, 0], view: view(0, &[cell]), steps: 0, picks: 0 }, room);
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
        dive.add(ReachedState { view: Some(view(0, &[cells])), ..reached(score, 0, 0) }, ROOM);
        dive.visit(score, &view(0, &Vec::from_iter(0..cells)));
    }
    // Five times the effort on a twentieth of the cells is one rollout to the other's four.
    assert_eq!((0..500).filter(|_| dive.choose(&mut rng).view.cells == [8]).count(), 100);
}

#[test]
fn small_rewards_are_put_off_most_often_and_the_first_size_only_if_it_is_alone() {
    // A key, a door, two jewels in one group, a key and a door.
    let rewards = [(50, 100), (100, 300), (200, 1000), (210, 1000), (300, 100), (400, 300)];
    let mut rng = rng();
    assert!((0..50).all(|k| choose_size(&rewards, k % 2, &mut rng).unwrap() == (300, 50)));
    let chosen = Vec::from_iter((0..2300).map(|_| choose_size(&rewards, 2, &mut rng).unwrap()));
    let [doors, jewels] = [(300, 50), (1000, 100)].map(|choice| chosen.iter().filter(|&&it| it == choice).count());
    assert!(doors + jewels == 2300 && (250..350).contains(&jewels), "{doors}, {jewels}");
    // Of 80 groups of one size it goes back over 32, and over twice as many after every four failures.
    let pellets = Vec::from_iter((1..=80).map(|k| (100 * k, 10)));
    let chosen = [0, 3, 4, 8, u32::MAX].map(|failures| choose_size(&pellets, failures, &mut rng).unwrap());
    assert_eq!(chosen, [(10, 4800), (10, 4800), (10, 1600), (10, 0), (10, 0)]);
}

#[test]
fn the_deepest_reward_is_taken_from_its_best_state() {
    let mut postponed = Postponed::of_size(300);
    let mut take_after = |reached_states: &[(i64, usize, u8)]| {
        reached_states.iter().for_each(|&(score, steps, grey)| postponed.keep(reached(score, steps, grey)));
        postponed.take().map(|reached| (reached.score, reached.steps))
    };
    // Each grey is a room. The later one's best state has the highest score, and then the fewest steps.
    assert_eq!(take_after(&[(400, 9, 0), (500, 5, 99), (600, 9, 99), (600, 8, 99), (900, 9, 0)]), Some((600, 8)));
    // The states from before that are of another branch, and the order stays.
    assert_eq!((take_after(&[]), take_after(&[(950, 1, 99), (990, 1, 0)])), (None, Some((950, 1))));
    assert_eq!(take_after(&[(1300, 1, 0)]), None);
    assert_eq!([(300, 950), (300, 1050), (100, 1050)].map(|it| postponed.covers(it.0, it.1)), [false, true, false]);
    for (points, may_take) in [(300, false), (100, true)] {
        postponed.hear_of_record(points);
        postponed.keep(reached(1300, 1, 0));
        assert_eq!(postponed.take().is_some(), may_take);
    }
    // Rooms that look alike are told apart by their screens, and the furthest comes before the one that was met last.
    for (score, screen) in [(1400, [-2, 1]), (1500, [0, 2])] {
        postponed.keep(ReachedState { at: Location { screen, pixel: None }, ..reached(score, 1, 0) });
    }
    assert_eq!(postponed.take().unwrap().score, 1400);
}

#[test]
fn going_back_gives_a_state_of_the_best_trajectory_from_which_no_reward_of_that_size_is_archived() {
    let mut search = search(0, 2, 20);
    let (best, frames) = (search.progress().best.clone(), search.progress().frames);
    let (won, from) = (rewards(&best), search.go_back().unwrap());
    assert_eq!(won.iter().map(|it| it.1).sum::<i64>(), best.score);
    assert_eq!(won.iter().filter(|it| it.0 < from.steps).map(|it| it.1).sum::<i64>(), from.score);
    let mut env = Trajectory::start(&rom()).unwrap();
    assert!(
        from.score < best.score && best.actions.starts_with(&from.state.restore(&mut env).unwrap().trajectory.actions)
    );
    assert_eq!(search.progress().frames, frames + 5 * (best.actions.len() + from.steps) as u64);

    // Just before the first pellet, which is worth 10.
    let (mut env, mut before, mut dive) = (Trajectory::start(&rom()).unwrap(), Walk::default(), Dive::default());
    best.steps().take(won[0].0 - 1).for_each(|action| _ = before.step(&mut env, None, action.unwrap()).unwrap());
    dive.add(ReachedState::at(&env, &before).unwrap(), ROOM);
    let (pellets, crossings) = (Postponed::of_size(10), Crossings::default());
    let rollouts = roll_out(&mut env, None, dive, &crossings, Some(&pellets), 8);
    assert!(rollouts.iter().flat_map(|rollout| &rollout.reached_states).all(|reached| reached.score == 0));
    assert!(rollouts.iter().filter_map(|rollout| rollout.postponed.as_ref()).any(|reached| reached.score == 10));
}

/// Rollouts from one of the dive's states.
fn roll_out(
    env: &mut Env,
    player: Option<Player>,
    mut dive: Dive,
    crossings: &Crossings,
    postponed: Option<&Postponed>,
    count: u64,
) -> Vec<Rollout> {
    let start = dive.choose(&mut rng());
    let known = Known { player, dive: &dive, crossings, postponed, rooms: &Rooms::new() };
    (0..count).map(|seed| Rollout::play(env, known, &start, seed).unwrap()).collect()
}

/// A game at its start, with its player.
fn begin(game: &str) -> (Env, Option<Player>) {
    let mut env = Trajectory::start(&Rom::find(Game::parse(game).unwrap(), &[]).unwrap()).unwrap();
    let player = Player::of(&Probe::all(&mut env, &mut 0).unwrap());
    (env, player)
}

/// The game numbers its rooms along each floor of a pyramid, and 1, 5, 11 and 19 are those in the middle.
#[test]
fn screens_are_the_rooms_of_montezumas_revenge_even_in_the_dark() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/search-with-rewards/best.json");
    let found: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let actions: Vec<Action> = serde_json::from_value(found["actions"].clone()).unwrap();
    let ((mut env, player), mut walk, mut seen) = (begin("montezuma_revenge"), Walk::default(), Vec::new());
    for action in actions {
        walk.step(&mut env, player, action).unwrap();
        seen.push((env.game().position(env.ram()).unwrap().room, walk.at.screen));
    }
    // The RAM names a room a step before the screen shows it.
    let stayed = BTreeSet::from_iter(seen.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| pair[1]));
    for &(room, [x, y]) in &stayed {
        assert_eq!([1, 5, 11, 19][y as usize] + x, i32::from(room), "{stayed:?}");
    }
    assert!(stayed.contains(&(22, [3, 3])) && stayed.contains(&(23, [4, 3])), "{stayed:?}");
}

#[test]
fn a_crossing_is_joined_where_it_passes_and_the_shortest_is_kept() {
    let (mut crossings, mut rng, [left, right]) =
        (Crossings::default(), rng(), [[-1, 0], [1, 0]].map(Landmark::Screen));
    // Each step's action is its number.
    let crossing =
        |ends, xs: &[u8]| Crossing { screen: [0, 0], ends, steps: xs.iter().map(|&x| [x, 50]).zip(0..).collect() };
    for xs in [&[10, 20, 30, 20, 30, 40][..], &[10, 20, 10, 20, 30], &[10, 20, 30, 40, 50, 60, 70]] {
        crossings.add(crossing([left, right], xs));
    }
    let mut joined = |screen, at, wanted| {
        BTreeSet::from_iter((0..30).map(|_| crossings.join(screen, at, |end| end == wanted, &mut rng)))
    };
    assert_eq!(joined([0, 0], [22, 48], right), [vec![1, 2, 3, 4], vec![3, 4]].into());
    for (screen, at, wanted) in [([0, 0], [23, 50], right), ([0, 0], [20, 50], left), ([0, 1], [20, 50], right)] {
        assert_eq!(joined(screen, at, wanted), [vec![]].into());
    }
}

#[test]
fn a_crossing_leads_rollouts_to_a_screen_until_their_score_has_been_there() {
    let ((mut env, player), mut walk, mut crossings) = (begin("pitfall"), Walk::default(), Crossings::default());
    // The way back to the left edge takes longer than most rollouts hold an action for.
    let mut step =
        |env: &mut Env, action| (walk.step(env, player, action).unwrap().1, ReachedState::at(env, &walk).unwrap());
    (0..20).for_each(|_| _ = step(&mut env, Action::RIGHT));
    let first = rmp_serde::to_vec(&step(&mut env, Action::NOOP).1).unwrap();
    let (crossing, beyond) = std::iter::repeat_with(|| step(&mut env, Action::LEFT)).find(|it| it.0.is_some()).unwrap();
    let crossing = crossing.unwrap();
    assert_eq!((crossing.screen, crossing.ends[1]), ([0, 0], Landmark::Screen([-1, 0])));
    crossings.add(crossing);
    let mut crossed = |crossings: &Crossings, known: Option<ReachedState>| {
        let mut dive = Dive::default();
        dive.add(rmp_serde::from_slice(&first).unwrap(), ROOM);
        // With no room, the later state is dropped again.
        known.into_iter().for_each(|reached| dive.add(ReachedState { steps: 1 << 20, ..reached }, 0));
        roll_out(&mut env, player, dive, crossings, None, 60)
            .iter()
            .filter(|rollout| !rollout.crossings.is_empty())
            .count()
    };
    let [unknown, wanted, reached] =
        [crossed(&Crossings::default(), None), crossed(&crossings, None), crossed(&crossings, Some(beyond))];
    assert!(wanted > 2 * unknown && wanted > 2 * reached, "{unknown}, {wanted}, {reached}");
}

/// A player who falls into a pit there is gone for 30 steps before a life is taken.
#[test]
fn a_rollout_waits_out_a_slow_death_and_archives_none_of_it() {
    let ((mut env, player), mut walk, mut dive) = (begin("pitfall"), Walk::default(), Dive::default());
    (0..11).for_each(|_| _ = walk.step(&mut env, player, Action::LEFT).unwrap());
    dive.add(ReachedState::at(&env, &walk).unwrap(), ROOM);
    let rollouts = roll_out(&mut env, player, dive, &Crossings::default(), None, 150);
    for reached in rollouts.iter().flat_map(|rollout| &rollout.reached_states) {
        reached.state.restore(&mut env).unwrap();
        assert!(player.unwrap().follow(Location::default(), env.palette_indices()).pixel.is_some());
    }
    assert!(rollouts.iter().filter(|rollout| rollout.frames > 250).count() >= 5);
}
