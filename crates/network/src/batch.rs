//! A batch of steps on the device.

use std::ops::Index;

use srex_compute::FrameBatch;
use srex_config::Config;
use srex_replay::Sample;
use tch::Tensor;

/// Gives a sample's number in one column of a batch.
pub type Column = Box<dyn Fn(&Sample) -> f64>;

/// A column that a part has declared. `batch[id]` is its tensor.
#[derive(Clone, Copy, Debug)]
pub struct ColumnId(pub(crate) usize);

/// B steps from the replay. The tensors are in the master dtype: float32, or float64 in tests.
pub struct Batch {
    /// Each sample's frames. The four from [`Batch::STATE`] on are s, and those from [`Batch::NEXT_STATE`] on are s′.
    pub frames: FrameBatch,
    /// The states that the emulators last acted on, which are no samples of the batch.
    pub acted_on: FrameBatch,
    /// Where in `frames` the state starts that the n-step return bootstraps from. That is s′ if n is 1.
    /// With an intrinsic value, it is the next episode's first state where the steps end theirs, unless they bootstrap.
    pub bootstrap_state: i64,
    /// One-hot, `[B, 18]`. The rest are `[B]`.
    pub action: Tensor,
    /// The step's change in the score, unclipped.
    pub game_reward: Tensor,
    /// The step's bonus times β.
    pub intrinsic_reward: Tensor,
    /// γ, or 0 where nothing is taken to follow the step.
    pub discount: Tensor,
    /// The discounted sum of n learning rewards.
    pub n_step_reward: Tensor,
    /// γⁿ, or 0 where nothing is taken to follow those steps.
    pub n_step_discount: Tensor,
    pub mc_return: Tensor,
    /// `[18]`: 0 for each action that the agent may take and −∞ for the others, unless it may take all.
    pub action_mask: Option<Tensor>,
    /// Every column, in the order in which they were declared.
    columns: Vec<Tensor>,
}

impl Batch {
    pub const STATE: i64 = 0;
    pub const NEXT_STATE: i64 = 1;

    /// `columns` has a tensor for each of the network's. Until others are given, the states acted on are the batch's own.
    pub fn new(frames: FrameBatch, bootstrap_state: i64, action: Tensor, columns: Vec<Tensor>) -> Batch {
        let [game_reward, intrinsic_reward, discount, n_step_reward, n_step_discount, mc_return] =
            std::array::from_fn(|k| columns[k].shallow_clone());
        Batch {
            acted_on: frames.shallow_clone(),
            frames,
            bootstrap_state,
            action,
            game_reward,
            intrinsic_reward,
            discount,
            n_step_reward,
            n_step_discount,
            mc_return,
            action_mask: None,
            columns,
        }
    }

    /// The first columns of every batch, which have fields of their own.
    pub(crate) fn common_columns(config: &Config) -> Vec<Column> {
        let (beta, learner) = (config.bonus.beta as f32, &config.learner);
        let (gamma, bootstrap_at_cap) = (learner.gamma, learner.bootstrap_at_cap);
        let discount = move |is_final: bool, steps: u8| if is_final { 0.0 } else { gamma.powi(steps.into()) };
        vec![
            Box::new(|sample| sample.step.game_reward.into()),
            Box::new(move |sample| (beta * sample.step.bonus).into()),
            Box::new(move |sample| discount(sample.step.is_final(bootstrap_at_cap), 1)),
            Box::new(|sample| sample.n_step.reward),
            Box::new(move |Sample { n_step, .. }| discount(n_step.last.is_final(bootstrap_at_cap), n_step.steps)),
            Box::new(|sample| sample.mc_return),
        ]
    }
}

impl Index<ColumnId> for Batch {
    type Output = Tensor;

    fn index(&self, id: ColumnId) -> &Tensor {
        &self.columns[id.0]
    }
}
