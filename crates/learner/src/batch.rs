//! Samples of the replay, as the tensors that an update reads.

use srex_compute::{Compute, upload_with};
use srex_config::Config;
use srex_network::Batch;
use srex_replay::{Row, Sample};
use srex_spaces::{ACTIONS, STACK};
use tch::kind::Element;
use tch::{Kind, Tensor};

use crate::store::Store;

/// The numbers of a sample beside its action.
const COLUMNS: usize = 8;

/// A batch whose tensors stay where they are, as a CUDA graph needs.
pub struct BatchBuffer {
    pub batch: Batch,
    /// What the batch's numbers are views of, so that one copy fills them: the one-hot actions, then each column.
    numbers: Tensor,
    /// The batch's size, rounded up so that each column is aligned for the kernels.
    stride: usize,
    /// γ to each power up to n.
    discounts: Vec<f64>,
}

impl BatchBuffer {
    pub fn new(compute: &Compute, store: &Store, config: &Config) -> BatchBuffer {
        let (size, stride) = (config.learner.batch, config.learner.batch.next_multiple_of(4));
        let numbers =
            Tensor::zeros([(stride * (ACTIONS + COLUMNS)) as i64], (compute.master_dtype(), compute.device()));
        let [
            game_reward,
            intrinsic_reward,
            discount,
            n_step_reward,
            n_step_discount,
            mc_return,
            n_step_bonus,
            bonus_discount,
        ] = std::array::from_fn::<_, COLUMNS, _>(|k| numbers.narrow(0, (stride * (ACTIONS + k)) as i64, size as i64));
        let is_next = config.learner.n_step == 1 && config.intrinsic_gamma().is_none();
        let bootstrap_state = if is_next { Batch::NEXT_STATE } else { STACK as i64 + 1 };
        let batch = Batch {
            frames: store.window(compute, size, bootstrap_state as usize + STACK),
            bootstrap_state,
            action: numbers.narrow(0, 0, (size * ACTIONS) as i64).view([size as i64, -1]),
            game_reward,
            intrinsic_reward,
            discount,
            n_step_reward,
            n_step_discount,
            mc_return,
            n_step_bonus,
            bonus_discount,
            action_mask: None,
        };
        let discounts = (0..=config.learner.n_step).map(|steps| config.learner.gamma.powi(steps.into())).collect();
        BatchBuffer { batch, numbers, stride, discounts }
    }

    /// Fills the batch, after the work already queued.
    pub fn upload(&self, store: &Store, samples: &[Sample]) {
        assert_eq!(samples.len() as i64, self.batch.action.size()[0]);
        let mut rows: Vec<Row> = Vec::with_capacity(self.batch.frames.rows.numel());
        for sample in samples {
            rows.extend(sample.rows);
            if self.batch.bootstrap_state != Batch::NEXT_STATE {
                rows.extend(sample.intrinsic.map_or(sample.n_step.state, |intrinsic| intrinsic.state));
            }
        }
        store.show(&self.batch.frames, &rows);
        match self.numbers.kind() {
            Kind::Double => self.upload_numbers(samples, |number| number),
            _ => self.upload_numbers(samples, |number| number as f32),
        }
    }

    /// A truncated episode is not bootstrapped past its end, just as in the published runs.
    fn upload_numbers<T: Element + Copy>(&self, samples: &[Sample], convert: impl Fn(f64) -> T) {
        upload_with(&self.numbers, |numbers: &mut [T]| {
            numbers.fill(convert(0.0));
            let discount = |steps: u8, ended: bool| if ended { 0.0 } else { self.discounts[usize::from(steps)] };
            for (row, Sample { step, n_step, mc_return, intrinsic, .. }) in samples.iter().enumerate() {
                let intrinsic = intrinsic.unwrap_or_default();
                numbers[row * ACTIONS + usize::from(step.action)] = convert(1.0);
                let columns: [f64; COLUMNS] = [
                    step.game_reward.into(),
                    step.intrinsic_reward.into(),
                    discount(1, step.ends_episode()),
                    n_step.reward,
                    discount(n_step.steps, n_step.terminated || n_step.truncated),
                    *mc_return,
                    intrinsic.reward,
                    intrinsic.discount,
                ];
                for (k, number) in columns.into_iter().enumerate() {
                    numbers[self.stride * (ACTIONS + k) + row] = convert(number);
                }
            }
        });
    }
}
