//! Seeds, the cap, rewards, and which frames make an observation.

use std::iter::repeat_n;

use srex_atari::{Action, Core, Emulator, End, Env, Outcome, Protocol};

use crate::{UP, env, random_actions, rom, trace};

/// Plays to the end of the episode.
fn episode(env: &mut Env, mut actions: impl Iterator<Item = Action>) -> Vec<Outcome> {
    let mut outcomes: Vec<Outcome> = Vec::new();
    while outcomes.last().is_none_or(|last| last.end.is_none()) {
        outcomes.push(env.step(actions.next().unwrap()).unwrap());
    }
    outcomes
}

#[test]
fn a_seed_repeats_and_episodes_differ() {
    let protocol = Protocol { max_episode_frames: 300, ..Protocol::default() };
    let two_episodes = |seed| {
        let mut env = env("montezuma_revenge", protocol, seed);
        [(); 2].map(|()| trace(&mut env, random_actions(1).take(60)))
    };
    let runs = [0, 4_294_967_295, 1 << 32, u64::MAX].map(|seed| {
        let run = two_episodes(seed);
        assert_eq!(run, two_episodes(seed));
        assert_ne!(run[0], run[1]);
        run
    });
    assert!((0..4).all(|a| (0..a).all(|b| runs[a] != runs[b])));
}

#[test]
fn the_cap_cuts_off_at_its_very_frame() {
    // Berzerk's reset plays frames of its own, which are no part of the episode.
    for (frame_skip, steps, last_frames) in [(4, 25, 4), (5, 20, 5), (7, 15, 2)] {
        let mut env = env("berzerk", Protocol { frame_skip, max_episode_frames: 100, ..Protocol::default() }, 0);
        for _ in 0..2 {
            let outcomes = episode(&mut env, std::iter::repeat(Action::NOOP));
            assert_eq!(outcomes.len(), steps);
            assert_eq!(outcomes[steps - 1], Outcome { reward: 0, frames: last_frames, end: Some(End::Truncated) });
            assert!(env.step(Action::NOOP).is_err());
            env.reset().unwrap();
        }
    }
}

#[test]
fn breakout_with_no_moves_ends_at_the_cap() {
    let outcomes = episode(&mut env("breakout", Protocol::default(), 0), std::iter::repeat(Action::NOOP));
    assert_eq!((outcomes.len(), outcomes[3599].end), (3600, Some(End::Truncated)));
}

#[test]
fn rewards_are_the_unclipped_score() {
    let mut env = env("ms_pacman", Protocol::default(), 0);
    let score: i32 = episode(&mut env, random_actions(0)).iter().map(|outcome| outcome.reward).sum();
    // The game keeps its score as decimal digits.
    let shown = format!("{:02x}{:02x}{:02x}", env.ram()[0x7a], env.ram()[0x79], env.ram()[0x78]);
    assert!(score >= 100);
    assert_eq!(shown.parse(), Ok(score));
}

/// Each game flickers, so that the frames of a step differ.
#[test]
fn a_game_that_ends_inside_a_step_shows_its_last_two_frames() {
    let mut frames_of_last_step = Vec::new();
    for (game, seed) in
        ["ms_pacman", "space_invaders"].into_iter().flat_map(|game| (0..5).map(move |seed| (game, seed)))
    {
        let mut skipping = env(game, Protocol::default(), seed);
        let outcomes = episode(&mut skipping, random_actions(seed));
        let last = outcomes.last().unwrap();
        assert_eq!(last.end, Some(End::Terminated));
        frames_of_last_step.push(last.frames);

        // The same frames one at a time, and then the last two as one whole step.
        let frames = random_actions(seed).zip(&outcomes).flat_map(|(a, outcome)| repeat_n(a, outcome.frames as usize));
        let mut single = env(game, Protocol { frame_skip: 1, ..Protocol::default() }, seed);
        let frames: Vec<_> = frames.collect();
        trace(&mut single, frames[..frames.len() - 1].iter().copied());
        let mut whole = env(game, Protocol { frame_skip: 2, core: Core::Stock, ..Protocol::default() }, seed);
        let before = *single.observation();
        whole.restore(&single.snapshot()).unwrap();
        single.step(frames[frames.len() - 1]).unwrap();
        whole.step(frames[frames.len() - 1]).unwrap();

        let observation = skipping.observation();
        assert_eq!(observation, whole.observation());
        let frames = before.iter().zip(single.observation());
        // The mean of a maximum is at least each mean, and at most their sum.
        assert!(frames.zip(observation).all(|((&a, &b), &both)| a.max(b) <= both && both / 2 <= a / 2 + b / 2 + 1));
        assert!(observation.iter().any(|&grey| grey > 50));
    }
    assert!(frames_of_last_step.contains(&1) && frames_of_last_step.contains(&3), "{frames_of_last_step:?}");
}

#[test]
fn at_skip_one_an_observation_has_no_ghost_of_the_frame_before() {
    let protocol = Protocol { frame_skip: 1, sticky: 0.0, ..Protocol::default() };
    let mut env = env("asteroids", protocol, 0);
    let mut faded = 0;
    for _ in 0..20 {
        let before = *env.observation();
        env.step(UP).unwrap();
        // The ship and the rocks are drawn on alternate frames, on black. An observation row covers 2.5 screen rows.
        let screen = env.screen_rgb();
        for (row, (now, before)) in env.observation().chunks(84).zip(before.chunks(84)).enumerate() {
            if screen.pixels[row * 5 / 2 * 480..][..3 * 480].iter().all(|&channel| channel == 0) {
                assert_eq!(now, [0; 84]);
                faded += usize::from(now != before);
            }
        }
    }
    assert!(faded > 20, "{faded}");
}

#[test]
fn impossible_protocols_are_refused() {
    let thesis = Protocol::default();
    for protocol in [
        Protocol { sticky: 1.5, ..thesis },
        Protocol { sticky: f32::NAN, ..thesis },
        Protocol { frame_skip: 0, ..thesis },
        Protocol { max_episode_frames: 0, ..thesis },
    ] {
        assert!(Env::new(&rom("pong"), &protocol, 0).is_err(), "{protocol:?}");
    }
}

#[test]
fn the_emulator_tells_of_its_game() {
    let emulator = Emulator::new(&rom("montezuma_revenge"), 0.0, Core::Fast, 0).unwrap();
    let position = emulator.game().position(emulator.ram()).unwrap();
    assert_eq!((position.room, position.x, position.y, emulator.lives()), (1, 77, 235, 6));
    let names = env("freeway", Protocol::default(), 0).minimal_actions().into_iter().map(Action::name);
    assert_eq!(Vec::from_iter(names), ["NOOP", "UP", "DOWN"]);
    let heights = ["pong", "air_raid", "carnival"].map(|game| env(game, Protocol::default(), 0).screen_rgb().height);
    assert_eq!(heights, [210, 250, 214]);
}
