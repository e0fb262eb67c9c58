//! The gradients that real updates apply, against those that libtorch's autograd finds for the same losses.

use srex_config::{ConfigKind, built_in_of_kind};
use srex_network::Weights;
use srex_replay::{IntrinsicReturn, NStep, Sample, Step};
use srex_spaces::PIXELS;
use tch::Tensor;

use super::{config, exact_learner, gradients_of, noise, samples};
use crate::check::{movement, relative_error};
use crate::{Device, Learner, STATE_VALUE, TD_ERROR};

const SMALL: &[&str] = &["network.channels=16", "network.features=16", "learner.batch=3", "learner.learning_rate=0.01"];

fn learner(name: &str, sets: &[&str]) -> Learner {
    let mut config = config(name, &[SMALL, sets].concat());
    config.network.tail_channels = config.network.tail_channels.min(8);
    // The gradients of added heads are autograd's already.
    config.heads.clear();
    let mut learner = exact_learner(&config);
    learner.store(0, &noise(1, 64)).unwrap();
    learner.centre_inputs();
    learner
}

/// The weights change with every update, so a backward pass that read one after its step would be found out.
#[test]
fn updates_apply_the_automatic_gradients_for_every_agent() {
    let agents = built_in_of_kind(ConfigKind::Agent).map(|agent| (agent, &[][..]));
    for (agent, sets) in agents.chain([
        ("text", &["learner.n_step=3"][..]),
        ("cpu", &["learner.optimiser=rmsprop", "learner.double_q=true", "network.channels=32"]),
        ("cpu", &["learner.optimiser=rmsprop", "learner.auxiliary_batch=2"]),
        ("sr", &["learner.auxiliary_batch=2"]),
        ("mmc+munchausen", &[]),
        ("cpu+cts", &["learner.optimiser=rmsprop", "learner.intrinsic_gamma=0.9"]),
        // The second window does not reach the end of its input.
        (
            "mmc",
            &["network.encoder=[{frames=3, side=84}, {channels=8, kernel=5, stride=3, padding=1}, \
               {channels=8, kernel=3, stride=2, padding=1}]"],
        ),
    ]) {
        let mut learner = learner(agent, sets);
        // No decision is made here, so the batch's states stand for those acted on.
        learner.buffer.batch.acted_on = learner.buffer.batch.frames.shallow_clone();
        for n in 0..3 {
            let (model, specs) = (learner.model(), learner.model().network.specs());
            let copies =
                model.online.master.0.iter().zip(specs).map(|(it, spec)| it.copy().set_requires_grad(spec.trained));
            let before = Weights(copies.collect());
            let applied = gradients_of(&mut learner, &samples(n, 3));

            let (model, network) = (learner.model(), &learner.model().network);
            let metrics =
                network.gradients(&model.compute, [&before, &model.target.read], &learner.buffer.batch).metrics;
            let trained =
                network.specs().iter().zip(before.0.iter().zip(&model.online.master.0)).filter(|it| it.0.trained);
            for ((name, gradient), (_, (before, after))) in applied.iter().zip(trained) {
                // The SR's loss trains its own head alone.
                let counts =
                    |metric: &String| metric.starts_with("loss/") && (metric == "loss/sr") == name.starts_with("sr");
                let counted: Vec<f64> = network.metrics().iter().map(|metric| f64::from(counts(metric))).collect();
                let loss = metrics.dot(&Tensor::from_slice(&counted));
                let automatic = Tensor::run_backward(&[loss], &[before], true, false).remove(0);
                let error = ((gradient - &automatic).norm() / automatic.norm()).double_value(&[]);
                assert!(error < 1e-10 && before != after, "{agent}, update {n}: {name} is off by {error}");
            }
        }
    }
}

#[test]
fn clipping_scales_all_gradients_by_their_global_norm() {
    let gradients = |limit: f64| {
        let mut learner = learner("sr", &[&format!("learner.max_gradient_norm={limit}")]);
        let all = gradients_of(&mut learner, &samples(0, 3)).into_iter().map(|(_, gradient)| gradient.view([-1]));
        Tensor::cat(&all.collect::<Vec<_>>(), 0)
    };
    let whole = gradients(0.0);
    let norm = whole.norm().double_value(&[]);
    assert!(gradients(2.0 * norm).allclose(&whole, 1e-12, 0.0, false));
    assert!(gradients(norm / 4.0).allclose(&(whole / 4.0), 1e-12, 0.0, false));
}

#[test]
fn adams_first_step_is_as_long_as_its_rate() {
    let mut learner = learner("mmc", &["learner.optimiser=adam", "learner.adam_epsilon=1e-30"]);
    let before = learner.model().weights().unwrap();
    learner.update(&samples(0, 3)).unwrap();
    let moved = movement(&before, &learner.model().weights().unwrap());
    let lengths: Vec<f32> = moved.into_iter().map(f32::abs).filter(|&length| length > 0.0).collect();
    assert!(lengths.len() > 1000 && relative_error(&lengths, &vec![0.01; lengths.len()]) < 1e-5);
}

#[test]
fn an_n_step_target_bootstraps_from_its_last_state_and_the_sr_from_the_next() {
    let losses = |sample: Sample, bootstrap_at_cap: bool| {
        let at_cap = format!("learner.bootstrap_at_cap={bootstrap_at_cap}");
        let sets = ["learner.n_step=3", "learner.gamma=0.5", "learner.tau=0", "learner.td_penalty=squared", &at_cap];
        let mut learner = learner("sr", &sets);
        let q = |rows: &[u32]| learner.model().infer(&learner.pixels(rows).unwrap()).unwrap().q[0].map(f64::from);
        let (taken, best) = (q(&sample.rows[..4])[2], q(&sample.n_step.state).into_iter().fold(f64::MIN, f64::max));
        learner.update(&[sample; 3]).unwrap();
        let pending = learner.decide(&[[0; 4]; 4]).unwrap();
        let (_, metrics) = learner.receive(pending).unwrap();
        ([taken, best], ["loss/td", "loss/sr"].map(|name| metrics.mean(name).unwrap()))
    };
    let first = Sample::of_one_step([1, 2, 3, 4, 5], Step { action: 2, ..Step::default() }, 0.0);
    let (_, [_, sr_of_one_step]) = losses(first, false);
    for (steps, truncated, bootstrap_at_cap, discount) in
        [(3, false, false, 0.125), (2, true, false, 0.0), (2, true, true, 0.25)]
    {
        let n_step = NStep { state: [20, 30, 40, 50], steps, reward: 0.75, last: Step { truncated, ..first.step } };
        let ([taken, best], [td, sr]) = losses(Sample { n_step, ..first }, bootstrap_at_cap);
        assert!((td - (0.75 + discount * best - taken).powi(2)).abs() < 1e-6 && sr == sr_of_one_step, "{steps}");
    }
}

#[test]
fn the_td_target_takes_the_legal_action_that_the_right_network_prefers() {
    // With no weights into q, each network's values are its biases. θ⁻ prefers actions 3, 2, 1 and θ prefers 0, 1, 2.
    // Action 17 is taken, and is worth −1 to θ.
    let target = |set: &str, legal: &[u8]| {
        let sets = ["learner.gamma=1", "learner.tau=0", "learner.td_penalty=squared", set];
        let mut learner = learner("mmc", &sets);
        let mut weights = learner.model().weights().unwrap();
        for (prefix, values) in [("", [9.0, 8.0, 7.0, 6.0]), ("target.", [1.0, 2.0, 3.0, 4.0])] {
            weights.get_mut(&format!("{prefix}q.weight")).unwrap().1.fill(0.0);
            weights.get_mut(&format!("{prefix}q.bias")).unwrap().1[..4].copy_from_slice(&values);
        }
        weights.get_mut("q.bias").unwrap().1[17] = -1.0;
        learner.restore(&weights, &learner.optimiser().unwrap()).unwrap();
        learner.restrict_actions(legal).unwrap();
        learner.update(&[Sample::of_one_step([1; 5], Step { action: 17, ..Step::default() }, 0.0); 3]).unwrap();
        let pending = learner.decide(&[[0; 4]; 4]).unwrap();
        let (decisions, metrics) = learner.receive(pending).unwrap();
        (metrics.mean("loss/td").unwrap().sqrt() - 1.0, decisions.greedy(0))
    };
    let all = Vec::from_iter(0..18);
    let sets = ["learner.double_q=false", "learner.double_q=true", "learner.advantage_learning=0.25"];
    // The last targets are 4 + (−1 − 9) / 4 and 3 + (−1 − 8) / 4.
    assert_eq!(sets.map(|set| target(set, &all)), [(4.0, 0), (1.0, 0), (1.5, 0)]);
    assert_eq!(sets.map(|set| target(set, &[1, 2, 17])), [(3.0, 1), (2.0, 1), (0.75, 1)]);
}

#[test]
fn both_values_bootstrap_from_the_action_that_their_sum_prefers_and_only_the_intrinsic_one_past_the_end() {
    let targets = |terminated: bool| {
        let sets = ["learner.gamma=1", "learner.intrinsic_gamma=0.5", "learner.tau=0.5", "learner.td_penalty=squared"];
        let mut learner = learner("mmc", &sets);
        let mut weights = learner.model().weights().unwrap();
        // Each value alone prefers action 0 or 2, and their sum action 1.
        for (name, values) in [("q", [5.0, 4.0, 0.0]), ("q_intrinsic", [0.0, 6.0, 7.0])] {
            for name in [name.to_owned(), format!("target.{name}")] {
                weights.get_mut(&format!("{name}.weight")).unwrap().1.fill(0.0);
                weights.get_mut(&format!("{name}.bias")).unwrap().1[..3].copy_from_slice(&values);
            }
        }
        learner.restore(&weights, &learner.optimiser().unwrap()).unwrap();
        let intrinsic = Some(IntrinsicReturn { state: [2; 4], reward: 0.25, discount: 0.5 });
        let step = Step { action: 17, terminated, ..Step::default() };
        learner.update(&[Sample { intrinsic, ..Sample::of_one_step([1; 5], step, 10.0) }; 3]).unwrap();
        let pending = learner.decide(&[[0; 4]; 4]).unwrap();
        let (decisions, metrics) = learner.receive(pending).unwrap();
        assert_eq!(decisions.greedy(0), 1);
        ["loss/td", "loss/td_intrinsic"].map(|name| metrics.mean(name).unwrap().sqrt())
    };
    assert_eq!([targets(false), targets(true)], [[7.0, 3.25], [5.0, 3.25]]);
}

/// A learner that may take the actions 1, 2 and 17, and whose layers of these names give them these values in any state.
/// Action 0 would be worth the most.
fn with_values(agent: &str, sets: &[&str], layers: &[(&str, [f32; 3])]) -> Learner {
    let mut learner = learner(agent, sets);
    let mut weights = learner.model().weights().unwrap();
    for (name, values) in layers {
        weights.get_mut(&format!("{name}.weight")).unwrap().1.fill(0.0);
        let biases = &mut weights.get_mut(&format!("{name}.bias")).unwrap().1;
        [biases[1], biases[2], biases[17]] = *values;
        biases[0] = 99.0;
    }
    learner.restore(&weights, &learner.optimiser().unwrap()).unwrap();
    learner.restrict_actions(&[1, 2, 17]).unwrap();
    learner
}

#[test]
fn munchausen_adds_the_log_policy_and_bootstraps_from_the_soft_value() {
    // At a scale of 1, π goes as 16^q. That is ½, ¼ and ¼ for θ⁻, whose soft value is ¾, and ¼, ¼ and ½ for θ, whose is 1.
    let target = |set: &str, scale: f32| {
        let temperature = format!("learner.munchausen_temperature={}", f64::from(scale) / 16f64.ln());
        let sets = ["learner.gamma=0.5", "learner.munchausen=0.5", &temperature, set];
        let values =
            [("q", [0.5, 0.5, 0.75]), ("target.q", [0.5, 0.25, 0.25])].map(|(it, q)| (it, q.map(|q| q * scale)));
        let mut learner = with_values("dqn+munchausen", &sets, &values);
        learner.report_by_sample(vec![TD_ERROR]).unwrap();
        let batch = [Sample::of_one_step([1; 5], Step { action: 17, ..Step::default() }, 0.0); 3];
        0.75 * scale - learner.update(&batch).unwrap().unwrap().wait().unwrap()[0]
    };
    for (set, scale, right) in [
        ("seed=0", 1.0, 0.5 * -0.5 + 0.5 * 0.75),
        ("learner.munchausen_policy=online", 1.0, 0.5 * -0.25 + 0.5 * 0.75),
        // θ chooses action 17, and its soft value is ¼ above that action's.
        ("learner.double_q=true", 1.0, 0.5 * -0.5 + 0.5 * (0.25 + 0.25)),
        // τ ln π is −2, and is clipped.
        ("seed=0", 4.0, -0.5 + 0.5 * 3.0),
    ] {
        assert!((target(set, scale) - right).abs() < 1e-6, "{set} at a scale of {scale}");
    }
}

#[test]
fn a_lambda_return_is_the_whole_target_and_states_are_valued_by_the_legal_action_that_the_sum_prefers() {
    let (game, intrinsic) = (("q", [3.0, 2.0, 1.0]), ("q_intrinsic", [0.0, 2.0, 0.0]));
    let soft =
        ["learner.munchausen=1e-9", &format!("learner.munchausen_temperature={}", 1.0 / 2f64.ln())].map(String::from);
    for (sets, layers, right) in [
        (&[][..], &[game][..], 3.0),
        (&["learner.intrinsic_gamma=0.5"], &[game, intrinsic], 2.0),
        (&[&*soft[0], &*soft[1]], &[game], 14f32.log2()),
    ] {
        let mut learner = with_values("mmc", &[&["learner.lambda=0.5", "learner.tau=0.25"], sets].concat(), layers);
        learner.report_by_sample(vec![TD_ERROR, STATE_VALUE]).unwrap();
        let pending = learner.decide(&[[0; 4]; 4]).unwrap();
        let acted_on = learner.receive(pending).unwrap().0.output(STATE_VALUE, 0)[0];
        let sample = Sample::of_one_step([1; 5], Step { action: 17, game_reward: 1.0, ..Step::default() }, 10.0);
        let batch = [Sample { lambda_return: 4.0, mc_discount: 0.5, ..sample }; 3];
        let reported = learner.update(&batch).unwrap().unwrap().wait().unwrap();
        // The target is ¾·4 + ¼ (10 + ½·4) = 6, against q = 1.
        let errors = [reported[0] + 5.0, reported[3] - right, acted_on - right];
        assert!(errors.iter().all(|error| error.abs() < 1e-6), "{sets:?}: {errors:?}");
    }
}

#[test]
fn the_small_encoder_is_centred_once_on_the_frames_stored() {
    let mut learner = Learner::new(&config("cpu+mmc", &["learner.batch=3"]), &Device::Cpu).unwrap();
    let striped = (0..PIXELS).map(|pixel| 40 * (pixel % 2) as u8);
    learner.store(0, &striped.chain([100; PIXELS]).collect::<Vec<u8>>()).unwrap();
    for _ in 0..2 {
        learner.decide(&[[0; 4]; 4]).unwrap();
        let weights = learner.model().weights().unwrap();
        assert!(["input.mean", "target.input.mean"].iter().all(|name| weights[*name].1 == [60.0; PIXELS / 4]));
        learner.store(2, &[255; PIXELS]).unwrap();
        learner.restore(&weights, &learner.optimiser().unwrap()).unwrap();
    }
}
