//! Playing episodes with fixed weights.

use std::collections::BTreeSet;

use anyhow::Result;
use rand::Rng;
use rand_xoshiro::Xoshiro256PlusPlus;
use rayon::prelude::*;
use srex_atari::{Action, End, Env, Outcome, Protocol, Ram, Rom, Screen};
use srex_learner::Model;
use srex_search::{Progress, Route};
use srex_spaces::{Frame, FrameStack, PIXELS, STACK};

use crate::random::{epsilon_greedy, streams};

/// The episodes that are played side by side, so that the network sees them as one batch.
const SIDE_BY_SIDE: usize = 32;
/// The same where every episode is watched, since a watcher may keep all that it sees until an episode ends.
const WATCHED_SIDE_BY_SIDE: usize = 8;

/// The name under which the network, or a bonus on the host, reports ‖ψ‖.
pub(crate) const PSI_NORM: &str = "bonus/psi_norm";

/// How to play. Episode n depends on the seed and on n, but not on how many episodes there are.
pub struct Evaluation<'a> {
    /// It is kept to the protocol's actions from the first episode on.
    pub model: &'a mut Model,
    /// The route that a guided agent is shown.
    pub guide: Option<&'a Route>,
    pub rom: &'a Rom,
    pub protocol: Protocol,
    pub seed: u64,
    pub epsilon: f64,
    pub threads: usize,
    /// How many of the episodes, from the first on, are watched.
    pub watched: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Played {
    pub score: i64,
    pub frames: u64,
    pub truncated: bool,
    /// The rooms visited. Empty in a game whose rooms are not known.
    pub rooms: BTreeSet<u8>,
}

/// One step of an episode: the state acted on, what the agent made of it, and the reward that followed.
pub struct Moment<'a> {
    /// From 0.
    pub episode: usize,
    /// With the episode's actions, this plays it again.
    pub emulator_seed: u64,
    /// What the agent saw, and what it sees after this step.
    pub observation: &'a [u8],
    pub next_observation: &'a [u8],
    /// The environment's observation, which is another where the agent has a view.
    pub whole_observation: &'a Frame,
    pub screen: Screen,
    pub ram: Ram,
    pub lives: i32,
    /// Before this step.
    pub score: i64,
    pub q: &'a [f32],
    /// The values of any other action mean nothing.
    pub legal_actions: &'a [u8],
    /// Before β. It means something only if the network gives the bonus without learning from the state.
    pub bonus: f32,
    /// ‖ψ‖, if the network has successor features.
    pub psi_norm: Option<f32>,
    pub action: Action,
    pub reward: i32,
    pub is_last: bool,
    /// The environment after this step, and the episode so far.
    pub after: (&'a Env, &'a Played),
}

/// Sees each step of the episodes that are watched. Those of several come mixed.
pub type Watch<'a> = dyn FnMut(Moment) -> Result<()> + 'a;

struct Player<'a> {
    episode: usize,
    emulator_seed: u64,
    env: Env,
    rng: Xoshiro256PlusPlus,
    guide: Option<(&'a Route, Progress)>,
    state: FrameStack,
    played: Played,
    last: Option<(Action, Outcome)>,
}

/// What an agent sees of `env`.
fn observe(env: &Env, guide: &Option<(&Route, Progress)>) -> Frame {
    guide.map_or(*env.observation(), |(route, progress)| route.view(&progress, env.observation()))
}

impl Player<'_> {
    fn is_playing(&self) -> bool {
        self.last.is_none_or(|(_, outcome)| outcome.end.is_none())
    }

    fn step(&mut self, epsilon: f64, legal: &[u8], greedy: u8) -> Result<()> {
        let action = epsilon_greedy(&mut self.rng, epsilon, legal, greedy);
        let outcome = self.env.step(action)?;
        self.played.score += i64::from(outcome.reward);
        self.played.frames += u64::from(outcome.frames);
        self.played.truncated = outcome.end == Some(End::Truncated);
        self.played.rooms.extend(self.env.game().position(self.env.ram()).map(|at| at.room));
        self.last = Some((action, outcome));
        if let Some((route, progress)) = &mut self.guide {
            progress.loses_life(self.env.lives());
            route.follow(progress, &self.env, outcome);
        }
        self.state.push(&observe(&self.env, &self.guide));
        Ok(())
    }
}

impl Evaluation<'_> {
    /// Plays `episodes`. `progress` is told how many have ended.
    pub fn play(&mut self, episodes: usize, watch: &mut Watch, progress: &mut dyn FnMut(usize)) -> Result<Vec<Played>> {
        let threads =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads.min(episodes).min(SIDE_BY_SIDE)).build()?;
        let (mut streams, mut played) = (streams(self.seed), Vec::new());
        let (rom, protocol, guide) = (self.rom, self.protocol, self.guide);
        let start = |(episode, mut rng): (usize, Xoshiro256PlusPlus)| {
            let emulator_seed = rng.random();
            let env = Env::new(rom, &protocol, emulator_seed)?;
            let guide = guide.map(|route| (route, Progress::at_start_of(&env)));
            let state = FrameStack::starting_with(&observe(&env, &guide));
            Ok(Player { episode, emulator_seed, env, rng, guide, state, played: Played::default(), last: None })
        };
        while played.len() < episodes {
            let together = if self.watched > 1 { WATCHED_SIDE_BY_SIDE } else { SIDE_BY_SIDE };
            let rngs = Vec::from_iter((played.len()..episodes).take(together).zip(&mut streams));
            let mut players: Vec<Player> =
                threads.install(|| rngs.into_par_iter().map(start).collect::<Result<_>>())?;
            self.model.restrict_actions(&Vec::from_iter(players[0].env.actions().into_iter().map(u8::from)))?;
            while players.iter().any(Player::is_playing) {
                self.step(&threads, &mut players, watch)?;
                progress(played.len() + players.iter().filter(|player| !player.is_playing()).count());
            }
            played.extend(players.into_iter().map(|player| player.played));
        }
        Ok(played)
    }

    /// Steps every player that is still playing.
    fn step(&self, threads: &rayon::ThreadPool, players: &mut [Player], watch: &mut Watch) -> Result<()> {
        let mut playing: Vec<&mut Player> = players.iter_mut().filter(|player| player.is_playing()).collect();
        let states = playing.iter().map(|player| player.state.bytes()).collect::<Vec<_>>().concat();
        let (decisions, epsilon) = (self.model.infer(&states)?, self.epsilon);
        let watched = playing.iter().filter(|player| player.episode < self.watched);
        let before =
            Vec::from_iter(watched.map(|it| {
                (it.env.screen_rgb(), *it.env.observation(), *it.env.ram(), it.env.lives(), it.played.score)
            }));
        threads.install(|| {
            playing
                .par_iter_mut()
                .enumerate()
                .try_for_each(|(k, player)| player.step(epsilon, &decisions.legal_actions, decisions.greedy(k)))
        })?;
        for (k, (screen, whole, ram, lives, score)) in before.into_iter().enumerate() {
            let (action, Outcome { reward, end, .. }) = playing[k].last.expect("it has just stepped");
            let (episode, observation) = (playing[k].episode, &states[((k + 1) * STACK - 1) * PIXELS..][..PIXELS]);
            let (q, legal_actions, bonus) = (&decisions.q[k], &decisions.legal_actions, decisions.bonus[k]);
            let is_last = end.is_some();
            watch(Moment {
                episode,
                emulator_seed: playing[k].emulator_seed,
                observation,
                next_observation: &observe(&playing[k].env, &playing[k].guide),
                whole_observation: &whole,
                screen,
                ram,
                lives,
                score,
                q,
                legal_actions,
                bonus,
                psi_norm: decisions.outputs.get(PSI_NORM).map(|norms| norms[k]),
                action,
                reward,
                is_last,
                after: (&playing[k].env, &playing[k].played),
            })?;
        }
        Ok(())
    }
}
