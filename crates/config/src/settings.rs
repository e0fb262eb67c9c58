//! Every key, with its type, its value in the base, its kind and its range, and what it means for forks, for stored
//! configs and for other keys. docs/training.md gives their meanings.
//!
//! The base is the DQN of Mnih et al. 2015, with the schedule and the protocol of the code behind chapter 6 of the thesis.

use serde::{Deserialize, Serialize};
use toml::Table;

use crate::encoder::{EncoderSetting, EncoderShape};
use crate::keys::{ConfigKind, Key, Reset, section};
use crate::{Frames, NumberOrDefault, Steps};

/// The version of the config format that this release writes.
pub const FORMAT: u32 = 4;

/// A part that reads some keys: its name, and whether a config uses it.
pub(crate) type Reader = (&'static str, fn(&Config) -> bool);

const RMSPROP: Option<Reader> = Some(("RMSProp", |it| it.learner.optimiser == OptimiserKind::RmsProp));
const ADAM: Option<Reader> = Some(("Adam", |it| it.learner.optimiser == OptimiserKind::Adam));
const SR_HEAD: Option<Reader> = Some(("the SR head", |it| it.learner.sr_weight > 0.0));
const AUXILIARY_HEADS: Option<Reader> = Some(("the SR head and the decoder", Config::has_auxiliary_heads));
const FULL_DECODER: Option<Reader> = Some(("the full decoder", |it| it.has_decoder(false)));
const DENSE_DECODER: Option<Reader> = Some(("the dense decoder", |it| it.has_decoder(true)));
const NAMED_WIDTHS: Option<Reader> = Some(("a named encoder, the full decoder and RND", |it| {
    it.network.encoder.is_named() || it.has_decoder(false) || it.bonus.kind == "rnd"
}));
const SCALAR_VALUES: Option<Reader> = Some(("scalar values", |it| it.values.kind == "scalar"));
const MUNCHAUSEN: Option<Reader> = Some(("Munchausen's target", |it| it.learner.munchausen > 0.0));
const N_STEPS: Option<Reader> =
    Some(("n-step returns", |it| it.has_n_step_target() || !it.heads.is_empty() || it.replay.best_frames > 0));
/// Turning it off is never in vain.
const DOUBLE_Q: Option<Reader> = Some(("the n-step target", |it| it.has_n_step_target() || !it.learner.double_q));
const STARTS: Option<Reader> = Some(("--starts", |it| !it.starts.trajectory.is_empty()));
const BEST_EPISODES: Option<Reader> = Some(("the best episodes", |it| it.replay.best_frames > 0));
const PLAIN_REWARDS: Option<Reader> =
    Some(("untransformed rewards", |it| it.learner.reward_transform == RewardTransform::None));
/// Turning a stage off is never in vain.
const BONUS: Option<Reader> =
    Some(("a bonus", |Config { bonus: it, .. }| it.kind != "none" || !(it.centred || it.episodic || it.normalised)));

const NO_FORK: &[Reset] = &[Reset::Everything];
const NEW_RULES: &[Reset] = &[Reset::Episodes, Reset::Records];
const NEW_SCALE: &[Reset] = &[Reset::StoredBonuses];

section! {
    /// Every setting of a run.
    Config "" {
        format: u32 = 4, Run, 4..=4;
        name: String = "base", Run;
        game: String = "montezuma_revenge", Protocol { resets: NO_FORK };
        seed: u64 = 0, Schedule { resets: &[Reset::Episodes, Reset::RandomStreams] };
        frames: Frames = 100_000_000, Run, 1..=1e15;
    } and {
        pub env: EnvConfig,
        pub actor: ActorConfig,
        pub replay: ReplayConfig,
        pub sampler: SamplerConfig,
        pub network: NetworkConfig,
        pub values: ValuesConfig,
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
        sticky: f64 = 0.25, Protocol, 0..=1 { resets: NEW_RULES };
        frame_skip: u32 = 5, Protocol, 1..=100 { resets: NEW_RULES };
        max_episode_frames: u32 = 18_000, Protocol, 1..=1e8 { resets: NEW_RULES };
        actions: ActionSet = "full", Protocol { resets: NEW_RULES };
        noop_max: u32 = 0, Protocol, 0..=1000 { resets: NEW_RULES };
        life_loss: LifeLoss = "ignore", Protocol { resets: NEW_RULES };
        fire_reset: bool = false, Protocol { resets: NEW_RULES };
        mode: NumberOrDefault = "default", Protocol { resets: NEW_RULES };
        difficulty: NumberOrDefault = "default", Protocol { resets: NEW_RULES };
        /// Both cores play the same game.
        core: Core = "fast", Run;
    }
}

section! {
    ActorConfig "actor." {
        envs: usize = 1, Schedule, 1..=4096 { resets: NO_FORK };
        /// 0 is every core allotted.
        threads: usize = 0, Run, 0..=1024;
        warmup_steps: Steps = 50_000, Schedule, 0..=1e15;
        count_warmup: bool = false, Protocol { since: 4 };
        epsilon_start: f64 = 1.0, Schedule, 0..=1;
        epsilon_end: f64 = 0.1, Schedule, 0..=1;
        epsilon_steps: Steps = 1_000_000, Schedule;
        /// 0 is never.
        decay_after_steps: Steps = 0, Schedule, 0..=1e15 { since: 3 };
    }
}

section! {
    ReplayConfig "replay." {
        capacity: u64 = 1_000_000, Schedule, 1..=1e15 { resets: NO_FORK };
        placement: Placement = "auto", Run;
        best_frames: u64 = 0, Sampler, 0..=1e9 { since: 3 };
        best_share: f64 = 0.125, Sampler, 0..=0.5 { since: 3, read_by: BEST_EPISODES };
        best_reward: f64 = 0.03, Sampler, 0..=1 { since: 3, read_by: BEST_EPISODES };
        withhold_detours: bool = false, Sampler { since: 3 };
    }
}

section! {
    SamplerConfig "sampler." {
        /// The name of a sampler that the actor provides.
        kind: String = "uniform", Sampler { resets: &[Reset::Sampler] };
    } and {
        /// That sampler's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    NetworkConfig "network." {
        encoder: EncoderSetting = "nature", Size;
        channels: i64 = 64, Size, 8..=256 { read_by: NAMED_WIDTHS };
        features: i64 = 512, Size, 8..=4096;
        norm: Norm = "none", Size;
        dueling: bool = false, Size;
        tail_channels: i64 = 1, Size, 1..=256 { read_by: FULL_DECODER };
        /// 0 is `features`.
        decoder_features: i64 = 0, Size, 0..=4096 { since: 4, read_by: DENSE_DECODER };
    }
}

section! {
    ValuesConfig "values." {
        /// The name of a form of the action values that the network provides.
        kind: String = "scalar", Values { since: 4 };
    } and {
        /// That form's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    LearnerConfig "learner." {
        batch: usize = 32, Schedule, 1..=4096;
        auxiliary_batch: usize = 0, Schedule, 0..=4096 { read_by: AUXILIARY_HEADS };
        update_every_steps: Steps = 4, Schedule, 1..=1e15;
        updates_per_period: u64 = 1, Schedule, 1..=1000 { since: 4 };
        target_every_steps: Steps = 40_000, Schedule, 1..=1e15;
        gamma: f64 = 0.99, Agent, 0..=1;
        intrinsic_gamma: f64 = 0.0, Agent, 0..=0.9999;
        tau: f64 = 0.0, Agent, 0..=1;
        n_step: u8 = 1, Agent, 1..=100 { read_by: N_STEPS };
        /// 0 is the n-step return.
        lambda: f64 = 0.0, Agent, 0..=1 { since: 4 };
        double_q: bool = false, Agent { read_by: DOUBLE_Q };
        advantage_learning: f64 = 0.0, Agent, 0..=0.99 { since: 3 };
        munchausen: f64 = 0.0, Values, 0..=1 { since: 4 };
        munchausen_temperature: f64 = 0.03, Values, 1e-6..=100 { since: 4, read_by: MUNCHAUSEN };
        munchausen_policy: NetworkCopy = "target", Values { since: 4, read_by: MUNCHAUSEN };
        reward_transform: RewardTransform = "none", Agent { since: 3 };
        td_penalty: Penalty = "huber", Agent { read_by: SCALAR_VALUES };
        clip_rewards: bool = true, Protocol { read_by: PLAIN_REWARDS };
        bootstrap_at_cap: bool = false, Protocol;
        sr_feature: SrFeature = "next", Agent { read_by: SR_HEAD };
        td_weight: f64 = 1.0, Agent, 0..=1e38;
        sr_weight: f64 = 0.0, Agent, 0..=1e38;
        recons_weight: f64 = 0.0, Agent, 0..=1e38;
        optimiser: OptimiserKind = "rmsprop", Schedule { resets: &[Reset::Optimiser] };
        learning_rate: f64 = 0.00025, Schedule, 0..=1e38;
        rmsprop_decay: f64 = 0.95, Schedule, 0..=1 { read_by: RMSPROP };
        /// The base has the thesis's 0.01, over 32² because the loss is a mean and not a sum.
        rmsprop_epsilon: f64 = 9.765625e-6, Schedule, 1e-30..=1e6 { read_by: RMSPROP };
        adam_epsilon: f64 = 1e-5, Schedule, 1e-30..=1e6 { read_by: ADAM };
        /// 0 is never.
        decay_after_updates: u64 = 0, Schedule, 0..=1e7 { since: 3, read_by: ADAM };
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
        kind: String = "none", Agent { resets: &[Reset::Bonus, Reset::AddedBonus, Reset::StoredBonuses] };
        beta: f64 = 0.0, Agent, 0..=1e38;
        centred: bool = false, Agent { resets: NEW_SCALE, read_by: BONUS };
        episodic: bool = false, Agent { resets: NEW_SCALE, read_by: BONUS };
        normalised: bool = false, Agent { since: 3, resets: NEW_SCALE, read_by: BONUS };
    } and {
        /// That bonus's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    ExplorationConfig "exploration." {
        /// The name of a rule that the actor provides.
        kind: String = "epsilon_greedy", Exploration { resets: &[Reset::ExplorationRule] };
    } and {
        /// That rule's own keys, under its name.
        #[serde(flatten)]
        pub(crate) own: Table,
    }
}

section! {
    StartsConfig "starts." {
        /// The score and the checksum of the trajectory at whose states some episodes begin, or nothing.
        trajectory: String = "", Exploration { since: 3, resets: &[Reset::Episodes, Reset::Starts] };
        /// The frames of the search behind the weights. They stay when a run begins from those weights.
        search_frames: Frames = 0, Exploration, 0..=1e15 { since: 3 };
        share: f64 = 0.25, Exploration, 0..=1 { since: 3, resets: &[Reset::Episodes], read_by: STARTS };
        /// Whether the agent is shown the route, and is paid for following it in place of the game's rewards.
        guided: bool = false, Exploration { since: 4, resets: &[Reset::Everything] };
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
pub(crate) fn keys() -> impl Iterator<Item = &'static Key<Reader>> {
    let playing = [Config::KEYS, EnvConfig::KEYS, ActorConfig::KEYS, ReplayConfig::KEYS, SamplerConfig::KEYS];
    let learning = [NetworkConfig::KEYS, ValuesConfig::KEYS, LearnerConfig::KEYS, BonusConfig::KEYS];
    let rest = [ExplorationConfig::KEYS, StartsConfig::KEYS, CheckpointConfig::KEYS, LogConfig::KEYS];
    playing.into_iter().chain(learning).chain(rest).flatten()
}

pub(crate) fn key(name: &str) -> Option<&'static Key<Reader>> {
    keys().find(|key| key.name == name)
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
    /// The norm that the features are divided by, and that the SR bonus takes of ψ; or a layer norm instead.
    Norm { L2, L1, Layer, None }
    /// θ⁻ or θ.
    NetworkCopy { Target, Online }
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
    pub fn encoder(&self) -> EncoderShape {
        self.network.encoder.shape(self.network.channels).expect("a config has been checked")
    }

    /// Whether it predicts the next frame: with a dense decoder beside `halved` frames, or else with the full one.
    fn has_decoder(&self, halved: bool) -> bool {
        self.learner.recons_weight > 0.0 && self.encoder().input.is_halved() == halved
    }

    pub(crate) fn has_auxiliary_heads(&self) -> bool {
        self.learner.sr_weight > 0.0 || self.learner.recons_weight > 0.0
    }

    /// Whether steps need a Monte-Carlo return, and so wait in the replay until that is known.
    pub fn has_monte_carlo_returns(&self) -> bool {
        self.learner.tau > 0.0
    }

    /// The λ of the returns that take the place of the n-step ones, if any do.
    pub fn lambda(&self) -> Option<f64> {
        Some(self.learner.lambda).filter(|&lambda| lambda > 0.0)
    }

    /// Whether some value bootstraps from θ⁻ after n steps. An intrinsic one does even beside λ-returns.
    pub fn has_n_step_target(&self) -> bool {
        self.lambda().is_none() || self.intrinsic_gamma().is_some()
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

impl LearnerConfig {
    /// The updates that are owed as the steps of training go from `before` to `after`.
    pub fn updates_between(&self, before: Steps, after: Steps) -> u64 {
        self.update_every_steps.times_between(before, after) * self.updates_per_period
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
