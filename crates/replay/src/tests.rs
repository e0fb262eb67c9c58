use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_spaces::STACK;

use super::*;

/// A replay with numbers for pixels. Black is 0.
struct Store {
    replay: Replay,
    pixels: Vec<u32>,
}

impl Store {
    fn new(capacity: u32, envs: usize) -> Store {
        Store { replay: Replay::new(capacity, envs, 0.99), pixels: vec![0; capacity as usize + 1] }
    }

    fn write(&mut self, frame: u32) {
        self.pixels[self.replay.row(self.replay.arrived()) as usize] = frame;
    }

    fn begin(&mut self, env: usize, frame: u32) {
        self.write(frame);
        self.replay.begin(env);
    }

    fn step(&mut self, env: usize, reward: f32, frame: u32, last: bool) {
        self.write(frame);
        self.replay.step(env, (frame % 18) as u8, reward, last);
    }

    fn look<const N: usize>(&self, rows: [Row; N]) -> [u32; N] {
        rows.map(|row| self.pixels[row as usize])
    }

    /// Every ready step, oldest first, with frames in place of rows.
    fn steps(&self) -> Vec<Sample> {
        let samples = (self.replay.oldest()..self.replay.arrived()).filter_map(|frame| self.replay.get(frame));
        samples.map(|sample| Sample { rows: self.look(sample.rows), ..sample }).collect()
    }
}

#[test]
fn episodes_do_not_leak_into_each_other() {
    let mut store = Store::new(16, 1);
    store.begin(0, 1);
    store.step(0, 0.0, 2, false);
    store.step(0, 0.0, 3, true);
    store.begin(0, 11);
    assert_eq!(store.look(store.replay.state(0)), [0, 0, 0, 11]);
    store.step(0, 0.0, 12, false);
    let steps: Vec<_> = store.steps().iter().map(|step| (step.rows, step.not_terminal)).collect();
    assert_eq!(steps, [([0, 0, 0, 1, 2], true), ([0, 0, 1, 2, 3], false)]);
}

#[test]
fn no_state_crosses_the_write_cursor() {
    let mut store = Store::new(8, 1);
    store.begin(0, 1);
    (2..=11).for_each(|frame| store.step(0, 0.0, frame, frame == 11));
    let rows: Vec<_> = store.steps().iter().map(|step| step.rows).collect();
    assert_eq!(rows, [[4, 5, 6, 7, 8], [5, 6, 7, 8, 9], [6, 7, 8, 9, 10], [7, 8, 9, 10, 11]]);
}

#[test]
fn interleaved_emulators_keep_their_own_returns() {
    let mut store = Store::new(16, 2);
    (0..2).for_each(|env| store.begin(env, 1));
    for (step, rewards) in [[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]].into_iter().enumerate() {
        assert_eq!(store.replay.sample(&mut Xoshiro256PlusPlus::seed_from_u64(0)), None);
        (0..2).for_each(|env| store.step(env, rewards[env], 1, step == 2));
    }
    let returns: Vec<_> = store.steps().iter().map(|step| step.mc_return as f32).collect();
    assert_eq!(returns, [0.9801, 1.0, 0.99, 0.0, 1.0, 0.0]);
}

#[test]
fn ready_steps_are_drawn_uniformly() {
    let mut store = Store::new(32, 2);
    (0..2).for_each(|env| store.begin(env, 100));
    for frame in 0..10 {
        store.step(0, 0.0, frame, frame == 9);
        store.step(1, 0.0, 100, false);
    }
    let (mut rng, mut counts) = (Xoshiro256PlusPlus::seed_from_u64(1), [0; 10]);
    (0..10_000).for_each(|_| counts[store.replay.sample(&mut rng).unwrap().action as usize] += 1);
    // Four standard deviations of a count are 120.
    assert!(counts.iter().all(|count| (880..=1120).contains(count)), "{counts:?}");
}

/// The steps of a whole episode, from its frames and the rewards that came with them.
fn naive_steps(episode: &[(u32, f32)]) -> impl Iterator<Item = Sample> {
    (1..episode.len()).map(|next| Sample {
        rows: std::array::from_fn(|k| (next + k).checked_sub(STACK).map_or(0, |at| episode[at].0)),
        action: (episode[next].0 % 18) as u8,
        reward: episode[next].1.into(),
        not_terminal: next + 1 < episode.len(),
        mc_return: episode[next..].iter().zip(0..).map(|(step, k)| f64::from(step.1) * 0.99f64.powi(k)).sum(),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn matches_a_model_that_keeps_whole_episodes(
        envs in 1..5usize,
        spare in 0..60u32,
        moves in prop::collection::vec((-1.0..1.0f32, prop::bool::weighted(0.12)), 1..200),
    ) {
        let capacity = 8 * envs as u32 + spare;
        let mut store = Store::new(capacity, envs);
        let mut open: Vec<Vec<(u32, f32)>> = (1..=envs as u32).map(|frame| vec![(frame, 0.0)]).collect();
        (0..envs).for_each(|env| store.begin(env, env as u32 + 1));
        let (mut frame, mut finished) = (envs as u32, Vec::new());
        for (env, (reward, last)) in (0..envs).cycle().zip(moves) {
            frame += 1;
            store.step(env, reward, frame, last);
            open[env].push((frame, reward));
            if last {
                frame += 1;
                finished.extend(naive_steps(&std::mem::replace(&mut open[env], vec![(frame, 0.0)])));
                store.begin(env, frame);
            }
            let recent = |k: usize| (open[env].len() + k).checked_sub(STACK).map_or(0, |at| open[env][at].0);
            prop_assert_eq!(store.look(store.replay.state(env)), std::array::from_fn(recent));

            finished.retain(|step: &Sample| step.rows.iter().all(|&held| held == 0 || held + capacity > frame));
            finished.sort_by_key(|step| step.rows[3]);
            let steps = store.steps();
            prop_assert_eq!((steps.len(), store.replay.ready()), (finished.len(), finished.len() as u64));
            for (step, model) in steps.iter().zip(&finished) {
                prop_assert!((step.mc_return - model.mc_return).abs() < 1e-5);
                prop_assert_eq!(Sample { mc_return: model.mc_return, ..*step }, *model);
            }
        }
    }
}
