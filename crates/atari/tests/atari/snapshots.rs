//! Saving, restoring and looking ahead.

use std::iter::repeat_n;
use std::process::Command;
use std::{env, fs};

use srex_atari::{Action, Core, Protocol, Snapshot};

use crate::{LEFT, RIGHT, env, for_every_game, random_actions, trace};

#[test]
fn a_restore_brings_back_the_sticky_action_and_the_screen() {
    for seed in 0..100 {
        let mut env = env("boxing", Protocol::default(), seed);
        env.step(LEFT).unwrap();
        let (snapshot, observation, screen) = (env.snapshot(), *env.observation(), env.screen_rgb());
        let first = trace(&mut env, repeat_n(RIGHT, 20));
        env.restore(&snapshot).unwrap();
        assert!(*env.observation() == observation && env.screen_rgb() == screen);
        assert_eq!(trace(&mut env, repeat_n(RIGHT, 20)), first);
    }
}

#[test]
fn a_game_that_a_thread_loads_again_is_as_one_that_it_loads_first() {
    for_every_game(|game| {
        let play = |seed| {
            let mut env = env(game, Protocol::default(), seed);
            (env.snapshot(), trace(&mut env, random_actions(0).take(10)), env.snapshot())
        };
        let first = std::thread::scope(|scope| scope.spawn(|| play(2)).join().unwrap());
        assert!(play(1) != first && play(2) == first, "{game}");
    });
}

/// The test runs itself again in a second process, which restores what the first one stored.
#[test]
fn every_game_continues_exactly_in_another_process() {
    const FOLDER: &str = "SREX_TEST_SNAPSHOTS";
    // The continuation passes through a reset, which keeps the RAM and draws random numbers.
    let protocol = Protocol { max_episode_frames: 250, ..Protocol::default() };
    let go_on = |env: &mut srex_atari::Env| (format!("{:?}", trace(env, random_actions(2).take(30))), env.snapshot());

    if let Some(folder) = env::var_os(FOLDER) {
        return for_every_game(|game| {
            let stored = fs::read(std::path::Path::new(&folder).join(game)).unwrap();
            let (snapshot, expected): (Snapshot, (String, Snapshot)) = rmp_serde::from_slice(&stored).unwrap();
            let mut env = env(game, protocol, 99);
            env.restore(&snapshot).unwrap();
            assert!(go_on(&mut env) == expected, "{game}");
        });
    }
    let folder = tempfile::tempdir().unwrap();
    for_every_game(|game| {
        let mut env = env(game, protocol, 1);
        trace(&mut env, random_actions(1).take(37));
        fs::write(folder.path().join(game), rmp_serde::to_vec(&(env.snapshot(), go_on(&mut env))).unwrap()).unwrap();
    });
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.arg("continues_exactly_in_another_process").env(FOLDER, folder.path()).output().unwrap();
    let report = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && report.contains("1 passed"), "{}: {report}", output.status);
}

/// Checkpoints hold these bytes. If this fails, the format needs a new version, and the old one must still be read.
#[test]
fn the_stored_form_is_pinned() {
    let stored = ["montezuma_revenge", "pitfall2", "elevator_action", "breakout"].map(|game| {
        let mut env = env(game, Protocol::default(), 1);
        trace(&mut env, repeat_n(RIGHT, 10));
        crc32fast::hash(&rmp_serde::to_vec(&env.snapshot()).unwrap())
    });
    assert_eq!(stored, [1738246539, 460482195, 2874321475, 1303874064]);
}

#[test]
fn a_wrong_snapshot_is_refused() {
    let snapshot = env("pong", Protocol::default(), 0).snapshot();
    let error = env("freeway", Protocol::default(), 0).restore(&snapshot).unwrap_err();
    assert!(error.to_string().contains("plays pong, not freeway"), "{error}");

    let stored = rmp_serde::to_vec(&snapshot).unwrap();
    // Two array headers come before the format's number.
    for (position, cause) in [(2, "newer srex"), (5000, "damaged")] {
        let mut changed = stored.clone();
        changed[position] ^= 2;
        let error = rmp_serde::from_slice::<Snapshot>(&changed).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn looking_ahead_tells_the_next_step_and_changes_nothing() {
    for game in ["montezuma_revenge", "breakout", "video_chess"] {
        for core in [Core::Fast, Core::Stock] {
            let mut env = env(game, Protocol { max_episode_frames: 98, core, ..Protocol::default() }, 0);
            for action in random_actions(0).take(20) {
                let before = env.snapshot();
                let [_, foreseen] = [Action::NOOP, action].map(|action| env.foresee(action).unwrap());
                assert_eq!(env.snapshot(), before);
                assert_eq!((env.step(action).unwrap(), *env.ram()), foreseen);
            }
        }
    }
}
