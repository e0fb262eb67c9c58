//! The spread of the emulator's speed over all games, in CPU time, so that other work on the machine matters little.

use srex_atari::{Game, Pool, Protocol};

use crate::{random_actions, rom};

const ENVS: usize = 8;

fn cpu_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    assert_eq!(unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) }, 0);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

/// The frames in a second of what `srex bench env --threads 1` does, once most of the game's code is translated.
fn speed(game: Game) -> f64 {
    let mut pool = Pool::new(&rom(game.id()), &Protocol::default(), ENVS, 1, 0).unwrap();
    let mut actions = random_actions(0);
    let play = |ticks| {
        let (start, mut frames) = (cpu_seconds(), 0);
        for _ in 0..ticks {
            pool.send(&Vec::from_iter(actions.by_ref().take(ENVS)));
            pool.recv().unwrap();
            frames += (0..ENVS).map(|env| pool.outcome(env).frames).sum::<u32>();
        }
        f64::from(frames) / (cpu_seconds() - start)
    };
    [100, 600].map(play)[1]
}

#[test]
#[ignore = "a timing, which takes a minute"]
fn no_game_is_slow() {
    let [first, second] = [(); 2].map(|()| Vec::from_iter(Game::all().map(speed)));
    let better = first.into_iter().zip(second).map(|(first, second)| first.max(second));
    let mut speeds = Vec::from_iter(better.zip(Game::all()));
    speeds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let median = speeds[speeds.len() / 2].0;
    speeds
        .iter()
        .for_each(|(speed, game)| println!("{game}: {speed:.0} frames/s, {:.2} of the median", speed / median));
    assert!(speeds[0].0 >= 0.4 * median);
}
