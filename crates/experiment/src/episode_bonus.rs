//! The bonus along an evaluated episode, from wherever the run keeps its model.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use srex_actor::{Moment, SavedBonus};
use srex_config::{Config, Frames};
use srex_learner::{Device, Model};
use srex_runs::{Checkpoint, WEIGHTS};
use srex_spaces::STACK;

use crate::train::CheckpointState;
use crate::{Notify, TrainedAgent};

/// Gives each state of one episode its bonus, before β and before any stage such as centring.
pub struct EpisodeBonus(Source);

enum Source {
    /// The network gives it with its decisions.
    Decisions,
    /// A pseudo-count comes from learning the frame, so a copy of the density model learns along the episode.
    Network(Box<Model>),
    Host(Box<SavedBonus>),
}

impl EpisodeBonus {
    /// For an agent that was loaded from `path`. `None` if it has no bonus, or if its model is not at hand.
    pub fn load(path: &Path, agent: &TrainedAgent, device: &Device, notify: Notify) -> Result<Option<EpisodeBonus>> {
        let source = match agent.config.bonus.kind.as_str() {
            "none" => None,
            _ if agent.config.python_bonus().is_some() => {
                notify("note: the bonus is not shown, because it is written in Python.");
                None
            }
            _ if agent.model.bonus_comes_from_learning() => {
                let mut copy = Model::new(&agent.config, device)?;
                copy.load(&agent.model.weights()?)?;
                Some(Source::Network(Box::new(copy)))
            }
            _ => match SavedBonus::load(&agent.config, Frames(agent.frames), || bonus_state(path, agent, notify)) {
                Ok(saved) => Some(saved.map_or(Source::Decisions, |saved| Source::Host(Box::new(saved)))),
                Err(error) => {
                    notify(&format!("note: the bonus is not shown, because its model cannot be loaded: {error:#}"));
                    None
                }
            },
        };
        Ok(source.map(EpisodeBonus))
    }

    /// It must be given each moment in turn.
    pub fn of(&mut self, moment: &Moment) -> Result<f32> {
        match &mut self.0 {
            Source::Decisions => Ok(moment.bonus),
            // The density model sees only a state's newest frame.
            Source::Network(model) => Ok(model.learn_bonus(&moment.observation.repeat(STACK))?[0]),
            Source::Host(saved) => saved.learn(moment),
        }
    }

    /// ‖ψ‖ of the last moment, if the bonus keeps a successor representation of its own.
    pub fn psi_norm(&self) -> Option<f32> {
        if let Source::Host(saved) = &self.0 { saved.psi_norm() } else { None }
    }
}

/// The state that was saved in the agent's weights, or else together with them.
fn bonus_state(path: &Path, agent: &TrainedAgent, notify: Notify) -> Result<Vec<u8>> {
    const ABSENT: &str = "it is not in these weights, and they are not those of a run's last checkpoint";
    if let Some(state) = &agent.bonus {
        return Ok(state.clone());
    }
    let run = if path.ends_with(WEIGHTS) { path.with_file_name(".") } else { path.to_owned() };
    ensure!(run.is_dir(), ABSENT);
    let checkpoint = Checkpoint::latest(&run, notify)?.context(ABSENT)?;
    let config = Config::from_toml(checkpoint.config())?;
    ensure!(checkpoint.frames() == agent.frames && config.bonus.kind == agent.config.bonus.kind, ABSENT);
    CheckpointState::read(&checkpoint, &config)?.trainer.bonus_model(usize::MAX)?.context(ABSENT)
}
