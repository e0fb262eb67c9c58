//! A group's scores at its milestones and at its end.

use std::collections::BTreeSet;

use serde::Serialize;
use srex_config::Frames;
use srex_input::format_count;
use srex_stats::estimates::{RankedScores, TABLE_RESAMPLES};
use srex_stats::{mean, sd};

use super::group::{AgentLabel, Group};
use super::published::PublishedScore;
use crate::logs::{Episodes, EvaluationProtocol, LoggedRun, nominal};

const OTHER_NETWORK: &str = "published with another network";

/// One game and config at one number of frames, over the runs that have a score there.
#[derive(Clone, Debug, Serialize)]
pub struct ScoreRow {
    pub game: String,
    pub game_title: String,
    #[serde(flatten)]
    pub agent: AgentLabel,
    pub frames: Frames,
    pub seeds: usize,
    pub mean: f64,
    pub sd: Option<f64>,
    pub iqm: f64,
    pub iqm_interval: Option<[f64; 2]>,
    /// The mean, on the scale where random play is 0 and a human is 1.
    pub human_normalised: Option<f64>,
    /// Each run's score, by seed.
    pub scores: Vec<f64>,
    /// The evaluation that gave them, unless they are of training.
    pub evaluation: Option<EvaluationProtocol>,
    /// The mean number of rooms found so far, in a game whose rooms are known.
    pub rooms_found: Option<f64>,
    /// The mean number of distinct coarse frames seen so far, if every run's log has it.
    pub distinct_frames: Option<f64>,
    /// Whether some of the runs descend from one run, so that no interval is given.
    pub shared_history: bool,
    pub published: Option<&'static PublishedScore>,
    /// Whether `published` is of this method on another network.
    pub published_network_differs: bool,
    /// How the game was played, such as `sticky=0.25 frame_skip=5`.
    pub protocol: String,
    /// Whether every run of this game and config has played its whole budget.
    pub finished: bool,
    /// Why the row is not a plain mean of all the runs, or does not compare plainly with other rows.
    pub marks: Vec<String>,
}

impl ScoreRow {
    pub fn is_of(&self, group: &Group, frames: Frames) -> bool {
        self.frames == frames && self.agent.place == group.agent.place && self.game == group.game
    }

    /// The marks as a table shows them, where the published score stands too.
    pub fn all_marks(&self) -> impl Iterator<Item = &str> {
        let of_published = self.published_network_differs.then_some(OTHER_NETWORK);
        self.marks.iter().map(String::as_str).chain(of_published)
    }
}

/// The rows at the runs' own milestones, at each of `at`, where there is a published score or an evaluation that
/// gives the scores, and at the end.
pub fn rows(group: &Group, at: &[Frames]) -> Vec<ScoreRow> {
    let own = group.runs.iter().flat_map(|run| &run.config.checkpoint.milestones);
    let asked = own.chain(at).chain(group.published.iter().map(|score| &score.frames));
    let points: BTreeSet<Frames> = asked.copied().chain(ends(group)).chain(group.evaluated_frames()).collect();
    points.into_iter().filter_map(|frames| row(group, frames)).collect()
}

/// The budget of each run that has a score there. If none has, the furthest point up to which all with a score have one.
/// For evaluations, it is the furthest point among those at which the most runs have one.
fn ends(group: &Group) -> Vec<Frames> {
    if group.evaluated.is_some() {
        let is_budget = |frames: &Frames| group.scored(*frames).iter().any(|(run, _)| run.config.frames == *frames);
        let budgets = Vec::from_iter(group.evaluated_frames().filter(is_budget));
        let fullest = group.evaluated_frames().max_by_key(|frames| group.scored(*frames).len());
        return if budgets.is_empty() { fullest.into_iter().collect() } else { budgets };
    }
    let scored = || group.runs.iter().filter_map(|run| Some((run.scored_until()?, run)));
    let spent = scored().filter(|(end, run)| run.has_budget && *end == run.config.frames);
    let budgets: Vec<Frames> = spent.map(|(end, _)| end).collect();
    if budgets.is_empty() { scored().map(|(end, _)| end).min().into_iter().collect() } else { budgets }
}

/// The frames of a group's final score.
pub fn end(group: &Group) -> Option<Frames> {
    not_far_behind(ends(group))
}

/// The frames at which groups are compared.
pub fn common_point<'a>(groups: impl IntoIterator<Item = &'a Group>) -> Option<Frames> {
    not_far_behind(groups.into_iter().filter_map(end).collect())
}

/// The least of `ends` that is at least a tenth of the greatest. So a short trial does not decide where long runs are
/// compared.
fn not_far_behind(ends: Vec<Frames>) -> Option<Frames> {
    let furthest = *ends.iter().max()?;
    ends.into_iter().filter(|end| end.0 >= furthest.0 / 10).min()
}

/// A group's row at `frames`, from among those that are `known` if it is there.
pub fn row_among(known: &[ScoreRow], group: &Group, frames: Frames) -> Option<ScoreRow> {
    known.iter().find(|row| row.is_of(group, frames)).cloned().or_else(|| row(group, frames))
}

fn row(group: &Group, frames: Frames) -> Option<ScoreRow> {
    let (runs, scores): (Vec<&LoggedRun>, Vec<f64>) = group.scored(frames).into_iter().unzip();
    if runs.is_empty() {
        return None;
    }
    let so_far =
        |count| runs.iter().map(|run| run.episodes.so_far(frames, count)).collect::<Option<Vec<_>>>().map(mean);
    let published = group.published.iter().copied().find(|score| score.frames == frames);
    let (centre, ranked) = (mean(scores.iter().copied()), RankedScores::new(std::slice::from_ref(&scores)));
    Some(ScoreRow {
        game: group.game.clone(),
        game_title: group.game_title.clone(),
        agent: group.agent.clone(),
        frames,
        seeds: runs.len(),
        mean: centre,
        sd: sd(&scores),
        iqm: ranked.iqm(),
        iqm_interval: ranked.iqm_interval(TABLE_RESAMPLES).filter(|_| group.related == 0),
        human_normalised: group.anchors().map(|anchors| anchors.normalise(centre)),
        scores,
        evaluation: group.evaluated.as_ref().and_then(|evaluated| evaluated.settings.clone()),
        rooms_found: so_far(|episode| episode.rooms_found),
        distinct_frames: so_far(|episode| episode.distinct_frames),
        shared_history: group.related > 0,
        published,
        published_network_differs: published.is_some() && group.unlike_published.is_some(),
        protocol: group.protocol.clone(),
        finished: group.runs.iter().all(LoggedRun::finished),
        marks: marks(group, &runs, frames),
    })
}

fn marks(group: &Group, counted: &[&LoggedRun], frames: Frames) -> Vec<String> {
    let mut marks = Vec::from_iter(origin_mark(group));
    if group.related > 0 {
        marks.push(format!("{} share a history, and are not independent seeds", group.related));
    }
    if counted.iter().any(|run| run.may_be_clipped) {
        marks.push("returns that may be clipped or of one life, not scores".to_owned());
    }
    if crate::logs::is_of_one_life(group.runs[0].environment.as_deref()) {
        marks.push("scores of one life, not of whole games".to_owned());
    }
    if counted.len() < group.runs.len() {
        marks.push(format!("only {} of {} runs", counted.len(), group.runs.len()));
    }
    let count = |applies: fn(&LoggedRun) -> bool| group.runs.iter().filter(|run| applies(run)).count();
    let of_training = |count| if group.evaluated.is_none() { count } else { 0 };
    let counts = [
        (count(|run| !run.finished() && !run.diverged), "unfinished"),
        (count(|run| run.diverged), "diverged"),
        (of_training(count(LoggedRun::lacks_episodes)), "with episodes missing"),
        (of_training(counted.iter().filter(|run| run.wraps_at(frames)).count()), "with a wrapped score"),
    ];
    marks.extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
    let budgets = BTreeSet::from_iter(group.runs.iter().filter(|run| run.has_budget).map(|run| run.config.frames));
    let budgets = Vec::from_iter(budgets.iter().map(|budget| format_count(budget.0)));
    marks.extend((budgets.len() > 1).then(|| format!("unequal budgets ({})", budgets.join(", "))));
    let windows = || counted.iter().map(|run| run.episodes.window(frames));
    let is_short = group.evaluated.is_none() && windows().any(|window| window.len() < Episodes::WINDOW);
    marks.extend(is_short.then(|| format!("under {} episodes", Episodes::WINDOW)));
    marks.extend(group.protocols_differ.then(|| format!("protocol {}", group.protocol)));
    if let Some(evaluated) = &group.evaluated {
        let settings = evaluated.settings.as_ref().filter(|_| evaluated.settings_differ);
        marks.extend(settings.map(|settings| format!("evaluated with {settings}")));
        let lengths = evaluated.by_frames[&frames].iter().flat_map(|run| &run.lengths);
        marks.extend(truncation_mark(lengths.map(|length| *length >= Some(group.env.max_episode_frames.into()))));
    } else {
        marks.extend(truncation_mark(windows().flatten().map(|episode| episode.truncated)));
    }
    marks.extend(group.unlike_human().map(|cause| format!("not human-normalised, under {cause}")));
    let warmup = counted.iter().map(|run| run.warmup.0).max().filter(|warmup| *warmup > frames.0 / 50);
    marks.extend(warmup.map(|warmup| format!("after an uncounted warm-up of {} frames", format_count(warmup))));
    marks
}

/// The share of some episodes that were truncated, unless none was.
pub fn truncation_mark(truncated: impl Iterator<Item = bool>) -> Option<String> {
    let percent = 100.0 * mean(truncated.map(f64::from));
    (percent > 0.0).then(|| format!("{:.0}% of episodes cut off", percent.max(1.0)))
}

/// Where a group's runs came from, unless they began from nothing.
fn origin_mark(group: &Group) -> Option<String> {
    let first = group.runs[0].ancestry.as_ref()?;
    let sources: BTreeSet<&str> = group.runs.iter().filter_map(|run| Some(&*run.ancestry.as_ref()?.source)).collect();
    let others = if sources.len() > 1 { format!(" and {} more", sources.len() - 1) } else { String::new() };
    let how = if first.is_fork { "forked from" } else { "from the weights of" };
    Some(format!("{how} {}{others} at {}", first.source, format_count(nominal(first.frames, &first.config).0)))
}
