//! The random streams of a seed, and the random actions drawn from them.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::Action;

/// Random streams of one seed that do not overlap, with each other or with the one that draws the network.
pub fn streams(seed: u64) -> impl Iterator<Item = Xoshiro256PlusPlus> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    std::iter::repeat_with(move || {
        stream.jump();
        stream.clone()
    })
}

/// With the chance ε any of the `legal` actions, and otherwise the greedy one.
pub fn epsilon_greedy(rng: &mut impl Rng, epsilon: f64, legal: &[u8], greedy: u8) -> Action {
    let index =
        if rng.random::<f64>() < epsilon { legal[usize::from(rng.random_range(0..legal.len() as u8))] } else { greedy };
    Action::new(index).expect("the network has a value for each action")
}
