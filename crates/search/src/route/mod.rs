//! A trajectory reduced to waypoints, with its loops erased. No sequence of actions need join them.

mod progress;
#[cfg(test)]
mod tests;
mod view;
mod waits;

use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use srex_atari::{Action, Env, Rom, WIDTH};
use srex_counts::{MOST_CELLS, TileSums};

pub use self::progress::{Advance, Progress};
use crate::locator::Sprite;
use crate::player::{Location, Pixel, ScreenOffset, apart};
use crate::repeats::Repeats;
use crate::trajectory::Trajectory;

/// The least pixels between two waypoints: about a step's walk.
const SPACING: u8 = 5;
/// A player that comes back within so many pixels of where it has been, with no reward since, has gone round a loop.
const SAME_PLACE: u8 = 3;
/// No player walks or falls further than this in a step. It has gone to another screen.
const LONGEST_MOVE: u8 = 40;
/// So many equal rewards on one screen are taken to come at random places, and make its leg free.
const REWARDS_OF_A_FREE_LEG: usize = 5;
/// So is a leg that the game ends by itself within so many steps of a reward, as it does a bonus round.
const TIMED_STEPS: usize = 200;
/// What is paid within so many steps after a free leg is taken to be that leg's, and makes no gate.
const LATE_STEPS: usize = 10;
/// The frames after which most games' traps are as they were, since a count of frames in one byte times them.
const CYCLE: usize = 256;
/// An attempt can begin at every so many waypoints, or in a free leg at every so many steps.
const DEPARTURE_EVERY: usize = 3;

/// All that is needed to follow a trajectory from the screen, the rewards and the lives.
#[derive(Clone, Serialize, Deserialize)]
pub struct Route {
    /// With none, the whole route is one free leg.
    sprite: Option<Sprite>,
    /// The height of the game's screen.
    height: usize,
    waypoints: Vec<Waypoint>,
    legs: Vec<Leg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Waypoint {
    /// The trajectory's steps before it.
    pub step: usize,
    /// The number of its leg.
    pub leg: usize,
    pub pixel: Pixel,
    /// The reward that is won there. Above 0 it is a *gate*, which cannot be passed without that reward.
    pub points: i32,
}

/// The way across one screen.
#[derive(Clone, Serialize, Deserialize)]
struct Leg {
    waypoints: Range<usize>,
    /// The trajectory's steps before it leaves.
    end: usize,
    screen: ScreenOffset,
    /// How the screen looks.
    frame: TileSums,
    /// Whether the player may go where it likes. The leg's waypoints are then its entrance and its rewards.
    is_free: bool,
    /// Whether the game ends it by itself. Such a leg is free.
    is_timed: bool,
}

/// The trajectory after some steps.
#[derive(Clone)]
struct Sighting {
    step: usize,
    at: Location,
    points: i32,
    is_timed: bool,
    is_free: bool,
    frame: TileSums,
}

impl Sighting {
    fn pixel(&self) -> Pixel {
        self.at.pixel.unwrap_or_default()
    }

    fn stays_on_screen(&self, next: &Sighting) -> bool {
        apart(self.pixel(), next.pixel()) <= LONGEST_MOVE
    }
}

impl Route {
    /// It ends where the trajectory begins to repeat a reward through a flaw in the game.
    pub fn of(trajectory: &Trajectory, rom: &Rom) -> Result<Route> {
        let idle = &mut Trajectory::start(rom)?;
        let (sprite, height) = (Sprite::find(idle)?, idle.palette_indices().len() / WIDTH);
        let (mut sightings, mut at, mut repeats) = (Vec::<Sighting>::new(), Location::default(), Repeats::default());
        let (mut has_met_flaw, mut has_screen_paid) = (false, false);
        trajectory.play(rom, |env, outcome| {
            let (before, points) = (at, outcome.reward.max(0));
            let pixel = sprite.as_ref().and_then(|sprite| sprite.locate(env.palette_indices()));
            at = pixel.map_or(at, |pixel| at.moved_to(pixel, height));
            repeats.follow(at.screen != before.screen, points);
            has_met_flaw |= repeats.is_flaw();
            if !has_met_flaw {
                // Only a screen's first reward is tested, since some games pay all the time.
                has_screen_paid &= before.pixel.zip(pixel).is_none_or(|(from, to)| apart(from, to) <= LONGEST_MOVE);
                let is_first = points > 0 && !std::mem::replace(&mut has_screen_paid, true);
                let is_timed = sprite.as_ref().filter(|_| is_first).map_or(Ok(false), |it| is_timed(it, env, idle))?;
                let (step, frame) = (sightings.len(), TileSums::of(env.observation()));
                sightings.push(Sighting { step, at, points, is_timed, is_free: is_timed || sprite.is_none(), frame });
            }
            Ok(())
        })?;
        Ok(Route::through(sightings, sprite, height))
    }

    fn through(mut sightings: Vec<Sighting>, sprite: Option<Sprite>, height: usize) -> Route {
        let first_seen = sightings.iter().find_map(|it| it.at.pixel);
        sightings.iter_mut().for_each(|it| it.at.pixel = it.at.pixel.or(first_seen));
        let mut follows_free = false;
        for visit in sightings.chunk_by_mut(Sighting::stays_on_screen) {
            let mut rewards = Vec::from_iter(visit.iter().map(|it| it.points).filter(|&points| points > 0));
            rewards.sort_unstable();
            let is_free = visit.iter().any(|it| it.is_free)
                || rewards.chunk_by(i32::eq).any(|equal| equal.len() >= REWARDS_OF_A_FREE_LEG);
            visit.iter_mut().for_each(|it| it.is_free = is_free);
            visit.iter_mut().take(LATE_STEPS).filter(|_| follows_free && !is_free).for_each(|it| it.points = 0);
            follows_free = is_free;
        }
        let way = Vec::from_iter(sightings.chunk_by(|_, next| next.points == 0).flat_map(without_loops));
        let mut route = Route { sprite, height, waypoints: Vec::new(), legs: Vec::new() };
        way.chunk_by(|one, next| one.stays_on_screen(next)).for_each(|visit| route.add_leg(visit));
        route
    }

    fn add_leg(&mut self, visit: &[&Sighting]) {
        let (first, leg, is_free) = (self.waypoints.len(), self.legs.len(), visit[0].is_free);
        for sighting @ &&Sighting { step, points, .. } in visit {
            let (pixel, last) = (sighting.pixel(), self.waypoints[first..].last());
            if points > 0 || last.is_none_or(|last| !is_free && apart(last.pixel, pixel) >= SPACING) {
                self.waypoints.push(Waypoint { step, leg, pixel, points });
            }
        }
        let (end, frame) = (visit[visit.len() - 1].step, visit[visit.len() / 2].frame.clone());
        let is_timed = visit.iter().any(|it| it.is_timed);
        self.legs.push(Leg {
            waypoints: first..self.waypoints.len(),
            end,
            screen: visit[0].at.screen,
            frame,
            is_free,
            is_timed,
        });
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(rmp_serde::to_vec_named(self)?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Route> {
        Ok(rmp_serde::from_slice(bytes)?)
    }

    pub fn waypoints(&self) -> &[Waypoint] {
        &self.waypoints
    }

    /// The steps of the trajectory at which an attempt to follow the route can begin, in order.
    pub fn departures(&self) -> Vec<usize> {
        let of_leg = |leg: &Leg| -> Vec<usize> {
            let waypoints = &self.waypoints[leg.waypoints.clone()];
            match leg.is_free {
                true => (waypoints[0].step..leg.end).step_by(DEPARTURE_EVERY).collect(),
                false => waypoints.iter().step_by(DEPARTURE_EVERY).map(|waypoint| waypoint.step).collect(),
            }
        };
        let last = self.waypoints[self.waypoints.len() - 1].step;
        self.legs.iter().flat_map(of_leg).filter(|&step| step < last).collect()
    }
}

/// Whether the player is taken to another screen, unharmed, if it does nothing from the state of `env`. `idle` tries that.
fn is_timed(sprite: &Sprite, env: &Env, idle: &mut Env) -> Result<bool> {
    let (first, mut last) = (TileSums::of(env.observation()), sprite.locate(env.palette_indices()));
    idle.restore(&env.snapshot())?;
    for step in 0..TIMED_STEPS {
        if idle.step(Action::NOOP)?.end.is_some() || idle.lives() < env.lives() {
            break;
        }
        let Some(pixel) = sprite.locate(idle.palette_indices()) else { continue };
        if last.replace(pixel).is_some_and(|last| apart(last, pixel) > LONGEST_MOVE) {
            // Sooner than that, it has only been carried over an edge by a jump.
            return Ok(step > TIMED_STEPS / 5 && TileSums::of(idle.observation()).distance(&first) > MOST_CELLS);
        }
    }
    Ok(false)
}

/// The sightings from one reward to the next, less those between two at one place.
fn without_loops(stretch: &[Sighting]) -> Vec<&Sighting> {
    let (mut way, mut next) = (Vec::from_iter(stretch.first().filter(|first| first.points > 0)), 0);
    while let Some(here) = stretch.get(next) {
        let is_here = |it: &Sighting| it.at.screen == here.at.screen && apart(it.pixel(), here.pixel()) <= SAME_PLACE;
        let last = if here.is_free { next } else { stretch.iter().rposition(is_here).unwrap_or(next) };
        way.extend(Some(&stretch[last]).filter(|it| it.points == 0));
        next = last + 1;
    }
    way
}
