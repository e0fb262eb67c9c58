//! Playing episodes with trained weights: what `eval` and `inspect` share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use srex_actor::{Evaluation, Moment, Played};
use srex_atari::{Game, Rom};
use srex_config::Config;
use srex_experiment::{EpisodeBonus, Notify, TrainedAgent};
use srex_input::parse_count;
use srex_learner::{Device, DeviceChoice};
use srex_lite::output::{notice, notify};

#[derive(clap::Args)]
pub struct Playing {
    /// The seed of the emulators and of the random actions
    #[arg(long, value_name = "N", default_value = "0", value_parser = parse_count)]
    pub seed: u64,
    /// The chance of a random action
    #[arg(long, value_name = "E", default_value = "0.05", value_parser = chance)]
    pub epsilon: f64,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    pub device: DeviceChoice,
    /// Change one setting of the run's config, such as env.sticky
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub sets: Vec<String>,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
}

fn chance(text: &str) -> Result<f64> {
    text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).context("it must be between 0 and 1")
}

/// Which kind of score an agent with this config has.
pub fn kind(config: &Config) -> &'static str {
    if config.is_trained_with_restores() { "policy trained with restores" } else { "policy" }
}

/// An agent that is ready to play.
pub struct Player<'a> {
    pub agent: TrainedAgent,
    pub rom: Rom,
    flags: &'a Playing,
    weights: &'a Path,
    device: &'a Device,
}

/// A step of a watched episode.
pub struct Watched<'a> {
    pub moment: Moment<'a>,
    pub config: &'a Config,
    /// These two are `None` if the agent has none, or if its bonus's model is not at hand.
    pub bonus: Option<f32>,
    pub psi_norm: Option<f32>,
}

impl Playing {
    pub fn load<'a>(&'a self, weights: &'a Path, device: &'a Device) -> Result<Player<'a>> {
        let agent = TrainedAgent::load(weights, &self.sets, device, &mut notify)?;
        let rom = srex_experiment::find_rom(Game::parse(&agent.config.game)?, self.rom.as_deref())?;
        Ok(Player { agent, rom, flags: self, weights, device })
    }
}

impl Player<'_> {
    /// Plays some episodes, and shows `watch` each step of the first `watched`. `note` hears why a bonus is left out.
    pub fn play(
        &mut self,
        episodes: usize,
        watched: usize,
        note: Notify,
        watch: &mut dyn FnMut(Watched) -> Result<()>,
    ) -> Result<Vec<Played>> {
        let Player { agent, rom, flags, weights, device } = self;
        let (seed, epsilon) = (flags.seed, flags.epsilon);
        // A bonus may learn along an episode, so each has its own, from an agent that is not playing.
        let first = if watched > 0 { EpisodeBonus::load(weights, agent, device, note)? } else { None };
        let idle =
            (first.is_some() && watched > 1).then(|| TrainedAgent::load(weights, &flags.sets, device, &mut |_| ()));
        let (idle, mut bonuses) = (idle.transpose()?, BTreeMap::from([(0, first)]));
        let TrainedAgent { model, guide, config, frames, .. } = agent;
        notice(format_args!("Playing {} with weights trained for {frames} frames, on {device}.", config.game));
        let (protocol, mut progress) = (srex_actor::protocol(&config.env), srex_lite::progress::reporter());
        Evaluation { model, guide: guide.as_ref(), rom, protocol, seed, epsilon, threads: config.threads(), watched }
            .play(
                episodes,
                &mut |moment| {
                    let mut own = match (bonuses.remove(&moment.episode), &idle) {
                        (None, Some(agent)) => EpisodeBonus::load(weights, agent, device, note)?,
                        (own, _) => own.flatten(),
                    };
                    let bonus = own.as_mut().map(|own| own.of(&moment)).transpose()?;
                    let psi_norm = own.as_ref().and_then(EpisodeBonus::psi_norm).or(moment.psi_norm);
                    bonuses.extend((!moment.is_last).then_some((moment.episode, own)));
                    watch(Watched { moment, config, bonus, psi_norm })
                },
                &mut |done| progress("Playing episodes", done as u64, episodes as u64),
            )
    }
}
