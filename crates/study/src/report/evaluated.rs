//! Taking a report's scores from evaluations. A run may have several, and the runs of a group must share one's settings.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use srex_config::Config;
use srex_input::format_count;
use srex_plot::one_line;
use srex_stats::mean;

use super::group::{Evaluated, Group, RunEvaluation, compare_protocols, protocol};
use crate::logs::{EvaluationProtocol, LoggedEvaluation};

/// A group's episodes, as [`super::evaluations::episodes`] gives them.
type Episodes = Vec<(usize, LoggedEvaluation)>;

/// Gives each group the scores of one of its evaluations that have the `wanted` settings, and returns the notes on that.
pub fn take_scores(groups: &mut [Group], episodes: &[Episodes], wanted: &[String]) -> Result<Vec<String>> {
    let latest = Vec::from_iter(episodes.iter().map(|own| latest_settings(own, wanted)));
    let everywhere = latest.concat();
    let known = BTreeSet::from_iter(episodes.iter().flatten().map(|(_, episode)| episode.settings.to_string()));
    ensure!(
        !known.is_empty(),
        "no run has an evaluation\nRun `srex eval` on the folder that holds the runs, or on one run with --milestones."
    );
    let list = |all: &BTreeSet<String>| Vec::from_iter(all.iter().map(String::as_str)).join("; ");
    ensure!(!everywhere.is_empty(), "no evaluation has {}\nThe runs have these: {}.", wanted.join(", "), list(&known));

    let chosen = Vec::from_iter(latest.iter().map(|own| choose(own, &everywhere)));
    let used = BTreeSet::from_iter(chosen.iter().flatten().map(ToString::to_string));
    let mut notes = Vec::new();
    for ((group, episodes), settings) in groups.iter_mut().zip(episodes).zip(chosen) {
        let mut evaluated =
            Evaluated { settings: settings.cloned(), settings_differ: used.len() > 1, ..Evaluated::default() };
        let own = Vec::from_iter(episodes.iter().filter(|(_, episode)| Some(&episode.settings) == settings));
        for of_run in own.chunk_by(|a, b| (a.0, a.1.frames) == (b.0, b.1.frames)) {
            let (score, lengths) =
                (mean(of_run.iter().map(|it| it.1.score)), of_run.iter().map(|it| it.1.length).collect());
            evaluated.by_frames.entry(of_run[0].1.frames).or_default().push(RunEvaluation {
                run: of_run[0].0,
                score,
                lengths,
            });
        }
        notes.extend(lacking(group, &evaluated));
        settings.map_or(Ok(()), |settings| change_protocol(group, &settings.changes))?;
        // The thesis's scores are of training.
        group.published.clear();
        group.evaluated = Some(evaluated);
    }
    compare_protocols(groups);
    let unused = &known - &used;
    let advice = format!("No score is from the evaluations with {}. --evaluation chooses others.", list(&unused));
    notes.extend((wanted.is_empty() && !unused.is_empty()).then_some(advice));
    Ok(notes)
}

/// For each run, the settings of the `wanted` evaluations of its latest weights that have any.
fn latest_settings<'a>(episodes: &'a Episodes, wanted: &[String]) -> Vec<&'a EvaluationProtocol> {
    let each = episodes.chunk_by(|a, b| (a.0, a.1.frames, &a.1.settings) == (b.0, b.1.frames, &b.1.settings));
    let each = Vec::from_iter(each.map(|all| &all[0]).filter(|(_, it)| wanted.iter().all(|set| it.settings.has(set))));
    let mut latest = BTreeMap::new();
    for (run, LoggedEvaluation { frames, .. }) in &each {
        latest.entry(run).and_modify(|last| *last = frames.max(*last)).or_insert(frames);
    }
    each.iter().filter(|(run, it)| *latest[run] == it.frames).map(|(_, it)| &it.settings).collect()
}

/// The settings that most of the group's runs have, and then most of all runs. After that it prefers the runs' own
/// protocol, more episodes, and a lower ε.
fn choose<'a>(own: &[&'a EvaluationProtocol], everywhere: &[&EvaluationProtocol]) -> Option<&'a EvaluationProtocol> {
    let merit = |it: &EvaluationProtocol| {
        let runs = [own, everywhere].map(|all| all.iter().filter(|other| **other == it).count());
        (runs, it.changes.is_empty(), it.episodes_per_run, std::cmp::Reverse((it.epsilon.abs().to_bits(), it.seed)))
    };
    own.iter().copied().max_by_key(|settings| merit(settings))
}

/// Gives the group the protocol that its evaluation's `changes` made of its runs' own.
fn change_protocol(group: &mut Group, changes: &str) -> Result<()> {
    let mut sets = Vec::from_iter(changes.split(' ').filter(|set| set.starts_with("env.")).map(str::to_owned));
    if sets.is_empty() {
        return Ok(());
    }
    // No replay limits the length of an evaluation's episodes.
    sets.push("replay.capacity=1e15".to_owned());
    let run = &group.runs[0];
    let changed = Config::clone(&run.config).with(&sets);
    let changed =
        changed.with_context(|| format!("in the settings of the evaluations of {}", run.place().display()))?;
    (group.protocol, group.env) = (protocol(&changed).0, changed.env);
    Ok(())
}

/// A sentence for each run that has no evaluation, or has finished since its last.
fn lacking(group: &Group, evaluated: &Evaluated) -> Vec<String> {
    let with = evaluated.settings.as_ref().map(|settings| format!(" with {settings}")).unwrap_or_default();
    let notes = group.runs.iter().enumerate().filter_map(|(index, run)| {
        let place = run.place().display();
        match evaluated.by_frames.iter().rfind(|(_, runs)| runs.iter().any(|it| it.run == index)) {
            None => Some(format!("{place} has no evaluation{with}, and so no score.")),
            Some((&last, _)) => (run.finished() && last < run.config.frames).then(|| {
                format!("{place} has finished since its last evaluation{with}, at {} frames.", format_count(last.0))
            }),
        }
    });
    notes.map(|note| one_line(&note)).collect()
}
