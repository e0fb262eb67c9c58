//! Many emulators at once.

use std::sync::Barrier;
use std::thread;

use srex_atari::{Action, Pool, Protocol};

use crate::{Seen, env, random_actions, rom, seen, trace};

const ENVS: usize = 5;

fn protocol() -> Protocol {
    Protocol { max_episode_frames: 123, ..Protocol::default() }
}

fn pool(threads: usize, seed: u64) -> Pool {
    Pool::new(&rom("montezuma_revenge"), &protocol(), ENVS, threads, seed).unwrap()
}

/// Each environment's steps, when all play the same actions.
fn traces(pool: &mut Pool, steps: usize) -> Vec<Vec<Seen>> {
    let mut traces = vec![Vec::new(); ENVS];
    for action in random_actions(0).take(steps) {
        pool.send(&[action; ENVS]);
        pool.recv().unwrap();
        for (index, trace) in traces.iter_mut().enumerate() {
            trace.push(seen(pool.outcome(index), pool.ram(index), pool.final_observation(index)));
        }
    }
    traces
}

#[test]
fn emulators_made_at_once_play_as_one_made_alone() {
    let barrier = Barrier::new(16);
    let play = || trace(&mut env("pong", Protocol { frame_skip: 1, ..protocol() }, 7), random_actions(0).take(500));
    let together = thread::scope(|scope| {
        let wait_and_play = || (barrier.wait(), play()).1;
        [(); 16].map(|()| scope.spawn(wait_and_play)).map(|thread| thread.join().unwrap())
    });
    let alone = play();
    assert!(together.iter().all(|trace| *trace == alone));
}

#[test]
fn results_depend_on_the_seed_and_not_on_the_threads() {
    let alone = traces(&mut pool(1, 0), 60);
    assert!([2, 3, 16].iter().all(|&threads| traces(&mut pool(threads, 0), 60) == alone));
    let all = [alone, traces(&mut pool(2, 1), 60)].concat();
    assert!((0..all.len()).all(|a| (0..a).all(|b| all[a] != all[b])));
}

#[test]
fn each_lane_is_an_environment_that_resets_itself() {
    let mut pool = pool(3, 0);
    let mut twins = [(); ENVS].map(|()| env("montezuma_revenge", protocol(), 0));
    twins.iter_mut().zip(pool.snapshot()).for_each(|(twin, snapshot)| twin.restore(&snapshot).unwrap());
    let mut ends = 0;
    for step in 0..60 {
        let actions: Vec<_> = random_actions(step).take(ENVS).collect();
        pool.send(&actions);
        pool.recv().unwrap();
        for (index, twin) in twins.iter_mut().enumerate() {
            let lane = seen(pool.outcome(index), pool.ram(index), pool.final_observation(index));
            assert_eq!(trace(twin, [actions[index]]), [lane]);
            assert_eq!(pool.observation(index), twin.observation());
            ends += usize::from(lane.0.end.is_some());
        }
    }
    assert_eq!(ends, 2 * ENVS);
}

#[test]
fn a_restored_pool_goes_on_as_the_saved_one() {
    let (mut saved, mut restored) = (pool(2, 0), pool(4, 1));
    traces(&mut saved, 17);
    restored.restore(&saved.snapshot()).unwrap();
    assert!((0..saved.envs()).all(|index| restored.observation(index) == saved.observation(index)));
    assert_eq!(traces(&mut restored, 30), traces(&mut saved, 30));
    assert!(restored.restore(&saved.snapshot()[1..]).is_err());
}

#[test]
fn a_workers_error_comes_out_of_recv() {
    let mut ended = env("montezuma_revenge", Protocol { max_episode_frames: 1, ..protocol() }, 0);
    ended.step(Action::NOOP).unwrap();
    let mut pool = pool(3, 0);
    let mut snapshots = pool.snapshot();
    snapshots[1] = ended.snapshot();
    pool.restore(&snapshots).unwrap();
    pool.send(&[Action::NOOP; ENVS]);
    assert!(format!("{:#}", pool.recv().unwrap_err()).starts_with("emulator 1: the episode has ended"));
}
