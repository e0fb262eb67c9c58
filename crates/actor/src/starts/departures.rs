//! The states of a trajectory at which attempts begin, and the choice among them.

use anyhow::Result;
use rand::Rng;
use rand::seq::IndexedRandom;
use srex_atari::{Rom, Snapshot};
use srex_search::{Progress, Route, Trajectory};

use super::attempt::Attempt;

/// The chance that an attempt begins near where the last one failed, and not anywhere. So the emulators gather at the
/// hard places.
const RETRY: f64 = 0.7;
/// The waypoints by which it is then before that place or beyond it, at most. An agent may stop short of what is hard, and
/// dares to go on only once it has learned the rest from nearer by.
const NEAR: usize = 18;
/// Attempts begin no more waypoints than this beyond where a scored episode has been, so that the route is learned in order.
const LOOK_AHEAD: usize = 400;
/// The chance that an attempt begins with the trajectory's own actions, and the most of them. Random actions would take
/// millions of frames to find some jumps again.
const LEAD: f64 = 0.5;
const MOST_LED_STEPS: usize = 30;

struct Departure {
    step: usize,
    snapshot: Snapshot,
    progress: Progress,
    /// The same place at other times.
    waits: Vec<(Snapshot, Progress)>,
}

pub struct Departures(Vec<Departure>);

impl Departures {
    pub fn of(route: &Route, trajectory: &Trajectory, rom: &Rom) -> Result<Departures> {
        let (mut wanted, mut steps, mut all) = (route.departures().into_iter().peekable(), 0.., Vec::new());
        let idle = &mut Trajectory::start(rom)?;
        trajectory.play(rom, |env, _| {
            if let Some(step) = steps.next().and_then(|step| wanted.next_if_eq(&step)) {
                let (snapshot, progress) = (env.snapshot(), route.progress_at(step, env.lives()));
                idle.restore(&snapshot)?;
                all.push(Departure { step, snapshot, progress, waits: route.waits(idle, progress)? });
            }
            Ok(())
        })?;
        Ok(Departures(all))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The next attempt, with its first state. `failed_at` is the furthest waypoint of the last, unless that finished the
    /// route, and `reached` is the furthest of any scored episode.
    pub fn choose(&self, failed_at: Option<usize>, reached: usize, rng: &mut impl Rng) -> (Attempt, &Snapshot) {
        let up_to = |waypoint: usize| self.0.partition_point(|it| it.progress.waypoint <= waypoint).max(1);
        let horizon = reached + LOOK_AHEAD;
        let among = match failed_at.filter(|&waypoint| waypoint <= horizon && rng.random_bool(RETRY)) {
            Some(waypoint) => up_to(waypoint.saturating_sub(NEAR)) - 1..up_to(waypoint + NEAR),
            None => 0..up_to(horizon),
        };
        let Departure { step, snapshot, progress, waits } = &self.0[rng.random_range(among)];
        if rng.random_bool(LEAD) {
            return (Attempt::new(*progress, *step..step + rng.random_range(1..=MOST_LED_STEPS)), snapshot);
        }
        let (snapshot, progress) = waits.choose(rng).map_or((snapshot, progress), |(snapshot, at)| (snapshot, at));
        (Attempt::new(*progress, 0..0), snapshot)
    }
}
