//! The tests named `gpu_…` need a GPU; `scripts/gpu-check` runs them.

mod golden;
mod learning;
mod paths;

use srex_config::Config;
use srex_spaces::PIXELS;

fn config(name: &str, sets: &[&str]) -> Config {
    let small = ["actor.envs=4", "actor.threads=2", "env.max_episode_frames=5", "replay.capacity=64"];
    let sets: Vec<String> = small.iter().chain(sets).map(|set| set.to_string()).collect();
    Config::resolve(&[name.to_owned()], &sets).unwrap()
}

/// Element `i` of stream `k`, uniform in [0, 1): the top 53 bits of SplitMix64's first output from k·2³² + i.
fn uniform(k: u64, i: usize) -> f64 {
    let mut z = (k << 32).wrapping_add(i as u64).wrapping_add(0x9E37_79B9_7F4A_7C15);
    z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    ((z ^ (z >> 31)) >> 11) as f64 / (1u64 << 53) as f64
}

fn noise(k: u64, frames: usize) -> Vec<u8> {
    (0..frames * PIXELS).map(|i| (256.0 * uniform(k, i)) as u8).collect()
}
