//! The trainer's state in checkpoints of formats 1 to 3. No other file knows their layout.
//!
//! Format 1 lacks every field that has a default. Its sums for the next point in TensorBoard are left behind.

use anyhow::Result;
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_atari::Snapshot;
use srex_bonus::Checkpointed;
use srex_config::Config;
use srex_replay::{BestEpisodes, Record, Replay, Slot, Step, StoredReplay};

use crate::bonus_chain::BonusState;
use crate::collector::CollectorState;
use crate::policy::PolicyState;
use crate::returns::returns;
use crate::sampling::SamplingState;
use crate::saving::TrainerState;
use crate::stats::RunStats;

/// The collector's state in format 3, which held the best episodes and the record too.
#[derive(Serialize, Deserialize)]
struct EarlierCollector {
    emulators: Vec<Snapshot>,
    replay: StoredReplay,
    #[serde(default)]
    best: Vec<u64>,
    #[serde(default)]
    detours: Option<Record>,
}

impl TrainerState {
    /// Takes one that was stored in format 3.
    pub fn migrate(mut self) -> Result<TrainerState> {
        let EarlierCollector { emulators, mut replay, best, detours } = rmp_serde::from_slice(self.part("collector")?)?;
        replay.record = detours.unwrap_or_default();
        let are_at_start = rmp_serde::from_slice::<RunStats>(self.part("stats")?)?.are_at_start();
        let best = Some(BestEpisodes::ending_at(best).save()?.into());
        let sampling = SamplingState { best, ..rmp_serde::from_slice(self.part("sampling")?)? };
        self.0.insert("collector".to_owned(), CollectorState { emulators, replay, are_at_start }.save()?.into());
        self.0.insert("sampling".to_owned(), sampling.save()?.into());
        self.0.entry("starts".to_owned()).or_insert(None::<()>.save()?.into());
        Ok(self)
    }
}

/// That of formats 1 and 2.
#[derive(Deserialize)]
pub struct EarlierTrainerState {
    state: EarlierCounts,
    emulators: Vec<Snapshot>,
    #[serde(default)]
    exploration: Vec<ByteBuf>,
    #[serde(default)]
    host_bonus: Option<ByteBuf>,
    #[serde(default)]
    episodic: Episodic,
    #[serde(default)]
    centring: Moments,
}

#[derive(Deserialize)]
struct EarlierCounts {
    ledger: RunStats,
    replay: EarlierReplay,
    acting: Xoshiro256PlusPlus,
    sampling: Xoshiro256PlusPlus,
}

#[derive(Default, Serialize, Deserialize)]
struct Episodic {
    ellipses: Vec<Option<Vec<f32>>>,
    products: Moments,
}

#[derive(Default, Serialize, Deserialize)]
struct Moments {
    steps: f64,
    mean: f64,
    variance: f64,
}

#[derive(Deserialize)]
struct EarlierReplay {
    /// 0 in format 1.
    #[serde(default)]
    n_step: u8,
    slots: Vec<EarlierSlot>,
    arrived: u64,
    newest: Vec<Option<u64>>,
}

/// Stored by position.
#[derive(Deserialize)]
struct EarlierSlot {
    back: u32,
    ahead: u32,
    /// The whole learning reward in format 1, and β times the bonus in format 2.
    reward: f32,
    _mc_return: f32,
    action: u8,
    ready: bool,
    #[serde(default)]
    game_reward: f32,
    #[serde(default)]
    terminated: bool,
    #[serde(default)]
    truncated: bool,
}

impl EarlierReplay {
    fn migrate(self, config: &Config) -> Result<StoredReplay> {
        let (returns, is_format_1) = (returns(config), self.n_step == 0);
        let slot = |(row, slot): (usize, &EarlierSlot)| {
            let EarlierSlot { back, ahead, reward, action, ready, game_reward, terminated, truncated, .. } = *slot;
            // Where the bonus cannot be told apart, it stays in the game's reward, and is learned from as before.
            let is_apart = !is_format_1 && returns.beta > 0.0;
            let (game_reward, bonus) =
                if is_apart { (game_reward, reward / returns.beta) } else { (game_reward + reward, 0.0) };
            // Format 1 does not say how an episode ended.
            let is_last = is_format_1 && ready && self.slots[(row + ahead as usize) % self.slots.len()].ahead == 0;
            Slot::new(
                back,
                ahead,
                Step { action, game_reward, bonus, terminated: terminated || is_last, truncated, ..Step::default() },
            )
        };
        let slots = Vec::from_iter(self.slots.iter().enumerate().map(slot));
        let mut replay = Replay::new(config.replay.capacity.try_into()?, config.actor.envs, returns);
        replay.restore(StoredReplay::new(&slots, self.arrived, self.newest))?;
        replay.set_returns(returns);
        Ok(replay.store())
    }
}

impl EarlierTrainerState {
    /// `config` is the one that it was saved under.
    pub fn migrate(self, config: &Config) -> Result<TrainerState> {
        let EarlierCounts { ledger, replay, acting, sampling } = self.state;
        let stages = [
            ("episodic".to_owned(), self.episodic.save()?.into()),
            ("centred".to_owned(), self.centring.save()?.into()),
        ];
        let (emulators, replay) = (self.emulators, replay.migrate(config)?);
        let parts = [
            ("policy", PolicyState { rules: self.exploration, rng: acting }.save()?),
            ("collector", EarlierCollector { emulators, replay, best: Vec::new(), detours: None }.save()?),
            ("bonus", BonusState { source: self.host_bonus, stages: stages.into(), added: None }.save()?),
            ("sampling", SamplingState { sampler: None, best: None, rng: sampling }.save()?),
            ("stats", ledger.save()?),
        ];
        TrainerState(parts.map(|(name, state)| (name.to_owned(), state.into())).into()).migrate()
    }
}
