//! The stored form of the states that Python's `get_state` gives.

use srex_atari::{Autoreset, FrameShape, Preprocessing, StackedState, Variant, VectorEnv};

use super::*;

/// Breakout with a small observation, just reset.
fn started() -> VectorEnv {
    let preprocessing = Preprocessing {
        repeat_action_probability: 0.25,
        full_action_space: true,
        frameskip: 4,
        max_num_frames_per_episode: 100,
        noop_max: 30,
        use_fire_reset: true,
        episodic_life: false,
        life_loss_info: false,
        reward_clipping: true,
        maxpool: true,
        frame: FrameShape { height: 8, width: 8, rgb: false },
        shows_ram: false,
        stack_num: 2,
        variant: Variant::default(),
    };
    let mut envs = VectorEnv::new(rom("breakout"), preprocessing, Autoreset::NextStep, 1, 1).unwrap();
    envs.reset(&[(0, Some(3))], 0, &mut || Ok(())).unwrap();
    envs
}

fn state(envs: &mut VectorEnv) -> StackedState {
    envs.save().unwrap().remove(0).unwrap()
}

fn step(envs: &mut VectorEnv) {
    envs.send(&[RIGHT]).and_then(|()| envs.recv()).unwrap();
}

/// The places of the first and last bytes, where all but the emulator lies, and of some between.
fn places(length: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<usize> {
    (0..60).chain(length - 450..length).chain((0..100).map(|_| rng.random_range(..length))).collect()
}

#[test]
fn any_damage_to_a_stacked_state_is_refused() {
    let (good, mut rng) = (state(&mut started()).to_bytes(), Xoshiro256PlusPlus::seed_from_u64(0));
    assert_eq!(StackedState::from_bytes(&good).unwrap().to_bytes(), good);
    for place in places(good.len(), &mut rng) {
        for bit in 0..8 {
            let mut flipped = good.clone();
            flipped[place] ^= 1 << bit;
            assert!(StackedState::from_bytes(&flipped).is_err(), "bit {bit} of byte {place}");
        }
        let longer = [&good[..=place], &[rng.random()], &good[place + 1..]].concat();
        assert!(StackedState::from_bytes(&good[..place]).is_err() && StackedState::from_bytes(&longer).is_err());
    }
}

#[test]
fn a_stacked_state_of_format_1_opens_and_no_damage_to_one_panics() {
    let (mut envs, mut rng) = (started(), Xoshiro256PlusPlus::seed_from_u64(1));
    let saved = state(&mut envs);
    // Format 1 has no header, and a report of six fields that lacks the last three.
    let mut old = rmp_serde::to_vec_named(&saved).unwrap();
    for (now, then) in
        [(&b"\xa6report\x89"[..], &b"\xa6report\x86"[..]), (b"\xa5score\x00\xa9game_over\xc2\xabgame_reward\x00", b"")]
    {
        let at = old.windows(now.len()).rposition(|window| window == now).unwrap();
        old.splice(at..at + now.len(), then.iter().copied());
    }
    assert_eq!(StackedState::from_bytes(&old).unwrap().to_bytes(), saved.to_bytes());

    let mut accepted = 0;
    for place in places(old.len(), &mut rng) {
        let mut flipped = old.clone();
        flipped[place] ^= 1 << rng.random_range(0..8);
        if StackedState::from_bytes(&flipped).and_then(|state| envs.restore(vec![(0, state, None)])).is_ok() {
            step(&mut envs);
            accepted += 1;
        }
    }
    assert!(accepted > 100, "{accepted}");
}
