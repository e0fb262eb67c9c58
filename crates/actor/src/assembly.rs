//! Building a trainer's parts from a config, and looking at them.

use anyhow::{Result, ensure};
use rand::SeedableRng;
use rand_xoshiro::Xoshiro256PlusPlus;
use srex_atari::{Game, Pool, Rom};
use srex_bonus::HostBonus;
use srex_config::{Config, PYTHON_BONUS};
use srex_learner::{Device, Learner, Model};
use srex_media::pyramid;
use srex_replay::Replay;
use srex_search::{PlayerLocator, Route, Trajectory};
use srex_spaces::STATE_BYTES;

use crate::bonus_chain::BonusChain;
use crate::collector::Collector;
use crate::policy::Policy;
use crate::protocol::protocol;
use crate::random::streams;
use crate::returns::returns;
use crate::sampling::Sampling;
use crate::starts::Starts;
use crate::stats::RunStats;
use crate::trainer::Trainer;
use crate::{exploration, sampler};

impl Trainer {
    pub fn new(config: &Config, rom: &Rom, device: &Device) -> Result<Trainer> {
        Trainer::with_progress(config, rom, device, &mut |_| Ok(()))
    }

    /// `loaded` hears how many emulators have loaded, as in [`Pool::with_progress`].
    pub fn with_progress(
        config: &Config,
        rom: &Rom,
        device: &Device,
        loaded: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Trainer> {
        let envs = config.actor.envs;
        let mut learner = Learner::new(config, device)?;
        let pool =
            Pool::with_progress(rom, &protocol(&config.env), envs, config.threads().min(envs), config.seed, loaded)?;
        let legal_actions: Vec<u8> = pool.actions().into_iter().map(u8::from).collect();
        learner.restrict_actions(&legal_actions)?;
        let replay = Replay::new(config.replay.capacity.try_into()?, envs, returns(config));
        let mut streams = streams(config.seed);
        let [acting, sampling] = [(); 2].map(|()| streams.next().expect("streams never end"));
        let needs_locator = config.log.image_every_frames.0 > 0 && config.game != pyramid::GAME;
        let locator = needs_locator.then(|| PlayerLocator::find(rom, &protocol(&config.env)));
        let starts = Starts::new(config, rom);
        Ok(Trainer {
            config: config.clone(),
            rom: rom.clone(),
            policy: Policy::new(config, legal_actions, acting)?,
            collector: Collector::new(pool, replay, &learner, &starts)?,
            starts,
            bonus: BonusChain::new(config, None)?,
            sampling: Sampling::new(config, &mut learner, sampling)?,
            learner,
            stats: RunStats::new(envs),
            locator: locator.transpose()?.flatten(),
        })
    }

    /// Takes the bonuses from `source`: in place of the one that the config names, or as well if `bonus.python.added` is set.
    pub fn with_host_bonus(self, source: Box<dyn HostBonus>) -> Result<Trainer> {
        Ok(Trainer { bonus: BonusChain::new(&self.config, Some(source))?, ..self })
    }

    /// Begins some episodes at the states of this trajectory, which must be the one that the config names.
    pub fn with_starts(mut self, trajectory: Trajectory) -> Result<Trainer> {
        let rng = streams(self.config.seed).nth(2).expect("streams never end");
        self.starts.begin(trajectory, rng)?;
        self.stats.uncounted_search_frames = self.config.starts.search_frames;
        Ok(self)
    }

    /// Refuses a config of which some part cannot be built, or whose game lacks its mode.
    pub fn check(config: &Config) -> Result<()> {
        protocol(&config.env).variant.check(Game::parse(&config.game)?)?;
        let (kind, on_device) = (&config.bonus.kind, Model::check(config)?);
        ensure!(
            kind == "none" || kind == PYTHON_BONUS || on_device || srex_bonus::build(config)?.is_some(),
            "the bonus {kind} has a config but no code\nAdd it to BONUSES in crates/bonus/src/lib.rs."
        );
        sampler::build(config).and(exploration::build(config)).map(drop)
    }

    pub fn stats(&self) -> &RunStats {
        &self.stats
    }

    pub fn learner(&self) -> &Learner {
        &self.learner
    }

    /// The route that a guided agent is shown.
    pub fn guide(&self) -> Option<&Route> {
        self.starts.guide()
    }

    pub fn pool(&self) -> &Pool {
        &self.collector.pool
    }

    /// For one step of the replay, the predicted next frame and the true one. Asking changes nothing that is learned.
    pub fn preview(&self) -> Result<Option<[Vec<u8>; 2]>> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.stats.steps.0);
        let Some(samples) = self.collector.replay.sample(&mut rng, 1) else { return Ok(None) };
        let mut state = self.learner.pixels(&samples[0].rows)?;
        let next = state.split_off(STATE_BYTES);
        Ok(self.learner.model().predict(&state, &[samples[0].step.action])?.map(|predicted| [predicted, next]))
    }
}
