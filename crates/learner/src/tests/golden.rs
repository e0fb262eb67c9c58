//! Three updates of the full network in float64, against those of `scripts/lib/srex_torch_update.py golden`.

use serde_json::Value;
use srex_compute::FrameBatch;
use srex_replay::{NStep, Sample, Step};
use tch::Tensor;

use super::{config, exact_learner, gradients_of, noise, uniform};
use crate::params::overwrite;

#[track_caller]
fn assert_close(found: f64, golden: &Value, what: &str) {
    let golden = golden.as_f64().unwrap();
    assert!((found / golden - 1.0).abs() < 1e-8, "{what} is {found}, not {golden}");
}

#[test]
fn three_updates_match_to_eight_digits() {
    let golden: Value = serde_json::from_str(include_str!("update-golden.json")).unwrap();
    let config = config("thesis", &["learner.batch=4", "learner.learning_rate=0.01"]);
    let mut learner = exact_learner(&config);

    let model = learner.model();
    let shapes = golden["shapes"].as_object().unwrap();
    assert_eq!(shapes.len(), model.network.specs().len());
    for (k, (spec, (name, shape))) in model.network.specs().iter().zip(shapes).enumerate() {
        assert_eq!((&spec.name, &Value::from(spec.shape.clone())), (name, shape));
        for (params, stream) in [(&model.online, k), (&model.target, 100 + k)] {
            let values: Vec<f64> = (0..spec.count()).map(|i| (uniform(stream as u64, i) - 0.5) * 0.06).collect();
            overwrite(&params.master.0[k], &spec.arrange(&Tensor::from_slice(&values).view(&spec.shape[..])));
        }
    }
    let fact = |name: &str, row: usize| golden["batch"][name][row].as_f64().unwrap();
    let samples = [0, 1, 2, 3].map(|row| {
        let step = Step { action: fact("action", row) as u8, terminated: fact("alive", row) == 0.0, ..Step::default() };
        let sample = Sample::of_one_step(std::array::from_fn(|k| (5 * row + k) as u32), step, fact("mc_return", row));
        Sample { n_step: NStep { reward: fact("reward", row), ..sample.n_step }, ..sample }
    });

    let updates = golden["updates"].as_array().unwrap();
    assert_eq!(updates.len(), 3);
    for (n, update) in updates.iter().enumerate() {
        let pixels = noise(200 + n as u64, 20);
        let rows = Tensor::arange(20, tch::kind::INT64_CPU).view([4, 5]);
        let bonus = learner
            .model()
            .infer_frames(&FrameBatch::new(Tensor::from_slice(&pixels).view([20, 84, 84]), rows), true)
            .bonus;
        (0..4).for_each(|row| assert_close(bonus.double_value(&[row as i64]), &update["bonus"][row], "the bonus"));

        learner.store(0, &pixels).unwrap();
        let _ = learner.metric_sums.zero_();
        for (name, gradient) in gradients_of(&mut learner, &samples) {
            assert_close(gradient.norm().double_value(&[]), &update["gradient_norms"][&name], &name);
        }
        for name in ["td", "sr", "recons"] {
            let place = learner.model().network.metrics().iter().position(|it| *it == format!("loss/{name}")).unwrap();
            assert_close(learner.metric_sums.double_value(&[place as i64]), &update["weighted_losses"][name], name);
        }
    }
}
