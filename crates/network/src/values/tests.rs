use std::f64::consts::LN_2;

use srex_config::Config;
use tch::Tensor;

use super::{ActionValues, build};
use crate::losses::TdTarget;

fn form(name: &str, sets: &str) -> anyhow::Result<Box<dyn ActionValues>> {
    let sets = Vec::from_iter(sets.split(' ').map(|set| format!("values.{name}.{set}")));
    Ok(build(&Config::resolve(&[name.to_owned()], &sets)?)?.unwrap())
}

/// For samples with these rewards and discounts, whose outputs give these probabilities: q of the action taken, the
/// penalties, and the distributions that are learned. The gradient must be autograd's.
fn learn(form: &dyn ActionValues, [taken, next]: [&[f64]; 2], returns: [&[f64]; 2]) -> (f64, Tensor, Tensor) {
    let [reward, discount] = &returns.map(Tensor::from_slice);
    // A constant in the logits changes no probability.
    let [logits, next] = [taken, next].map(|it| Tensor::from_slice(it).log().repeat([reward.size()[0], 1]) + 3.0);
    let target = TdTarget { reward, discount, mc_return: reward, mc_discount: discount, tau: 0.0 };
    let [penalties, gradient] = form.penalty_and_gradient(&logits, &next, &target);
    let leaf = logits.detach().set_requires_grad(true);
    let automatic = Tensor::run_backward(&[form.penalty(&leaf, &next, &target).sum(None)], &[&leaf], false, false);
    assert_close(&gradient, automatic[0].copy());
    (form.q(&logits.unsqueeze(1)).double_value(&[0, 0]), penalties, Tensor::from_slice(taken) - gradient)
}

#[track_caller]
fn assert_close(found: &Tensor, right: Tensor) {
    assert!(found.size() == right.size() && found.allclose(&right, 0.0, 1e-6, false), "{found} is not {right}");
}

#[test]
fn c51_moves_the_atoms_and_shares_each_between_its_neighbours() {
    let c51 = form("c51", "atoms=3 min=-2 max=2").unwrap();
    // The atoms −2, 0 and 2 go to 0, 1 and 2 in row 0, past the top in row 1, and all to −½ in the terminal row 2.
    let (q, penalties, learned) =
        learn(&*c51, [&[0.5, 0.25, 0.25], &[0.25, 0.25, 0.5]], [&[1.0, 9.0, -0.5], &[0.5, 0.5, 0.0]]);
    assert_close(&learned, Tensor::from_slice2(&[[0.0, 0.375, 0.625], [0.0, 0.0, 1.0], [0.25, 0.75, 0.0]]));
    assert_close(&penalties, Tensor::from_slice(&[2.0, 2.0, 1.75]) * LN_2);
    assert!((q + 0.5).abs() < 1e-12 && c51.penalty_is_the_error());
}

#[test]
fn hl_gauss_learns_the_normal_distributions_mass_in_each_bin() {
    let hl_gauss = form("hl-gauss", "bins=4 min=-4 max=4 sigma=1").unwrap();
    // The centres are −3, −1, 1 and 3, so the next state is worth 1¼. Row 0's target is 2, and row 1's is moved to 4.
    let (q, penalties, learned) =
        learn(&*hl_gauss, [&[0.5, 0.25, 0.125, 0.125], &[0.125, 0.125, 0.25, 0.5]], [&[1.375, 100.0], &[0.5, 0.0]]);
    // σ is 2. From a table of the normal distribution, the masses between 4, 3, 2, 1 and 0 deviations from the mean:
    let [fourth, third, second, first] = [0.00131823, 0.02140023, 0.13590512, 0.34134475];
    let masses = Tensor::from_slice2(&[[third, second, first, first], [fourth, third, second, first]]);
    let right = masses / Tensor::from_slice2(&[[0.83999485], [0.49996833]]);
    assert_close(&penalties, right.mv(&Tensor::from_slice(&[1.0, 2.0, 3.0, 3.0])) * LN_2);
    assert_close(&learned, right);
    assert!((q + 1.25).abs() < 1e-12);
}

#[test]
fn a_support_that_is_no_range_is_refused() {
    for (name, sets, words) in [
        ("c51", "atoms=1", "values.c51.atoms is 1"),
        ("c51", "min=10", "Raise max"),
        ("hl-gauss", "max=nan", "values.hl-gauss.max is NaN"),
        ("hl-gauss", "sigma=0", "values.hl-gauss.sigma is 0"),
    ] {
        assert!(form(name, sets).err().unwrap().to_string().contains(words), "{sets}");
    }
}
