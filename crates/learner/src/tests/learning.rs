//! The real learner, with a narrow network and the thesis's optimiser, on small tasks drawn in pixels.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_replay::{Replay, Returns, StateRows, Step};
use srex_spaces::PIXELS;

use super::config;
use crate::{Decisions, Device, Learner};

const BATCH: usize = 8;
const CAPACITY: u32 = 3000;

/// A learner with its replay. Each cell of a task looks like a band at a height of its own.
struct TaskLearner {
    learner: Learner,
    replay: Replay,
    grey: u8,
    rng: Xoshiro256PlusPlus,
}

impl TaskLearner {
    /// `agent` may be followed by settings.
    fn new(agent: &str, gamma: f64, states: usize, grey: u8) -> TaskLearner {
        let (agent, more) = agent.split_once(' ').unwrap_or((agent, ""));
        let compute_dtype = ["network.channels=8", "network.features=64", "actor.threads=1"];
        let sizes =
            format!("learner.gamma={gamma} actor.envs={states} learner.batch={BATCH} replay.capacity={CAPACITY}");
        let sets: Vec<&str> = sizes.split(' ').chain(compute_dtype).chain(more.split_whitespace()).collect();
        let config = config(&format!("thesis+{agent}"), &sets);
        let learner = Learner::new(&config, &Device::Cpu).unwrap();
        TaskLearner {
            learner,
            grey,
            replay: Replay::new(CAPACITY, 1, Returns::of_one_step(gamma)),
            rng: Xoshiro256PlusPlus::seed_from_u64(3),
        }
    }

    fn see(&mut self, cell: usize) {
        let frame: Vec<u8> = (0..PIXELS).map(|i| if i * 4 / PIXELS == cell { self.grey } else { 0 }).collect();
        self.learner.store(self.replay.arrived(), &frame).unwrap();
    }

    fn begin(&mut self, cell: usize) {
        self.see(cell);
        self.replay.begin(0);
    }

    fn step(&mut self, action: u8, game_reward: f32, cell: usize, terminated: bool) {
        self.see(cell);
        self.replay.step(0, Step { action, game_reward, terminated, ..Step::default() });
    }

    /// Learns for some target periods of 50 updates, and decides in the states after each.
    fn study(&mut self, periods: usize, states: &[StateRows]) -> Vec<Decisions> {
        let period = |_| {
            for _ in 0..50 {
                self.learner.update(&self.replay.sample(&mut self.rng, BATCH).unwrap()).unwrap();
            }
            self.learner.copy_target().unwrap();
            let pending = self.learner.decide(states).unwrap();
            self.learner.receive(pending).unwrap().0
        };
        (0..periods).map(period).collect()
    }
}

/// A corridor of three cells. Action 0 moves on, and pays 1 on leaving the last. Action 1 ends the episode for nothing.
#[test]
fn q_reaches_the_known_values() {
    let (gamma, tau, onward) = (0.8, 0.1, 0.7);
    // As dim as Atari screens. With white, the next-frame loss is so large that it keeps φ, and so q, moving.
    let (mut subject, mut states) = (TaskLearner::new("sr", gamma, 3, 64), [StateRows::default(); 3]);
    for _ in 0..600 {
        subject.begin(0);
        for (cell, state) in states.iter_mut().enumerate() {
            *state = subject.replay.state(0);
            if !subject.rng.random_bool(onward) {
                subject.step(1, 0.0, cell, true);
                break;
            }
            subject.step(0, f32::from(cell == 2), cell + 1, cell == 2);
        }
    }
    for learned in &subject.study(24, &states)[20..] {
        // The fixed point of the mixed target, whose Monte-Carlo part follows the policy that was played.
        let (mut q, mut mc_return) = (1.0, 1.0);
        for cell in (0..3).rev() {
            let [on, quit, ..] = learned.q[cell].map(f64::from);
            assert!((on - q).abs() < 0.05 && quit.abs() < 0.05, "cell {cell}: {on} and {quit}, not {q} and 0");
            mc_return *= gamma * onward;
            q = (1.0 - tau) * gamma * q + tau * mc_return;
        }
    }
}

/// Each episode stays in one of two cells. Both take a turn at being the common one, so only the visits differ.
#[test]
fn the_sr_bonus_is_lower_in_often_seen_states() {
    for [common, rare] in [[0, 2], [2, 0]] {
        let (mut subject, mut states) = (TaskLearner::new("sr", 0.99, 2, 255), [StateRows::default(); 2]);
        for episode in 0..100 {
            let cell = if episode == 0 { rare } else { common };
            subject.begin(cell);
            (0..19).for_each(|_| subject.step(0, 0.0, cell, false));
            states[usize::from(cell == rare)] = subject.replay.state(0);
            subject.step(0, 0.0, cell, true);
        }
        let bonus = subject.study(5, &states).remove(4).bonus;
        assert!(1.2 * bonus[0] < bonus[1], "with cell {common} common: {bonus:?}");
    }
}

/// The replay is all of one cell, and the emulators are all in another.
#[test]
fn distillation_learns_the_frames_acted_on_and_not_those_replayed() {
    for size in ["small", "published"] {
        let agent = format!("rnd bonus.rnd.size={size} learner.intrinsic_gamma=0 learner.optimiser=adam");
        let mut subject = TaskLearner::new(&agent, 0.99, 2, 255);
        let [acted_on, other] = [0, 1].map(|cell| (subject.begin(cell), subject.replay.state(0)).1);
        subject.begin(2);
        let replayed = subject.replay.state(0);
        subject.step(0, 0.0, 2, true);
        subject.study(3, &[acted_on, other]);
        let bonus = subject.study(1, &[acted_on, replayed]).remove(0).bonus;
        assert!(10.0 * bonus[0] < bonus[1], "{size}: {bonus:?}");
    }
}
