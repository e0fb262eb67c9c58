//! The counts and sums of a run: what it logs, and nothing that it learns from.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use srex_atari::{End, Outcome, Position};
use srex_config::{Frames, Steps};
use srex_learner::{Decisions, Totals};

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
    /// The sum of what the bonus added to those.
    pub bonus_return: f64,
    /// The rooms visited in it, and in the run so far, in a game that has rooms.
    pub rooms: Option<(usize, usize)>,
}

/// Means since the last report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    pub psi_norm: f64,
    /// Before β.
    pub bonus: f64,
    /// `None` if there was no update.
    pub losses: Option<Losses>,
}

/// The weighted losses, and q(s, a) on the steps replayed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Losses {
    pub td: f64,
    pub sr: f64,
    pub recons: f64,
    pub bonus: f64,
    pub q: f64,
}

/// An episode under way.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Running {
    score: i64,
    length: Frames,
    steps: Steps,
    clipped_return: i64,
    bonus_return: f64,
    rooms: BTreeSet<u8>,
}

/// Sums since the last report.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Window {
    decisions: u64,
    psi_norm: f64,
    bonus: f64,
    updates: f64,
    /// In the order of `Losses`.
    losses: [f64; 5],
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunStats {
    /// The random steps before training. They count toward nothing else.
    pub warmup_steps: Steps,
    pub steps: Steps,
    pub frames: Frames,
    pub episodes: u64,
    pub updates: u64,
    pub target_copies: u64,
    /// The steps that ended at each room, x and y.
    pub visits: BTreeMap<[u8; 3], u64>,
    rooms: BTreeSet<u8>,
    scores: VecDeque<i64>,
    running: Vec<Running>,
    window: Window,
    reported_losses: bool,
}

/// The reward that is learned from: clip(clip(reward) + bonus), where the bonus includes β.
pub fn learning_reward(reward: i32, bonus: f32) -> f32 {
    (reward.signum() as f32 + bonus).clamp(-1.0, 1.0)
}

impl RunStats {
    pub(crate) fn new(envs: usize) -> RunStats {
        RunStats { running: vec![Running::default(); envs], ..RunStats::default() }
    }

    /// The mean score of the last 100 episodes.
    pub fn score(&self) -> Option<f64> {
        (!self.scores.is_empty()).then(|| srex_stats::mean(self.scores.iter().map(|&score| score as f64)))
    }

    /// Counts one emulator's step, whose reward was stored as `stored`. Episodes that end in the warm-up are not listed.
    pub(crate) fn step(
        &mut self,
        env: usize,
        outcome: Outcome,
        stored: f32,
        at: Option<Position>,
        warm_up: bool,
    ) -> Option<Episode> {
        let running = &mut self.running[env];
        running.score += i64::from(outcome.reward);
        running.length.0 += u64::from(outcome.frames);
        running.steps.0 += 1;
        running.clipped_return += i64::from(outcome.reward.signum());
        running.bonus_return += f64::from(stored) - f64::from(outcome.reward.signum());
        running.rooms.extend(at.map(|at| at.room));
        let ended = outcome.end.map(|end| (end, std::mem::take(running)));
        if warm_up {
            self.warmup_steps.0 += 1;
            return None;
        }
        self.steps.0 += 1;
        self.frames.0 += u64::from(outcome.frames);
        if let Some(Position { room, x, y }) = at {
            *self.visits.entry([room, x, y]).or_default() += 1;
            self.rooms.insert(room);
        }
        ended.map(|(end, running)| self.finish(end, running))
    }

    fn finish(&mut self, end: End, running: Running) -> Episode {
        let Running { score, length, steps, clipped_return, bonus_return, rooms } = running;
        self.episodes += 1;
        if self.scores.len() == SCORED_EPISODES {
            self.scores.pop_front();
        }
        self.scores.push_back(score);
        self.rooms.extend(&rooms);
        let rooms = (!rooms.is_empty()).then_some((rooms.len(), self.rooms.len()));
        let (number, frames, truncated) = (self.episodes, self.frames, end == End::Truncated);
        Episode { number, frames, score, length, steps, truncated, clipped_return, bonus_return, rooms }
    }

    pub(crate) fn observe(&mut self, decisions: &Decisions, totals: Totals) {
        let (window, sum) =
            (&mut self.window, |values: &[f32]| values.iter().map(|&value| f64::from(value)).sum::<f64>());
        window.decisions += decisions.q.len() as u64;
        window.psi_norm += sum(&decisions.psi_norm);
        window.bonus += sum(&decisions.bonus);
        window.updates += f64::from(totals.updates);
        let losses = [totals.td, totals.sr, totals.recons, totals.bonus, totals.q];
        window.losses.iter_mut().zip(losses).for_each(|(total, loss)| *total += f64::from(loss));
    }

    /// The means since the last report, if one is `due` or if these are the run's first losses.
    pub(crate) fn report(&mut self, due: bool) -> Option<Report> {
        let has_losses = self.window.updates > 0.0;
        if !(due || has_losses && !self.reported_losses) {
            return None;
        }
        self.reported_losses |= has_losses;
        let Window { decisions, psi_norm, bonus, updates, losses } = std::mem::take(&mut self.window);
        let losses = has_losses.then(|| {
            let [td, sr, recons, bonus, q] = losses.map(|total| total / updates);
            Losses { td, sr, recons, bonus, q }
        });
        Some(Report { psi_norm: psi_norm / decisions as f64, bonus: bonus / decisions as f64, losses })
    }
}
