//! What a learned network says about fresh random play.

use anyhow::Result;
use srex_atari::Action;
use srex_config::Config;
use srex_learner::Model;
use srex_linalg::Matrix;

use super::play::RandomPolicy;
use crate::{ProgressCallback, RandomStream, World};
use srex_spaces::FrameStack;
use srex_spaces::STATE_BYTES;

/// States go to the network once there are this many.
const BATCH: usize = 256;
const PREDICTIONS: usize = 6;

/// The frame that followed an action, and the one that the network expected.
pub struct Prediction {
    pub action: Action,
    pub actual: Vec<u8>,
    pub predicted: Vec<u8>,
}

/// The matrix T whose rows are ψ(φ(s)).
pub struct Successors {
    /// TᵀT.
    pub gram: Matrix,
    /// A few, spread over the play. None if the network has no decoder.
    pub predictions: Vec<Prediction>,
}

impl Successors {
    /// Takes a row from each of `rows` steps of random play.
    pub fn sample(
        world: &World,
        config: &Config,
        model: &Model,
        rows: usize,
        progress: ProgressCallback,
    ) -> Result<Self> {
        let features = config.network.features as usize;
        let (mut policy, mut pool) = RandomPolicy::with_pool(world, config, RandomStream::Successors)?;
        let envs = config.actor.envs;
        let mut stacks: Vec<FrameStack> =
            (0..envs).map(|env| FrameStack::starting_with(pool.observation(env))).collect();
        let (mut gram, mut predictions, mut batch) = (Matrix::zeros(features, features), Vec::new(), Vec::new());
        let mut played = Vec::new();
        for row in 0..rows {
            let env = row % envs;
            if env == 0 {
                played = policy.actions();
                pool.send(&played);
                pool.recv()?;
            }
            let (action, actual) = (played[env], pool.final_observation(env));
            if (row + 1) % rows.div_ceil(PREDICTIONS) == 0 || row + 1 == rows {
                let predicted = model.predict(stacks[env].bytes(), &[action.index()])?;
                predictions.extend(predicted.map(|predicted| Prediction {
                    action,
                    actual: actual.to_vec(),
                    predicted,
                }));
            }
            batch.extend_from_slice(stacks[env].bytes());
            match pool.outcome(env).end {
                Some(_) => stacks[env] = FrameStack::starting_with(pool.observation(env)),
                None => stacks[env].push(actual),
            }
            if batch.len() == BATCH * STATE_BYTES || row + 1 == rows {
                let psi: Vec<f64> = model.represent(&batch, true)?.psi.into_iter().map(f64::from).collect();
                gram.add_gram(&Matrix::from_vec(psi.len() / features, features, psi));
                batch.clear();
                progress("Sampling successor features", row as u64 + 1, rows as u64);
            }
        }
        Ok(Self { gram, predictions })
    }
}
