//! Many environments, stepped together by a pool of threads.

use std::{mem, thread};

use anyhow::{Context, Result, ensure};
use srex_spaces::SharedFrame;
use srex_workers::{WorkerPool, panic_error};

use crate::emulator::scramble;
use crate::{Action, CoreInUse, End, Env, Observation, Outcome, Protocol, Ram, Rom, Snapshot};

/// How many environments each thread loads between two reports of progress.
const LOADS_PER_THREAD: usize = 8;

/// Environments that each take one step per [`Pool::send`], and reset themselves when an episode ends. The results
/// depend neither on the number of threads nor on their timing.
///
/// What the accessors show changes only in [`Pool::recv`], [`Pool::restore`], [`Pool::restart_at`] and by drawing.
pub struct Pool {
    workers: WorkerPool<Member>,
    stepping: bool,
    results: Vec<StepResult>,
}

/// One environment, with the input and the output of its step.
struct Member {
    env: Env,
    action: Action,
    result: StepResult,
    /// Where each final observation is also written.
    mirror: Option<&'static mut Observation>,
}

/// What a step left. All but `observation` is from before any reset.
struct StepResult {
    outcome: Outcome,
    life_ended_return: bool,
    ram: Ram,
    lives: i32,
    final_observation: SharedFrame,
    observation: SharedFrame,
}

impl StepResult {
    fn of(env: &Env, outcome: Outcome, life_ended_return: bool) -> StepResult {
        let observation = SharedFrame::new(*env.observation());
        StepResult {
            outcome,
            life_ended_return,
            ram: *env.ram(),
            lives: env.lives(),
            final_observation: observation.clone(),
            observation,
        }
    }

    fn none(env: &Env) -> StepResult {
        StepResult::of(env, Outcome::default(), false)
    }
}

impl Member {
    fn step(&mut self) -> Result<()> {
        let outcome = self.env.step(self.action)?;
        self.result = StepResult::of(&self.env, outcome, self.env.life_ended_return());
        if let Some(mirror) = &mut self.mirror {
            **mirror = *self.env.observation();
        }
        if outcome.end.is_some() {
            self.env.reset()?;
            self.result.observation = SharedFrame::new(*self.env.observation());
        }
        Ok(())
    }
}

impl Pool {
    /// `threads` counts the calling thread, which joins in the work inside [`Pool::recv`].
    pub fn new(rom: &Rom, protocol: &Protocol, envs: usize, threads: usize, seed: u64) -> Result<Pool> {
        Pool::with_progress(rom, protocol, envs, threads, seed, &mut |_| Ok(()))
    }

    /// The same, for so many environments that loading takes a while. After every few of them but the last, `loaded`
    /// hears how many are ready, and can cancel the rest with an error.
    pub fn with_progress(
        rom: &Rom,
        protocol: &Protocol,
        envs: usize,
        threads: usize,
        seed: u64,
        loaded: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<Pool> {
        ensure!(envs > 0 && threads > 0, "at least 1 emulator and 1 thread are needed");
        let seeds: Vec<_> = (0..envs as u64).map(|index| scramble(scramble(seed).wrapping_add(index))).collect();
        let mut envs = Vec::new();
        for seeds in seeds.chunks(LOADS_PER_THREAD * threads) {
            if !envs.is_empty() {
                loaded(envs.len())?;
            }
            envs.extend(load(rom, protocol, seeds, threads)?);
        }
        let results = envs.iter().map(StepResult::none).collect();
        let members = envs.into_iter().map(|env| Member {
            result: StepResult::none(&env),
            env,
            action: Action::NOOP,
            mirror: None,
        });
        Ok(Pool {
            workers: WorkerPool::new("emulator", members.collect(), threads, Member::step)?,
            stepping: false,
            results,
        })
    }

    /// The number of environments.
    pub fn envs(&self) -> usize {
        self.results.len()
    }

    /// The actions that the protocol gives the agent, in order. No step may be under way.
    pub fn actions(&self) -> Vec<Action> {
        self.assert_idle();
        self.workers.item(0).env.actions()
    }

    /// What plays this game on this machine. It takes a few milliseconds, and changes nothing. No step may be under way.
    pub fn core_in_use(&self) -> Result<CoreInUse> {
        self.assert_idle();
        self.workers.item(0).env.core_in_use()
    }

    /// From now on, the thread that steps an environment also writes its [`Pool::final_observation`] here.
    pub fn mirror_to(&mut self, frames: &'static mut [Observation]) {
        self.assert_idle();
        assert_eq!(frames.len(), self.envs(), "each environment has one frame");
        frames.iter_mut().enumerate().for_each(|(index, frame)| self.workers.item(index).mirror = Some(frame));
    }

    /// Starts one step of every environment, and returns at once.
    pub fn send(&mut self, actions: &[Action]) {
        self.assert_idle();
        assert_eq!(actions.len(), self.envs(), "each environment takes one action");
        for (index, &action) in actions.iter().enumerate() {
            self.workers.item(index).action = action;
        }
        self.stepping = true;
        self.workers.start();
    }

    /// Waits for the step that [`Pool::send`] started.
    pub fn recv(&mut self) -> Result<()> {
        assert!(self.stepping, "recv must follow send");
        self.stepping = false;
        self.workers.finish()?;
        for (index, result) in self.results.iter_mut().enumerate() {
            mem::swap(result, &mut self.workers.item(index).result);
        }
        Ok(())
    }

    /// What an environment is to act on next: where an episode has just ended, the first frame of the new one.
    pub fn observation(&self, index: usize) -> &Observation {
        &self.results[index].observation
    }

    /// The outcome of an environment's last step. Before a step, it has no frames.
    pub fn outcome(&self, index: usize) -> Outcome {
        self.results[index].outcome
    }

    /// [`Env::life_ended_return`] after an environment's last step, before any reset.
    pub fn life_ended_return(&self, index: usize) -> bool {
        self.results[index].life_ended_return
    }

    /// The observation that the last step led to, before any reset: the last frame of an episode that ended.
    pub fn final_observation(&self, index: usize) -> &Observation {
        &self.results[index].final_observation
    }

    /// [`Pool::observation`], to keep.
    pub fn share_observation(&self, index: usize) -> SharedFrame {
        self.results[index].observation.clone()
    }

    /// [`Pool::final_observation`], to keep.
    pub fn share_final_observation(&self, index: usize) -> SharedFrame {
        self.results[index].final_observation.clone()
    }

    /// The RAM after the last step, before any reset.
    pub fn ram(&self, index: usize) -> &Ram {
        &self.results[index].ram
    }

    /// The lives left after the last step, before any reset.
    pub fn lives(&self, index: usize) -> i32 {
        self.results[index].lives
    }

    /// Looks at an environment, after any reset. No step may be under way.
    pub fn look_at<T>(&self, index: usize, look: impl FnOnce(&Env) -> T) -> T {
        self.assert_idle();
        look(&self.workers.item(index).env)
    }

    /// Saves every environment. No step may be under way.
    pub fn snapshot(&self) -> Vec<Snapshot> {
        self.assert_idle();
        (0..self.envs()).map(|index| self.workers.item(index).env.snapshot()).collect()
    }

    /// Restores every environment. No step may be under way.
    pub fn restore(&mut self, snapshots: &[Snapshot]) -> Result<()> {
        self.assert_idle();
        ensure!(snapshots.len() == self.envs(), "{} emulators were saved, not {}", snapshots.len(), self.envs());
        for (index, snapshot) in snapshots.iter().enumerate() {
            let env = &mut self.workers.item(index).env;
            env.restore(snapshot)?;
            self.results[index] = StepResult::none(env);
        }
        Ok(())
    }

    /// Ends an environment's episode with its last step, in this way unless it has ended, and begins the next as
    /// [`Env::begin_at`] does. No step may be under way.
    pub fn restart_at(&mut self, index: usize, snapshot: &Snapshot, seed: u32, end: End) -> Result<()> {
        self.assert_idle();
        let (env, result) = (&mut self.workers.item(index).env, &mut self.results[index]);
        env.begin_at(snapshot, seed)?;
        result.outcome.end.get_or_insert(end);
        result.observation = SharedFrame::new(*env.observation());
        Ok(())
    }

    fn assert_idle(&self) {
        assert!(!self.stepping, "a step is under way: recv must come first");
    }
}

/// Makes an environment for each seed, in parallel.
fn load(rom: &Rom, protocol: &Protocol, seeds: &[u64], threads: usize) -> Result<Vec<Env>> {
    let load = |seeds: &[u64]| seeds.iter().map(|&seed| Env::new(rom, protocol, seed)).collect::<Result<Vec<_>>>();
    let share = seeds.len().div_ceil(threads);
    thread::scope(|scope| {
        let spawn = |seeds| thread::Builder::new().spawn_scoped(scope, move || load(seeds));
        let others: Vec<_> = seeds.chunks(share).skip(1).map(spawn).collect();
        let mut envs = load(&seeds[..share])?;
        for other in others {
            envs.extend(other.context("cannot start an emulator thread")?.join().map_err(panic_error)??);
        }
        Ok(envs)
    })
}
