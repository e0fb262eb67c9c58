//! A game with no sticky actions, in which any state can be returned to, on many threads.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use srex_atari::{Action, Env, Protocol, Ram, Rom, Screen, Snapshot};
use srex_spaces::FrameStack;

use crate::avatar::{self, AvatarPosition};
use crate::features::{FeatureVector, ram_features};
use crate::{START_HOLD_FRAMES, Start};

/// Takes N frame stacks as `[N, 4, 84, 84]` bytes, and gives their features φ as `[N, features]`, both row-major.
pub type FeatureEncoder = Box<dyn FnMut(&[u8]) -> Result<Vec<f32>>>;

/// A moment of a game.
pub struct GameState {
    snapshot: Snapshot,
    /// The latest observations, if features come from the screen.
    stack: Option<FrameStack>,
    pub(crate) features: FeatureVector,
    pub ram: Ram,
    pub position: Option<AvatarPosition>,
    pub(crate) lives: Option<u8>,
    /// The score and the frames since the start state.
    pub(crate) score: i64,
    pub(crate) frames: u32,
    pub(crate) over: bool,
}

impl GameState {
    /// The state that `env` is in, with the score and the frames at 0, and no features yet.
    fn of(env: &Env, stack: Option<FrameStack>) -> Self {
        let (game, ram) = (env.game(), *env.ram());
        let (position, lives) = (AvatarPosition::read(game, &ram), avatar::lives(game, &ram));
        let (snapshot, features) = (env.snapshot(), FeatureVector::default());
        Self { snapshot, stack, features, ram, position, lives, score: 0, frames: 0, over: false }
    }

    /// Whether a life was lost on the way from here to a later moment with these lives, at which the game may be over.
    pub(crate) fn dies_by(&self, lives: Option<u8>, over: bool) -> bool {
        lives < self.lives || over && lives.is_some()
    }

    fn pixels(&self) -> &[u8] {
        self.stack.as_ref().expect("a world with an encoder keeps frames").bytes()
    }

    pub(crate) fn place(&self) -> Place {
        self.position.map_or_else(|| Place::Features(self.features.clone()), Place::Avatar)
    }

    #[cfg(test)]
    pub(crate) fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }
}

/// What distances are measured between: the avatar where RAM tells its position, and otherwise the features.
#[derive(Clone)]
pub(crate) enum Place {
    Avatar(AvatarPosition),
    Features(FeatureVector),
}

impl Place {
    pub fn distance(&self, other: &Self) -> f32 {
        match (self, other) {
            (Self::Avatar(a), Self::Avatar(b)) => a.distance(*b),
            (Self::Features(a), Self::Features(b)) => {
                a.iter().zip(&**b).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt()
            }
            _ => unreachable!("all places of a game are of one kind"),
        }
    }
}

/// A game that options can look ahead in: its features, and an emulator for each thread.
pub struct World {
    rom: Rom,
    actions: Vec<Action>,
    frames_per_decision: u32,
    /// Without one, the features are the bits of RAM.
    encoder: Option<FeatureEncoder>,
    /// Gives N stacks' `[N, options, 18]` learned action values. Without it, options look ahead.
    option_values: Option<FeatureEncoder>,
    threads: ThreadPool,
    envs: Vec<Mutex<Env>>,
}

impl World {
    /// A world whose features are the bits of RAM.
    pub fn new(rom: Rom, frames_per_decision: u32, threads: usize) -> Result<Self> {
        let threads = ThreadPoolBuilder::new().num_threads(threads).build()?;
        let envs: Vec<Env> =
            threads.broadcast(|_| load(&rom, frames_per_decision)).into_iter().collect::<Result<_>>()?;
        let mut actions = envs[0].minimal_actions();
        if actions.first() != Some(&Action::NOOP) {
            actions.insert(0, Action::NOOP);
        }
        Ok(Self {
            rom,
            actions,
            frames_per_decision,
            encoder: None,
            option_values: None,
            threads,
            envs: envs.into_iter().map(Mutex::new).collect(),
        })
    }

    /// The same world with features from pixels.
    pub fn with_encoder(self, encoder: FeatureEncoder) -> Self {
        Self { encoder: Some(encoder), ..self }
    }

    pub(crate) fn with_option_values(self, values: FeatureEncoder) -> Self {
        Self { option_values: Some(values), ..self }
    }

    /// The options' learned action values in each state, if they have any.
    pub(crate) fn option_values(&mut self, states: &[&GameState]) -> Result<Option<Vec<f32>>> {
        let pixels = || Vec::from_iter(states.iter().map(|state| state.pixels())).concat();
        self.option_values.as_mut().map(|values| values(&pixels())).transpose()
    }

    pub fn rom(&self) -> &Rom {
        &self.rom
    }

    /// The game's minimal actions. The first is always the no-op.
    pub fn actions(&self) -> &[Action] {
        &self.actions
    }

    pub fn frames_per_decision(&self) -> u32 {
        self.frames_per_decision
    }

    pub(crate) fn threads(&self) -> &ThreadPool {
        &self.threads
    }

    /// Refuses a start whose actions end the game.
    pub fn check(&self, starts: &[Start]) -> Result<()> {
        let mut env = load(&self.rom, START_HOLD_FRAMES)?;
        let reset = env.snapshot();
        for (number, start) in starts.iter().enumerate() {
            env.restore(&reset)?;
            for (played, &action) in (1..).zip(&start.0) {
                let going = env.step(action)?.end.is_none();
                ensure!(going, "the game is over after {played} actions of start state {number}\nShorten that line.");
            }
        }
        Ok(())
    }

    /// Plays a start's actions from the reset. They must not end the game.
    pub fn begin(&mut self, start: &Start) -> Result<Arc<GameState>> {
        let mut env = load(&self.rom, START_HOLD_FRAMES)?;
        let mut stack = self.encoder.is_some().then(|| FrameStack::starting_with(env.observation()));
        for &action in &start.0 {
            env.step(action)?;
            stack.iter_mut().for_each(|stack| stack.push(env.observation()));
        }
        Ok(self.with_features(vec![GameState::of(&env, stack)], &[])?.remove(0))
    }

    pub fn screen(&self, state: &GameState) -> Result<Screen> {
        Ok(self.visit(&[state], |state| state, |env, _| Ok(env.screen_rgb()))?.remove(0))
    }

    /// The state that each move leads to.
    pub(crate) fn step(&mut self, moves: &[(&GameState, Action)]) -> Result<Vec<Arc<GameState>>> {
        let next = self.visit(
            moves,
            |(from, _)| from,
            |env, &(from, action)| {
                let outcome = env.step(action)?;
                let mut stack = from.stack.clone();
                stack.iter_mut().for_each(|stack| stack.push(env.observation()));
                let next = GameState::of(env, stack);
                Ok(GameState {
                    position: if avatar::wrecked(env.game(), env.ram()) { from.position } else { next.position },
                    score: from.score + i64::from(outcome.reward),
                    frames: from.frames + outcome.frames,
                    over: outcome.end.is_some(),
                    ..next
                })
            },
        )?;
        let mut origins: Vec<&GameState> = moves.iter().map(|(from, _)| *from).collect();
        origins.dedup_by(|a, b| std::ptr::eq(*a, *b));
        self.with_features(next, &origins)
    }

    /// The features that each move would lead to. From RAM, nothing is drawn; from pixels, all are one batch.
    pub(crate) fn foresee(&mut self, moves: &[(&GameState, Action)]) -> Result<Vec<FeatureVector>> {
        if self.encoder.is_none() {
            return self.visit(moves, |(from, _)| from, |env, &(_, action)| Ok(ram_features(&env.foresee(action)?.1)));
        }
        Ok(self.step(moves)?.iter().map(|next| next.features.clone()).collect())
    }

    /// From each state, after how many no-ops a life is lost, if it is within `decisions`.
    pub(crate) fn decisions_until_death(&self, states: &[&GameState], decisions: usize) -> Result<Vec<Option<usize>>> {
        let wait = |env: &mut Env, state: &&GameState| {
            for waited in (1..=decisions).filter(|_| state.lives.is_some() && !state.over) {
                let over = env.step(Action::NOOP)?.end.is_some();
                if state.dies_by(avatar::lives(env.game(), env.ram()), over) {
                    return Ok(Some(waited));
                }
            }
            Ok(None)
        };
        self.visit(states, |state| state, wait)
    }

    /// Does each job, in parallel, with an emulator that is in the job's state.
    fn visit<Job: Sync, Found: Send>(
        &self,
        jobs: &[Job],
        state: impl Fn(&Job) -> &GameState + Sync,
        work: impl Fn(&mut Env, &Job) -> Result<Found> + Sync,
    ) -> Result<Vec<Found>> {
        let envs = &self.envs;
        let visit = |job| {
            let thread = rayon::current_thread_index().expect("jobs run in the pool");
            let mut env = envs[thread].lock().expect("an emulator has one thread");
            env.restore(&state(job).snapshot)?;
            work(&mut env, job)
        };
        self.threads.install(|| jobs.par_iter().map(visit).collect())
    }

    /// Gives states their features.
    fn with_features(&mut self, states: Vec<GameState>, known: &[&GameState]) -> Result<Vec<Arc<GameState>>> {
        let features = match &mut self.encoder {
            Some(encoder) => encode(encoder, &states, known)?,
            None => states.iter().map(|state| ram_features(&state.ram)).collect(),
        };
        Ok(states
            .into_iter()
            .zip(features)
            .map(|(state, features)| Arc::new(GameState { features, ..state }))
            .collect())
    }
}

/// Encodes each distinct stack once, and none that a `known` state has. Many actions lead to the same screen; and a
/// network rounds differently in batches of different sizes, which would give an unchanged screen an intrinsic reward.
fn encode(encoder: &mut FeatureEncoder, states: &[GameState], known: &[&GameState]) -> Result<Vec<FeatureVector>> {
    let mut features = Vec::new();
    let mut slots: HashMap<&[u8], usize> = HashMap::new();
    for state in known {
        slots.insert(state.pixels(), features.len());
        features.push(state.features.clone());
    }
    let (mut batch, mut count) = (Vec::new(), 0);
    let mut chosen = Vec::new();
    for stack in states.iter().map(GameState::pixels) {
        chosen.push(*slots.entry(stack).or_insert_with(|| {
            batch.extend_from_slice(stack);
            count += 1;
            known.len() + count - 1
        }));
    }
    if !batch.is_empty() {
        let flat = encoder(&batch)?;
        features.extend(flat.chunks(flat.len() / count).map(FeatureVector::from));
    }
    Ok(chosen.into_iter().map(|slot| features[slot].clone()).collect())
}

fn load(rom: &Rom, frame_skip: u32) -> Result<Env> {
    Env::new(rom, &Protocol { sticky: 0.0, frame_skip, max_episode_frames: u32::MAX, ..Protocol::default() }, 0)
}
