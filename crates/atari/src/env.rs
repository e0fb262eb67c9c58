//! The evaluation protocol: sticky actions, frame skip, observations, and how an episode starts and ends.

use anyhow::{Result, ensure};
use srex_spaces::PIXELS;

use crate::emulator::scramble;
use crate::observe::{FrameShape, Observer};
use crate::{Action, Core, CoreInUse, Emulator, End, Game, Observation, Outcome, Ram, Rom, Screen, Snapshot, Variant};

/// How a game is played. The default is the protocol of the thesis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protocol {
    /// The probability, on each frame, that the previous action is kept.
    pub sticky: f32,
    /// The frames in a step.
    pub frame_skip: u32,
    /// The frames after which an episode is truncated.
    pub max_episode_frames: u32,
    /// Whether the agent has only the game's minimal actions, and not all 18.
    pub minimal_actions: bool,
    /// Unless this is 0, an episode starts with a random number of frames, from 1 to this, of doing nothing.
    pub noop_max: u32,
    /// Whether an episode's first frame presses fire, in a game whose minimal actions have it.
    pub fire_reset: bool,
    /// Whether a lost life ends the return. The game goes on either way.
    pub terminal_on_life_loss: bool,
    pub variant: Variant,
    pub core: Core,
}

impl Default for Protocol {
    fn default() -> Protocol {
        Protocol {
            sticky: 0.25,
            frame_skip: 5,
            max_episode_frames: 18_000,
            minimal_actions: false,
            noop_max: 0,
            fire_reset: false,
            terminal_on_life_loss: false,
            variant: Variant::default(),
            core: Core::Fast,
        }
    }
}

/// A game played in steps.
pub struct Env {
    emulator: Emulator,
    protocol: Protocol,
    observer: Observer,
    observation: Box<Observation>,
    episode_frames: u32,
    end: Option<End>,
    lost_life: bool,
    /// The number that decided the last episode's no-ops, or at first the seed.
    noop_stream: u64,
}

impl Env {
    /// An environment at the start of its first episode.
    pub fn new(rom: &Rom, protocol: &Protocol, seed: u64) -> Result<Env> {
        ensure!(protocol.frame_skip > 0, "the frame skip must be at least 1");
        ensure!(protocol.max_episode_frames > 0, "the cap on an episode must be at least 1 frame");
        let mut emulator = Emulator::new(rom, protocol.sticky, protocol.core, seed)?;
        emulator.choose(protocol.variant)?;
        let observer = Observer::new(&emulator, FrameShape::STANDARD);
        let observation = Box::new([0; PIXELS]);
        let mut env = Env {
            emulator,
            protocol: *protocol,
            observer,
            observation,
            episode_frames: 0,
            end: None,
            lost_life: false,
            noop_stream: seed,
        };
        env.begin_episode()?;
        Ok(env)
    }

    /// Plays one step. After the step that ends an episode, [`Env::reset`] must come first.
    pub fn step(&mut self, action: Action) -> Result<Outcome> {
        let lives = self.lives();
        let outcome = self.emulator.play(action, self.frames_of_next_step()?)?;
        let outcome = self.capped(outcome);
        self.episode_frames += outcome.frames;
        (self.end, self.lost_life) = (outcome.end, self.lives() < lives);
        self.observe(self.protocol.frame_skip > 1);
        Ok(outcome)
    }

    /// What [`Env::step`] would give, and the RAM after it. The environment stays as it was, and nothing is drawn.
    pub fn foresee(&mut self, action: Action) -> Result<(Outcome, Ram)> {
        let (outcome, ram) = self.emulator.foresee(action, self.frames_of_next_step()?)?;
        Ok((self.capped(outcome), ram))
    }

    /// Starts a new episode.
    pub fn reset(&mut self) -> Result<()> {
        self.emulator.reset()?;
        self.begin_episode()
    }

    /// Plays the frames that come before the agent's first step. They count toward the cap, and their rewards are
    /// dropped.
    fn begin_episode(&mut self) -> Result<()> {
        (self.episode_frames, self.end, self.lost_life) = (0, None, false);
        let mut noops = 0;
        if self.protocol.noop_max > 0 {
            self.noop_stream = scramble(self.noop_stream);
            noops = 1 + (self.noop_stream % u64::from(self.protocol.noop_max)) as u32;
        }
        let fire = u32::from(self.protocol.fire_reset && self.minimal_actions().contains(&Action::FIRE));
        for (action, frames) in [(Action::FIRE, fire), (Action::NOOP, noops.saturating_sub(fire))] {
            self.emulator.play_opening(action, frames, |played, reset| {
                self.episode_frames = if reset.is_some() { 0 } else { self.episode_frames + played };
            })?;
        }
        self.observe(false);
        Ok(())
    }

    /// Whether the last step lost a life, under a protocol in which that ends the return.
    pub fn life_ended_return(&self) -> bool {
        self.lost_life && self.protocol.terminal_on_life_loss
    }

    /// The actions that the protocol gives the agent, in order.
    pub fn actions(&self) -> Vec<Action> {
        if self.protocol.minimal_actions { self.minimal_actions() } else { Action::all().collect() }
    }

    /// The frames of the episode so far, with the no-ops that it began with.
    pub fn episode_frames(&self) -> u32 {
        self.episode_frames
    }

    pub fn game(&self) -> Game {
        self.emulator.game()
    }

    /// See [`Emulator::core_in_use`].
    pub fn core_in_use(&mut self) -> Result<CoreInUse> {
        self.emulator.core_in_use()
    }

    pub fn observation(&self) -> &Observation {
        &self.observation
    }

    pub fn ram(&self) -> &Ram {
        self.emulator.ram()
    }

    /// The lives left, as ALE counts them: 0 in a game that has none.
    pub fn lives(&self) -> i32 {
        self.emulator.lives()
    }

    pub fn screen_rgb(&self) -> Screen {
        self.emulator.screen_rgb()
    }

    /// The last frame as each pixel's place in the palette, row by row.
    pub fn palette_indices(&self) -> &[u8] {
        self.emulator.screen()
    }

    /// The actions that ALE deems to have an effect in this game.
    pub fn minimal_actions(&self) -> Vec<Action> {
        self.emulator.minimal_actions()
    }

    pub fn snapshot(&self) -> Snapshot {
        let (observation, episode_frames, end) = (*self.observation, self.episode_frames, self.end);
        let noop_stream = (self.protocol.noop_max > 0).then_some(self.noop_stream);
        Snapshot { emulator: self.emulator.save(), observation, episode_frames, end, noop_stream }
    }

    /// Goes on exactly as the environment that made the snapshot would, given the same protocol.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        self.emulator.restore(&snapshot.emulator)?;
        (*self.observation, self.episode_frames, self.end) =
            (snapshot.observation, snapshot.episode_frames, snapshot.end);
        (self.lost_life, self.noop_stream) = (false, snapshot.noop_stream.unwrap_or(self.noop_stream));
        Ok(())
    }

    /// Begins an episode in the state of a snapshot, which may be from another protocol. `seed` draws its sticky actions,
    /// so that an agent cannot learn the luck that was saved with the state.
    pub fn begin_at(&mut self, snapshot: &Snapshot, seed: u32) -> Result<()> {
        self.restore(snapshot)?;
        self.emulator.reseed_sticky_actions(seed);
        self.episode_frames = 0;
        Ok(())
    }

    fn frames_of_next_step(&self) -> Result<u32> {
        ensure!(self.end.is_none(), "the episode has ended, and the environment was not reset");
        let left = self.protocol.max_episode_frames.saturating_sub(self.episode_frames);
        Ok(left.clamp(1, self.protocol.frame_skip))
    }

    /// The outcome of the next step, marked if it reaches the cap.
    fn capped(&self, outcome: Outcome) -> Outcome {
        let truncated = self.episode_frames + outcome.frames >= self.protocol.max_episode_frames;
        Outcome { end: outcome.end.or(truncated.then_some(End::Truncated)), ..outcome }
    }

    fn observe(&mut self, two_frames: bool) {
        self.observer.observe(&self.emulator, two_frames, &mut *self.observation);
    }
}
