//! Every key, with its type, its value in the base, its kind and its range. docs/training.md gives their meanings.
//!
//! The base is the DQN of Mnih et al. 2015, with the schedule and the protocol of the code behind chapter 6 of the thesis.

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::keys::{ConfigKind, Key, section};
use crate::{Frames, NumberOrDefault, Steps};

/// The version of the config format that this release writes.
pub const FORMAT: u32 = 3;

section! {
    /// Every setting of a run.
    Config "" {
        format: u32 = 3, Run, 3..=3;
        name: String = "base", Run;
        game: String = "montezuma_revenge", Protocol;
        seed: u64 = 0, Schedule;
        frames: Frames = 100_000_000, Run, 1..=1e15;
    } and {
        pub env: EnvConfig,
        pub actor: ActorConfig,
        pub replay: ReplayConfig,
        pub sampler: SamplerConfig,
        pub network: NetworkConfig,
        pub learner: LearnerConfig,
        /// The keys of each head that was added to the built-in ones, under its name.
        #[serde(default, skip_serializing_if = "Table::is_empty")]
        pub heads: Table,
        pub bonus: BonusConfig,
        pub exploration: ExplorationConfig,
        pub starts: StartsConfig,
        pub checkpoint: CheckpointConfig,
        pub log: LogConfig,
    }
}

section! {
    EnvConfig "env." {
        sticky: f64 = 0.25, Protocol, 0..=1;
        frame_skip: u32 = 5, Protocol, 1..=100;
        max_episode_frames: u32 = 18_000, Protocol, 1..=1e8;
        actions: ActionSet = "full", Protocol;
        noop_max: u32 = 0, Protocol, 0..=1000;
        life_loss: LifeLoss = "ignore", Protocol;
        fire_reset: bool = false, Protocol;
        mode: NumberOrDefault = "default", Protocol;
        difficulty: NumberOrDefault = "default", Protocol;
        /// Both cores play the same game.
        core: Core = "fast", Run;
    }
}

section! {
    ActorConfig "actor." {
        envs: usize = 1, Schedule, 1..=4096;
        /// 0 is every core allotted.
        threads: usize = 0, Run, 0..=1024;
        warmup_steps: Steps = 50_000, Schedule, 0..=1e15;
        epsilon_start: f64 = 1.0, Schedule, 0..=1;
        epsilon_end: f64 = 0.1, Schedule, 0..=1;
        epsilon_steps: Steps = 1_000_000, Schedule;
        /// 0 is never.
        decay_after_steps: Steps = 0, Schedule, 0..=1e15;
    }
}

section! {
    ReplayConfig "replay." {
        capacity: u64 = 1_000_000, Schedule, 1..=1e15;
        placement: Placement = "auto", Run;
        best_frames: u64 = 0, Sampler, 0..=1e9;
        best_share: f64 = 0.125, Sampler, 0..=0.5;
        best_reward: f64 = 0.03, Sampler, 0..=1;
        withhold_detours: bool = false, Sampler;
    }
}

section! {
    SamplerConfig "sampler." {
        /// The name of a sampler that the actor provides.
        kind: String = "uniform", Sampler;
    } and {
        /// That sampler's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    NetworkConfig "network." {
        encoder: EncoderKind = "nature", Size;
        channels: i64 = 64, Size, 8..=256;
        features: i64 = 512, Size, 8..=4096;
        norm: Norm = "none", Size;
        dueling: bool = false, Size;
        tail_channels: i64 = 1, Size, 1..=256;
    }
}

section! {
    LearnerConfig "learner." {
        batch: usize = 32, Schedule, 1..=4096;
        auxiliary_batch: usize = 0, Schedule, 0..=4096;
        update_every_steps: Steps = 4, Schedule, 1..=1e15;
        target_every_steps: Steps = 40_000, Schedule, 1..=1e15;
        gamma: f64 = 0.99, Agent, 0..=1;
        intrinsic_gamma: f64 = 0.0, Agent, 0..=0.9999;
        tau: f64 = 0.0, Agent, 0..=1;
        n_step: u8 = 1, Agent, 1..=100;
        double_q: bool = false, Agent;
        advantage_learning: f64 = 0.0, Agent, 0..=0.99;
        reward_transform: RewardTransform = "none", Agent;
        td_penalty: Penalty = "huber", Agent;
        clip_rewards: bool = true, Protocol;
        bootstrap_at_cap: bool = false, Protocol;
        sr_feature: SrFeature = "next", Agent;
        td_weight: f64 = 1.0, Agent, 0..=1e38;
        sr_weight: f64 = 0.0, Agent, 0..=1e38;
        recons_weight: f64 = 0.0, Agent, 0..=1e38;
        optimiser: OptimiserKind = "rmsprop", Schedule;
        learning_rate: f64 = 0.00025, Schedule, 0..=1e38;
        rmsprop_decay: f64 = 0.95, Schedule, 0..=1;
        /// The base has the thesis's 0.01, over 32² because the loss is a mean and not a sum.
        rmsprop_epsilon: f64 = 9.765625e-6, Schedule, 1e-30..=1e6;
        adam_epsilon: f64 = 1e-5, Schedule, 1e-30..=1e6;
        /// 0 is never.
        decay_after_updates: u64 = 0, Schedule, 0..=1e7;
        max_gradient_norm: f64 = 0.0, Schedule, 0..=1e38;
        precision: Precision = "auto", Run;
        fused: bool = true, Run;
        graph: bool = true, Run;
        deterministic: bool = false, Run;
    }
}

section! {
    BonusConfig "bonus." {
        /// `none`, or the name of a bonus that the network or the actor provides.
        kind: String = "none", Agent;
        beta: f64 = 0.0, Agent, 0..=1e38;
        centred: bool = false, Agent;
        episodic: bool = false, Agent;
        normalised: bool = false, Agent;
    } and {
        /// That bonus's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    ExplorationConfig "exploration." {
        /// The name of a rule that the actor provides.
        kind: String = "epsilon_greedy", Exploration;
    } and {
        /// That rule's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    StartsConfig "starts." {
        /// The score and the checksum of the trajectory at whose states some episodes begin, or nothing.
        trajectory: String = "", Exploration;
        /// The frames of the search behind the weights. They stay when a run begins from those weights.
        search_frames: Frames = 0, Exploration, 0..=1e15;
        share: f64 = 0.25, Exploration, 0..=1;
        mastery: f64 = 0.2, Exploration, 0..=1;
    }
}

section! {
    CheckpointConfig "checkpoint." {
        every_frames: Frames = 10_000_000, Run;
        every_seconds: u64 = 600, Run;
        keep: usize = 2, Run, 1..=1000;
        /// The base has those of the thesis's tables.
        milestones: Vec<Frames> = [10_000_000, 50_000_000, 100_000_000], Run;
    }
}

section! {
    LogConfig "log." {
        every_frames: Frames = 100_000, Run, 1..=1e15;
        image_every_frames: Frames = 2_000_000, Run;
    }
}

/// The keys that every config has.
pub(crate) fn keys() -> impl Iterator<Item = &'static Key> {
    let playing = [Config::KEYS, EnvConfig::KEYS, ActorConfig::KEYS, ReplayConfig::KEYS, SamplerConfig::KEYS];
    let learning = [NetworkConfig::KEYS, LearnerConfig::KEYS, BonusConfig::KEYS, ExplorationConfig::KEYS];
    playing.into_iter().chain(learning).chain([StartsConfig::KEYS, CheckpointConfig::KEYS, LogConfig::KEYS]).flatten()
}

macro_rules! choices {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum $name { $($variant),* }
    )*};
}

choices! {
    /// The emulator's core.
    Core { Fast, Stock }
    /// The agent's actions: all 18, or those that have an effect in the game.
    ActionSet { Full, Minimal }
    /// Whether a lost life ends the return.
    LifeLoss { Ignore, Terminal }
    /// Where the replay's frames live when learning is on a GPU.
    Placement { Auto, Device, Host }
    /// The convolutions: the thesis's, those of Mnih et al. 2015, or two on halved frames.
    EncoderKind { Thesis, Nature, Small }
    /// The norm that the features are divided by, and that the SR bonus takes of ψ; or a layer norm instead.
    Norm { L2, L1, Layer, None }
    /// The penalty on the TD error.
    Penalty { Huber, Squared }
    /// What takes the place of clipping, if anything.
    RewardTransform { None, Sqrt }
    /// Whether the SR's target starts with φ(s′) or φ(s).
    SrFeature { Next, Current }
    /// What turns gradients into steps.
    OptimiserKind { RmsProp, Adam }
    /// The dtype of activations. Master weights are always float32.
    Precision { Auto, Bf16, Float32 }
}

/// The CPUs that this process may use, which a scheduler or a container may set below the machine's.
pub fn allotted_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Config {
    /// Whether steps need a Monte-Carlo return, and so wait in the replay until that is known.
    pub fn has_monte_carlo_returns(&self) -> bool {
        self.learner.tau > 0.0
    }

    /// The most steps that an episode can take.
    pub fn longest_episode(&self) -> Steps {
        Steps(self.env.max_episode_frames.div_ceil(self.env.frame_skip).into())
    }

    /// How many samples of each batch the SR head and the decoder learn from, unless that is all of them.
    pub fn auxiliary_batch(&self) -> Option<usize> {
        Some(self.learner.auxiliary_batch).filter(|samples| (1..self.learner.batch).contains(samples))
    }

    /// The discount of the intrinsic rewards, if they have a value apart from the game's.
    pub fn intrinsic_gamma(&self) -> Option<f64> {
        Some(self.learner.intrinsic_gamma).filter(|&gamma| gamma > 0.0)
    }

    /// How many of the emulators begin their episodes at a search's states. They are the last ones.
    pub fn restarting_envs(&self) -> usize {
        if self.starts.trajectory.is_empty() { 0 } else { (self.actor.envs as f64 * self.starts.share).ceil() as usize }
    }

    /// Whether the weights have learned from episodes that began at restored states, here or in an earlier run.
    pub fn is_trained_with_restores(&self) -> bool {
        self.starts.search_frames.0 > 0 || !self.starts.trajectory.is_empty()
    }

    /// The threads that the run may keep busy.
    pub fn threads(&self) -> usize {
        match self.actor.threads {
            0 => allotted_cpus(),
            threads => threads,
        }
    }
}

impl ActorConfig {
    /// ε after `steps` steps of training.
    pub fn epsilon(&self, steps: Steps) -> f64 {
        let share_of = |part: Steps, whole: Steps| part.0 as f64 / whole.0 as f64;
        let scheduled = match steps < self.epsilon_steps {
            true => self.epsilon_start + (self.epsilon_end - self.epsilon_start) * share_of(steps, self.epsilon_steps),
            false => self.epsilon_end,
        };
        let decays = self.decay_after_steps.0 > 0 && steps > self.decay_after_steps;
        if decays { scheduled * share_of(self.decay_after_steps, steps) } else { scheduled }
    }
}
