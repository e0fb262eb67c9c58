//! One run as a report sees it: what it is, how far it got and what it logged.

use std::path::{Path, PathBuf};

use anyhow::Result;
use srex_config::{Config, Frames};
use srex_input::{format_count, read_text};
use srex_runs::{LastSave, Status};

use super::ancestry::Ancestry;
use super::episodes::Episodes;
use super::identity::{Identity, LogSource};
use super::layout::has_usual_name;
use super::monitor::Monitor;
use super::monitor_files::is_monitor;
use super::names::CONFIG;
use super::options::ReadOptions;
use super::wrap::lowest_score;

/// How many gaps in one log a note lists.
const LISTED_GAPS: usize = 5;

#[derive(Debug)]
pub struct LoggedRun {
    pub log: PathBuf,
    /// Its `frames` is the run's budget.
    pub config: Config,
    /// Whether `config` is known to describe the agent and the game, and is not made of defaults.
    pub is_described: bool,
    /// Whether `config.seed` is the run's own.
    pub has_seed: bool,
    /// Whether `config.frames` is its budget, and not just where its log ends.
    pub has_budget: bool,
    /// Whether `config.env` can be taken for the protocol that it played under.
    pub has_protocol: bool,
    /// For a monitor's log: its environment's id without the game, such as `ALE-v5`.
    pub environment: Option<String>,
    /// Whether its log may have clipped returns, or those of one life, in place of the game's scores.
    pub may_be_clipped: bool,
    /// The frames that it is known to have played before its count began.
    pub warmup: Frames,
    /// What it began from, unless that was nothing.
    pub ancestry: Option<Ancestry>,
    /// For a monitor's log: when it began, in seconds since 1970.
    start: Option<f64>,
    /// For a run that states no name: the part of its path that it shares with the other seeds of its agent.
    pub family: Option<PathBuf>,
    pub episodes: Episodes,
    /// The frames that the run is known to have played, up to its budget.
    pub played: Frames,
    /// The frames that its log accounts for. It is less than `played` if the log's last rows are missing.
    pub logged: Frames,
    /// Whether training ended because a loss or a value was not finite.
    pub diverged: bool,
    /// What is amiss with its config, each to follow the run's path in a sentence.
    remarks: Vec<String>,
}

impl LoggedRun {
    /// Reads an episode log, and the config, status and last checkpoint beside it.
    pub fn read(log: &Path, options: &ReadOptions) -> Result<LoggedRun> {
        let folder = log.parent().unwrap_or(Path::new(""));
        // The log is read last, so that a live run's is never behind the other two.
        let (status, saved) = (Status::read(folder)?, LastSave::read(folder));
        let (mut environment, mut may_be_clipped, mut start) = (None, false, None);
        let (mut episodes, source, of_log) = if is_monitor(log) {
            let monitor = Monitor::read(log, options)?;
            (environment, may_be_clipped, start) = (monitor.protocol, monitor.may_be_clipped, monitor.start);
            (monitor.episodes, LogSource::Monitor(monitor.game), monitor.remarks)
        } else {
            let episodes = Episodes::read(log)?;
            let source = if episodes.original { LogSource::Original } else { LogSource::Srex };
            (episodes, source, Vec::new())
        };
        let identity = Identity::read(log, &source, saved.as_ref(), options)?;
        let (is_described, has_seed, states_budget) =
            (identity.is_described(), identity.states("seed"), identity.states("frames"));
        // The defaults are the thesis's, which say nothing about a run of Stable-Baselines3.
        let has_defaults = !matches!(source, LogSource::Monitor(_));
        let [has_budget, has_protocol] = ["frames", "env.sticky"].map(|key| has_defaults || identity.states(key));
        let warmup = identity.config.actor.warmup_steps.0 * u64::from(identity.config.env.frame_skip);
        let warmup = Frames(if identity.states("actor.warmup_steps") && !identity.config.actor.count_warmup {
            warmup
        } else {
            0
        });
        let Identity { mut config, family, mut remarks, .. } = identity;
        remarks.extend(of_log);
        episodes.lowest_score = Some(lowest_score(&config.game));
        let ancestry = Ancestry::read(folder)?;
        if let Some(fork) = ancestry.as_ref().filter(|ancestry| ancestry.is_fork) {
            episodes.begin_after(fork.frames);
        }

        let last = episodes.last();
        match status {
            // A run that has logged nothing since its status has not been continued with another budget.
            Some(Status { frames, budget, .. }) if last.0 <= frames && budget > 0 && budget != config.frames.0 => {
                let (real, edited) = (format_count(budget), format_count(config.frames.0));
                remarks
                    .extend(states_budget.then(|| format!("ran with a budget of {real}, not its {CONFIG}'s {edited}")));
                config.frames = Frames(budget);
            }
            // A log that goes well past the budget shows that the budget was another.
            None if last.0 > config.frames.0 + config.frames.0 / 100 => config.frames = last,
            _ => {}
        }
        let stated = status.map(|status| status.frames).max(saved.as_ref().map(|saved| saved.frames)).map(Frames);
        let count = saved.filter(|saved| Some(Frames(saved.frames)) == stated).and_then(|saved| saved.episodes);
        let (played, logged) = extent(&config, &episodes, stated, count, &options.at);
        if !has_budget {
            config.frames = played;
        }
        let diverged = played < config.frames && (status.is_some_and(|it| it.diverged) || sweep_saw_divergence(folder));
        let log = log.to_owned();
        Ok(LoggedRun {
            log,
            config,
            is_described,
            has_seed,
            has_budget,
            has_protocol,
            environment,
            may_be_clipped,
            warmup,
            ancestry,
            start,
            family,
            episodes,
            played,
            logged,
            diverged,
            remarks,
        })
    }

    pub fn finished(&self) -> bool {
        self.played >= self.config.frames
    }

    /// Whether weights that were saved at `frames` are those of the run that this one was forked from.
    pub fn inherited(&self, frames: Frames) -> bool {
        self.ancestry.as_ref().is_some_and(|ancestry| ancestry.is_fork && frames <= ancestry.frames)
    }

    /// Whether both began from one run, and so are not independent.
    pub fn shares_history(&self, other: &LoggedRun) -> bool {
        self.ancestry.as_ref().zip(other.ancestry.as_ref()).is_some_and(|(own, other)| own.root == other.root)
    }

    /// Whether this is the same run as `other` of the same settings, copied at some time. Logs that agree prove that
    /// only together with the same seed, the same start time, or scores that vary.
    pub fn is_copy_of(&self, other: &LoggedRun) -> bool {
        let is_same = match (self.start, other.start) {
            _ if self.has_seed && other.has_seed => self.config.seed == other.config.seed,
            (Some(own), Some(other)) => own == other,
            _ => self.episodes.vary() && other.episodes.vary(),
        };
        is_same && self.episodes.agree(&other.episodes) && (self.ancestry.is_none() || self.shares_history(other))
    }

    /// Its score at `frames`, if it played that far and its log has every episode that the score needs.
    pub fn score(&self, frames: Frames) -> Option<f64> {
        self.episodes.score(frames).filter(|_| frames <= self.logged)
    }

    /// The furthest point at which it has a score.
    pub fn scored_until(&self) -> Option<Frames> {
        self.episodes.last_scored(self.logged)
    }

    pub fn lacks_episodes(&self) -> bool {
        self.logged < self.played || !self.episodes.gaps.is_empty()
    }

    /// Whether its score at `frames` leaves out an episode whose score has wrapped around.
    pub fn wraps_at(&self, frames: Frames) -> bool {
        self.episodes.window(frames).iter().any(|episode| self.episodes.has_wrapped(episode.score))
    }

    /// The run's folder or, for a log under a name of the user's, the log.
    pub fn place(&self) -> &Path {
        let folder = self.log.parent().filter(|folder| has_usual_name(&self.log) && folder.file_name().is_some());
        folder.unwrap_or(&self.log)
    }

    /// What a reader of its scores must know, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let (played, budget) = (format_count(self.played.0), format_count(self.config.frames.0));
        let mut remarks = self.remarks.clone();
        if self.diverged {
            remarks.push(format!("diverged, after {played} of {budget} frames"));
        } else if !self.finished() {
            remarks.push(format!("is unfinished, at {played} of {budget} frames"));
        }
        if self.logged < self.played {
            let end = format_count(self.episodes.last().0);
            remarks.push(format!("played {played} frames, but its log ends at {end}, so it has no later score"));
        } else if self.episodes.ended_by(self.logged).is_empty() && self.episodes.gaps.is_empty() {
            remarks.push("has no finished episode, and so no score".to_owned());
        }
        remarks.extend(self.gap_remark().into_iter().chain(self.wrap_remark()));
        remarks.iter().map(|remark| format!("{} {}.", self.place().display(), remark.trim_end_matches('.'))).collect()
    }

    fn gap_remark(&self) -> Option<String> {
        let gaps = &self.episodes.gaps;
        let name = |&(first, last): &(u64, u64)| {
            if first == last { first.to_string() } else { format!("{first} to {last}") }
        };
        let mut listed: Vec<String> = gaps.iter().take(LISTED_GAPS).map(name).collect();
        listed.extend((gaps.len() > LISTED_GAPS).then(|| format!("and more in {} gaps", gaps.len() - LISTED_GAPS)));
        let effect = if self.episodes.original { "after the first gap" } else { "that would need them" };
        (!gaps.is_empty())
            .then(|| format!("lacks episodes {} in its log, so it has no score {effect}", listed.join(", ")))
    }

    fn wrap_remark(&self) -> Option<String> {
        let (game, all) = (&self.config.game, self.episodes.ended_by(self.logged));
        let mut wrapped = all.iter().filter(|episode| self.episodes.has_wrapped(episode.score));
        let (first, others) = (wrapped.next()?, wrapped.count());
        let more = if others > 0 { format!(" and as low in {others} more") } else { String::new() };
        Some(format!(
            "scored {} in episode {}{more}, which play in {game} cannot give: the game's counter seems to have wrapped \
             around. Its means leave such episodes out",
            first.score, first.number
        ))
    }
}

/// The frames that a run played and those that its log accounts for. `stated` is how far its status or checkpoint says
/// that it got, and `count` how many episodes it had logged by then. A log that ends just short of a milestone, the
/// budget or one of `at` counts as having reached it.
fn extent(
    config: &Config,
    episodes: &Episodes,
    stated: Option<Frames>,
    count: Option<u64>,
    at: &[Frames],
) -> (Frames, Frames) {
    // Episodes under way are not logged, and each emulator has one.
    let under_way = Frames(config.actor.envs as u64 * u64::from(config.env.max_episode_frames));
    let marks = || config.checkpoint.milestones.iter().chain(at).copied().chain([config.frames]);
    let covered = |before: Frames| {
        let marks = marks().filter(|mark| *mark < before && episodes.cover(*mark, under_way));
        marks.fold(episodes.last(), Frames::max).min(config.frames)
    };
    let Some(stated) = stated else {
        let guess = covered(Frames(u64::MAX));
        return (guess, guess);
    };
    let played = stated.max(episodes.last()).min(config.frames);
    let is_cut = count.map_or_else(|| episodes.ends_early(stated, under_way), |count| episodes.last_number() < count);
    (played, if is_cut { covered(played) } else { played })
}

/// Whether the output that a sweep keeps beside the folder ends in a divergence. Older runs record it nowhere else.
fn sweep_saw_divergence(folder: &Path) -> bool {
    let output = read_text(&folder.with_extension("log"), "log", 100_000_000).unwrap_or_default();
    // The error has a second line, with the fix.
    output.lines().rev().take(2).any(|line| line.starts_with("error: training diverged"))
}

/// The milestone, the budget or the multiple of `checkpoint.every_frames` for which a run saved at `frames`, or else
/// `frames`. It saves after the step of all emulators that passes the mark, so each run has a slightly different count.
pub fn nominal(frames: Frames, config: &Config) -> Frames {
    let step = config.actor.envs as u64 * u64::from(config.env.frame_skip);
    let periodic = frames.0.checked_rem(config.checkpoint.every_frames.0).map(|past| Frames(frames.0 - past));
    let is_passed = |mark: &Frames| (mark.0..mark.0 + step).contains(&frames.0);
    let marks = config.checkpoint.milestones.iter().copied().chain([config.frames]);
    marks.filter(is_passed).max().or(periodic.filter(is_passed)).unwrap_or(frames)
}
