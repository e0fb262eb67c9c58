//! Following a player along a route, by the screen, the rewards and the lives alone.

use serde::{Deserialize, Serialize};
use srex_atari::{Env, Outcome};
use srex_counts::{MOST_CELLS, TileSums};
use srex_spaces::Frame;

use super::{CYCLE, LONGEST_MOVE, Leg, Route, SPACING, Waypoint};
use crate::player::{Location, Pixel, apart};
use crate::trajectory::FRAME_SKIP;

/// The player is at the nearest of the waypoints within so many of its last one, if that is within `ON_THE_WAY` pixels.
/// Otherwise it has fallen or been put back, and is at the leg's last open waypoint within `REJOINED` pixels.
const WINDOW: usize = 8;
const ON_THE_WAY: u8 = 20;
const REJOINED: u8 = 8;
/// A gate's reward counts within so many pixels of it, since an enemy can be killed anywhere on its beat.
const AT_A_GATE: u8 = 48;
/// A leg is left from, and entered at, one of so many waypoints at its ends.
const DOORWAY: usize = 5;
/// The steps after a lost life within which the player is put back, which must not be taken for leaving the screen.
const REVIVAL_STEPS: u8 = 50;
/// A gate opens without its reward after so many steps beside it. An enemy that has killed the player may be gone for good.
const STEPS_AT_A_GATE: u8 = 100;
/// The frames by which a player may stay longer than the trajectory did in a leg that the game ends by itself. Only a flaw
/// lets it, as in a treasure room of Montezuma's Revenge.
const OVERSTAY: usize = 100;

/// How far a player has come. The default is at the game's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// The number of the waypoint that it is at.
    pub waypoint: usize,
    /// Every gate up to this waypoint is open.
    opened: usize,
    /// Its screen is counted from that of its leg.
    at: Location,
    lives: i32,
    revival_steps: u8,
    steps_at_gate: u8,
    frames_in_leg: usize,
    /// The frames since the game's start, modulo [`CYCLE`].
    pub(super) clock: usize,
}

/// What one step came to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Advance {
    /// The waypoints passed. Going back or straying from the route makes it negative. A free leg has none, nor has being put
    /// back after a lost life.
    pub waypoints: i32,
    /// Whether it won a gate's reward, or any in a free leg or after the route's end.
    pub has_won: bool,
}

impl Progress {
    /// That of an episode which has just begun in `env`, perhaps with no-ops.
    pub fn at_start_of(env: &Env) -> Progress {
        Progress { clock: env.episode_frames() as usize % CYCLE, ..Progress::default() }
    }

    /// Whether the player is on its leg's screen.
    pub(super) fn is_on_route(&self) -> bool {
        self.at.screen == [0, 0]
    }

    /// Whether the player is no further from where it was than waypoints are from each other.
    pub(super) fn is_beside(&self, earlier: &Progress) -> bool {
        self.at.pixel.zip(earlier.at.pixel).is_some_and(|(now, then)| apart(now, then) <= SPACING)
    }

    fn open(&mut self, gate: usize) {
        (self.waypoint, self.opened, self.steps_at_gate) = (gate, gate, 0);
    }

    /// Hears the lives that are left after a step, and says whether one was lost.
    pub fn loses_life(&mut self, lives: i32) -> bool {
        let is_lost = lives < std::mem::replace(&mut self.lives, lives);
        self.revival_steps = if is_lost { REVIVAL_STEPS } else { self.revival_steps.saturating_sub(1) };
        is_lost
    }
}

impl Route {
    /// The progress of the trajectory itself at one of its [departures](Route::departures), with the lives left there.
    pub fn progress_at(&self, step: usize, lives: i32) -> Progress {
        let waypoint = self.waypoints.partition_point(|it| it.step <= step).saturating_sub(1);
        let pixel = Some(self.waypoints[waypoint]).filter(|it| it.step == step).map(|it| it.pixel);
        let (at, clock) = (Location { screen: [0, 0], pixel }, step * FRAME_SKIP as usize % CYCLE);
        let frames_in_leg = self.frames_into(&self.legs[self.waypoints[waypoint].leg], step);
        Progress { waypoint, opened: waypoint, at, lives, frames_in_leg, clock, ..Progress::default() }
    }

    pub fn fits(&self, progress: &Progress) -> bool {
        progress.waypoint.max(progress.opened) < self.waypoints.len()
    }

    pub fn is_finished(&self, progress: &Progress) -> bool {
        progress.opened + 1 == self.waypoints.len()
    }

    /// Whether the player may go where it likes.
    pub fn is_free(&self, progress: &Progress) -> bool {
        self.leg(progress).is_free || self.is_finished(progress)
    }

    /// Whether the player has left the route for another screen, or has stayed on one after its time was up.
    pub fn is_astray(&self, progress: &Progress) -> bool {
        let leg = self.leg(progress);
        match self.is_free(progress) {
            true => leg.is_timed && progress.frames_in_leg > self.frames_into(leg, leg.end) + OVERSTAY,
            false => !progress.is_on_route(),
        }
    }

    /// The trajectory's frames in a leg, before this step.
    fn frames_into(&self, leg: &Leg, step: usize) -> usize {
        (step - self.waypoints[leg.waypoints.start].step) * FRAME_SKIP as usize
    }

    /// Follows a step that led to the state of `env` with this outcome, after [`Progress::loses_life`] has.
    pub fn follow(&self, progress: &mut Progress, env: &Env, outcome: Outcome) -> Advance {
        let pixel = self.sprite.as_ref().and_then(|sprite| sprite.locate(env.palette_indices()));
        self.follow_to(progress, pixel, env.observation(), outcome)
    }

    pub(super) fn follow_to(
        &self,
        progress: &mut Progress,
        pixel: Option<Pixel>,
        frame: &Frame,
        Outcome { reward: points, frames, .. }: Outcome,
    ) -> Advance {
        progress.clock = (progress.clock + frames as usize) % CYCLE;
        progress.frames_in_leg += frames as usize;
        let (before, was_free, was_on_route) =
            (self.distance(progress), self.is_free(progress), progress.is_on_route());
        let is_put_back = pixel.is_some_and(|pixel| self.move_to(progress, pixel, frame));
        let has_won = points > 0 && self.win(progress, points);
        if let Some(pixel) = pixel.filter(|_| progress.is_on_route() && !self.is_free(progress)) {
            progress.waypoint = self.waypoint_at(progress, pixel).unwrap_or(progress.waypoint);
            self.wait_at_gate(progress);
        }
        let is_counted = !was_free && !is_put_back && was_on_route && progress.is_on_route();
        Advance { waypoints: if is_counted { self.distance(progress) - before } else { 0 }, has_won }
    }

    /// The waypoints that the player has passed, less those that it would take to come back to the route.
    fn distance(&self, progress: &Progress) -> i32 {
        let pixels = progress.at.pixel.map_or(0, |at| apart(at, self.waypoints[progress.waypoint].pixel));
        progress.waypoint as i32 - i32::from(pixels.saturating_sub(ON_THE_WAY) / SPACING)
    }

    fn wait_at_gate(&self, progress: &mut Progress) {
        let Some(gate) = self.closed_gate(progress).filter(|&gate| progress.waypoint + DOORWAY >= gate) else { return };
        progress.steps_at_gate += 1;
        if progress.steps_at_gate >= STEPS_AT_A_GATE {
            progress.open(gate);
        }
    }

    /// Where the player was last seen.
    pub(super) fn pixel(&self, progress: &Progress) -> Pixel {
        progress.at.pixel.unwrap_or(self.waypoints[progress.waypoint].pixel)
    }

    /// Where the way on is after so many waypoints. It stops at a closed gate and at the leg's end.
    pub(super) fn ahead(&self, progress: &Progress, waypoints: usize) -> Pixel {
        self.waypoints[self.last_open(progress).min(progress.waypoint + waypoints)].pixel
    }

    pub(super) fn leg(&self, progress: &Progress) -> &Leg {
        &self.legs[self.waypoints[progress.waypoint].leg]
    }

    /// The first gate of the player's leg that is still closed.
    fn closed_gate(&self, progress: &Progress) -> Option<usize> {
        (progress.opened + 1..self.leg(progress).waypoints.end).find(|&it| self.waypoints[it].points > 0)
    }

    fn last_open(&self, progress: &Progress) -> usize {
        self.closed_gate(progress).unwrap_or(self.leg(progress).waypoints.end - 1)
    }

    /// Follows the player from screen to screen, and says whether it was put back after a lost life.
    fn move_to(&self, progress: &mut Progress, pixel: Pixel, frame: &Frame) -> bool {
        let moved = progress.at.pixel.map_or(0, |before| apart(before, pixel));
        let is_put_back = progress.revival_steps > 0 && moved > ON_THE_WAY;
        let entered = self.entered(progress, pixel, frame, moved > LONGEST_MOVE && !is_put_back);
        if let Some(waypoint) = entered {
            (progress.waypoint, progress.opened, progress.frames_in_leg) = (waypoint, waypoint.max(progress.opened), 0);
        }
        progress.at = match entered {
            Some(_) => Location { screen: [0, 0], pixel: Some(pixel) },
            None if is_put_back => Location { pixel: Some(pixel), ..progress.at },
            None => progress.at.moved_to(pixel, self.height),
        };
        progress.revival_steps *= u8::from(!is_put_back);
        is_put_back
    }

    /// The nearer end of the next leg or the one before, if the player has just come into that. It has if it is there, and
    /// either has leapt from the doorway or the screen looks far more like that leg's than its own.
    fn entered(&self, progress: &Progress, pixel: Pixel, frame: &Frame, has_leapt: bool) -> Option<usize> {
        let (number, leg) = (self.waypoints[progress.waypoint].leg, self.leg(progress));
        let is_near = |it: usize| apart(self.waypoints[it].pixel, pixel) <= ON_THE_WAY;
        let has_crossed = has_leapt && progress.is_on_route() && !leg.is_free;
        let looks_like = |other: &Leg| {
            let frame = TileSums::of(frame);
            frame.distance(&leg.frame) > MOST_CELLS.max(2 * frame.distance(&other.frame))
        };
        let next = self.legs.get(number + 1).filter(|next| {
            let is_open = leg.is_free || self.closed_gate(progress).is_none();
            let has_left = has_crossed && progress.waypoint + DOORWAY >= leg.waypoints.end;
            is_open && next.waypoints.clone().take(DOORWAY).any(is_near) && (has_left || looks_like(next))
        });
        let before = self.legs[..number].last().filter(|before| {
            let has_left = has_crossed && progress.waypoint < leg.waypoints.start + DOORWAY;
            before.waypoints.clone().rev().take(DOORWAY).any(is_near) && (has_left || looks_like(before))
        });
        next.map(|next| next.waypoints.start).or(before.map(|before| before.waypoints.end - 1))
    }

    /// Opens the gate that these points are for, and says whether they count.
    fn win(&self, progress: &mut Progress, points: i32) -> bool {
        if self.is_astray(progress) {
            return false;
        }
        let is_free = self.is_free(progress);
        let is_won = |&gate: &usize| {
            let Waypoint { pixel, points: its_points, .. } = self.waypoints[gate];
            let is_near = progress.at.pixel.is_some_and(|at| apart(at, pixel) <= AT_A_GATE);
            is_free || its_points == points && is_near
        };
        let Some(gate) = self.closed_gate(progress).filter(is_won) else { return is_free };
        progress.open(gate);
        true
    }

    fn waypoint_at(&self, progress: &Progress, pixel: Pixel) -> Option<usize> {
        let (start, last) = (self.leg(progress).waypoints.start, self.last_open(progress));
        // The way back from a reward often lies along the way there.
        let floor = if progress.waypoint >= progress.opened { progress.opened } else { start };
        let window = progress.waypoint.saturating_sub(WINDOW).max(floor)..=last.min(progress.waypoint + WINDOW);
        let to = |&number: &usize| self.waypoints[number].pixel;
        let square = |it: &usize| (0..2).map(|axis| u32::from(to(it)[axis].abs_diff(pixel[axis])).pow(2)).sum::<u32>();
        let nearest = window.rev().min_by_key(square).filter(|it| apart(to(it), pixel) <= ON_THE_WAY);
        nearest.or_else(|| (start..=last).rfind(|it| apart(to(it), pixel) <= REJOINED))
    }
}
