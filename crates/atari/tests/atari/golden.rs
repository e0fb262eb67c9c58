//! RAM, rewards, observations and colours against ale-py with OpenCV. `golden.py` and `golden_protocols.py` made
//! the files.

use crc32fast::Hasher;
use rayon::prelude::*;
use srex_atari::{Core, End, Game, Protocol, Variant};

use crate::{action, env, for_every_game};

const GOLDEN: &str = include_str!("../golden.txt");
const PROTOCOLS: &str = include_str!("../golden_protocols.txt");

fn checksums(game: &str, core: Core) -> String {
    let mut env = env(game, Protocol { max_episode_frames: 402, core, ..Protocol::default() }, 123);
    let (mut state, mut observations) = (Hasher::new(), Hasher::new());
    observations.update(env.observation());
    for step in 0..120u32 {
        let outcome = env.step(action(((step * step / 7 + step / 3) % 18) as u8)).unwrap();
        state.update(env.ram());
        state.update(&outcome.reward.to_le_bytes());
        state.update(&[u8::from(outcome.end == Some(End::Terminated))]);
        observations.update(env.observation());
        if outcome.end.is_some() {
            env.reset().unwrap();
            observations.update(env.observation());
        }
    }
    let colours = crc32fast::hash(&env.screen_rgb().pixels);
    format!("{game} {:08x} {:08x} {colours:08x}", state.finalize(), observations.finalize())
}

#[test]
fn every_game_plays_as_in_ale_py() {
    for_every_game(|game| {
        let golden = GOLDEN.lines().find(|line| line.split(' ').next() == Some(game)).unwrap();
        for core in [Core::Stock, Core::Fast] {
            assert_eq!(checksums(game, core), golden, "{core:?}");
        }
    });
}

/// The lives lost and the checksum of every step. A long case moves to the other core halfway, by a stored snapshot.
fn play(game: &str, steps: usize, protocol: Protocol) -> String {
    let (mut playing, mut hasher, mut lives_lost) = (env(game, protocol, 123), Hasher::new(), 0);
    let actions = playing.actions();
    for step in 0..steps {
        if step == steps / 2 && steps > 100 {
            let stored = rmp_serde::to_vec_named(&playing.snapshot()).unwrap();
            let core = if protocol.core == Core::Fast { Core::Stock } else { Core::Fast };
            playing = env(game, Protocol { core, ..protocol }, 0);
            playing.restore(&rmp_serde::from_slice(&stored).unwrap()).unwrap();
        }
        hasher.update(playing.observation());
        let outcome = playing.step(actions[(step * step / 7 + step / 3) % actions.len()]).unwrap();
        let ends = [Some(End::Terminated), Some(End::Truncated)].map(|end| u8::from(outcome.end == end));
        let lost_life = u8::from(playing.life_ended_return());
        hasher.update(&[&playing.ram()[..], &outcome.reward.to_le_bytes(), &ends, &[lost_life]].concat());
        lives_lost += lost_life;
        if outcome.end.is_some() {
            playing.reset().unwrap();
        }
    }
    format!("{lives_lost} {:08x}", hasher.finalize())
}

#[test]
fn every_protocol_key_plays_as_in_gymnasium() {
    let cases: Vec<Vec<&str>> = PROTOCOLS.lines().skip(1).map(|line| line.split(' ').collect()).collect();
    assert!(cases.len() > Game::all().len());
    cases.par_iter().for_each(|case| {
        let [game, steps, sticky, cap, minimal, noop_max, fire, mode, difficulty, ref golden @ ..] = case[..] else {
            panic!("{case:?}")
        };
        for core in [Core::Stock, Core::Fast] {
            let protocol = Protocol {
                sticky: sticky.parse().unwrap(),
                frame_skip: 4,
                max_episode_frames: cap.parse().unwrap(),
                minimal_actions: minimal == "1",
                noop_max: noop_max.parse().unwrap(),
                fire_reset: fire == "1",
                terminal_on_life_loss: true,
                variant: Variant { mode: mode.parse().ok(), difficulty: difficulty.parse().ok() },
                core,
            };
            assert_eq!(play(game, steps.parse().unwrap(), protocol), golden.join(" "), "{case:?} on {core:?}");
        }
    });
}
