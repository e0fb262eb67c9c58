use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_compute::{Compute, Device, FrameBatch, Kernels, Options, to_vec};
use srex_config::{Config, ConfigKind, built_in_of_kind};
use srex_replay::{Sample, Step};
use srex_spaces::shape::ACTIONS;
use tch::{Kind, Tensor};

use crate::autograd::WeightedHead;
use crate::*;

fn cpu(compute_dtype: Kind, kernels: Kernels) -> Compute {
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
        values.to_kind(if spec.in_compute_dtype { compute.compute_dtype() } else { compute.master_dtype() })
    };
    Weights(network.specs().iter().map(draw).collect())
}

fn batch(network: &Network, dtype: Kind) -> Batch {
    let store =
        (Tensor::arange(7 * 84 * 84, tch::kind::DOUBLE_CPU).square().sin() * 127.0 + 128.0).to_kind(Kind::Uint8);
    let rows = Tensor::from_slice2(&[[0i64, 1, 2, 3, 4], [6, 6, 6, 5, 2], [3, 1, 4, 0, 6]]);
    let sample = |(game_reward, bonus, terminated, mc_return)| {
        Sample::of_one_step([0; 5], Step { game_reward, bonus, terminated, ..Step::default() }, mc_return)
    };
    let samples = [(0.0, 0.5, false, 30.0), (-1.0, 0.0, true, -1.0), (0.0, 0.0, false, 0.2)].map(sample);
    let columns =
        network.columns().iter().map(|column| Tensor::from_slice(&samples.each_ref().map(column)).to_kind(dtype));
    let action = Tensor::from_slice(&[3i64, 17, 3]).one_hot(ACTIONS).to_kind(dtype);
    Batch::new(FrameBatch::new(store.view([7, 84, 84]), rows), Batch::NEXT_STATE, action, columns.collect())
}

/// The metrics and the gradients of one pass, in float64.
fn learn(network: &Network, compute: &Compute, online: &Weights) -> (Tensor, Vec<(ParamId, Tensor)>) {
    let pass =
        network.gradients(compute, [online, &weights(network, compute, 2)], &batch(network, compute.master_dtype()));
    let gradients = pass.of_parameters.into_iter().map(|(id, gradient)| (id, gradient.to_kind(Kind::Double)));
    (pass.metrics.to_kind(Kind::Double), gradients.collect())
}

fn relative_error(found: &Tensor, right: &Tensor) -> f64 {
    ((found - right).norm() / right.norm()).double_value(&[])
}

const NARROW: &[&str] = &["network.channels=16", "network.features=16"];

/// Encoders that have no name, each with whether distinct patches serve it.
const LISTS: [(&str, bool); 3] = [
    (
        "network.encoder=[{frames=3, side=42}, {channels=16, kernel=4, stride=2}, {channels=16, kernel=3, stride=2}]",
        true,
    ),
    ("network.encoder=[{frames=1, side=84}, {channels=16, kernel=6, stride=6}]", true),
    ("network.encoder=[{frames=2, side=84}, {channels=16, kernel=7, stride=5, padding=1}]", false),
];

#[test]
fn distinct_patches_serve_any_list_that_they_can() {
    let compute = cpu(Kind::Float, Kernels::Fused);
    for (list, has_patches) in LISTS {
        let (config, mut builder) = (Config::resolve(&[], &[list.to_owned()]).unwrap(), Builder::default());
        let encoder = crate::encoder::Encoder::new(&mut builder, &config);
        let network = network("mmc", &[list]);
        let states = encoder.input(&compute, &weights(&network, &compute, 1), &batch(&network, Kind::Float).frames, 0);
        assert_eq!(matches!(states, crate::trunk::States::Patches(_)), has_patches && compute.has_patch_kernels());
    }
}

/// The value is the mean of three numbers, and has the scalar form's loss.
struct MeanOfThree;

impl ActionValues for MeanOfThree {
    fn width(&self) -> i64 {
        3
    }

    fn q(&self, outputs: &Tensor) -> Tensor {
        outputs.mean_dim(2, false, None)
    }

    fn penalty(&self, taken: &Tensor, next: &Tensor, target: &TdTarget) -> Tensor {
        let [taken, target] = [taken, &target.of(next)].map(|numbers| numbers.mean_dim(1, false, None));
        taken.huber_loss(&target, tch::Reduction::None, 1.0)
    }
}

#[test]
fn a_form_with_only_a_penalty_learns_as_the_fused_one_does_under_every_kind_of_target() {
    let compute = cpu(Kind::Double, Kernels::Plain);
    let all =
        ["network.dueling=true", "learner.double_q=true", "learner.advantage_learning=0.5", "learner.td_weight=3"];
    let soft = ["learner.munchausen=0.9", "learner.intrinsic_gamma=0.9"];
    let lambda = ["learner.lambda=0.5", "learner.munchausen=0.9", "learner.munchausen_policy=online"];
    for sets in [&[][..], &all, &["learner.intrinsic_gamma=0.9"], &soft, &lambda] {
        let sets = Vec::from_iter(NARROW.iter().chain(sets).map(|set| set.to_string()));
        let config = Config::resolve(&["mmc".to_owned()], &sets).unwrap();
        let [scalar, wide] =
            [None, Some(Box::new(MeanOfThree) as _)].map(|it| Network::with_values(&config, it).unwrap());
        let is_head = |k: usize| wide.specs()[k].name.starts_with('q');
        let thirds = |tensor: &Tensor| tensor.unflatten(0, [-1, 3]);
        let of_wide = [1, 2].map(|seed| weights(&wide, &compute, seed));
        let mean = |(k, it): (usize, &Tensor)| if is_head(k) { thirds(it).mean_dim(1, false, None) } else { it.copy() };
        let of_scalar = of_wide.each_ref().map(|it| Weights(it.0.iter().enumerate().map(mean).collect()));
        let [right, found] = [(&scalar, &of_scalar), (&wide, &of_wide)].map(|(network, weights)| {
            let mut batch = batch(network, Kind::Double);
            // Only the odd actions are legal.
            batch.action_mask = (sets.len() > 3).then(|| Tensor::from_slice(&[f64::NEG_INFINITY, 0.0].repeat(9)));
            network.gradients(&compute, weights.each_ref(), &batch)
        });
        assert!(relative_error(&found.metrics, &right.metrics) < 1e-12);
        assert!(relative_error(&found.by_sample[TD_ERROR], &right.by_sample[TD_ERROR]) < 1e-12);
        for ((id, found), (_, right)) in found.of_parameters.iter().zip(&right.of_parameters) {
            let found = if is_head(id.0) { thirds(found).sum_dim_intlist(1, false, None) } else { found.copy() };
            assert!(relative_error(&found, right) < 1e-10, "{sets:?}: {}", wide.specs()[id.0].name);
        }
    }
}

/// Names the action from φ(s) and φ(s′), and so passes through the encoder twice.
struct InverseDynamics(Linear);

impl InverseDynamics {
    fn loss_of(&self, weights: &Weights, features: [Tensor; 2], action: &Tensor) -> Tensor {
        -(self.0.forward(weights, &Tensor::cat(&features, 1)).log_softmax(1, None) * action).mean(None)
    }
}

impl Head for InverseDynamics {
    fn loss(&self, input: &HeadInput) -> Tensor {
        self.loss_of(
            &input.online,
            [Batch::STATE, Batch::NEXT_STATE].map(|state| input.phi(state)),
            &input.batch.action,
        )
    }
}

#[test]
fn a_head_with_only_a_loss_trains_itself_and_the_encoder() {
    let (compute, mut network) = (cpu(Kind::Double, Kernels::Plain), network("sr", NARROW));
    let (_, without) = learn(&network, &compute, &weights(&network, &compute, 1));
    let mut layer = None;
    let head = WeightedHead::new(&mut network.declared, "inverse", 50.0, |builder| {
        Ok(Box::new(InverseDynamics(*layer.insert(Linear::new(builder, "inverse", [32, ACTIONS])))))
    });
    network.heads.push(Box::new(vec![head.unwrap()]));
    let online = weights(&network, &compute, 1);
    let (metrics, with) = learn(&network, &compute, &online);

    let (online, mut batch) =
        (Weights(online.0.iter().map(|it| it.set_requires_grad(true)).collect()), batch(&network, Kind::Double));
    let phi = network.features(&compute, &online, &batch.frames, false).phi;
    batch.frames.rows = batch.frames.rows.narrow(1, 1, 4);
    let phi_next = network.features(&compute, &online, &batch.frames, false).phi;
    let loss = InverseDynamics(layer.unwrap()).loss_of(&online, [phi, phi_next], &batch.action) * 50.0;
    assert_eq!(network.metrics().last().unwrap(), "loss/inverse");
    assert!(relative_error(&metrics.get(-1), &loss) < 1e-12);
    let of_head = Tensor::run_backward(&[loss], &online.0, false, false);
    assert_eq!((with.len(), of_head.iter().filter(|gradient| gradient.defined()).count()), (without.len() + 2, 10));
    for (id, gradient) in with {
        let terms = [without.get(id.0).map(|(_, gradient)| gradient), Some(&of_head[id.0]).filter(|it| it.defined())];
        let right = terms.into_iter().flatten().fold(gradient.zeros_like(), |sum, term| sum + term);
        assert!(relative_error(&gradient, &right) < 1e-10, "{}", network.specs()[id.0].name);
    }
}

#[test]
fn fused_passes_track_the_plain_one_for_every_agent() {
    let agents = built_in_of_kind(ConfigKind::Agent).chain(["cpu+cts", "cpu+sr-cells"]);
    let lists = LISTS.map(|(list, _)| ("mmc", list));
    for (agent, set) in
        agents.map(|it| (it, "learner.auxiliary_batch=0")).chain([("cpu", "learner.auxiliary_batch=2")]).chain(lists)
    {
        let network = network(agent, &[NARROW, &[set]].concat());
        let pass = |compute_dtype, kernels| {
            let compute = cpu(compute_dtype, kernels);
            learn(&network, &compute, &weights(&network, &compute, 1))
        };
        // Rounding to bf16 moves units across ReLU's corner, so only the twin that rounds alike has the same gradients.
        for (compute_dtype, twin, tolerance) in
            [(Kind::Float, Kind::Double, 1e-3), (Kind::BFloat16, Kind::BFloat16, 0.02)]
        {
            let (right_metrics, right_gradients) = pass(twin, Kernels::Plain);
            let (metrics, gradients) = pass(compute_dtype, Kernels::Fused);
            assert!(metrics.allclose(&right_metrics, tolerance / 10.0, 1e-7, false), "{agent} in {compute_dtype:?}");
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
    // Two convolutions, the mean frame, the dense layer, the layer norm and the dueling head.
    assert_eq!(count("cpu+cts"), 1168 + 4640 + 1764 + 295_168 + 512 + 4883);
    // The decoder's three layers, and no SR head.
    assert_eq!(count("cpu+sr-cells"), count("cpu+cts") + 16_448 + 1216 + 114_660);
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
        assert_eq!(
            to_vec(
                &network.infer(&compute, [&online, &target], &batch(&network, Kind::Float).frames, None, true).bonus
            ),
            [bonus; 3]
        );
    }
}
