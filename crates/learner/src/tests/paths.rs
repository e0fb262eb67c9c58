//! The ways to compute an update agree, and a learner's state moves between them.

use srex_config::{ConfigKind, built_in_of_kind};
use srex_spaces::PIXELS;

use super::{config, gradients_of, noise, samples};
use crate::check::{movement, relative_error};
use crate::*;

const EAGER: &[&str] = &["learner.precision=float32", "learner.fused=false", "learner.graph=false"];
const NARROW: &[&str] = &["network.channels=16", "network.features=32", "learner.batch=6"];
/// In a smaller batch, a single unit that bf16 moves across ReLU's corner can be a fifth of a gradient.
const FOR_BF16: &[&str] = &["network.channels=16", "network.features=32", "learner.batch=24"];
/// The narrowest network whose layers can be computed by patches.
const FOR_PATCHES: &[&str] = &["network.channels=32", "learner.optimiser=rmsprop"];
/// The parts of an update that no built-in agent has.
const EXTRAS: &[&str] = &[
    "learner.optimiser=adam",
    "learner.decay_after_updates=1",
    "learner.n_step=3",
    "learner.advantage_learning=0.5",
    "learner.max_gradient_norm=1",
    "learner.intrinsic_gamma=0.9",
];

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

    /// Queues the update with this number, on rows of its own.
    fn update(&mut self, n: usize) {
        self.learner.update(&samples(n, self.batch)).unwrap();
        if n % 4 == 3 {
            self.learner.copy_target().unwrap();
        }
    }

    fn decide(&mut self, n: usize) -> (Decisions, Metrics) {
        let pending = self.learner.decide(&[0, 1, 2, 3].map(|k| [64, k, k + 9, n as u32])).unwrap();
        self.learner.receive(pending).unwrap()
    }

    /// Makes the updates with these numbers, and returns the decisions and metrics after each.
    fn train(&mut self, updates: std::ops::Range<usize>) -> Vec<(Decisions, Metrics)> {
        let step = |n| {
            self.update(n);
            self.decide(n)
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
///
/// With `in_step`, each update starts from the eager one's weights. Two runs that are left to themselves drift apart
/// from a first rounding, by an amount that depends on the seed and says nothing about either's correctness.
fn assert_tracks(mut tuned: Subject, mut eager: Subject, Tolerance { losses, tensors, in_step }: Tolerance) {
    let mut moves: [Vec<f32>; 2] = [(); 2].map(|()| vec![0.0; movement(&eager.weights(), &eager.weights()).len()]);
    for n in 0..10 {
        if in_step {
            tuned.learner.restore(&eager.weights(), &tuned.learner.optimiser().unwrap()).unwrap();
        }
        let step = |subject: &mut Subject, moved: &mut Vec<f32>| {
            let (before, (_, metrics)) = (subject.weights(), subject.train(n..n + 1).remove(0));
            moved.iter_mut().zip(movement(&before, &subject.weights())).for_each(|(sum, step)| *sum += step);
            metrics
        };
        let (found, right) = (step(&mut tuned, &mut moves[0]), step(&mut eager, &mut moves[1]));
        let close = found.losses().zip(right.losses()).all(|((_, a), (_, b))| (a - b).abs() <= losses * b);
        assert!(close && found.mean("loss/td").is_some(), "{found:?} against {right:?}");
    }
    let [found, right] = [tuned, eager].map(|subject| subject.learner.mean_gradients().unwrap());
    for (name, (_, right)) in right {
        let error = relative_error(&found[&name].1, &right);
        assert!(error < tensors, "the gradient of {name} is off by {error}");
    }
    let error = relative_error(&moves[0], &moves[1]);
    assert!(error < tensors, "the weights' way is off by {error}");
}

struct Tolerance {
    losses: f64,
    tensors: f64,
    in_step: bool,
}

const IN_FLOAT32: Tolerance = Tolerance { losses: 1e-3, tensors: 1e-2, in_step: false };
/// Rounding to bf16 moves some units across ReLU's corner, which shows in the gradients; a wrong one would be off by
/// about 1.
const IN_BF16: Tolerance = Tolerance { losses: 0.02, tensors: 0.25, in_step: true };

#[test]
fn fused_updates_track_eager_float32_ones_on_the_cpu() {
    let cases = [("learner.precision=float32", NARROW, IN_FLOAT32), ("learner.precision=bf16", FOR_BF16, IN_BF16)];
    for (precision, size, tolerance) in cases {
        let subject = |sets| Subject::new(&Device::Cpu, "sr", &[size, sets]);
        assert_tracks(subject(&[precision]), subject(EAGER), tolerance);
    }
}

#[test]
fn updates_over_shared_patches_track_eager_ones() {
    for agent in ["cpu+sr", "cpu+dqn", "cpu+rnd"] {
        let subject = |sets: &[&str]| Subject::new(&Device::Cpu, agent, &[NARROW, FOR_PATCHES, sets]);
        assert_ne!(subject(&[]).train(0..1), subject(EAGER).train(0..1), "{agent} rounds as if it shared no patch");
        assert_tracks(subject(&[]), subject(EAGER), IN_FLOAT32);
    }
}

#[test]
fn threads_the_replays_placement_and_a_restore_change_no_bit() {
    for (agent, more) in [("sr", &[][..]), ("rnd", &[]), ("sr", EXTRAS), ("pixelcnn", &[]), ("cpu+cts", FOR_PATCHES)] {
        let subject = |sets: &[&str]| Subject::new(&Device::Cpu, agent, &[NARROW, more, sets]);
        let (mut unbroken, mut first) = (subject(&[]), subject(&["actor.threads=1"]));
        let mut second = subject(&["actor.threads=3", "replay.placement=host", "seed=9"]);
        let mut steps = first.train(0..5);
        first.update(5);
        second.take_over(&first);
        steps.push(second.decide(5));
        steps.extend(second.train(6..9));
        assert_eq!(steps, unbroken.train(0..9));
        assert!(second.weights() == unbroken.weights());
    }
}

/// The same frames give the same update from the start of a replay and from past its first 4 GB.
fn assert_far_rows_are_read(device: &Device, placement: &str) {
    let far = u32::MAX / PIXELS as u32 + 1;
    let update = |first: u32| {
        let sets = [NARROW, &[placement, "replay.capacity=610k", "learner.deterministic=true"]].concat();
        let mut learner = Learner::new(&config("thesis", &sets), device).unwrap();
        // Rows that an offset of 32 bits would wrap to hold other frames.
        learner.store(0, &noise(2, 67)).unwrap();
        learner.store(first.into(), &noise(1, 65)).unwrap();
        let mut batch = samples(0, 6);
        batch.iter_mut().flat_map(|sample| &mut sample.rows).for_each(|row| *row += first);
        learner.update(&batch).unwrap();
        let pending = learner.decide(&[[first + 3; 4]; 4]).unwrap();
        (learner.receive(pending).unwrap(), learner.mean_gradients().unwrap(), learner.pixels(&[first]).unwrap())
    };
    assert!(update(0) == update(far), "{placement}");
}

#[test]
fn rows_past_four_gigabytes_are_read() {
    assert_far_rows_are_read(&Device::Cpu, "replay.placement=device");
    assert_far_rows_are_read(&Device::Cpu, "replay.placement=host");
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
        error.to_string().contains("needs 25.4 TB of memory, but") && error.to_string().contains("is free"),
        "{error}"
    );
}

fn gpu() -> Device {
    DeviceChoice::Cuda(0).find().unwrap()
}

/// The settings of the network's size. The mock GPU computes on the CPU, and is too slow for the full one.
fn size(narrow: &'static [&'static str]) -> &'static [&'static str] {
    if std::env::var_os("SREX_FULL_SIZE").is_some() { &[] } else { narrow }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphed_bf16_updates_track_eager_float32_ones() {
    let gpu = gpu();
    for agent in built_in_of_kind(ConfigKind::Agent).chain(["mmc+eigenoptions"]) {
        assert_tracks(
            Subject::new(&gpu, agent, &[size(FOR_BF16)]),
            Subject::new(&gpu, agent, &[size(FOR_BF16), EAGER]),
            IN_BF16,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphed_float32_updates_track_the_cpus() {
    let gpu = gpu();
    for more in [&[][..], &[EXTRAS, &["learner.learning_rate=1e-5"]].concat()] {
        let tuned = Subject::new(&gpu, "sr", &[size(NARROW), more, &["learner.precision=float32"]]);
        assert_tracks(tuned, Subject::new(&Device::Cpu, "sr", &[size(NARROW), more, EAGER]), IN_FLOAT32);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_graphs_streams_and_a_host_replay_change_no_bit() {
    let (gpu, deterministic) = (gpu(), &["learner.deterministic=true"][..]);
    let right = Subject::new(&gpu, "sr", &[size(NARROW), deterministic, &["learner.graph=false"]]).train(0..40);
    for placement in ["replay.placement=device", "replay.placement=host"] {
        assert_eq!(Subject::new(&gpu, "sr", &[size(NARROW), deterministic, &[placement]]).train(0..40), right);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_batches_in_flight_together_give_what_they_do_in_turn() {
    let gpu = gpu();
    let subject = |sets: &[&str]| Subject::new(&gpu, "sr", &[size(NARROW), &["learner.deterministic=true"], sets]);
    let mut in_turn = subject(&["learner.graph=false"]);
    let (right, _) = in_turn.train(0..24).remove(23);
    for placement in ["replay.placement=device", "replay.placement=host"] {
        let mut together = subject(&[placement]);
        (0..24).for_each(|n| together.update(n));
        assert!(together.decide(23).0 == right && together.weights() == in_turn.weights(), "{placement}");
    }
}

/// The norms of two updates that come after a graph is captured, against what those add to RMSProp's mean gradient.
fn assert_gradient_norms_are_reported(device: &Device) {
    let subject = || Subject::new(device, "sr", &[NARROW, &["learner.precision=float32"]]);
    let (mut first, mut second) = (subject(), subject());
    assert_eq!(first.train(0..4)[3].1.mean(GRADIENT_NORM), None);
    let norms = [4, 5].map(|n| {
        let gradients = gradients_of(&mut first.learner, &samples(n, first.batch));
        first.learner.record_gradient_norm().unwrap();
        gradients.iter().map(|(_, gradient)| gradient.norm().double_value(&[]).powi(2)).sum::<f64>().sqrt()
    });
    second.take_over(&first);
    let (found, right) = (second.decide(0).1.mean(GRADIENT_NORM).unwrap(), (norms[0] + norms[1]) / 2.0);
    assert!((found / right - 1.0).abs() < 1e-4 && (norms[0] / norms[1] - 1.0).abs() > 0.01, "{found}, {norms:?}");
    assert_eq!(second.decide(1).1.mean(GRADIENT_NORM), None);
}

#[test]
fn gradient_norms_are_reported_once_and_outlast_a_checkpoint() {
    assert_gradient_norms_are_reported(&Device::Cpu);
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_gradient_norms_are_those_of_the_graphs_replays() {
    assert_gradient_norms_are_reported(&gpu());
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_rows_past_four_gigabytes_are_read() {
    assert_far_rows_are_read(&gpu(), "replay.placement=device");
}

#[test]
#[ignore = "needs a GPU"]
fn gpu_state_moves_to_the_cpu_and_back() {
    let gpu = gpu();
    let [mut first, mut last] = [(); 2].map(|()| Subject::new(&gpu, "sr", &[FOR_BF16]));
    let mut between = Subject::new(&Device::Cpu, "sr", &[FOR_BF16]);
    first.train(0..5);
    between.take_over(&first);
    last.take_over(&between);
    assert!(between.weights() == first.weights() && last.weights() == first.weights());
    assert_tracks(last, between, IN_BF16);
}

/// A GPU multiplies by the whole of a wide layer, where the CPU takes each action's part.
#[test]
#[ignore = "needs a GPU"]
fn gpu_every_form_and_target_tracks_the_cpus() {
    let gpu = gpu();
    for (agent, more) in [
        ("small+mmc+c51", &["learner.n_step=3", "network.dueling=false"][..]),
        ("small+mmc+hl-gauss", &["learner.double_q=true", "learner.advantage_learning=0.5"]),
        ("small+mmc+munchausen", &[]),
        ("small+mmc", &["learner.lambda=0.5"]),
        ("small+mmc+hl-gauss+munchausen", &["learner.lambda=0.5", "learner.intrinsic_gamma=0.9"]),
    ] {
        let subject = |device, sets: &[&str]| {
            let mut subject = Subject::new(device, agent, &[size(NARROW), more, &["learner.precision=float32"], sets]);
            subject.learner.restrict_actions(&Vec::from_iter(0..12)).unwrap();
            subject
        };
        assert_tracks(subject(&gpu, &[]), subject(&Device::Cpu, EAGER), Tolerance { in_step: true, ..IN_FLOAT32 });
    }
}
