//! Three updates of the full network in float64, against those of a PyTorch implementation.

use serde_json::Value;
use srex_compute::{Compute, Frames, Kernels, Options};
use srex_replay::Sample;
use tch::{Kind, Tensor};

use super::{config, noise, uniform};
use crate::params::overwrite;
use crate::{Device, Learner};

#[track_caller]
fn assert_close(found: f64, golden: &Value, what: &str) {
    let golden = golden.as_f64().unwrap();
    assert!((found / golden - 1.0).abs() < 1e-8, "{what} is {found}, not {golden}");
}

#[test]
fn three_updates_match_to_eight_digits() {
    let golden: Value = serde_json::from_str(include_str!("update-golden.json")).unwrap();
    let options =
        Options { compute_dtype: Kind::Double, kernels: Kernels::Plain, graph: false, deterministic: true, threads: 2 };
    let config = config("thesis", &["learner.batch=4", "learner.learning_rate=0.01"]);
    let mut learner = Learner::on(&config, Compute::new(&Device::Cpu, options).unwrap()).unwrap();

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
    let samples = [0, 1, 2, 3].map(|row| Sample {
        rows: std::array::from_fn(|k| (5 * row + k) as u32),
        action: fact("action", row) as u8,
        reward: fact("reward", row),
        not_terminal: fact("alive", row) == 1.0,
        mc_return: fact("mc_return", row),
    });

    let updates = golden["updates"].as_array().unwrap();
    assert_eq!(updates.len(), 3);
    for (n, update) in updates.iter().enumerate() {
        let pixels = noise(200 + n as u64, 20);
        let rows = Tensor::arange(20, tch::kind::INT64_CPU).view([4, 5]);
        let bonus =
            learner.model().infer_frames(&Frames { store: Tensor::from_slice(&pixels).view([20, 84, 84]), rows }).bonus;
        (0..4).for_each(|row| assert_close(bonus.double_value(&[row as i64]), &update["bonus"][row], "the bonus"));

        let before: Vec<Tensor> = learner.average(0).map(|(_, mean)| mean * 0.95).collect();
        learner.store(0, &pixels).unwrap();
        learner.update(&samples).unwrap();
        for (loss, name) in learner.take_totals().into_iter().zip(["td", "sr", "recons"]) {
            assert_close(loss, &update["weighted_losses"][name], name);
        }
        // RMSProp's mean is 0.95 m + 0.05 g, which gives the gradient back.
        for ((spec, mean), before) in learner.average(0).zip(before) {
            assert_close(
                (mean - before).norm().double_value(&[]) / 0.05,
                &update["gradient_norms"][&spec.name],
                &spec.name,
            );
        }
    }
}
