//! The emulators behind `srex.VectorEnv`. Each result is in new memory, and the GIL is released while they play.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, anyhow};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyDict};
use srex_atari::{Action, Game, Member, Rom, StackedState, StepReport, VectorEnv, game_id};

use crate::errors::{runtime_error, value_error};

type Buffer<'py> = Bound<'py, PyByteArray>;

/// Python lends this to one thread at a time. The mutex is never locked, and only makes the type `Sync`.
#[pyclass(module = "srex._native")]
pub struct Emulators(Mutex<VectorEnv>);

#[pymethods]
impl Emulators {
    /// `settings` is the JSON of a `Preprocessing` and an `Autoreset`.
    #[new]
    fn new(game: &str, rom_folders: Vec<PathBuf>, settings: &str, envs: usize, threads: usize) -> PyResult<Emulators> {
        let make = || {
            let (preprocessing, autoreset) = serde_json::from_str(settings)?;
            VectorEnv::new(Rom::find(Game::parse(game)?, &rom_folders)?, preprocessing, autoreset, envs, threads)
        };
        Ok(Emulators(Mutex::new(make().map_err(value_error)?)))
    }

    /// The id of the game that a name such as `ALE/MsPacman-v5` stands for.
    #[staticmethod]
    fn game_id(name: &str) -> PyResult<String> {
        game_id(name).map_err(value_error)
    }

    /// ALE's number for each of the agent's actions.
    fn actions(&mut self) -> Vec<u32> {
        self.envs().actions().iter().map(|action| action.index().into()).collect()
    }

    fn reset(&mut self, py: Python, seeds: Vec<(usize, Option<u64>)>, first_seed: u64) -> PyResult<()> {
        let (envs, mut check) = (self.envs(), || Ok(Python::attach(|py| py.check_signals())?));
        py.detach(|| envs.reset(&seeds, first_seed, &mut check)).map_err(runtime_error)
    }

    fn send(&mut self, actions: Vec<i64>) -> PyResult<()> {
        let envs = self.envs();
        let known = envs.actions();
        let action = |&index: &i64| {
            let found = usize::try_from(index).ok().and_then(|index| known.get(index)).copied();
            found.ok_or_else(|| anyhow!("{index} is not an action: they are numbered 0 to {}", known.len() - 1))
        };
        let actions: Vec<Action> = actions.iter().map(action).collect::<Result<_>>().map_err(value_error)?;
        envs.send(&actions).map_err(runtime_error)
    }

    fn recv(&mut self, py: Python) -> PyResult<()> {
        let envs = self.envs();
        py.detach(|| envs.recv()).map_err(runtime_error)
    }

    /// Both of those in one call, which Ctrl-C cannot split.
    fn step(&mut self, py: Python, actions: Vec<i64>) -> PyResult<()> {
        self.send(actions)?;
        self.recv(py)
    }

    fn observations<'py>(&mut self, py: Python<'py>) -> PyResult<Buffer<'py>> {
        self.gather(py, |member| member.env().observation())
    }

    fn final_observations<'py>(&mut self, py: Python<'py>) -> PyResult<Buffer<'py>> {
        self.gather(py, Member::final_observation)
    }

    fn ram<'py>(&mut self, py: Python<'py>) -> PyResult<Buffer<'py>> {
        self.gather(py, |member| member.env().ram())
    }

    /// The fields of `StepReport` in order, as rows of an int32 for each environment.
    fn reports<'py>(&mut self, py: Python<'py>) -> PyResult<Buffer<'py>> {
        let reports = self.each(|member| {
            let it = member.report();
            let (frame, episode_frame) = (it.frame_number as i32, it.episode_frame_number as i32);
            let (terminated, truncated) = (it.terminated.into(), it.truncated.into());
            [
                it.reward,
                terminated,
                truncated,
                it.lives,
                frame,
                episode_frame,
                it.score,
                it.game_over.into(),
                it.game_reward,
            ]
        })?;
        let rows: Vec<i32> = (0..9).flat_map(|field| reports.iter().map(move |report| report[field])).collect();
        Ok(PyByteArray::new(py, bytemuck::cast_slice(&rows)))
    }

    /// The `info` of each environment's last step, before any reset, as Stable-Baselines3 has it.
    fn step_infos<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyDict>>> {
        let of_step = |report: StepReport| {
            let info = info(py, report)?;
            info.set_item(intern!(py, "TimeLimit.truncated"), report.truncated).map(|()| info)
        };
        self.each(Member::final_report)?.into_iter().map(of_step).collect()
    }

    /// The `info` of one environment as it is now.
    fn info<'py>(&mut self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyDict>> {
        self.one(index, |member| info(py, member.env().report()))?
    }

    fn final_observation<'py>(&mut self, py: Python<'py>, index: usize) -> PyResult<Buffer<'py>> {
        self.one(index, |member| PyByteArray::new(py, member.final_observation()))
    }

    fn in_episode(&mut self, index: usize) -> PyResult<bool> {
        self.one(index, |member| member.env().in_episode())
    }

    /// Rows of 160 pixels, three bytes each.
    fn screen<'py>(&mut self, py: Python<'py>, index: usize) -> PyResult<Buffer<'py>> {
        self.one(index, |member| PyByteArray::new(py, &member.env().screen_rgb().pixels))
    }

    fn state<'py>(&mut self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyBytes>> {
        self.one(index, |member| PyBytes::new(py, &member.env().save().to_bytes()))
    }

    /// `None` for an environment that has never been reset.
    fn save<'py>(&mut self, py: Python<'py>) -> PyResult<Vec<Option<Bound<'py, PyBytes>>>> {
        let states = self.envs().save().map_err(runtime_error)?;
        Ok(states.into_iter().map(|state| state.map(|state| PyBytes::new(py, &state.to_bytes()))).collect())
    }

    /// Each of `states` has the index of its environment, and perhaps a seed.
    fn restore(&mut self, py: Python, states: Vec<(usize, Bound<PyBytes>, Option<u64>)>) -> PyResult<()> {
        let read =
            states.iter().map(|(index, state, seed)| Ok((*index, StackedState::from_bytes(state.as_bytes())?, *seed)));
        let (states, envs) = (read.collect::<Result<_>>(), self.envs());
        py.detach(|| envs.restore(states?)).map_err(value_error)
    }
}

fn info(py: Python<'_>, report: StepReport) -> PyResult<Bound<'_, PyDict>> {
    let info = PyDict::new(py);
    info.set_item(intern!(py, "lives"), report.lives)?;
    info.set_item(intern!(py, "frame_number"), report.frame_number)?;
    info.set_item(intern!(py, "episode_frame_number"), report.episode_frame_number)?;
    info.set_item(intern!(py, "score"), report.score)?;
    info.set_item(intern!(py, "game_over"), report.game_over)?;
    info.set_item(intern!(py, "game_reward"), report.game_reward)?;
    Ok(info)
}

impl Emulators {
    fn envs(&mut self) -> &mut VectorEnv {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    fn each<T>(&mut self, read: impl Fn(&Member) -> T) -> PyResult<Vec<T>> {
        Ok(self.envs().members().map_err(runtime_error)?.iter().map(|member| read(member)).collect())
    }

    fn one<T>(&mut self, index: usize, read: impl Fn(&Member) -> T) -> PyResult<T> {
        Ok(read(&*self.envs().member(index).map_err(runtime_error)?))
    }

    /// The same part of every environment, end to end.
    fn gather<'py>(&mut self, py: Python<'py>, part: fn(&Member) -> &[u8]) -> PyResult<Buffer<'py>> {
        let members = self.envs().members().map_err(runtime_error)?;
        let size = part(&members[0]).len();
        PyByteArray::new_with(py, size * members.len(), |buffer| {
            buffer.chunks_exact_mut(size).zip(&members).for_each(|(row, member)| row.copy_from_slice(part(member)));
            Ok(())
        })
    }
}
