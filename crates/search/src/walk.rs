//! A trajectory as it is being played, with where it has led the player, and how it is saved in an archive.

use std::collections::VecDeque;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use srex_atari::{Action, Env, Outcome, Snapshot};

use crate::crossings::{Crossing, Landmark};
use crate::player::{Location, Pixel, Player};
use crate::repeats::Repeats;
use crate::trajectory::Trajectory;

/// A longer crossing is kept without its beginning.
const LONGEST_CROSSING: usize = 400;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Walk {
    pub trajectory: Trajectory,
    pub at: Location,
    /// The last landmark, and the steps since.
    landmark: Option<Landmark>,
    since: VecDeque<(Pixel, u8)>,
    #[serde(default)]
    pub repeats: Repeats,
}

impl Walk {
    /// Takes a step in `env`. If that comes to a landmark, the result has the crossing from the one before.
    pub fn step(
        &mut self,
        env: &mut Env,
        player: Option<Player>,
        action: Action,
    ) -> Result<(Outcome, Option<Crossing>)> {
        let (outcome, before) = (env.step(action)?, self.at);
        self.trajectory.actions.push(action.index());
        self.trajectory.score += i64::from(outcome.reward);
        self.at = player.map_or(before, |player| player.follow(before, env.palette_indices()));
        self.repeats.follow(self.at.screen != before.screen, outcome.reward);
        self.since.extend(before.pixel.map(|pixel| (pixel, action.index())));
        self.since.drain(..self.since.len().saturating_sub(LONGEST_CROSSING));
        let [reached, left] = match self.at.screen != before.screen {
            true => [self.at.screen, before.screen].map(Landmark::Screen),
            false if outcome.reward > 0 => [Landmark::Reward(outcome.reward); 2],
            false => return Ok((outcome, None)),
        };
        let (first, steps) =
            (self.landmark.replace(left).unwrap_or(Landmark::Reward(0)), std::mem::take(&mut self.since));
        Ok((outcome, Some(Crossing { screen: before.screen, ends: [first, reached], steps: steps.into() })))
    }
}

/// An emulator's state with the walk that led to it, compressed from 75 kB to about 3.
#[derive(Clone, Serialize, Deserialize)]
pub struct SavedState(ByteBuf);

impl SavedState {
    pub fn new(snapshot: &Snapshot, walk: &Walk) -> Result<SavedState> {
        let plain = rmp_serde::to_vec(&(snapshot, walk))?;
        Ok(SavedState(zstd::bulk::compress(&plain, 1)?.as_slice().to_vec().into()))
    }

    /// Puts an environment into this state.
    pub fn restore(&self, env: &mut Env) -> Result<Walk> {
        const MOST_BYTES: usize = 1 << 18;
        let (snapshot, walk): (Snapshot, Walk) = rmp_serde::from_slice(&zstd::bulk::decompress(&self.0, MOST_BYTES)?)?;
        env.restore(&snapshot)?;
        Ok(walk)
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}
