//! One emulator's way along a route: what it is paid, and when it has failed.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use srex_atari::Pool;
use srex_search::{Advance, Progress, Route};

/// What a guided agent is paid for a waypoint, and for a reward of the route.
const WAYPOINT: f32 = 0.1;
const REWARD: f32 = 1.0;
/// A step is paid for no more waypoints than this, so that a fall past many of them does not pay.
const MOST_WAYPOINTS: i32 = 3;
/// What a failure costs it, and a step that loses points. With more, it would wait for ever before a hard place.
const FAILURE: f32 = 1.0;
const LOST_POINTS: f32 = 0.3;
/// The steps after which an attempt that has got no further has failed. Some gaps open only every few seconds.
const PATIENCE: u32 = 75;
/// The same after a lost life, which puts the player back; and in a free leg, where only a reward is progress.
const LONG_PATIENCE: u32 = 200;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    pub progress: Progress,
    /// The furthest waypoint that it has been at.
    pub furthest: usize,
    /// Whether it has won any of the route's rewards.
    pub has_won: bool,
    idle_steps: u32,
    /// It has lost a life, and has got no further since.
    is_put_back: bool,
    /// The steps of the trajectory whose actions it has still to take.
    pub led: Range<usize>,
}

/// What a guided agent learns from a step, in place of the game's reward.
#[derive(Clone, Copy, Default)]
pub struct Lesson {
    pub reward: f32,
    /// It has lost a life, or has gone [astray](Route::is_astray).
    pub has_failed: bool,
}

impl Attempt {
    pub fn new(progress: Progress, led: Range<usize>) -> Attempt {
        Attempt { progress, furthest: progress.waypoint, led, ..Attempt::default() }
    }

    /// An episode that has just begun at the game's start.
    pub fn at_start(pool: &Pool, env: usize) -> Attempt {
        Attempt::new(pool.look_at(env, Progress::at_start_of), 0..0)
    }

    /// Follows the last step of one of the pool's emulators.
    pub fn follow(&mut self, route: &Route, pool: &Pool, env: usize) -> Lesson {
        let (outcome, lost_life) = (pool.outcome(env), self.progress.loses_life(pool.lives(env)));
        let was_astray = route.is_astray(&self.progress);
        // An emulator whose episode has ended shows the next one already.
        let follow = || pool.look_at(env, |env| route.follow(&mut self.progress, env, outcome));
        let Advance { waypoints, has_won } = outcome.end.is_none().then(follow).unwrap_or_default();
        let is_further = has_won || self.progress.waypoint > self.furthest;
        self.idle_steps = if is_further || lost_life { 0 } else { self.idle_steps + 1 };
        self.is_put_back = lost_life || self.is_put_back && !is_further;
        (self.furthest, self.has_won) = (self.furthest.max(self.progress.waypoint), self.has_won || has_won);
        let has_failed = lost_life || !was_astray && route.is_astray(&self.progress);
        let events = [(has_won, REWARD), (has_failed, -FAILURE), (outcome.reward < 0, -LOST_POINTS)];
        let of_events = events.into_iter().filter_map(|(has_happened, reward)| has_happened.then_some(reward));
        Lesson { reward: WAYPOINT * waypoints.min(MOST_WAYPOINTS) as f32 + of_events.sum::<f32>(), has_failed }
    }

    /// Whether it has got no further for two thirds of the time that an attempt is given.
    pub fn is_stalling(&self, route: &Route) -> bool {
        3 * self.idle_steps >= 2 * self.patience(route)
    }

    pub fn is_stuck(&self, route: &Route) -> bool {
        self.idle_steps >= self.patience(route) || route.is_astray(&self.progress)
    }

    fn patience(&self, route: &Route) -> u32 {
        if self.is_put_back || route.is_free(&self.progress) { LONG_PATIENCE } else { PATIENCE }
    }
}
