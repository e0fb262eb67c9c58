//! The order and the titles that a user gives to a report's agents.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use srex_plot::one_line;

use super::group::{AgentLabel, Group, sort_groups};

/// Puts the `chosen` agents first. Each is `NAME` or `NAME=TITLE`, where the name is a config's or its present title.
pub fn arrange(groups: &mut [Group], chosen: &[String]) -> Result<()> {
    let agents = BTreeMap::from_iter(groups.iter().map(|group| (group.agent.place, group.agent.clone())));
    let mut order = Vec::new();
    for choice in chosen {
        let (agent, title) = find(&agents, choice.trim())?;
        ensure!(!order.contains(&agent.place), "--agent names {} twice\nName each agent once.", agent.config);
        order.push(agent.place);
        let Some(title) = title.map(|title| one_line(title.trim())) else { continue };
        ensure!(!title.is_empty(), "--agent gives {} an empty title\nWrite one after the =.", agent.config);
        for group in groups.iter_mut().filter(|group| group.agent.place == agent.place) {
            let mark = if group.runs[0].config.is_trained_with_restores() { " (trained with restores)" } else { "" };
            (group.agent.title, group.agent.is_renamed) = (format!("{title}{mark}"), true);
        }
    }
    let mut places = BTreeMap::new();
    for AgentLabel { title, place, .. } in groups.iter().map(|group| &group.agent) {
        let is_own = *places.entry(title).or_insert(place) == place;
        ensure!(is_own, "two agents would be called {title}\nGive each a title of its own with --agent.");
    }
    reorder(groups.iter_mut().map(|group| &mut group.agent), &order);
    sort_groups(groups);
    Ok(())
}

/// Gives the first places to the agents that now have those of `order`. The others follow as they stood.
pub fn reorder<'a>(agents: impl Iterator<Item = &'a mut AgentLabel>, order: &[usize]) {
    for AgentLabel { place, .. } in agents {
        let passed_by = order.iter().filter(|other| *other > place).count();
        *place = order.iter().position(|own| own == place).unwrap_or(*place + passed_by);
    }
}

/// The agent that a choice names, and its new title. Names and titles may hold `=` too, so the longest name counts.
fn find<'a>(agents: &'a BTreeMap<usize, AgentLabel>, choice: &'a str) -> Result<(&'a AgentLabel, Option<&'a str>)> {
    let names = agents.values().flat_map(|agent| [(agent, &agent.config), (agent, &agent.title)]);
    let matches = names.filter_map(|(agent, name)| match choice.strip_prefix(name.as_str())?.trim_start() {
        "" => Some((agent, None)),
        rest => Some((agent, Some(rest.strip_prefix('=')?))),
    });
    matches.min_by_key(|(_, title)| title.map(str::len)).with_context(|| {
        let configs = Vec::from_iter(agents.values().map(|agent| agent.config.as_str()));
        format!("--agent {choice:?} names no agent of the report\nIts agents are: {}.", configs.join("; "))
    })
}
