//! Agents compared over several games, as Agarwal et al. (2021) advise: aggregate scores such as the interquartile mean
//! (IQM), their curves over training, the performance profile and the probability of improvement.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use srex_config::Frames;
use srex_input::format_count;
use srex_stats::estimates::{Estimate, TABLE_RESAMPLES, bootstrap, improvement, shares_above};
use srex_stats::mean;

use super::dopamine;
use super::estimates::Estimates;
use super::group::{AgentLabel, Group};
use super::scores::{ScoreRow, common_point, end, row_among};
use crate::games::Anchors;

const CURVE_POINTS: u64 = 20;
const PROFILE_STEPS: u32 = 100;
/// A profile stays within this many times a human's score, so that one outlier does not flatten it.
const PROFILE_REACH: f64 = 8.0;
/// With more agents than this, only the leader is compared with each of the others.
const MAX_PAIRED: usize = 6;
/// rliable's number for profiles.
const RESAMPLES: usize = 2000;
/// A mark names up to this many games.
const MAX_NAMED: usize = 10;

#[derive(Default, Serialize)]
pub struct AcrossGames {
    /// Where the agents are compared: the furthest point that all reach.
    #[serde(skip)]
    frames: Frames,
    pub aggregates: Vec<Aggregate>,
    /// Those of Dopamine's agents, in the games of the runs that have their protocol.
    pub published_aggregates: Vec<Aggregate>,
    /// The aggregate scores over the course of training.
    pub curves: Vec<AgentCurve<AggregatePoint>>,
    /// The share of runs whose human-normalised score is above each threshold.
    pub profiles: Vec<AgentCurve<ProfilePoint>>,
    pub improvements: Vec<Improvement>,
}

/// An agent's human-normalised scores at one number of frames, over all runs of all its games.
#[derive(Serialize)]
pub struct AggregatePoint {
    pub frames: Frames,
    /// How long a run took to get there, on average. It is known if some run of each game logged its time.
    pub minutes: Option<f64>,
    pub runs: usize,
    #[serde(flatten)]
    pub estimates: Estimates,
}

#[derive(Serialize)]
pub struct Aggregate {
    #[serde(flatten)]
    pub agent: AgentLabel,
    pub games: Vec<String>,
    #[serde(flatten)]
    pub point: AggregatePoint,
    /// Why it does not compare plainly with the others.
    pub marks: Vec<String>,
    #[serde(skip)]
    has_dopamines_protocol: bool,
}

impl Aggregate {
    /// Its agent's title among others that are at `frames`.
    pub fn title_beside(&self, frames: Frames) -> String {
        let (title, own) = (&self.agent.title, self.point.frames);
        if own == frames { title.clone() } else { format!("{title} at {}", format_count(own.0)) }
    }
}

#[derive(Serialize)]
pub struct AgentCurve<P> {
    #[serde(flatten)]
    pub agent: AgentLabel,
    /// Where the curve ends, or where the profile is taken.
    pub frames: Frames,
    pub games: Vec<String>,
    pub points: Vec<P>,
    #[serde(skip)]
    pub has_dopamines_protocol: bool,
}

#[derive(Serialize)]
pub struct ProfilePoint {
    pub threshold: f64,
    pub share: f64,
    pub interval: Option<[f64; 2]>,
}

/// The chance that a run of `agent` scores more than a run of `over`, in one of the games that both played.
#[derive(Serialize)]
pub struct Improvement {
    #[serde(flatten)]
    pub agent: AgentLabel,
    pub over: AgentLabel,
    pub frames: Frames,
    pub games: Vec<String>,
    pub probability: f64,
    pub interval: Option<[f64; 2]>,
    /// Why the two do not compare plainly.
    pub marks: Vec<String>,
}

impl AcrossGames {
    /// Compares the agents that played two games or more. An agent has an aggregate wherever two of its games have one
    /// of the `rows`, and at the furthest point that all reach.
    pub fn of(groups: &[Group], rows: &[ScoreRow]) -> AcrossGames {
        let mut agents: BTreeMap<usize, Vec<&Group>> = BTreeMap::new();
        groups.iter().for_each(|group| agents.entry(group.agent.place).or_default().push(group));
        let agents = Vec::from_iter(agents.into_values().filter(|games| games.len() > 1));
        let Some(frames) = common_point(agents.iter().flatten().copied()) else { return AcrossGames::default() };
        let each = |measure| Vec::from_iter(agents.iter().filter_map(|games| Strata::of(games, frames, measure)));
        let points = BTreeSet::from_iter(rows.iter().map(|row| row.frames).chain([frames]));
        let aggregates = |at| agents.iter().filter_map(move |games| aggregate(games, rows, at, at == frames));
        let aggregates = Vec::from_iter(points.into_iter().flat_map(aggregates));
        AcrossGames {
            frames,
            published_aggregates: beside(&aggregates, frames, groups, rows),
            aggregates,
            curves: agents.iter().filter_map(|games| curve(games)).collect(),
            profiles: profiles(&each(Group::normalised), frames),
            improvements: improvements(&each(Group::scores), frames),
        }
    }

    /// The runs' aggregates at the frames at which they are compared, and Dopamine's that stand beside those.
    pub fn compared(&self) -> (Vec<&Aggregate>, Vec<&Aggregate>) {
        let own = Vec::from_iter(self.aggregates.iter().filter(|it| it.point.frames == self.frames));
        let point = own.iter().any(|it| it.has_dopamines_protocol).then(|| dopamine::point_for(self.frames));
        (own, self.published_aggregates.iter().filter(|it| Some(it.point.frames) == point).collect())
    }
}

/// Groups of different games, each with its runs' scores.
struct Strata<'a> {
    groups: Vec<&'a Group>,
    scores: Vec<Vec<f64>>,
}

impl<'a> Strata<'a> {
    /// Of the games in which `measure` gives scores at `frames`, if there are two or more.
    fn of(games: &[&'a Group], frames: Frames, measure: fn(&Group, Frames) -> Vec<f64>) -> Option<Strata<'a>> {
        let scored = games.iter().map(|&group| (group, measure(group, frames))).filter(|it| !it.1.is_empty());
        let (groups, scores): (Vec<_>, _) = scored.unzip();
        (groups.len() > 1).then_some(Strata { groups, scores })
    }

    /// The first agent's strata in the games that both have, and then the second's, if there are two or more.
    fn paired(first: &Strata<'a>, second: &Strata<'a>) -> Option<Strata<'a>> {
        let shared = [(first, second), (second, first)].into_iter().flat_map(|(own, other)| {
            let all = own.groups.iter().copied().zip(own.scores.iter().cloned());
            all.filter(|(group, _)| other.groups.iter().any(|it| it.game == group.game))
        });
        let (groups, scores): (Vec<_>, _) = shared.unzip();
        (groups.len() > 2).then_some(Strata { groups, scores })
    }

    /// Whether no two runs of a game share a history. Resampling assumes so, and otherwise there are no intervals.
    fn is_independent(&self) -> bool {
        self.groups.iter().all(|group| group.related == 0)
    }

    fn has_dopamines_protocol(&self) -> bool {
        self.groups.iter().all(|group| dopamine::shares_protocol(group))
    }

    fn intervals(&self, resamples: usize, estimate: &Estimate) -> Option<Vec<[f64; 2]>> {
        self.is_independent().then(|| bootstrap(&self.scores, resamples, estimate))?
    }

    fn point(&self, frames: Frames, resamples: usize) -> AggregatePoint {
        let minutes = |group: &&Group| {
            let timed = Vec::from_iter(group.scored(frames).iter().filter_map(|(run, _)| run.episodes.minutes(frames)));
            (!timed.is_empty()).then(|| mean(timed))
        };
        AggregatePoint {
            frames,
            minutes: self.groups.iter().map(minutes).collect::<Option<Vec<_>>>().map(mean),
            runs: self.scores.iter().map(Vec::len).sum(),
            estimates: Estimates::of(&names(&self.groups), &self.scores, self.is_independent().then_some(resamples)),
        }
    }

    fn curve<P>(&self, frames: Frames, points: impl Iterator<Item = P>) -> AgentCurve<P> {
        let (agent, games) = (self.groups[0].agent.clone(), names(&self.groups));
        AgentCurve {
            agent,
            frames,
            games,
            points: points.collect(),
            has_dopamines_protocol: self.has_dopamines_protocol(),
        }
    }
}

fn names(games: &[&Group]) -> Vec<String> {
    games.iter().map(|group| group.game.clone()).collect()
}

fn applying<const N: usize>(marks: [(bool, &str); N]) -> Vec<String> {
    marks.into_iter().filter(|(applies, _)| *applies).map(|(_, mark)| mark.to_owned()).collect()
}

fn aggregate(games: &[&Group], rows: &[ScoreRow], frames: Frames, is_furthest: bool) -> Option<Aggregate> {
    let has_row = |group: &&Group| is_furthest || rows.iter().any(|row| row.is_of(group, frames));
    let strata = Strata::of(&Vec::from_iter(games.iter().copied().filter(has_row)), frames, Group::normalised)?;
    let (games, scores) = (names(&strata.groups), &strata.scores);
    let is_marked = |group: &&Group| row_among(rows, group, frames).is_some_and(|row| !row.marks.is_empty());
    let mut marks = Vec::from_iter(lacking_mark(&games, rows));
    marks.extend(applying([
        (scores.iter().any(|runs| runs.len() != scores[0].len()), "games have unequal seeds"),
        (strata.groups.iter().any(is_marked), "from marked rows"),
    ]));
    let (agent, point) = (strata.groups[0].agent.clone(), strata.point(frames, TABLE_RESAMPLES));
    Some(Aggregate { agent, games, point, marks, has_dopamines_protocol: strata.has_dopamines_protocol() })
}

/// The games that have `rows` and are not among these.
fn lacking_mark(games: &[String], rows: &[ScoreRow]) -> Option<String> {
    let lacking = BTreeSet::from_iter(rows.iter().map(|row| &row.game).filter(|game| !games.contains(game)));
    match lacking.len() {
        0 => None,
        1..=MAX_NAMED => Some(format!("without {}", Vec::from_iter(lacking.iter().map(|it| it.as_str())).join(", "))),
        count => Some(format!("without {count} games")),
    }
}

/// Dopamine's aggregates: wherever the runs of its protocol have one at the same frames, next after the frames at which
/// the runs are `compared`, and at its own end.
fn beside(aggregates: &[Aggregate], compared: Frames, groups: &[Group], rows: &[ScoreRow]) -> Vec<Aggregate> {
    let mut games: BTreeMap<Frames, BTreeSet<&String>> = BTreeMap::new();
    for own in aggregates.iter().filter(|it| it.has_dopamines_protocol) {
        let (frames, point) = (own.point.frames, dopamine::point_for(own.point.frames));
        for point in [dopamine::END].into_iter().chain((frames == point || frames == compared).then_some(point)) {
            games.entry(point).or_default().extend(&own.games);
        }
    }
    let aggregate = |agent: AgentLabel, frames, games: &BTreeSet<&String>| {
        let runs = |game: &&String| {
            let score = Anchors::of(game)?.normalise(dopamine::score(game, &agent.config, frames)?);
            Some(((*game).clone(), vec![score; dopamine::RUNS]))
        };
        let (games, scores): (Vec<_>, Vec<_>) = games.iter().filter_map(runs).unzip();
        let estimates = (games.len() > 1).then(|| Estimates::of(&games, &scores, None))?;
        let point = AggregatePoint { frames, minutes: None, runs: games.len() * dopamine::RUNS, estimates };
        let marks = lacking_mark(&games, rows).into_iter().collect();
        Some(Aggregate { agent, games, point, marks, has_dopamines_protocol: true })
    };
    let at = |(&frames, games)| dopamine::agents(groups).into_iter().filter_map(move |it| aggregate(it, frames, games));
    games.iter().flat_map(at).collect()
}

/// Every point is of the same games.
fn curve(games: &[&Group]) -> Option<AgentCurve<AggregatePoint>> {
    let is_scaled = |group: &&Group| end(group).is_some_and(|end| !group.normalised(end).is_empty());
    let last = common_point(games.iter().copied().filter(is_scaled))?;
    let whole = Strata::of(games, last, Group::normalised)?;
    let point = |frames: Frames| {
        let strata = Strata::of(&whole.groups, frames, Group::normalised)?;
        (strata.groups.len() == whole.groups.len()).then(|| strata.point(frames, RESAMPLES))
    };
    let points = match whole.groups[0].evaluated {
        Some(_) => Vec::from_iter(whole.groups[0].evaluated_frames().filter(|frames| *frames <= last)),
        None => (1..=CURVE_POINTS).map(|index| Frames(last.0 * index / CURVE_POINTS)).collect(),
    };
    Some(whole.curve(last, points.into_iter().filter_map(point)))
}

fn profiles(agents: &[Strata], frames: Frames) -> Vec<AgentCurve<ProfilePoint>> {
    let scores = agents.iter().flat_map(|agent| &agent.scores).flatten();
    let (low, high) = scores.fold((0.0, 0.0), |(low, high), score| (score.min(low), score.max(high)));
    let (low, high) = (low.max(-PROFILE_REACH), if high > 0.0 { high.min(PROFILE_REACH) } else { 1.0 });
    let between = |step| f64::from(step) / f64::from(PROFILE_STEPS);
    let thresholds: Vec<f64> = (0..=PROFILE_STEPS).map(between).map(|part| low * (1.0 - part) + high * part).collect();
    let profile = |agent: &Strata| {
        let intervals = agent.intervals(RESAMPLES, &|sample| shares_above(sample, &thresholds));
        let point = |(index, share): (usize, f64)| ProfilePoint {
            threshold: thresholds[index],
            share,
            interval: intervals.as_ref().map(|all| all[index]),
        };
        agent.curve(frames, shares_above(&agent.scores, &thresholds).into_iter().enumerate().map(point))
    };
    agents.iter().map(profile).collect()
}

/// Each pair once, with the agent first that does better against all the others.
fn improvements(agents: &[Strata], frames: Frames) -> Vec<Improvement> {
    let standing = |own| agents.iter().filter_map(move |other| Some(improvement(&Strata::paired(own, other)?.scores)));
    let mut ranked = Vec::from_iter(agents.iter().map(|agent| (mean(standing(agent)), agent)));
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let compare = |both: Strata| {
        let (first, second) = both.groups.split_at(both.groups.len() / 2);
        Improvement {
            agent: first[0].agent.clone(),
            over: second[0].agent.clone(),
            frames,
            games: names(first),
            probability: improvement(&both.scores),
            interval: both.intervals(RESAMPLES, &|sample| vec![improvement(sample)]).map(|all| all[0]),
            marks: applying([
                (first.iter().zip(second).any(|(a, b)| a.protocol != b.protocol), "protocols differ"),
                (both.groups.iter().zip(&both.scores).any(|(it, scores)| scores.len() < it.runs.len()), "not all runs"),
                (both.groups.iter().any(|group| group.runs[0].may_be_clipped), "returns that may be clipped"),
            ]),
        }
    };
    let firsts = ranked.iter().enumerate().take(if ranked.len() > MAX_PAIRED { 1 } else { MAX_PAIRED });
    let pairs = firsts.flat_map(|(index, first)| ranked[index + 1..].iter().map(move |second| (first.1, second.1)));
    pairs.filter_map(|(first, second)| Strata::paired(first, second)).map(compare).collect()
}
