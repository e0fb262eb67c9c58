//! Many runs of one agent: their scores and their learning curve.

use rayon::prelude::*;
use serde::Serialize;
use srex_stats::half_width;

use super::agent::Agent;
use super::play::curve_steps;
use crate::mdp::Mdp;
use crate::trials::run_rng;

/// How many runs' curves are held in memory at once.
const BATCH: usize = 4096;

pub struct Exploration {
    /// Each run's score.
    pub scores: Vec<f64>,
    pub curve: Vec<RewardRate>,
}

/// A point of a learning curve: the reward per step since the point before, over all runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RewardRate {
    pub step: usize,
    pub mean: f64,
    /// Half the width of the mean's 95% interval. One run has none.
    pub ci95: Option<f64>,
}

/// Makes `runs` runs, each by a fresh agent, and calls `finished` after each. [`Agent::check`] must have passed.
pub fn explore(agent: &Agent, mdp: &Mdp, runs: usize, seed: u64, finished: &(dyn Fn() + Sync)) -> Exploration {
    let steps = curve_steps(mdp);
    // Each point's mean and its sum of squared deviations, by Welford's method.
    let (mut scores, mut moments) = (Vec::new(), vec![(0.0, 0.0); steps.len()]);
    for first in (0..runs).step_by(BATCH) {
        let batch = (first..runs.min(first + BATCH)).into_par_iter();
        let batch: Vec<_> = batch.map(|run| agent.run(mdp, &mut run_rng(seed, run))).inspect(|_| finished()).collect();
        for totals in batch {
            scores.extend(totals.last());
            let mut before = (0, 0.0);
            for ((&step, total), (mean, squares)) in steps.iter().zip(totals).zip(&mut moments) {
                let rate = (total - before.1) / (step - before.0) as f64;
                let deviation = rate - *mean;
                *mean += deviation / scores.len() as f64;
                *squares += deviation * (rate - *mean);
                before = (step, total);
            }
        }
    }
    let per_sd = (runs > 1).then(|| half_width(1.0, runs));
    let point = |(step, (mean, squares)): (usize, (f64, f64))| RewardRate {
        step,
        mean,
        ci95: per_sd.map(|width| width * (squares / (runs - 1) as f64).sqrt()),
    };
    Exploration { scores, curve: steps.into_iter().zip(moments).map(point).collect() }
}
