//! Agents that explore a finite MDP. A run's score is its undiscounted sum of rewards, without any intrinsic reward.

mod agent;
mod essr;
mod known;
mod mbie;
mod model;
mod planner;
mod play;
mod runs;
mod sarsa;

pub use agent::{Agent, Setting};
pub use essr::{Essr, EssrVariant};
pub use known::{E3, RMax};
pub use mbie::Mbie;
pub use planner::optimal_policy;
pub use runs::{Exploration, RewardRate, explore};
pub use sarsa::{Norm, Sarsa, SrBonus, Update};
