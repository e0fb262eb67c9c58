//! The ways to compute an update agree, and a learner's state moves between them.

use srex_replay::Sample;

use super::{config, noise};
use crate::*;

const EAGER: &[&str] = &["learner.precision=float32", "learner.fused=false", "learner.graph=false"];
const NARROW: &[&str] = &["network.channels=16", "network.features=32", "learner.batch=6"];

struct Subject {
    learner: Learner,
    batch: usize,
}

impl Subject {
    fn new(device: &Device, agent: &str, sets: &[&[&str]]) -> Subject {
        let config =
            config(&format!("thesis+{agent}"), &[&["learner.learning_rate=0.002"], &sets.concat()[..]].concat());
        let mut learner = Learner::new(&config, device).unwrap();
        // These wrap around the ring's end.
        learner.store(40, &noise(1, 64)).unwrap();
        Subject { learner, batch: config.learner.batch }
    }

    /// Makes the updates with these numbers, each on other rows, and returns the decisions and totals after each.
    fn train(&mut self, updates: std::ops::Range<usize>) -> Vec<(Decisions, Totals)> {
        let step = |n: usize| {
            let sample = |k: usize| Sample {
                rows: std::array::from_fn(|frame| ((7 * k + 3 * n + frame) % 65) as u32),
                action: ((k + n) % 18) as u8,
                reward: (k % 3) as f64 - 0.5,
                not_terminal: !k.is_multiple_of(4),
                mc_return: k as f64 / 4.0,
            };
            self.learner.update(&(0..self.batch).map(sample).collect::<Vec<_>>()).unwrap();
            if n % 4 == 3 {
                self.learner.copy_target().unwrap();
            }
            let states = [0, 1, 2, 3].map(|k| [64, k, k + 9, n as u32]);
            self.learner.decide(&states).unwrap().wait().unwrap()
        };
        updates.map(step).collect()
    }

    fn weights(&self) -> Arrays {
        self.learner.model().weights().unwrap()
    }

    fn take_over(&mut self, other: &Subject) {
        self.learner.restore(&other.weights(), &other.learner.optimiser().unwrap()).unwrap();
    }
}

/// Over ten updates the losses stay within `losses` of the eager ones. Each tensor's averaged gradient, and the way that
/// the weights have moved, stay within `tensors`. Both are relative.
fn assert_tracks(mut tuned: Subject, mut eager: Subject, [losses, tensors]: [f32; 2]) {
    let start = eager.weights();
    let parts = |(_, totals): (Decisions, Totals)| [totals.td, totals.sr, totals.recons, totals.bonus];
    for (found, right) in tuned.train(0..10).into_iter().map(parts).zip(eager.train(0..10).into_iter().map(parts)) {
        assert!(found.iter().zip(right).all(|(a, b)| (a - b).abs() <= losses * b), "{found:?} against {right:?}");
    }
    let gradients = |subject: &Subject| subject.learner.gradients().unwrap();
    let (name, error) = largest_difference(&gradients(&tuned), &gradients(&eager));
    assert!(error < tensors, "the gradient of {name} is off by {error}");
    let moved = |subject: &Subject| {
        let pairs = subject.weights().into_values().zip(start.values());
        let moves = pairs.flat_map(|((_, now), (_, then))| now.into_iter().zip(then).map(|(now, then)| now - then));
        Arrays::from([("the weights".to_owned(), (Vec::new(), moves.collect()))])
    };
    let (_, error) = largest_difference(&moved(&tuned), &moved(&eager));
    assert!(error < tensors, "the weights' way is off by {error}");
}

/// The tolerances of `assert_tracks`. Rounding to bf16 moves some units across ReLU's corner, which shows in the
/// gradients; a wrong one would be off by about 1.
const IN_FLOAT32: [f32; 2] = [1e-3, 1e-2];
const IN_BF16: [f32; 2] = [0.02, 0.25];

#[test]
fn fused_updates_track_eager_float32_ones_on_the_cpu() {
    for (precision, tolerance) in [("learner.precision=float32", IN_FLOAT32), ("learner.precision=bf16", IN_BF16)] {
        let subject = |sets| Subject::new(&Device::Cpu, "sr", &[NARROW, sets]);
        assert_tracks(subject(&[precision]), subject(EAGER), tolerance);
    }
}

#[test]
fn threads_the_replays_placement_and_a_restore_change_no_bit() {
    for agent in ["sr", "rnd"] {
        let subject = |sets: &[&str]| Subject::new(&Device::Cpu, agent, &[NARROW, sets]);
        let (mut unbroken, mut first) = (subject(&[]), subject(&["actor.threads=1"]));
        let mut second = subject(&["actor.threads=3", "replay.placement=host", "seed=9"]);
        let mut steps = first.train(0..5);
        second.take_over(&first);
        steps.extend(second.train(5..9));
        assert_eq!(steps, unbroken.train(0..9));
        assert!(second.weights() == unbroken.weights());
    }
}

#[test]
fn weights_that_do_not_fit_are_refused_by_name() {
    let mut model = Model::new(&config("fast", NARROW), &Device::Cpu).unwrap();
    let mut refusal = |change: fn(&mut Arrays)| {
        let mut arrays = model.weights().unwrap();
        change(&mut arrays);
        model.load(&arrays).unwrap_err().to_string()
    };
    assert!(refusal(|arrays| drop(arrays.remove("target.q.bias"))).contains("no tensor called target.q.bias"));
    assert!(
        refusal(|arrays| arrays.get_mut("q.weight").unwrap().0.reverse()).contains("q.weight has the shape [32, 18]")
    );
    assert!(
        refusal(|arrays| arrays.get_mut("mix.bias").unwrap().1[3] = f32::NAN)
            .contains("mix.bias has values that are not")
    );
}

#[test]
fn an_impossible_replay_is_refused_with_both_sizes() {
    let error =
        Learner::new(&config("fast", &[NARROW, &["replay.capacity=1e10"]].concat()), &Device::Cpu).err().unwrap();
    assert!(
        error.to_string().contains("needs 70.8 TB of memory, but") && error.to_string().contains("is free"),
        "{error}"
    );
}

fn gpu() -> Device {
    DeviceChoice::Cuda(0).find(&mut |_| ()).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphed_bf16_updates_track_eager_float32_ones() {
    let gpu = gpu();
    for agent in ["sr", "sr-l1", "dqn", "text", "rnd"] {
        assert_tracks(Subject::new(&gpu, agent, &[]), Subject::new(&gpu, agent, &[EAGER]), IN_BF16);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphed_float32_updates_track_the_cpus() {
    let tuned = Subject::new(&gpu(), "sr", &[&["learner.precision=float32"]]);
    assert_tracks(tuned, Subject::new(&Device::Cpu, "sr", &[EAGER]), IN_FLOAT32);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphs_streams_and_a_host_replay_change_no_bit() {
    let (gpu, deterministic) = (gpu(), &["learner.deterministic=true"][..]);
    let right = Subject::new(&gpu, "sr", &[deterministic, &["learner.graph=false"]]).train(0..40);
    for placement in ["replay.placement=device", "replay.placement=host"] {
        assert_eq!(Subject::new(&gpu, "sr", &[deterministic, &[placement]]).train(0..40), right);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_state_moves_to_the_cpu_and_back() {
    let gpu = gpu();
    let [mut first, mut last] = [(); 2].map(|()| Subject::new(&gpu, "sr", &[NARROW]));
    let mut between = Subject::new(&Device::Cpu, "sr", &[NARROW]);
    first.train(0..5);
    between.take_over(&first);
    last.take_over(&between);
    assert!(between.weights() == first.weights() && last.weights() == first.weights());
    assert_tracks(last, between, IN_BF16);
}
