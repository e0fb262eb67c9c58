//! What the episodes have in common: their routes, their deaths, and how they end.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_atari::{End, Screen};
use srex_stats::mean;

use crate::inspection::{Episode, Inspection, Step, StepId};
use crate::places::{Pixel, PlaceKind};
use crate::spots::{DEATH_REACH, Spot, spots};

/// In a game with more rewards to an episode than this, every whole route is unique, so only their beginnings are compared.
const MOST_REWARDS: usize = 24;
/// Those beginnings are the longest of which there are no more than so many.
const MOST_BEGINNINGS: usize = 6;

/// Each list has its commonest entry first.
#[derive(Debug, Serialize)]
pub struct Findings {
    pub scores: Vec<i64>,
    pub place_kind: PlaceKind,
    pub places: Vec<PlaceTotals>,
    pub deaths: Vec<DeathSpot>,
    pub routes: Vec<Route>,
    pub endings: Vec<Ending>,
}

#[derive(Debug, Default, Serialize)]
pub struct PlaceTotals {
    pub place: u8,
    /// How many were there.
    pub episodes: usize,
    pub steps: usize,
    pub deaths: usize,
    /// Those that came after their episode's last gain of points.
    pub steps_after_last_reward: usize,
    pub deaths_after_last_reward: usize,
}

/// Lives that were lost near one pixel.
#[derive(Debug, Serialize)]
pub struct DeathSpot {
    pub place: u8,
    /// On the whole screen.
    pub pixel: Option<Pixel>,
    pub deaths: usize,
    pub deaths_after_last_reward: usize,
    /// How many lost a life there.
    pub episodes: usize,
    #[serde(skip)]
    pub(crate) example: StepId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Reward {
    pub points: i32,
    /// Only a room. A scene's number would tell routes apart that are the same.
    pub room: Option<u8>,
}

/// The episodes that gained the same rewards in the same order.
#[derive(Debug, Serialize)]
pub struct Route {
    pub rewards: Vec<Reward>,
    /// Whether they went on to gain more.
    pub goes_on: bool,
    pub episodes: usize,
    pub mean_score: f64,
}

/// The episodes that ended in the same way and place.
#[derive(Debug, Serialize)]
pub struct Ending {
    /// Whether they were cut off before the game was over.
    pub truncated: bool,
    pub place: u8,
    pub episodes: usize,
    pub mean_score: f64,
    /// The mean of the game's time from the last gain of points to the end.
    pub seconds_after_last_reward: f64,
}

fn score(episode: &Episode) -> i64 {
    episode.steps.iter().map(|step| i64::from(step.outcome.reward)).sum()
}

fn mean_score(episodes: &[&Episode]) -> f64 {
    mean(episodes.iter().map(|episode| score(episode) as f64))
}

/// The episodes by a key, the largest group first.
fn groups<K: Ord>(episodes: &[Episode], key: impl Fn(&Episode) -> K) -> Vec<(K, Vec<&Episode>)> {
    let mut groups = BTreeMap::<K, Vec<&Episode>>::new();
    episodes.iter().for_each(|episode| groups.entry(key(episode)).or_default().push(episode));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_cached_key(|(_, episodes)| Reverse((episodes.len(), mean_score(episodes) as i64)));
    groups
}

impl Findings {
    pub fn of(inspection: &Inspection) -> Findings {
        let (episodes, place_kind) = (&inspection.episodes, inspection.places.kind);
        Findings {
            scores: episodes.iter().map(score).collect(),
            place_kind,
            places: places(episodes),
            deaths: deaths(inspection),
            routes: routes(episodes, place_kind),
            endings: endings(episodes),
        }
    }

    /// The sum of a count over all places.
    pub(crate) fn total(&self, count: impl Fn(&PlaceTotals) -> usize) -> usize {
        self.places.iter().map(count).sum()
    }
}

fn places(episodes: &[Episode]) -> Vec<PlaceTotals> {
    let mut places = BTreeMap::new();
    for episode in episodes {
        let mut visited = BTreeSet::new();
        for &Step { at, loses_life, is_after_last_reward, .. } in &episode.steps {
            let totals = places.entry(at.place).or_insert(PlaceTotals { place: at.place, ..PlaceTotals::default() });
            totals.episodes += usize::from(visited.insert(at.place));
            totals.steps += 1;
            totals.deaths += usize::from(loses_life);
            totals.steps_after_last_reward += usize::from(is_after_last_reward);
            totals.deaths_after_last_reward += usize::from(loses_life && is_after_last_reward);
        }
    }
    let mut places = Vec::from_iter(places.into_values());
    places.sort_by_key(|totals| Reverse(totals.steps));
    places
}

fn deaths(inspection: &Inspection) -> Vec<DeathSpot> {
    let is_late = |(episode, step): &&StepId| inspection.episodes[*episode].steps[*step].is_after_last_reward;
    let describe = |Spot { at, steps }| DeathSpot {
        place: at.place,
        pixel: at.pixel.map(|[x, y]| [x, y + inspection.places.rows.start as u8]),
        deaths: steps.len(),
        deaths_after_last_reward: steps.iter().filter(is_late).count(),
        episodes: BTreeSet::from_iter(steps.iter().map(|(episode, _)| episode)).len(),
        example: steps[0],
    };
    let deaths = inspection.steps().filter(|(_, step)| step.loses_life);
    spots(deaths.map(|(id, step)| (id, step.at)), DEATH_REACH).into_iter().map(describe).collect()
}

fn routes(episodes: &[Episode], kind: PlaceKind) -> Vec<Route> {
    let beginning = |episode: &Episode, length: usize| {
        let room = |step: &Step| (kind == PlaceKind::Room).then_some(step.at.place);
        let gains = episode.steps.iter().filter(|step| step.outcome.reward > 0);
        let mut rewards = gains.map(|step| Reward { points: step.outcome.reward, room: room(step) });
        (Vec::from_iter(rewards.by_ref().take(length)), rewards.next().is_some())
    };
    let mut length = MOST_REWARDS;
    let mut found = groups(episodes, |episode| beginning(episode, length));
    while length > 1 && found.len() > MOST_BEGINNINGS && found.iter().any(|((_, goes_on), _)| *goes_on) {
        length -= 1;
        found = groups(episodes, |episode| beginning(episode, length));
    }
    let route = |((rewards, goes_on), episodes): (_, Vec<&Episode>)| Route {
        rewards,
        goes_on,
        episodes: episodes.len(),
        mean_score: mean_score(&episodes),
    };
    found.into_iter().map(route).collect()
}

fn endings(episodes: &[Episode]) -> Vec<Ending> {
    let key = |episode: &Episode| {
        let last = episode.steps.last().expect("an episode has a step");
        (last.outcome.end != Some(End::Terminated), last.at.place)
    };
    let late_seconds = |episode: &&Episode| {
        let late = episode.steps.iter().filter(|step| step.is_after_last_reward);
        late.map(|step| u64::from(step.outcome.frames)).sum::<u64>() as f64 / Screen::FRAMES_PER_SECOND
    };
    let ending = |((truncated, place), episodes): (_, Vec<&Episode>)| Ending {
        truncated,
        place,
        episodes: episodes.len(),
        mean_score: mean_score(&episodes),
        seconds_after_last_reward: mean(episodes.iter().map(late_seconds)),
    };
    groups(episodes, key).into_iter().map(ending).collect()
}
