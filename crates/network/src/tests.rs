use std::cell::RefCell;

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_compute::{Compute, Device, Frames, Kernels, Options, to_vec};
use srex_config::Config;
use srex_spaces::shape::ACTIONS;
use tch::{Kind, Tensor};

use crate::params::Init;
use crate::*;

pub fn cpu(compute_dtype: Kind, kernels: Kernels) -> Compute {
    Compute::new(&Device::Cpu, Options { compute_dtype, kernels, graph: false, deterministic: true, threads: 1 })
        .unwrap()
}

fn network(agent: &str, sets: &[&str]) -> Network {
    let sets: Vec<String> = sets.iter().map(|set| set.to_string()).collect();
    Network::new(&Config::resolve(&[agent.to_owned()], &sets).unwrap()).unwrap()
}

/// First values, but with biases that are not 0.
fn weights(network: &Network, compute: &Compute, seed: u64) -> Weights {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let draw = |spec: &Spec| {
        let init = if spec.name.ends_with("bias") { Init::Uniform(0.05) } else { spec.init };
        let values = spec.arrange(&Spec { init, ..spec.clone() }.draw(&mut rng));
        values.to_kind(if spec.compute_dtype { compute.compute_dtype() } else { compute.master_dtype() })
    };
    Weights(network.specs().iter().map(draw).collect())
}

fn batch(wide: Kind) -> Batch {
    let store =
        (Tensor::arange(7 * 84 * 84, tch::kind::DOUBLE_CPU).square().sin() * 127.0 + 128.0).to_kind(Kind::Uint8);
    let rows = Tensor::from_slice2(&[[0i64, 1, 2, 3, 4], [6, 6, 6, 5, 2], [3, 1, 4, 0, 6]]);
    let columns = [[0.5, -1.0, 0.0], [0.9, 0.0, 0.9], [30.0, -1.0, 0.2]];
    let [reward, discount, mc_return] = columns.map(|column| Tensor::from_slice(&column).to_kind(wide));
    let action = Tensor::from_slice(&[3i64, 17, 3]).one_hot(ACTIONS).to_kind(wide);
    Batch { frames: Frames { store: store.view([7, 84, 84]), rows }, action, reward, discount, mc_return }
}

/// The statistics, and the gradients that the pass hands over.
fn learn(network: &Network, compute: &Compute, online: &Weights) -> (Tensor, Vec<(ParamId, Tensor)>) {
    let gradients = RefCell::new(Vec::new());
    let keep = |id, gradient: &Tensor| gradients.borrow_mut().push((id, gradient.to_kind(Kind::Double)));
    let statistics =
        network.learn(compute, [online, &weights(network, compute, 2)], &batch(compute.master_dtype()), &keep);
    (statistics, gradients.into_inner())
}

fn relative_error(found: &Tensor, right: &Tensor) -> f64 {
    ((found - right).norm() / right.norm()).double_value(&[])
}

const NARROW: &[&str] = &["network.channels=16", "network.features=16"];
const AGENTS: &[&str] = &["sr", "sr-l1", "mmc", "mmc-l1", "no-recons", "no-sr", "dqn", "text", "rnd"];

#[test]
fn gradients_equal_the_automatic_ones_for_every_agent() {
    let compute = cpu(Kind::Double, Kernels::Plain);
    for agent in AGENTS {
        let network = network(agent, &[NARROW, &["network.tail_channels=8"][..usize::from(*agent == "text")]].concat());
        let mut online = weights(&network, &compute, 1);
        let trained: Vec<usize> = (0..online.0.len()).filter(|&k| network.specs()[k].trained).collect();
        trained.iter().for_each(|&k| online.0[k] = online.0[k].set_requires_grad(true));
        let (statistics, mut gradients) = learn(&network, &compute, &online);
        gradients.sort_by_key(|(id, _)| id.0);
        assert_eq!(gradients.iter().map(|(id, _)| id.0).collect::<Vec<_>>(), trained, "{agent}");
        for (id, gradient) in gradients {
            // The SR's loss trains its own head alone.
            let name = &network.specs()[id.0].name;
            let counted = if name.starts_with("sr") { [0.0, 1.0, 0.0, 0.0, 0.0] } else { [1.0, 0.0, 1.0, 1.0, 0.0] };
            let loss = statistics.dot(&Tensor::from_slice(&counted));
            let automatic = Tensor::run_backward(&[loss], &[&online[id]], true, false).remove(0);
            assert!(relative_error(&gradient, &automatic) < 1e-10, "{agent}: {name}");
        }
    }
}

#[test]
fn fused_passes_track_the_plain_one_for_every_agent() {
    for agent in AGENTS {
        let network = network(agent, NARROW);
        let pass = |compute_dtype, kernels| {
            let compute = cpu(compute_dtype, kernels);
            learn(&network, &compute, &weights(&network, &compute, 1))
        };
        // Rounding to bf16 moves units across ReLU's corner, so only the twin that rounds alike has the same gradients.
        for (compute_dtype, twin, tolerance) in
            [(Kind::Float, Kind::Double, 1e-3), (Kind::BFloat16, Kind::BFloat16, 0.02)]
        {
            let (right_statistics, right_gradients) = pass(twin, Kernels::Plain);
            let (statistics, gradients) = pass(compute_dtype, Kernels::Fused);
            let [statistics, right_statistics] = [statistics, right_statistics].map(|all| all.to_kind(Kind::Double));
            assert!(
                statistics.allclose(&right_statistics, tolerance / 10.0, 1e-7, false),
                "{agent} in {compute_dtype:?}"
            );
            for ((id, gradient), (_, right)) in gradients.iter().zip(&right_gradients) {
                let (name, error) = (&network.specs()[id.0].name, relative_error(gradient, right));
                assert!(error < tolerance, "{agent} in {compute_dtype:?}: {name} is off by {error}");
            }
        }
    }
}

#[test]
fn agents_have_only_the_heads_that_they_use() {
    let count = |agent| network(agent, &[]).specs().iter().map(Spec::count).sum::<usize>();
    let (encoder_and_q, successor) = (6_877_394, 4_197_376);
    assert_eq!(count("sr"), 22_020_920);
    assert_eq!(count("mmc"), encoder_and_q);
    assert_eq!(count("no-recons"), encoder_and_q + successor);
    assert_eq!(count("no-sr"), 22_020_920 - successor);
    assert_eq!(count("dqn"), 1_693_362);
}

#[test]
fn weights_start_within_their_bounds_and_survive_rearranging() {
    let (network, mut rng) = (network("sr", &["network.features=64"]), Xoshiro256PlusPlus::seed_from_u64(0));
    let xavier = |fans: f64| (6.0 / fans).sqrt();
    let bounds =
        [("conv1", xavier(68.0 * 36.0)), ("sr1", xavier(192.0)), ("mix", 0.1), ("deconv2", xavier(128.0 * 36.0))];
    for (layer, bound) in bounds {
        let spec = network.specs().iter().find(|spec| spec.name == format!("{layer}.weight")).unwrap();
        let values = spec.draw(&mut rng);
        assert!((0.99..=1.0001).contains(&(values.abs().max().double_value(&[]) / bound)), "{layer}");
        assert_eq!(spec.unarrange(&spec.arrange(&values)), values);
    }
}

#[test]
fn the_bonus_takes_the_norm_of_the_features_and_is_finite_at_zero() {
    let compute = cpu(Kind::Float, Kernels::Fused);
    for (agent, psi, bonus) in
        [("sr", 2.0, 1.0 / 8.0), ("sr-l1", 2.0, 1.0 / 32.0), ("sr", 0.0, 1e6), ("no-sr", 0.0, 0.0)]
    {
        let network = network(agent, NARROW);
        let constant =
            |(spec, tensor): (&Spec, &Tensor)| tensor.full_like(if spec.name == "sr2.bias" { psi } else { 0.0 });
        let online = weights(&network, &compute, 1);
        let target = Weights(network.specs().iter().zip(&online.0).map(constant).collect());
        assert_eq!(to_vec(&network.infer(&compute, &online, &target, &batch(Kind::Float).frames).bonus), [bonus; 3]);
    }
}
