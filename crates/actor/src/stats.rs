//! The counts and sums of a run: what it logs, and nothing that it learns from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use srex_atari::{End, Outcome, Position, Screen, WIDTH};
use srex_bonus::Checkpointed;
use srex_config::{Frames, Reset, Steps};
use srex_learner::Metrics;

use crate::distinct_frames::DistinctFrames;
use crate::footage::Footage;
use crate::part::{Changes, Part};
use crate::positions::PositionCounts;
use crate::rooms::{ReachedRoom, RoomScreens};

/// A run's score is the mean over this many training episodes.
const SCORED_EPISODES: usize = 100;

/// A finished training episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Episode {
    /// From 1.
    pub number: u64,
    /// The run's frames at its end.
    pub frames: Frames,
    /// The game's score: unclipped, and with no bonus.
    pub score: i64,
    pub length: Frames,
    pub steps: Steps,
    pub truncated: bool,
    /// The sum of the game's rewards, each clipped to ±1.
    pub clipped_return: i64,
    /// The sum of what the intrinsic rewards added to the rewards that are learned from.
    pub bonus_return: f64,
    /// The rooms visited in it, and in the run so far, in a game that has rooms.
    pub rooms: Option<(usize, usize)>,
    /// The distinct coarse frames that the run has seen so far, if it has counted them from its start.
    pub distinct_frames: Option<u64>,
}

/// An episode under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct OpenEpisode {
    score: i64,
    length: Frames,
    steps: Steps,
    clipped_return: i64,
    bonus_return: f64,
    rooms: BTreeSet<u8>,
}

/// A count that is newer than a checkpoint starts from nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunStats {
    /// The random steps before training. They count toward nothing else, unless `actor.count_warmup` adds their frames.
    pub warmup_steps: Steps,
    pub steps: Steps,
    /// With those of any search whose states the run has begun episodes at.
    pub frames: Frames,
    /// Those of such searches.
    pub search_frames: Frames,
    /// A search's frames, which count from the first step after the warm-up.
    pub(crate) uncounted_search_frames: Frames,
    pub episodes: u64,
    pub updates: u64,
    pub target_copies: u64,
    pub visits: PositionCounts,
    pub footage: Footage,
    rooms: BTreeSet<u8>,
    /// The frames at which each of `rooms` was first reached.
    room_frames: BTreeMap<u8, Frames>,
    pub(crate) room_screens: RoomScreens,
    pub(crate) distinct_frames: Option<DistinctFrames>,
    scores: VecDeque<i64>,
    running: Vec<OpenEpisode>,
    /// Since the last report.
    pub(crate) metrics: Metrics,
    reported_losses: bool,
}

impl RunStats {
    pub(crate) fn new(envs: usize) -> RunStats {
        RunStats {
            running: vec![OpenEpisode::default(); envs],
            distinct_frames: Some(DistinctFrames::new()),
            ..RunStats::default()
        }
    }

    /// Whether each emulator has yet to take its episode's first step. Only checkpoints before format 4 are asked.
    pub(crate) fn are_at_start(&self) -> Vec<bool> {
        self.running.iter().map(|episode| episode.steps.0 == 0).collect()
    }

    /// The mean score of the last 100 episodes.
    pub fn score(&self) -> Option<f64> {
        (!self.scores.is_empty()).then(|| srex_stats::mean(self.scores.iter().map(|&score| score as f64)))
    }

    /// The distinct coarse frames seen so far, if the run has counted them from its start.
    pub fn distinct_frames(&self) -> Option<u64> {
        self.distinct_frames.as_ref().map(DistinctFrames::count)
    }

    /// The rooms reached, by number.
    pub fn rooms(&self) -> impl Iterator<Item = ReachedRoom<'_>> {
        self.rooms.iter().map(|&number| ReachedRoom {
            number,
            frames: self.room_frames.get(&number).copied(),
            screen: self.room_screens.get(number),
        })
    }

    /// Counts one emulator's step, with what the intrinsic reward added to it. Episodes that end in the warm-up are
    /// not listed.
    pub(crate) fn step(
        &mut self,
        env: usize,
        outcome: Outcome,
        bonus: f64,
        at: Option<Position>,
        warm_up: bool,
    ) -> Option<Episode> {
        let running = &mut self.running[env];
        running.score += i64::from(outcome.reward);
        running.length.0 += u64::from(outcome.frames);
        running.steps.0 += 1;
        running.clipped_return += i64::from(outcome.reward.signum());
        running.bonus_return += bonus;
        running.rooms.extend(at.map(|at| at.room));
        let ended = outcome.end.map(|end| (end, std::mem::take(running)));
        if warm_up {
            self.warmup_steps.0 += 1;
            return None;
        }
        self.steps.0 += 1;
        if let Some(Position { room, x, y }) = at {
            self.visits.add([room, x, y], 1);
            self.reach(room, self.frames);
        }
        self.frames.0 += u64::from(outcome.frames);
        ended.map(|(end, running)| self.finish(end, running))
    }

    /// Counts a step of an episode that began at a restored state. That says nothing of what the agent scores or reaches.
    pub(crate) fn step_unscored(&mut self, outcome: Outcome, warm_up: bool) {
        if warm_up {
            self.warmup_steps.0 += 1;
        } else {
            (self.steps.0, self.frames.0) = (self.steps.0 + 1, self.frames.0 + u64::from(outcome.frames));
        }
    }

    pub(crate) fn count_search(&mut self) {
        let Frames(frames) = std::mem::take(&mut self.uncounted_search_frames);
        (self.frames.0, self.search_frames.0) = (self.frames.0 + frames, self.search_frames.0 + frames);
    }

    /// The frames that the run's own emulators have played.
    pub fn played_frames(&self) -> Frames {
        Frames(self.frames.0.saturating_sub(self.search_frames.0))
    }

    fn reach(&mut self, room: u8, frames: Frames) {
        if self.rooms.insert(room) {
            self.room_frames.insert(room, frames);
        }
    }

    fn finish(&mut self, end: End, running: OpenEpisode) -> Episode {
        let OpenEpisode { score, length, steps, clipped_return, bonus_return, rooms } = running;
        self.episodes += 1;
        if self.scores.len() == SCORED_EPISODES {
            self.scores.pop_front();
        }
        self.scores.push_back(score);
        // Any that is new was reached in the warm-up.
        rooms.iter().for_each(|&room| self.reach(room, Frames(0)));
        let rooms = (!rooms.is_empty()).then_some((rooms.len(), self.rooms.len()));
        let (number, frames, truncated) = (self.episodes, self.frames, end == End::Truncated);
        let distinct_frames = self.distinct_frames();
        Episode {
            number,
            frames,
            score,
            length,
            steps,
            truncated,
            clipped_return,
            bonus_return,
            rooms,
            distinct_frames,
        }
    }

    /// The metrics since the last report, if one is `due` or if these are the run's first losses.
    pub(crate) fn report(&mut self, due: bool) -> Option<Metrics> {
        let has_losses = self.metrics.losses().next().is_some();
        if !(due || has_losses && !self.reported_losses) {
            return None;
        }
        self.reported_losses |= has_losses;
        Some(std::mem::take(&mut self.metrics))
    }
}

impl Part for RunStats {
    fn state(&self) -> Result<Vec<u8>> {
        self.save()
    }

    fn take_over(&mut self, state: &[u8], changes: &Changes) -> Result<Vec<&'static str>> {
        let (unplayed, new_search) = (std::mem::take(&mut self.running), self.uncounted_search_frames);
        self.restore(state)?;
        if changes.reset(Reset::Starts) {
            self.uncounted_search_frames = new_search;
        }
        ensure!(self.running.len() == unplayed.len(), "it does not have an episode for each emulator");
        let screens = Vec::from_iter(self.room_screens.all().chain(&self.footage.clip));
        let is_whole = |it: &&Screen| {
            (it.width, it.height) == (WIDTH, screens[0].height)
                && (200..1000).contains(&it.height)
                && it.pixels.len() == 3 * it.width * it.height
        };
        ensure!(screens.iter().all(is_whole), "the screen of a room or of a clip is not whole");
        if changes.reset(Reset::Episodes) {
            self.running = unplayed;
            self.room_screens.forget_stays();
        }
        Ok(Vec::new())
    }
}
