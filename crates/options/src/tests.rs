//! Tests that play the real games.

use std::sync::Arc;

use srex_atari::{Action, Core, Emulator, Game, Rom};
use srex_spaces::PIXELS;

use crate::ram::Transitions;
use crate::rollout::{play_options, play_walks};
use crate::*;

const STRICT: Rules = Rules { patience: 0, legacy: false };

fn rom(game: &str) -> Rom {
    Rom::find(Game::parse(game).unwrap(), &[]).unwrap()
}

fn begin(game: &str, frames_per_decision: u32, threads: usize) -> (World, Arc<GameState>) {
    let mut world = World::new(rom(game), frames_per_decision, threads).unwrap();
    let start = world.begin(&Start::built_in(world.rom().game())[0]).unwrap();
    (world, start)
}

/// The purpose whose gain is the rise of one byte of RAM, times `sign`.
fn byte(index: usize, sign: f32) -> Vec<f32> {
    (0..1024).map(|bit| if bit / 8 == index { sign * (1 << (bit % 8)) as f32 } else { 0.0 }).collect()
}

/// Features that are the newest observation's pixels.
fn newest_pixels() -> FeatureEncoder {
    let newest = |stack: &[u8]| stack[3 * PIXELS..].iter().map(|&grey| f32::from(grey)).collect::<Vec<_>>();
    Box::new(move |stacks| Ok(stacks.chunks(4 * PIXELS).flat_map(newest).collect()))
}

#[test]
fn the_built_in_starts_reach_their_places_with_every_life() {
    for (game, expected) in [
        ("freeway", [(47, 191), (47, 166), (47, 131), (47, 81), (47, 56), (47, 191)]),
        ("montezuma_revenge", [(80, 83), (78, 170), (133, 83), (27, 83), (136, 126), (12, 126)]),
        ("ms_pacman", [(80, 104), (129, 164), (33, 164), (142, 32), (18, 32), (76, 32)]),
    ] {
        let (mut world, first) = begin(game, 5, 1);
        let starts = Start::built_in(world.rom().game());
        let states: Vec<_> = starts.iter().map(|start| world.begin(start).unwrap()).collect();
        let reached: Vec<_> = states.iter().flat_map(|state| state.position).map(|at| (at.x, at.y)).collect();
        assert_eq!(reached, expected, "{game}");
        assert!(states.iter().all(|state| state.lives == first.lives), "{game}");
    }
}

#[test]
fn positions_are_on_the_avatar_and_lives_are_the_emulators() {
    for (game, colour) in [
        ("freeway", [252, 252, 84]),
        ("montezuma_revenge", [200, 72, 72]),
        ("ms_pacman", [210, 164, 74]),
        ("bank_heist", [162, 98, 33]),
    ] {
        let (world, start) = begin(game, 5, 1);
        let (screen, at) = (world.screen(&start).unwrap(), start.position.unwrap());
        let around =
            (-2..=2).flat_map(|dy| (-2..=2).map(move |dx| (i32::from(at.y) + dy) * 160 + i32::from(at.x) + dx));
        assert!(around.filter(|&pixel| screen.pixels[pixel as usize * 3..][..3] == colour).count() >= 8, "{game}");
        let lives = Emulator::new(world.rom(), 0.0, Core::Fast, 0).unwrap().lives();
        let spare = start.lives.map_or(0, i32::from);
        assert!((0..=1).contains(&(lives - spare)), "{game}: {lives} and {spare}");
    }
}

#[test]
fn the_look_ahead_leaves_the_emulator_as_it_was() {
    let plain = || World::new(rom("montezuma_revenge"), 5, 1).unwrap();
    for (mut world, features) in [(plain(), 1024), (plain().with_encoder(newest_pixels()), PIXELS)] {
        let start = world.begin(&Start::built_in(world.rom().game())[0]).unwrap();
        let purpose: Vec<f32> = (0..features).map(|feature| (feature as f32).sin()).collect();
        let rules = Rules { patience: 99, legacy: false };
        let rollout = play_options(&mut world, &start, &[&purpose], rules, 20, &mut |_| ()).unwrap().remove(0);
        assert!(rollout.actions.iter().any(|&action| action != Action::NOOP));

        // A new emulator that only ever plays the chosen actions ends in the very same state.
        let script = Start([&Start::built_in(world.rom().game())[0].0[..], &rollout.actions].concat());
        assert_eq!(rollout.end.snapshot(), world.begin(&script).unwrap().snapshot());
    }
}

#[test]
fn foreseen_features_are_those_of_the_step() {
    let (mut world, start) = begin("freeway", 5, 2);
    let moves: Vec<_> = world.actions().iter().map(|&action| (&*start, action)).collect();
    let stepped: Vec<_> = world.step(&moves).unwrap().iter().map(|next| next.features.clone()).collect();
    assert!(world.foresee(&moves).unwrap() == stepped && stepped[0] != stepped[1]);
}

#[test]
fn a_look_ahead_from_pixels_is_one_batch_of_distinct_screens() {
    let (batches, sizes) = std::sync::mpsc::channel();
    let mut inner = newest_pixels();
    let mut world = World::new(rom("montezuma_revenge"), 5, 2).unwrap().with_encoder(Box::new(move |stacks| {
        batches.send(stacks.len() / (4 * PIXELS)).unwrap();
        inner(stacks)
    }));
    let start = world.begin(&Start::built_in(world.rom().game())[0]).unwrap();
    let moves: Vec<_> = world.actions().iter().map(|&action| (&*start, action)).collect();
    let together = world.foresee(&moves).unwrap();
    assert!(matches!(sizes.try_iter().collect::<Vec<_>>()[..], [1, 2..18]));
    for (one, features) in moves.chunks(1).zip(together) {
        assert!(world.foresee(one).unwrap() == [features]);
    }
}

#[test]
fn options_climb_their_purposes_alone_or_together() {
    // Byte 42 is the avatar's x, and byte 43 its height.
    let purposes = [byte(42, 1.0), byte(42, -1.0), byte(43, -1.0), byte(42, 2.0), vec![0.0; 1024]];
    let purposes: Vec<&[f32]> = purposes.iter().map(Vec::as_slice).collect();
    let (mut world, start) = begin("montezuma_revenge", 5, 2);
    let together = play_options(&mut world, &start, &purposes, STRICT, 2, &mut |_| ()).unwrap();
    let (from, to): (_, Vec<_>) =
        (start.position.unwrap(), together.iter().flat_map(|rollout| rollout.end.position).collect());
    assert!(to[0].x > from.x && to[1].x < from.x && to[2].y > from.y, "{to:?}");
    assert_eq!((together[0].ending, together[0].frames()), (Ending::Truncated, 10));
    assert_eq!((together[4].ending, together[4].frames()), (Ending::Terminated, 0));
    for (purpose, rollout) in purposes.iter().zip(&together) {
        assert_eq!(
            play_options(&mut world, &start, &[purpose], STRICT, 2, &mut |_| ()).unwrap()[0].actions,
            rollout.actions
        );
    }
}

#[test]
fn a_fatal_fall_reaches_nowhere() {
    // Going left walks off the platform, and going down takes the ladder.
    let (mut world, start) = begin("montezuma_revenge", 5, 1);
    let rollouts =
        play_options(&mut world, &start, &[&byte(42, -1.0), &byte(43, -1.0)], STRICT, 5, &mut |_| ()).unwrap();
    let (fall, climb) = (&rollouts[0], &rollouts[1]);
    assert!(fall.end.position != start.position && fall.end.lives == start.lives);
    assert_eq!((fall.lost_a_life(), fall.reach()), (true, 0.0));
    assert!(!climb.lost_a_life() && climb.reach() > 20.0);
}

#[test]
fn a_wrecked_car_stays_where_it_was() {
    let (mut world, start) = begin("bank_heist", 5, 2);
    let walks = play_walks(&mut world, &start, 16, 60, &mut rng(0, RandomStream::Walks, 0)).unwrap();
    let wrecks: Vec<_> = walks.iter().filter(|walk| walk.end.ram[8] == 136).collect();
    assert!(!wrecks.is_empty() && wrecks.iter().all(|walk| walk.lost_a_life()));
    // The maze ends at row 173.
    assert!(walks.iter().flat_map(|walk| &walk.positions).all(|at| at.y < 173));
}

#[test]
fn the_legacy_reading_measures_gains_from_the_last_action_tried() {
    // The chicken is at height 31 and wants an odd height, so no action gains. But the last action tried is down,
    // and standing still is a gain on that.
    let mut world = World::new(rom("freeway"), 1, 1).unwrap();
    let start = world.begin(&Start::built_in(world.rom().game())[1]).unwrap();
    let odd: Vec<f32> = (0..1024).map(|bit| f32::from(bit == 8 * 14)).collect();
    let [plain, legacy] = [false, true].map(|legacy| {
        let rollout = play_options(&mut world, &start, &[&odd], Rules { patience: 1, legacy }, 4, &mut |_| ()).unwrap();
        (rollout[0].ending, rollout[0].frames())
    });
    assert_eq!([plain, legacy], [(Ending::Terminated, 1), (Ending::Truncated, 4)]);
}

#[test]
fn a_survey_ranks_groups_and_covers_whatever_the_threads() {
    let evaluation = |threads| {
        let (mut world, start) = begin("freeway", 5, threads);
        let purposes = [byte(14, -1.0), byte(14, 1.0), vec![0.0; 1024], byte(14, 3.0)];
        let settings = EvaluationSettings {
            rules: STRICT,
            trial_frames: 100,
            finalists: 1,
            coverage_walks: 2,
            coverage_frames: 300,
            seed: 7,
        };
        OptionEvaluation::run(&mut world, &start, &purposes, settings, &mut |_, _, _| ()).unwrap()
    };
    let (one, three) = (evaluation(1), evaluation(3));
    assert_eq!(one.groups, [[1, 3], [0, 2]]);
    assert_eq!(one.places(), Some(2));
    assert!(one.options[1].beyond > 20.0 && one.options[1].full.is_some() && one.options[3].full.is_none());
    let coverage = one.coverage.clone().unwrap();
    assert!(coverage.with_options.iter().sum::<usize>() > coverage.random.iter().sum(), "{coverage:?}");
    assert_eq!((one.walk_reach(), one.coverage), (three.walk_reach(), three.coverage));
}

#[test]
fn transitions_depend_on_the_seed_and_not_on_the_threads() {
    let gram = |seed, threads| {
        let world = World::new(rom("breakout"), 5, threads).unwrap();
        let found = Transitions::collect(&world, &[Start::default()], 500, seed, &mut |_, _, _| ()).unwrap();
        assert_eq!(found.rows(), 500);
        found.gram()
    };
    let first = gram(1, 1);
    assert!(first == gram(1, 3) && first != gram(2, 3));
}

#[test]
fn a_start_that_ends_the_game_is_refused() {
    let world = World::new(rom("breakout"), 5, 1).unwrap();
    let error = world.check(&[Start::default(), Start(vec![Action::new(1).unwrap(); 3000])]).unwrap_err().to_string();
    assert!(error.contains("the game is over after") && error.contains("start state 1"), "{error}");
}
