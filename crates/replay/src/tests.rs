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

/// Episodes that end on an odd frame are truncated, and the steps to every fifth frame score.
fn step_to(frame: u32, bonus: f32, last: bool) -> Step {
    let (action, game_reward, truncated) =
        ((frame % 18) as u8, if frame % 5 == 4 { -300.0 } else { 0.0 }, frame % 2 == 1);
    Step { action, game_reward, bonus, terminated: last && !truncated, truncated: last && truncated, ..Step::default() }
}

impl Store {
    fn new(capacity: u32, envs: usize) -> Store {
        Store::with(capacity, envs, Returns::of_one_step(0.99))
    }

    fn with(capacity: u32, envs: usize, returns: Returns) -> Store {
        Store { replay: Replay::new(capacity, envs, returns), pixels: vec![0; capacity as usize + 1] }
    }

    fn write(&mut self, frame: u32) {
        let row = self.replay.arrived() as usize % (self.pixels.len() - 1);
        self.pixels[row] = frame;
    }

    fn begin(&mut self, env: usize, frame: u32) {
        self.write(frame);
        self.replay.begin(env);
    }

    fn step(&mut self, env: usize, reward: f32, frame: u32, last: bool) {
        self.write(frame);
        self.replay.step(env, step_to(frame, reward, last));
    }

    fn look<const N: usize>(&self, rows: [Row; N]) -> [u32; N] {
        rows.map(|row| self.pixels[row as usize])
    }

    /// Every ready step, oldest first, with frames in place of rows.
    fn steps(&self) -> Vec<Sample> {
        let samples = (self.replay.oldest()..self.replay.arrived()).filter_map(|frame| self.replay.get(frame));
        let n_step = |n_step: NStep| NStep { state: self.look(n_step.state), ..n_step };
        samples.map(|sample| Sample { rows: self.look(sample.rows), n_step: n_step(sample.n_step), ..sample }).collect()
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
    let steps: Vec<_> = store.steps().iter().map(|step| (step.rows, !step.step.ends_episode())).collect();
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
        assert_eq!(store.replay.sample(&mut Xoshiro256PlusPlus::seed_from_u64(0), 1), None);
        (0..2).for_each(|env| store.step(env, rewards[env], 1, step == 2));
    }
    let returns: Vec<_> = store.steps().iter().map(|step| step.mc_return as f32).collect();
    assert_eq!(returns, [0.9801, 1.0, 0.99, 0.0, 1.0, 0.0]);
}

#[test]
fn an_intrinsic_return_is_apart_from_the_games_and_goes_on_into_the_next_episode() {
    // The episode's last frame takes the ring's last row. Only the step to frame 4 scores, and it scores −1.
    let mut store = Store::with(5, 1, Returns { intrinsic_gamma: Some(0.25), n_step: 2, ..Returns::of_one_step(0.5) });
    store.begin(0, 7);
    store.replay.abandon_episodes();
    store.begin(0, 1);
    [(0.5, 2), (0.25, 3), (0.125, 4)].into_iter().for_each(|(bonus, to)| store.step(0, bonus, to, to == 4));
    store.begin(0, 11);
    let returns = store.steps().into_iter().map(|sample| {
        let IntrinsicReturn { state, reward, discount } = sample.intrinsic.unwrap();
        (sample.n_step.reward, sample.mc_return, store.look(state), reward, discount)
    });
    let expected = [
        (0.0, -0.25, [0, 1, 2, 3], 0.5625, 0.0625),
        (-0.5, -0.5, [0, 0, 0, 11], 0.28125, 0.0625),
        (-1.0, -1.0, [0, 0, 0, 11], 0.125, 0.25),
    ];
    assert_eq!(Vec::from_iter(returns), expected);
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
    for sample in store.replay.sample(&mut rng, 10_000).unwrap() {
        counts[sample.step.action as usize] += 1;
    }
    // Four standard deviations of a count are 120.
    assert!(counts.iter().all(|count| (880..=1120).contains(count)), "{counts:?}");
}

#[test]
fn rewards_are_clipped_before_and_after_the_bonus() {
    let cases = [(0.0, 0.25), (300.0, 0.25), (-50.0, 0.25), (0.0, 7.0), (-1.0, 7.0)];
    let steps = cases.map(|(game_reward, bonus)| Step { game_reward, bonus, ..Step::default() });
    let [clipped, whole] =
        [Rewards::Clipped, Rewards::Raw].map(|rewards| Returns { rewards, ..Returns::of_one_step(0.9) });
    assert_eq!(steps.map(|step| clipped.learning_reward(step)), [0.25, 1.0, -0.75, 1.0, 1.0]);
    assert_eq!(steps.map(|step| clipped.intrinsic_share(step)), [0.25, 0.0, 0.25, 1.0, 2.0]);
    assert_eq!(steps.map(|step| whole.learning_reward(step)), [0.25, 300.25, -49.75, 7.0, 6.0]);
    assert_eq!(steps.map(|step| whole.intrinsic_share(step)), [0.25, 0.25, 0.25, 7.0, 7.0]);
}

#[test]
fn square_roots_count_in_the_smallest_positive_reward_so_far() {
    let returns = Returns { rewards: Rewards::SquareRoot { unit: None }, ..Returns::of_one_step(0.5) };
    let mut replay = Replay::new(8, 1, returns);
    let play = |replay: &mut Replay, game_reward| {
        replay.begin(0);
        replay.step(0, Step { game_reward, bonus: 0.25, terminated: true, ..Step::default() });
        Vec::from_iter((replay.oldest()..replay.arrived()).filter_map(|frame| Some(replay.get(frame)?.mc_return)))
    };
    assert_eq!(play(&mut replay, -1600.0), [-0.75]);
    assert_eq!(play(&mut replay, 400.0), [-1.75, 1.25]);
    assert_eq!(play(&mut replay, 100.0), [-3.75, 2.25, 1.25]);
    // The unit outlasts the step that set it, in a checkpoint too.
    (0..4).for_each(|_| drop(play(&mut replay, 0.0)));
    let mut restored = Replay::new(8, 1, returns);
    restored.restore(replay.store()).unwrap();
    assert_eq!(play(&mut restored, 900.0), [0.25, 0.25, 0.25, 3.25]);
}

#[test]
fn another_beta_applies_to_the_steps_already_held() {
    let mut store = Store::with(8, 1, Returns { beta: 0.0, ..Returns::of_one_step(0.5) });
    store.begin(0, 1);
    [(1.0, 2), (2.0, 3)].into_iter().for_each(|(bonus, to)| store.step(0, bonus, to, to == 3));
    let first = |store: &Store| store.replay.get(0).map(|sample| (sample.n_step.reward, sample.mc_return));
    assert_eq!(first(&store), Some((0.0, 0.0)));
    store.replay.set_returns(Returns { beta: 0.25, ..store.replay.returns() });
    assert_eq!(first(&store), Some((0.25, 0.5)));
    store.replay.clear_bonuses();
    assert_eq!(first(&store), Some((0.0, 0.0)));
}

#[test]
fn a_truncated_return_says_what_it_lacks_only_if_it_is_bootstrapped() {
    for (bootstrap_at_cap, last, lacks) in [(true, 3, [0.25, 0.5]), (false, 3, [0.0; 2]), (true, 2, [0.0; 2])] {
        let mut store = Store::with(8, 1, Returns { bootstrap_at_cap, ..Returns::of_one_step(0.5) });
        store.begin(0, 7);
        [1, last].into_iter().for_each(|to| store.step(0, 0.0, to, to == last));
        assert_eq!(Vec::from_iter(store.steps().iter().map(|sample| sample.mc_discount)), lacks);
    }
}

#[test]
fn every_step_of_episodes_that_outlast_the_replay_is_replayed_and_some_always_can_be() {
    let (envs, steps, horizon, gamma) = (8, 2700, 195, 0.99);
    let returns = Returns {
        monte_carlo: Some(MonteCarlo::Horizon(horizon)),
        bootstrap_at_cap: true,
        ..Returns::of_one_step(gamma)
    };
    let (mut replay, mut replayed) = (Replay::new(4 * horizon * envs as u32, envs, returns), 0);
    for episode in 0..2 {
        (0..envs).for_each(|env| replay.begin(env));
        for taken in 1..=steps {
            (0..envs).for_each(|env| {
                replay.step(env, Step { game_reward: 1.0, truncated: taken == steps, ..Step::default() });
            });
            assert!(replay.ready() > 0 || episode == 0 && taken < 2 * horizon, "after {taken} steps");
            for row in replay.take_newly_ready() {
                // The rewards that the return lacks are worth 100 at this discount.
                let Sample { mc_return, mc_discount, .. } = replay.at(row).unwrap();
                assert!(
                    (mc_return + 100.0 * mc_discount - 100.0).abs() < 1e-4 && (taken == steps || mc_discount < 0.15)
                );
                replayed += 1;
            }
        }
    }
    assert_eq!(replayed, 2 * envs as u32 * steps);
}

#[test]
fn a_step_that_needs_a_lost_frame_is_never_sampled_again() {
    let mut store = Store::with(16, 1, Returns { n_step: 2, ..Returns::of_one_step(0.5) });
    store.begin(0, 1);
    (2..=20).for_each(|frame| store.step(0, 0.0, frame, frame == 20));
    // These are the frames that show 13 and 14.
    store.replay.lose(12..14);
    let mut restored = Store { pixels: store.pixels.clone(), ..Store::new(16, 1) };
    restored.replay.restore(store.replay.store()).unwrap();
    restored.replay.set_returns(store.replay.returns());
    for store in [store, restored] {
        assert_eq!(Vec::from_iter(store.steps().iter().map(Sample::row)), [8, 9, 10, 18, 19]);
    }
}

/// The steps of an episode that have their returns, from its frames and the intrinsic rewards that came with them.
fn naive_steps(episode: &[(u32, f32)], ended: bool, returns: Returns) -> Vec<Sample> {
    let n = usize::from(returns.n_step);
    let step = |to: usize| step_to(episode[to].0, episode[to].1, ended && to + 1 == episode.len());
    let sum = |to: std::ops::Range<usize>| {
        to.zip(0..).map(|(to, k)| f64::from(returns.learning_reward(step(to))) * 0.99f64.powi(k)).sum::<f64>()
    };
    let frame = |at: Option<usize>| at.map_or(0, |at| episode[at].0);
    let sample = |next: usize| {
        let end = episode.len().min(next + n);
        let (state, last) = (std::array::from_fn(|k| frame((end + k).checked_sub(STACK))), step(end - 1));
        let (steps, reward) = ((end - next) as u8, sum(next..end));
        Sample {
            rows: std::array::from_fn(|k| frame((next + k).checked_sub(STACK))),
            step: step(next),
            n_step: NStep { state, steps, reward, last },
            mc_return: if returns.monte_carlo.is_some() { sum(next..episode.len()) } else { 0.0 },
            mc_discount: 0.0,
            lambda_return: 0.0,
            intrinsic: None,
            importance: 1.0,
        }
    };
    (1..episode.len()).filter(|next| ended || next + n <= episode.len()).map(sample).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn matches_a_model_that_keeps_whole_episodes(
        envs in 1..5usize,
        spare in 0..60u32,
        n_step in 1..6u8,
        wait_for_episodes: bool,
        clip_rewards: bool,
        other in (1..6u8, any::<bool>(), any::<bool>()),
        moves in prop::collection::vec((-1.0..1.0f32, prop::bool::weighted(0.12)), 1..200),
    ) {
        let capacity = 8 * envs as u32 + spare;
        let rewards = |clipped| if clipped { Rewards::Clipped } else { Rewards::Raw };
        let returns = Returns { n_step, monte_carlo: wait_for_episodes.then_some(MonteCarlo::WholeEpisode), rewards: rewards(clip_rewards), ..Returns::of_one_step(0.99) };
        let mut store = Store::with(capacity, envs, returns);
        let mut open: Vec<Vec<(u32, f32)>> = (1..=envs as u32).map(|frame| vec![(frame, 0.0)]).collect();
        (0..envs).for_each(|env| store.begin(env, env as u32 + 1));
        let (mut frame, mut finished) = (envs as u32, Vec::new());
        for (env, (reward, last)) in (0..envs).cycle().zip(moves) {
            frame += 1;
            store.step(env, reward, frame, last);
            open[env].push((frame, reward));
            if last {
                frame += 1;
                finished.extend(naive_steps(&std::mem::replace(&mut open[env], vec![(frame, 0.0)]), true, returns));
                store.begin(env, frame);
            }
            if frame % 7 == 0 {
                let (n_step, wait_for_episodes, clip_rewards) = other;
                let intrinsic_gamma = (frame % 2 == 0).then_some(0.9);
                let monte_carlo = wait_for_episodes.then_some(MonteCarlo::Horizon(3));
                store.replay.set_returns(Returns { gamma: 0.5, intrinsic_gamma, n_step, monte_carlo, rewards: rewards(clip_rewards), ..returns });
                store.replay.set_returns(returns);
            }
            let recent = |k: usize| (open[env].len() + k).checked_sub(STACK).map_or(0, |at| open[env][at].0);
            prop_assert_eq!(store.look(store.replay.state(env)), std::array::from_fn(recent));

            let under_way = open.iter().filter(|_| !wait_for_episodes).flat_map(|it| naive_steps(it, false, returns));
            let mut expected: Vec<Sample> = finished.iter().copied().chain(under_way).collect();
            expected.retain(|step| step.rows.iter().all(|&held| held == 0 || held + capacity > frame));
            expected.sort_by_key(|step| step.rows[3]);
            let steps = store.steps();
            prop_assert_eq!((steps.len(), store.replay.ready()), (expected.len(), expected.len() as u64));
            for (step, model) in steps.iter().zip(&expected) {
                let largest_reward = if clip_rewards { 1.0 } else { 300.0 };
                prop_assert!((step.mc_return - model.mc_return).abs() < 1e-5 * largest_reward);
                prop_assert!((step.n_step.reward - model.n_step.reward).abs() < 1e-9);
                let n_step = NStep { reward: model.n_step.reward, ..step.n_step };
                prop_assert_eq!(Sample { mc_return: model.mc_return, n_step, ..*step }, *model);
            }
            let held = || (store.replay.oldest()..store.replay.arrived()).filter_map(|frame| store.replay.get(frame));
            for drawn in store.replay.sample(&mut Xoshiro256PlusPlus::seed_from_u64(frame.into()), 2).unwrap_or_default() {
                prop_assert!(held().any(|step| step == drawn));
            }
        }
    }
}

#[test]
fn an_attempt_that_runs_out_of_time_is_bootstrapped_whatever_the_protocol() {
    let discounts = [(false, false), (true, false), (true, true)].map(|(is_restored, terminated)| {
        let mut replay = Replay::new(8, 1, Returns::of_one_step(0.5));
        replay.begin(0);
        replay.step(0, Step { is_restored, terminated, truncated: !terminated, ..Step::default() });
        let mut stored = Replay::new(8, 1, replay.returns());
        stored.restore(replay.store()).unwrap();
        let sample = stored.get(0).unwrap();
        (sample.mc_discount, sample.step.is_final(false))
    });
    assert_eq!(discounts, [(0.0, true), (0.5, false), (0.0, true)]);
}

#[test]
fn a_lambda_return_mixes_the_latest_values_along_its_steps() {
    let returns = Returns { lambda: Some(0.5), monte_carlo: None, rewards: Rewards::Raw, ..Returns::of_one_step(0.5) };
    let step = |replay: &mut Replay, value: Option<f32>, game_reward, terminated| {
        replay.value_present_states(value.as_slice());
        replay.step(0, Step { game_reward, terminated, ..Step::default() });
    };
    let all = |replay: &Replay| {
        Vec::from_iter((replay.oldest()..replay.arrived()).filter_map(|frame| Some(replay.get(frame)?.lambda_return)))
    };
    let mut replay = Replay::new(5, 1, returns);
    replay.begin(0);
    [(100.0, 1.0), (8.0, 2.0), (16.0, 4.0)].into_iter().for_each(|(v, r)| step(&mut replay, Some(v), r, false));
    // The newest state has no value yet, so its step waits, and the others end before it: 1 + ½ (½·8 + ½ (2 + ½·16)).
    assert_eq!(all(&replay), [5.5, 10.0]);
    // Nothing follows the end, so the step before it has 4 + ½ (½·32 + ½·8).
    step(&mut replay, Some(32.0), 8.0, true);
    assert_eq!(all(&replay), [5.375, 9.5, 14.0, 8.0]);
    replay.revalue(&[2], &[0.0]);
    let mut restored = Replay::new(5, 1, returns);
    restored.restore(replay.store()).unwrap();
    assert_eq!(all(&restored), [4.375, 5.5, 14.0, 8.0]);

    // The next episode takes the same rows, and neither their old values nor one that comes too late.
    replay.begin(0);
    step(&mut replay, None, 1.0, false);
    replay.revalue(&[1], &[50.0]);
    [2.0, 4.0].into_iter().for_each(|reward| step(&mut replay, None, reward, reward == 4.0));
    assert_eq!(all(&replay), [3.0, 4.0, 4.0]);
}

#[test]
fn a_lambda_return_goes_on_past_the_cap_if_values_do_and_is_cut_where_the_rest_has_no_weight() {
    let returns = |bootstrap_at_cap| Returns { bootstrap_at_cap, ..Returns::of_one_step(0.5) };
    let last = (Step { game_reward: 1.0, truncated: true, ..Step::default() }, None);
    assert_eq!([false, true].map(|it| returns(it).lambda_return(0.5, Some(6.0), [last].into_iter())), [1.0, 4.0]);
    // Each step is worth 1 and each state 2, so the return is 2 wherever it is cut. ¼⁴ is the first weight under 0.01.
    let mut steps = std::iter::repeat_n((Step { game_reward: 1.0, ..Step::default() }, Some(2.0)), 10);
    assert_eq!((returns(false).lambda_return(0.5, None, &mut steps), steps.len()), (2.0, 6));
}
