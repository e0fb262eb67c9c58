//! Many [`StackedEnv`]s, stepped together by a pool of threads.

use std::ops::Deref;
use std::sync::{Arc, MutexGuard};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use srex_workers::WorkerPool;

use crate::{Action, Preprocessing, Rom, StackedEnv, StackedState, StepReport};

/// How many environments each thread resets between two chances to interrupt.
const RESETS_PER_THREAD: usize = 16;

/// When an episode that has ended is followed by a reset, under Gymnasium's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Autoreset {
    /// In place of the next step, whose action is ignored.
    NextStep,
    /// Within the step that ended it.
    SameStep,
}

/// Environments that each take one step per [`VectorEnv::send`]. The results depend neither on the number of threads
/// nor on their timing. A process that was forked between two steps can use its copy.
pub struct VectorEnv {
    setup: Arc<Setup>,
    workers: WorkerPool<Member>,
    envs: usize,
    threads: usize,
    actions: Vec<Action>,
    stepping: bool,
}

struct Setup {
    rom: Rom,
    preprocessing: Preprocessing,
    autoreset: Autoreset,
}

/// One environment, with what its last step left.
pub struct Member {
    setup: Arc<Setup>,
    /// The game is loaded by the first reset, and again by each that has a seed.
    env: Option<StackedEnv>,
    task: Option<Task>,
    /// The report and the observation of a step that ended in a reset.
    ended: Option<(StepReport, Vec<u8>)>,
}

enum Task {
    Step(Action),
    Reset { seed: Option<u64> },
}

impl Member {
    fn new(setup: &Arc<Setup>, env: Option<StackedEnv>) -> Member {
        Member { setup: Arc::clone(setup), env, task: None, ended: None }
    }

    pub fn env(&self) -> &StackedEnv {
        self.env.as_ref().expect("only loaded members are shown")
    }

    /// After a reset within the step, the reward, the score and the episode's end are the step's, and the rest the new episode's.
    pub fn report(&self) -> StepReport {
        let StepReport { lives, frame_number, episode_frame_number, .. } = self.env().report();
        StepReport { lives, frame_number, episode_frame_number, ..self.final_report() }
    }

    /// The numbers of the last step, before any reset.
    pub fn final_report(&self) -> StepReport {
        self.ended.as_ref().map_or(self.env().report(), |(report, _)| *report)
    }

    /// The observation that the last step led to, before any reset.
    pub fn final_observation(&self) -> &[u8] {
        self.ended.as_ref().map_or(self.env().observation(), |(_, observation)| observation)
    }

    /// The environment, newly loaded if there is a seed.
    fn load(&mut self, seed: Option<u64>) -> Result<&mut StackedEnv> {
        if let Some(seed) = seed {
            self.env = Some(StackedEnv::new(&self.setup.rom, &self.setup.preprocessing, seed)?);
        }
        Ok(self.env.as_mut().expect("the first reset has a seed"))
    }

    fn work(&mut self) -> Result<()> {
        let (autoreset, Some(task)) = (self.setup.autoreset, self.task.take()) else { return Ok(()) };
        self.ended = None;
        let action = match task {
            Task::Reset { seed } => return self.load(seed)?.reset(),
            Task::Step(action) => action,
        };
        let env = self.env.as_mut().expect("a reset came first");
        if !env.in_episode() {
            return env.reset();
        }
        env.step(action)?;
        if autoreset == Autoreset::SameStep && !env.in_episode() {
            self.ended = Some((env.report(), env.observation().to_vec()));
            env.reset()?;
        }
        Ok(())
    }
}

impl VectorEnv {
    /// `threads` counts the calling thread. Settings that the game cannot be played with are refused here.
    pub fn new(
        rom: Rom,
        preprocessing: Preprocessing,
        autoreset: Autoreset,
        envs: usize,
        threads: usize,
    ) -> Result<VectorEnv> {
        let actions = StackedEnv::new(&rom, &preprocessing, 0)?.actions();
        let (setup, threads) = (Arc::new(Setup { rom, preprocessing, autoreset }), threads.min(envs));
        let workers =
            WorkerPool::new("emulator", (0..envs).map(|_| Member::new(&setup, None)).collect(), threads, Member::work)?;
        Ok(VectorEnv { setup, workers, envs, threads, actions, stepping: false })
    }

    /// The agent's actions, in order.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    /// Resets the listed environments, each with its seed or else going on with its random streams. One that has none
    /// yet takes `first_seed` plus its index. `check` is called now and then, and can cancel the rest with an error.
    pub fn reset(
        &mut self,
        seeds: &[(usize, Option<u64>)],
        first_seed: u64,
        check: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        if self.stepping {
            self.recv()?;
        }
        self.ready()?;
        for seeds in seeds.chunks(RESETS_PER_THREAD * self.threads) {
            check()?;
            for &(index, seed) in seeds {
                let mut member = self.workers.item(index);
                let first_seed = member.env.is_none().then(|| first_seed.wrapping_add(index as u64));
                member.task = Some(Task::Reset { seed: seed.or(first_seed) });
            }
            self.workers.start();
            self.workers.finish()?;
        }
        Ok(())
    }

    /// Starts one step of every environment, and returns at once.
    pub fn send(&mut self, actions: &[Action]) -> Result<()> {
        assert_eq!(actions.len(), self.envs, "each environment takes one action");
        self.members().map(drop)?;
        for (index, &action) in actions.iter().enumerate() {
            self.workers.item(index).task = Some(Task::Step(action));
        }
        self.stepping = true;
        self.workers.start();
        Ok(())
    }

    /// Waits for the step that [`VectorEnv::send`] started.
    pub fn recv(&mut self) -> Result<()> {
        ensure!(self.stepping, "no step is under way\nCall send() before recv().");
        ensure!(
            !self.workers.is_inherited(),
            "this process was forked while a step was under way, and has none of that step's threads\n\
             Fork after recv(), or make the environment in this process."
        );
        self.stepping = false;
        self.workers.finish()
    }

    /// Every environment, between two steps.
    pub fn members(&mut self) -> Result<Vec<impl Deref<Target = Member> + use<'_>>> {
        self.ready()?;
        (0..self.envs).map(|index| self.loaded(index)).collect()
    }

    /// One of them.
    pub fn member(&mut self, index: usize) -> Result<impl Deref<Target = Member> + use<'_>> {
        self.ready()?;
        self.loaded(index)
    }

    fn loaded(&self, index: usize) -> Result<MutexGuard<'_, Member>> {
        let member = self.workers.item(index);
        ensure!(member.env.is_some(), "environment {index} has never been reset\nCall reset() first.");
        Ok(member)
    }

    /// The state of each environment, or `None` for one that has never been reset.
    pub fn save(&mut self) -> Result<Vec<Option<StackedState>>> {
        self.ready()?;
        Ok((0..self.envs).map(|index| self.workers.item(index).env.as_ref().map(StackedEnv::save)).collect())
    }

    /// Puts each listed environment into its state, and gives one that has a seed new random streams. If any state does
    /// not fit, none is changed.
    pub fn restore(&mut self, states: Vec<(usize, StackedState, Option<u64>)>) -> Result<()> {
        self.ready()?;
        for (index, state, _) in &states {
            state.check(&self.setup.rom, &self.setup.preprocessing).with_context(|| format!("environment {index}"))?;
        }
        // A reset loads their games on all the threads.
        let unloaded = states.iter().map(|it| (it.0, None)).filter(|it| self.workers.item(it.0).env.is_none());
        self.reset(&Vec::from_iter(unloaded), 0, &mut || Ok(()))?;
        for (index, state, seed) in states {
            let mut member = self.workers.item(index);
            member.ended = None;
            let env = member.load(None)?;
            env.restore(state)?;
            seed.into_iter().for_each(|seed| env.reseed(seed));
        }
        Ok(())
    }

    /// Refuses a call in the middle of a step, and gives a forked process threads of its own.
    fn ready(&mut self) -> Result<()> {
        ensure!(!self.stepping, "a step is under way\nCall recv() first.");
        if self.workers.is_inherited() {
            let take = |index| std::mem::replace(&mut *self.workers.item(index), Member::new(&self.setup, None));
            self.workers = WorkerPool::new("emulator", (0..self.envs).map(take).collect(), self.threads, Member::work)?;
        }
        Ok(())
    }
}
