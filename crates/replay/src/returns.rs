//! How the raw rewards of steps become the returns that are learned from. Whatever reshapes a reward is here, and
//! applies as a step is sampled.

use crate::sample::{Sample, Step};

/// A λ-return ends once the rest would have less weight than this, or after this many steps.
const LEAST_WEIGHT: f64 = 0.01;
const MOST_STEPS: usize = 100;

/// The returns that samples come with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Returns {
    pub gamma: f64,
    /// With this, the intrinsic rewards are left out of the other returns, and have an `IntrinsicReturn`.
    pub intrinsic_gamma: Option<f64>,
    pub n_step: u8,
    /// With this, samples also have a λ-return.
    pub lambda: Option<f64>,
    /// Whether steps have a Monte-Carlo return. Otherwise each waits for n steps only.
    pub monte_carlo: Option<MonteCarlo>,
    /// What a step's bonus is multiplied by.
    pub beta: f32,
    pub rewards: Rewards,
    /// Whether a detour is learned as 0 points.
    pub withholds_detours: bool,
    /// What each step on the way to the record is paid, when it is drawn from the best episodes.
    pub best_reward: f64,
    /// Whether rewards are taken to go on after an episode that is truncated.
    pub bootstrap_at_cap: bool,
}

/// What is made of the game's reward x.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rewards {
    Raw,
    /// It is clipped to ±1, and again once the intrinsic reward is added.
    Clipped,
    /// sign(x) √(|x| / unit). The replay keeps the unit at the smallest positive reward so far. Until there is one, the
    /// reward is sign(x).
    SquareRoot {
        unit: Option<f32>,
    },
}

/// How long a step waits for its Monte-Carlo return.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MonteCarlo {
    WholeEpisode,
    /// Until its episode ends, or has gone on for between this many steps and twice as many.
    Horizon(u32),
}

impl Returns {
    /// One step and a Monte-Carlo return, of clipped rewards with the bonus as it is.
    pub fn of_one_step(gamma: f64) -> Returns {
        let monte_carlo = Some(MonteCarlo::WholeEpisode);
        Returns {
            gamma,
            intrinsic_gamma: None,
            n_step: 1,
            lambda: None,
            monte_carlo,
            beta: 1.0,
            rewards: Rewards::Clipped,
            withholds_detours: false,
            best_reward: 0.0,
            bootstrap_at_cap: false,
        }
    }

    /// The game's points that count.
    pub fn points(&self, step: Step) -> f32 {
        if self.withholds_detours && step.is_detour { 0.0 } else { step.game_reward }
    }

    /// A sample of the very best episode, paid for each of its steps. That leads the agent along it even where, with
    /// discounting, a lower score near by would be worth more.
    pub(crate) fn of_best(&self, mut sample: Sample) -> Sample {
        let paid = self.best_reward * f64::from(sample.n_step.steps);
        sample.n_step.reward += paid;
        sample.lambda_return += self.lambda.map_or(0.0, |_| paid);
        sample
    }

    /// The reward that is learned from: the game's plus the intrinsic one.
    pub fn learning_reward(&self, step: Step) -> f32 {
        let (points, intrinsic) = (self.points(step), self.beta * step.bonus);
        match self.rewards {
            Rewards::Clipped => (points.clamp(-1.0, 1.0) + intrinsic).clamp(-1.0, 1.0),
            Rewards::SquareRoot { unit } if points != 0.0 => {
                unit.map_or(1.0, |unit| (points.abs() / unit).sqrt()).copysign(points) + intrinsic
            }
            Rewards::Raw | Rewards::SquareRoot { .. } => points + intrinsic,
        }
    }

    /// These returns, for a game whose smallest positive reward so far is `unit`.
    pub(crate) fn with_unit(self, unit: Option<f32>) -> Returns {
        match self.rewards {
            Rewards::SquareRoot { .. } => Returns { rewards: Rewards::SquareRoot { unit }, ..self },
            Rewards::Raw | Rewards::Clipped => self,
        }
    }

    /// What the bonus adds to the learning reward.
    pub fn intrinsic_share(&self, step: Step) -> f64 {
        f64::from(self.learning_reward(step)) - f64::from(self.learning_reward(Step { bonus: 0.0, ..step }))
    }

    /// G = r + γ ((1 − λ) v(s′) + λ G′), along `steps`, each with the value of the state that it led to.
    ///
    /// A state with no value is passed through as if λ were 1, and the sum ends at the last that has one. If none
    /// has, `first_value`, that of the state where the steps begin, stands for what follows them.
    pub(crate) fn lambda_return(
        &self,
        lambda: f64,
        first_value: Option<f32>,
        steps: impl Iterator<Item = (Step, Option<f32>)>,
    ) -> f64 {
        let (mut sum, mut weight, mut ended) = (0.0, 1.0, None);
        for (step, value) in steps.take(MOST_STEPS) {
            sum += weight * self.reward(step);
            if step.is_final(self.bootstrap_at_cap) {
                return sum;
            }
            weight *= self.gamma;
            let Some(value) = value.map(f64::from) else { continue };
            ended = Some(sum + weight * value);
            (sum, weight) = (sum + weight * (1.0 - lambda) * value, weight * lambda);
            if weight < LEAST_WEIGHT {
                break;
            }
        }
        ended.unwrap_or(sum + weight * first_value.map_or(0.0, f64::from))
    }

    /// What a step adds to the n-step, λ- and Monte-Carlo returns.
    pub(crate) fn reward(&self, step: Step) -> f64 {
        self.learning_reward(if self.intrinsic_gamma.is_some() { Step { bonus: 0.0, ..step } } else { step }).into()
    }
}
