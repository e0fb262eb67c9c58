//! The real learner, with a narrow network and the thesis's optimiser, on small tasks drawn in pixels.

use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_replay::{Replay, Returns, Sample, StateRows, Step};
use srex_spaces::PIXELS;

use super::config;
use crate::{Decisions, Device, Learner, STATE_VALUE};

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
        let mut learner = Learner::new(&config, &Device::Cpu).unwrap();
        learner.report_by_sample(Vec::from_iter(config.lambda().map(|_| STATE_VALUE))).unwrap();
        TaskLearner {
            learner,
            grey,
            replay: Replay::new(CAPACITY, 1, Returns { lambda: config.lambda(), ..Returns::of_one_step(gamma) }),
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
                let samples = self.replay.sample(&mut self.rng, BATCH).unwrap();
                if let Some(values) = self.learner.update(&samples).unwrap() {
                    self.replay.revalue(&Vec::from_iter(samples.iter().map(Sample::row)), &values.wait().unwrap());
                }
            }
            self.learner.copy_target().unwrap();
            let pending = self.learner.decide(states).unwrap();
            self.learner.receive(pending).unwrap().0
        };
        (0..periods).map(period).collect()
    }
}

/// The discount in the corridor, and the chance that its episodes were played to move on.
const GAMMA: f64 = 0.8;
const ONWARD: f64 = 0.7;

/// A corridor of three cells. Action 0 moves on, and pays 1 on leaving the last. Action 1 ends the episode for nothing.
fn corridor(agent: &str) -> (TaskLearner, [StateRows; 3]) {
    // As dim as Atari screens. With white, the next-frame loss is so large that it keeps φ, and so q, moving.
    let (mut subject, mut states) = (TaskLearner::new(agent, GAMMA, 3, 64), [StateRows::default(); 3]);
    for _ in 0..600 {
        subject.begin(0);
        for (cell, state) in states.iter_mut().enumerate() {
            *state = subject.replay.state(0);
            if !subject.rng.random_bool(ONWARD) {
                subject.step(1, 0.0, cell, true);
                break;
            }
            subject.step(0, f32::from(cell == 2), cell + 1, cell == 2);
        }
    }
    (subject, states)
}

#[test]
fn every_form_and_target_reaches_its_known_values() {
    let small = "network.channels=32 learner.tau=0 learner.optimiser=adam learner.learning_rate=0.002 \
                 learner.decay_after_updates=100";
    // What a step back along the corridor multiplies q by, and what quitting is worth.
    for (agent, set, factor, right_quit) in [
        ("mmc+c51", "", GAMMA, 0.0),
        ("mmc+hl-gauss", "learner.double_q=true", GAMMA, 0.0),
        // α times the clipped log-policy.
        ("mmc+munchausen", "", GAMMA, -0.9),
        // Half of a λ-return follows the policy that was played.
        ("mmc", "learner.lambda=0.5", GAMMA * (0.5 + 0.5 * ONWARD), 0.0),
    ] {
        let (mut subject, states) = corridor(&format!("small+{agent} {small} {set}"));
        subject.learner.restrict_actions(&[0, 1]).unwrap();
        let learned = subject.study(16, &states).remove(15);
        for (cell, right) in [factor * factor, factor, 1.0].into_iter().enumerate() {
            let [on, quit, ..] = learned.q[cell].map(f64::from);
            let is_close = (on - right).abs() < 0.05 && (quit - right_quit).abs() < 0.05;
            assert!(is_close, "{agent}, cell {cell}: {on} and {quit}, not {right} and {right_quit}");
        }
    }
}

#[test]
fn q_reaches_the_known_values() {
    let ((mut subject, states), tau) = (corridor("sr"), 0.1);
    for learned in &subject.study(24, &states)[20..] {
        // The fixed point of the mixed target, whose Monte-Carlo part follows the policy that was played.
        let (mut q, mut mc_return) = (1.0, 1.0);
        for cell in (0..3).rev() {
            let [on, quit, ..] = learned.q[cell].map(f64::from);
            assert!((on - q).abs() < 0.05 && quit.abs() < 0.05, "cell {cell}: {on} and {quit}, not {q} and 0");
            mc_return *= GAMMA * ONWARD;
            q = (1.0 - tau) * GAMMA * q + tau * mc_return;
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
