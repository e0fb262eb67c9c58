//! Each rule on made-up decisions, in which the agent's greedy action is 17.

use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_config::Config;
use srex_learner::{Decisions, Metrics};
use srex_spaces::ACTIONS;

use super::{Choice, build};

const STEPS: usize = 400_000;

/// The actions at this ε, and the share of them that options took. Option k prefers action k, unless it terminates.
fn play(name: &str, epsilon: f64, terminates: [bool; 2]) -> (Vec<u8>, f64) {
    let values =
        |best: usize, value: f32| std::array::from_fn::<_, ACTIONS, _>(|k| if k == best { value } else { -1.0 });
    let options = [0, 1].map(|option| values(option, if terminates[option] { -0.5 } else { 0.5 }));
    let outputs = [("eigenoptions/eigenvectors".into(), vec![0.0]), ("eigenoptions/q".into(), options.concat())].into();
    let decisions =
        &Decisions { q: vec![values(17, 1.0)], bonus: vec![0.0], outputs, legal_actions: (0..18).collect() };
    let mut rule = build(&Config::resolve(&[name.to_owned()], &[]).unwrap()).unwrap();
    let (rng, metrics) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), &mut Metrics::default());
    let actions = (0..STEPS).map(|_| rule.act(Choice { decisions, env: 0, epsilon, rng, metrics }).index()).collect();
    (actions, metrics.mean("actor/option_share").unwrap())
}

#[test]
fn ez_holds_its_random_actions_for_heavy_tailed_lengths() {
    let (actions, share) = play("ez", 0.1, [false; 2]);
    let holds: Vec<usize> = actions.chunk_by(|a, b| a == b).filter(|run| run[0] != 17).map(<[u8]>::len).collect();
    let chance = |steps: usize| holds.iter().filter(|&&hold| hold == steps).count() as f64 / holds.len() as f64;
    // P(n) is 0.608 / n², so the mean hold is 5.95 steps, and 40% of all steps are held.
    assert!((chance(1) - 0.608).abs() < 0.015 && (chance(2) - 0.152).abs() < 0.01, "{} {}", chance(1), chance(2));
    assert!((share - 0.4).abs() < 0.08 && holds.iter().any(|&hold| hold > 500), "{share}");
}

#[test]
fn an_option_is_followed_for_about_thirty_steps_unless_it_terminates() {
    let (actions, share) = play("eigenoptions", 0.05, [false, true]);
    let chance = |action: u8| actions.iter().filter(|&&taken| taken == action).count() as f64 / STEPS as f64;
    // One starts with the chance 0.045, also straight after another, and each stops with the chance 0.03.
    let expected = 0.045 / (1.0 - 0.97 * (1.0 - 0.045));
    assert!((share - expected).abs() < 0.01 && (chance(0) - 0.95 * share).abs() < 0.005, "{share}");
    assert!((chance(1) - 0.05 / 18.0).abs() < 0.001 && play("eigenoptions", 0.05, [true; 2]).1 == 0.0);
}
