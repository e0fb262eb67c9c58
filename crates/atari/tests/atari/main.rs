//! The emulator against ale-py, against itself, and under the protocol. One program, since each costs a link.

mod cores;
mod golden;
mod pool;
mod protocol;
mod scores;
mod snapshots;
mod speeds;
mod stacked_states;

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use srex_atari::{Action, Env, Game, Observation, Outcome, Protocol, Ram, Rom};
use srex_spaces::ACTIONS;

const UP: Action = action(2);
const RIGHT: Action = action(3);
const LEFT: Action = action(4);

const fn action(index: u8) -> Action {
    Action::new(index).unwrap()
}

fn rom(game: &str) -> Rom {
    Rom::find(Game::parse(game).unwrap(), &[]).unwrap()
}

fn env(game: &str, protocol: Protocol, seed: u64) -> Env {
    Env::new(&rom(game), &protocol, seed).unwrap()
}

fn random_actions(seed: u64) -> impl Iterator<Item = Action> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    std::iter::repeat_with(move || action(rng.random_range(..ACTIONS as u8)))
}

/// What a step shows: its outcome, the RAM and the observation's checksum.
type Seen = (Outcome, Ram, u32);

fn seen(outcome: Outcome, ram: &Ram, observation: &Observation) -> Seen {
    (outcome, *ram, crc32fast::hash(observation))
}

/// Plays the actions, and resets after each episode.
fn trace(env: &mut Env, actions: impl IntoIterator<Item = Action>) -> Vec<Seen> {
    let step = |action| {
        let outcome = env.step(action).unwrap();
        let seen = seen(outcome, env.ram(), env.observation());
        if outcome.end.is_some() {
            env.reset().unwrap();
        }
        seen
    };
    actions.into_iter().map(step).collect()
}

/// Runs a check on every game, on all cores.
fn for_every_game(check: impl Fn(&'static str) + Sync) {
    Vec::from_iter(Game::all()).par_iter().for_each(|game| check(game.id()));
}
