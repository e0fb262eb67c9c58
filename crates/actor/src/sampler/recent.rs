//! Uniform replay from a window that grows with the run. A young policy changes fast, and learns most from its newest
//! steps. An older one needs the steps of many policies, or it forgets why it avoids what it no longer does.

use anyhow::Result;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use srex_config::Config;
use srex_replay::{Replay, Sample};

use super::interface::Sampler;

/// The window is the newest of so many equal parts of all the steps so far, and has at least `FEWEST_STEPS`.
const PARTS: u64 = 5;
const FEWEST_STEPS: u64 = 50_000;

#[derive(Serialize, Deserialize)]
struct Recent;

pub fn build(_: &Config) -> Result<Box<dyn Sampler>> {
    Ok(Box::new(Recent))
}

impl Sampler for Recent {
    fn sample(&mut self, replay: &Replay, rng: &mut Xoshiro256PlusPlus, count: usize) -> Option<Vec<Sample>> {
        replay.sample_newest(FEWEST_STEPS.max(replay.arrived() / PARTS), rng, count)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use srex_replay::{Returns, Step};

    use super::*;

    fn rows(replay: &Replay) -> Vec<u32> {
        let samples = Recent.sample(replay, &mut Xoshiro256PlusPlus::seed_from_u64(0), 2000).unwrap();
        samples.iter().map(Sample::row).collect()
    }

    #[test]
    fn the_window_is_a_fifth_of_the_run_and_at_least_50_000_steps() {
        let mut replay = Replay::new(600_000, 1, Returns { monte_carlo: None, ..Returns::of_one_step(0.5) });
        replay.begin(0);
        for (frames, first) in [(30_000, 0), (100_000, 50_000), (500_000, 400_000)] {
            (replay.arrived()..frames).for_each(|_| _ = replay.step(0, Step::default()));
            let oldest = rows(&replay).into_iter().min().unwrap();
            assert!((first..first + 500).contains(&oldest), "{oldest} of {frames}");
        }
    }

    #[test]
    fn older_steps_stand_in_while_the_whole_window_waits_for_its_returns() {
        let mut replay = Replay::new(100_000, 1, Returns::of_one_step(0.5));
        replay.begin(0);
        (1..=1000).for_each(|step| _ = replay.step(0, Step { terminated: step == 1000, ..Step::default() }));
        replay.begin(0);
        (0..60_000).for_each(|_| _ = replay.step(0, Step::default()));
        assert!(rows(&replay).into_iter().all(|row| row < 1000));
    }
}
