//! RAM, rewards, observations and colours against ale-py with OpenCV. `golden.py` made the file.

use crc32fast::Hasher;
use srex_atari::{Core, End, Protocol};

use crate::{action, env, for_every_game};

const GOLDEN: &str = include_str!("../golden.txt");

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
