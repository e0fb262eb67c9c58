//! The bonuses behind `srex.Bonus`, which are the trainer's own. The GIL is released while they learn.

use anyhow::{Context, Result, bail, ensure};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use srex_atari::Outcome;
use srex_bonus::{HostBonus, HostBonusInput, Needs, Transition};
use srex_config::{Config, ConfigKind, Frames, built_in_of_kind};
use srex_input::did_you_mean;
use srex_stats::Metrics;

use crate::errors::{runtime_error, value_error};

#[pyclass(module = "srex._native")]
pub struct BonusModel {
    bonus: Box<dyn HostBonus>,
    /// What its state begins with: MessagePack for a map whose one key is its kind.
    header: Vec<u8>,
}

/// The bonus of the built-in agent with this name, if it needs no trainer.
fn build(kind: &str, sets: &[String]) -> Result<Option<Box<dyn HostBonus>>> {
    let config = Config::resolve(&[kind.to_owned()], sets)?;
    Ok(srex_bonus::build(&config)?.filter(|bonus| config.bonus.kind == kind && bonus.needs() != Needs::Trainer))
}

fn refuse<T>(kind: &str) -> Result<T> {
    let agents = built_in_of_kind(ConfigKind::Agent);
    let kinds = Vec::from_iter(agents.clone().filter(|agent| matches!(build(agent, &[]), Ok(Some(_)))));
    ensure!(
        agents.clone().all(|agent| agent != kind),
        "{kind} learns inside srex's agent\nUse one of {}.",
        kinds.join(", ")
    );
    bail!("no bonus is called {kind:?}\n{}Use one of {}.", did_you_mean(kind, kinds.iter().copied()), kinds.join(", "))
}

#[pymethods]
impl BonusModel {
    /// `sets` are `KEY=VALUE` settings of the agent that has the bonus's name.
    #[new]
    fn new(kind: &str, sets: Vec<String>) -> PyResult<BonusModel> {
        let is_agent = built_in_of_kind(ConfigKind::Agent).any(|agent| agent == kind);
        let built = if is_agent { build(kind, &sets) } else { Ok(None) };
        let bonus = built.and_then(|bonus| bonus.map_or_else(|| refuse(kind), Ok)).map_err(value_error)?;
        let name = rmp_serde::to_vec(&kind.replace('-', "")).expect("text fits MessagePack");
        Ok(BonusModel { bonus, header: [&[0x81], &name[..]].concat() })
    }

    fn needs_rewards(&self) -> bool {
        self.bonus.needs() == Needs::Rewards
    }

    /// Learns frames that lie end to end, and gives a float32 for each. `steps` has three int32 for each: its
    /// environment, whether its step is an episode's first, and the game's reward.
    fn learn<'py>(&mut self, py: Python<'py>, frames: &[u8], steps: &[u8]) -> PyResult<Bound<'py, PyByteArray>> {
        let steps = frames.as_chunks().0.iter().zip(bytemuck::pod_collect_to_vec::<_, [i32; 3]>(steps));
        let transitions = Vec::from_iter(steps.map(|(frame, [env, is_first, reward])| Transition {
            is_first: is_first != 0,
            outcome: Outcome { reward, ..Outcome::default() },
            ..Transition::to(env as usize, frame)
        }));
        let learn =
            || self.bonus.rewards(HostBonusInput::outside_training(&transitions, Frames(0), &mut Metrics::default()));
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&py.detach(learn).map_err(runtime_error)?)))
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let state = py.detach(|| self.bonus.save()).map_err(runtime_error)?;
        Ok(PyBytes::new(py, &[&self.header[..], &state].concat()))
    }

    fn restore(&mut self, py: Python, saved: &[u8]) -> PyResult<()> {
        let restore = || {
            let state = saved.strip_prefix(&self.header[..]);
            let state = state.context("the state is of another kind of bonus, or is damaged")?;
            self.bonus.restore(state).context("the state of the bonus is damaged")
        };
        py.detach(restore).map_err(value_error)
    }
}
