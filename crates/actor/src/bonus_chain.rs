//! The part that gives each step its bonus: one source, to which a second may be added, and then a list of stages.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_bonus::{Checkpointed, HostBonus, HostBonusInput};
use srex_config::{Config, Reset};
use srex_learner::Decisions;

use crate::part::{Changes, Part, afresh};
use crate::stages::{self, Stage};

pub(crate) struct BonusChain {
    kind: String,
    source: Source,
    /// A second source, with its weight.
    added: Option<(f32, Box<dyn HostBonus>)>,
    threads: Option<rayon::ThreadPool>,
    stages: Vec<(&'static str, Box<dyn Stage>)>,
}

enum Source {
    None,
    /// It comes with the network's decisions, and its state is among the weights.
    Network,
    Host(Box<dyn HostBonus>),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BonusState {
    pub source: Option<ByteBuf>,
    pub stages: BTreeMap<String, ByteBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub added: Option<ByteBuf>,
}

impl BonusChain {
    /// `given` is added to the source that the config names if `bonus.python.added` says so, and otherwise takes its place.
    pub fn new(config: &Config, mut given: Option<Box<dyn HostBonus>>) -> Result<BonusChain> {
        let weight = config.python_bonus().map(|it| it.added as f32).filter(|&weight| weight > 0.0);
        let added = weight.and_then(|weight| Some((weight, given.take()?)));
        let source = match given.map_or_else(|| srex_bonus::build(config), |given| Ok(Some(given)))? {
            Some(bonus) => Source::Host(bonus),
            None if config.bonus.kind == "none" => Source::None,
            None => Source::Network,
        };
        let is_on_host = matches!(source, Source::Host(_)) || added.is_some();
        let threads = is_on_host.then(|| rayon::ThreadPoolBuilder::new().num_threads(config.threads()).build());
        let threads = threads.transpose().context("cannot start the bonus's threads")?;
        Ok(BonusChain { kind: config.bonus.kind.clone(), source, added, threads, stages: stages::build(config) })
    }

    /// The bonus of each transition, before β. The warm-up has no `decisions`.
    pub fn bonuses(&mut self, input: HostBonusInput, decisions: Option<&Decisions>) -> Result<Vec<f32>> {
        let (HostBonusInput { transitions, frame_count, features, metrics, .. }, threads) =
            (input, self.threads.as_ref());
        let mut on_host = |bonus: &mut dyn HostBonus| {
            bonus.rewards(HostBonusInput { transitions, frame_count, features, threads, metrics })
        };
        let mut bonuses = match (&mut self.source, decisions) {
            (Source::Host(bonus), _) => on_host(bonus.as_mut())?,
            (Source::Network, Some(decisions)) => decisions.bonus.clone(),
            _ if self.added.is_none() => return Ok(vec![0.0; transitions.len()]),
            _ => vec![0.0; transitions.len()],
        };
        if let Some((weight, added)) = &mut self.added {
            bonuses.iter_mut().zip(on_host(added.as_mut())?).for_each(|(sum, term)| *sum += *weight * term);
        }
        ensure!(bonuses.iter().all(|it| it.is_finite()), "the bonus {} gave a NaN or an infinite reward", self.kind);
        self.stages.iter_mut().for_each(|(_, stage)| stage.apply(transitions, &mut bonuses));
        metrics.record_all("bonus/mean", &bonuses);
        Ok(bonuses)
    }
}

impl Part for BonusChain {
    fn state(&self) -> Result<Vec<u8>> {
        let source = if let Source::Host(bonus) = &self.source { Some(bonus.save()?.into()) } else { None };
        let stages = self.stages.iter().map(|(name, stage)| Ok((name.to_string(), stage.save()?.into())));
        let added = self.added.as_ref().map(|(_, added)| added.save().map(ByteBuf::from)).transpose()?;
        BonusState { source, stages: stages.collect::<Result<_>>()?, added }.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let BonusState { source, stages, added } = rmp_serde::from_slice(state)?;
        let keeps_source = !changes.reset(Reset::Bonus);
        if let Source::Host(bonus) = &mut self.source
            && keeps_source
        {
            bonus.restore(&source.context("it has no state of the bonus")?)?;
        }
        if changes.reset(Reset::AddedBonus) {
            let is_source_lost = matches!(self.source, Source::Host(_)) && !keeps_source;
            return Ok(afresh([(is_source_lost, "the bonus"), (self.added.is_some(), "the added bonus")]));
        }
        if let Some((_, bonus)) = &mut self.added {
            bonus.restore(&added.context("it has no state of the added bonus")?)?;
        }
        // A stage has learned the scale of what the stages before it gave.
        let before = stages::build(changes.old);
        for ((name, stage), _) in self.stages.iter_mut().zip(before).take_while(|(new, old)| new.0 == old.0) {
            stage.restore(stages.get(*name).with_context(|| format!("it has no state of bonus.{name}"))?)?;
            if changes.reset(Reset::Episodes) {
                stage.abandon_episodes();
            }
        }
        Ok(Vec::new())
    }
}
