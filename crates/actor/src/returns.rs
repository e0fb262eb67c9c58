//! From a config to the returns that its replay computes.

use srex_config::{Config, LearnerConfig, RewardTransform};
use srex_replay::{MonteCarlo, Returns, Rewards};
use srex_spaces::STACK;

pub(crate) fn returns(config: &Config) -> Returns {
    let LearnerConfig { gamma, n_step, clip_rewards, bootstrap_at_cap, .. } = config.learner;
    // If an episode can outlast the replay, a step waits for at most half of its stay there.
    let stay = (config.replay.capacity - config.replay.best_frames) / config.actor.envs as u64;
    let fits = config.longest_episode().0 + STACK as u64 <= stay;
    let wait = if fits { MonteCarlo::WholeEpisode } else { MonteCarlo::Horizon((stay / 4) as u32) };
    let (monte_carlo, beta) = (config.has_monte_carlo_returns().then_some(wait), config.bonus.beta as f32);
    let rewards = match config.learner.reward_transform {
        RewardTransform::Sqrt => Rewards::SquareRoot { unit: None },
        RewardTransform::None if clip_rewards => Rewards::Clipped,
        RewardTransform::None => Rewards::Raw,
    };
    let (withholds_detours, best_reward) = (config.replay.withhold_detours, config.replay.best_reward);
    let intrinsic_gamma = config.intrinsic_gamma();
    Returns {
        gamma,
        intrinsic_gamma,
        n_step,
        lambda: config.lambda(),
        monte_carlo,
        beta,
        rewards,
        withholds_detours,
        best_reward,
        bootstrap_at_cap,
    }
}
