//! The scores of Dopamine's agents, which stand beside the runs that have their protocol.

use std::sync::LazyLock;

use srex_config::{Config, EnvConfig, Frames};
use srex_input::format_count;
use srex_plot::{Series, Style, Table};

use super::group::{AgentLabel, Group};
use crate::games::built_in_table;

pub const AGENTS: [&str; 5] = ["DQN", "DQN-Adam", "C51", "Rainbow", "IQN"];
/// Where their training ended.
pub const END: Frames = Frames(200_000_000);
/// The frames at which their scores are known.
const POINTS: [Frames; 4] = [Frames(10_000_000), Frames(20_000_000), Frames(50_000_000), END];
/// The runs that each score is the mean of.
pub const RUNS: usize = 5;
pub const LEGEND: &str = "† Dopamine's agents, with their training scores under the same protocol. Only each game's mean \
                          over 5 runs is known, so their IQM and optimality gap take the runs as equal.";

static SCORES: LazyLock<Vec<(String, String, [f64; 4])>> =
    LazyLock::new(|| built_in_table(include_str!("../../data/dopamine.csv")));
static PROTOCOL: LazyLock<EnvConfig> =
    LazyLock::new(|| Config::resolve(&["ale-v5".to_owned()], &[]).expect("the config is built in").env);

/// Whether the group's scores are of episodes that were played as Dopamine's were.
pub fn shares_protocol(group: &Group) -> bool {
    let is_known = group.runs.iter().all(|run| run.has_protocol) && group.unlike_human().is_none();
    is_known && EnvConfig { core: PROTOCOL.core, ..group.env.clone() } == *PROTOCOL
}

/// The first point with known scores that is no earlier than `frames`, or else the last.
pub fn point_for(frames: Frames) -> Frames {
    POINTS.into_iter().find(|point| *point >= frames).unwrap_or(END)
}

pub fn score(game: &str, agent: &str, frames: Frames) -> Option<f64> {
    let (.., scores) = SCORES.iter().find(|row| row.0 == game && row.1 == agent)?;
    Some(scores[POINTS.iter().position(|point| *point == frames)?])
}

/// The agents, with the places that follow those of a report's `groups`.
pub fn agents(groups: &[Group]) -> Vec<AgentLabel> {
    let first = groups.iter().map(|group| group.agent.place + 1).max().unwrap_or(0);
    (first..).zip(AGENTS).map(|(place, name)| AgentLabel::published(name, format!("{name}†"), place)).collect()
}

/// The scores in the game of these groups. It has no rows unless one of them has the protocol.
pub fn table(groups: &[Group]) -> Table {
    let header = ["Dopamine's agent, in training".to_owned()].into_iter().chain(POINTS.map(|it| format_count(it.0)));
    let mut table = Table { header: header.collect(), rows: Vec::new(), numeric: 1..POINTS.len() + 1 };
    let Some(group) = groups.iter().find(|group| shares_protocol(group)) else { return table };
    for (_, agent, scores) in SCORES.iter().filter(|row| row.0 == group.game) {
        table.push(agent, scores.map(|score| format!("{score:.1}")));
    }
    table
}

/// The scores of the [`agents`] in the game of these groups, as far as one that has the protocol was trained.
pub fn series(groups: &[Group], agents: &[AgentLabel]) -> Vec<Series> {
    let runs = groups.iter().filter(|group| shares_protocol(group)).flat_map(|group| &group.runs);
    let furthest = runs.map(|run| run.logged).max().unwrap_or_default();
    let line = |agent: &AgentLabel| {
        let point = |frames: Frames| Some((frames.0 as f64, score(&groups[0].game, &agent.config, frames)?, None));
        let points = POINTS.into_iter().filter(|frames| *frames <= furthest).filter_map(point);
        let label = format!("{} (Dopamine)", agent.config);
        Series { label, colour: Some(agent.place), style: Style::Trail, ..Series::through(points) }
    };
    agents.iter().map(line).filter(|series| !series.points.is_empty()).collect()
}
