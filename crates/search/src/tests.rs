use srex_atari::{Game, Rom};
use srex_counts::{TILES, Tiles};

use crate::archive::{Archive, Entry, Visits};
use crate::scenes::{Scenes, View};
use crate::trajectory::{SavedState, start};
use crate::{Search, Settings, Trajectory};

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
fn a_frame_is_the_tiles_in_which_it_differs_from_its_scene() {
    let with_ones = |count: usize| Tiles(std::array::from_fn(|tile| u16::from(tile >= TILES - count)));
    let mut scenes = Scenes::default();
    assert_eq!((scenes.view(&with_ones(0), None), scenes.add(&with_ones(0))), (None, view(0, &[])));
    assert_eq!(scenes.view(&with_ones(2), None), Some(view(0, &[439, 440])));
    assert_eq!((scenes.view(&with_ones(33), Some(0)), scenes.add(&with_ones(33))), (None, view(1, &[])));
    // This one fits both. It stays in the scene that it was in, though the other is nearer.
    assert_eq!([Some(0), None].map(|likely| scenes.view(&with_ones(32), likely).unwrap().scene), [0, 1]);
}

#[test]
fn a_view_is_as_rare_as_its_rarest_cell() {
    let mut visits = Visits::default();
    assert_eq!([view(3, &[1, 2]), view(3, &[2]), view(3, &[2, 7])].map(|it| visits.add(&it)), [3, 0, 1]);
    let views = [view(3, &[2]), view(3, &[1, 2]), view(3, &[2, 9]), view(3, &[]), view(4, &[2])];
    assert_eq!(views.each_ref().map(|it| visits.of(it)), [3, 1, 0, 3, 0]);
    visits.forget_before(4);
    assert_eq!([&views[0], &views[4]].map(|it| visits.of(it)), [u32::MAX, 0]);
}

#[test]
fn a_full_archive_drops_its_commonest_states() {
    let state = SavedState::new(&start(&rom()).unwrap().snapshot(), &[]).unwrap();
    let (mut archive, room) = (Archive::default(), 2 * state.bytes() + 1000);
    for (cell, visits) in [(0, 5), (1, 900), (2, 0), (3, 70)] {
        (0..visits).for_each(|_| _ = archive.visits.add(&view(0, &[cell])));
        archive.add(Entry { state: state.clone(), view: view(0, &[cell]), steps: 0, picks: 0 }, room);
    }
    let mut rng = <rand_xoshiro::Xoshiro256PlusPlus as rand::SeedableRng>::seed_from_u64(0);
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
fn going_back_starts_before_the_last_rewards_and_counts_its_frames() {
    let mut search = search(0, 2, 20);
    let (best, frames) = (search.progress().best.clone(), search.progress().frames);
    let won = rewards(&best);
    assert_eq!(won.iter().map(|it| it.1).sum::<i64>(), best.score);
    // The last pause between two of its rewards.
    let pause = won.windows(2).rposition(|pair| pair[1].0 > pair[0].0 + 20).unwrap();
    search.go_back().unwrap();
    let progress = search.progress();
    assert_eq!((progress.dive_score(), progress.states()), (won[..=pause].iter().map(|it| it.1).sum(), 1));
    assert!(progress.frames > frames + 5 * best.actions.len() as u64 && progress.best == best);
}
