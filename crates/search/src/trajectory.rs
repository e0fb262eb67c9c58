//! A sequence of actions from the game's start, and the rules that it is played under.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use srex_atari::{Action, Env, Outcome, Protocol, Rom};

/// The frames that each action is held for, as in training.
pub const FRAME_SKIP: u32 = 5;
/// The longest trajectory: Gymnasium's cap on an episode.
pub const MAX_FRAMES: u32 = 108_000;

/// What is scored by playing some actions from a reset, with no sticky actions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Trajectory {
    pub score: i64,
    /// As ALE numbers them.
    #[serde(with = "serde_bytes")]
    pub actions: Vec<u8>,
}

impl Trajectory {
    /// An environment where every trajectory starts: where ale-py is after it has loaded the game and been reset.
    pub fn start(rom: &Rom) -> Result<Env> {
        let protocol =
            Protocol { sticky: 0.0, frame_skip: FRAME_SKIP, max_episode_frames: MAX_FRAMES, ..Protocol::default() };
        let mut env = Env::new(rom, &protocol, 0)?;
        env.reset()?;
        Ok(env)
    }

    /// Whether it scores more, or as much in fewer steps.
    pub(crate) fn beats(&self, other: &Trajectory) -> bool {
        (self.score, other.actions.len()) > (other.score, self.actions.len())
    }

    pub fn steps(&self) -> impl Iterator<Item = Result<Action>> {
        let action =
            |&number: &u8| Action::all().nth(number.into()).with_context(|| format!("{number} is not an action"));
        self.actions.iter().map(action)
    }

    /// Plays it from the game's start. `visit` sees the environment there, with an empty outcome, and after each step.
    pub fn play(&self, rom: &Rom, mut visit: impl FnMut(&Env, Outcome) -> Result<()>) -> Result<()> {
        let (mut env, mut score) = (Trajectory::start(rom)?, 0);
        visit(&env, Outcome::default())?;
        for action in self.steps() {
            let outcome = env.step(action?).context("the trajectory goes on past the game's end")?;
            score += i64::from(outcome.reward);
            visit(&env, outcome)?;
        }
        ensure!(
            score == self.score,
            "the trajectory scores {score} in {}, and not {} as it says",
            rom.game(),
            self.score
        );
        Ok(())
    }
}
