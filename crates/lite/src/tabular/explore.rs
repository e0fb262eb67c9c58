//! `srex tabular explore`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use serde_json::json;
use srex_input::count_in;
use srex_stats::Summary;
use srex_tabular::explore::{Agent, E3, Essr, Exploration, Mbie, Norm, RMax, Sarsa, explore};
use srex_tabular::mdp::Mdp;
use srex_tabular::numbers::{interval, number};
use srex_tabular::pictures;

use super::inputs::{DEEPSEA, RUNS, load_map, load_mdp, plain_name};
use super::output::{ExperimentResult, PictureArg, progress};
use crate::exit;
use crate::output::notice;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular explore --mdp sixarms --agent essr --runs 1000
  srex tabular explore --mdp riverswim --agent sarsa-sr --norm 2 --legacy
  srex tabular explore --mdp deepsea --size 12 --agent rmax --svg curve.svg
  srex tabular explore --map fourrooms --agent sarsa-sr --steps 50k
  srex tabular explore --mdp chain.mdp --agent sarsa-sr --set beta=10 --json")]
pub struct Args {
    /// riverswim, sixarms, deepsea, or an MDP file
    #[arg(long, value_name = "NAME|FILE", required_unless_present = "map")]
    mdp: Option<PathBuf>,
    /// In place of an MDP: open10, imaze, fourrooms, or a map file. Episodes go from S to G, which pays 1
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "mdp")]
    map: Option<PathBuf>,
    /// The depth of deepsea [default: 10]
    #[arg(long, value_parser = count_in(Mdp::DEEPSEA_SIZES), value_name = "N")]
    size: Option<usize>,
    /// The steps in a run, over all its episodes [default: an MDP file's time_limit, or else 5000]
    #[arg(long, value_parser = count_in(Mdp::TIME_LIMITS), value_name = "N")]
    steps: Option<usize>,
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME")]
    agent: AgentName,
    /// Independent runs, each by a fresh agent
    #[arg(long, default_value = "100", value_parser = count_in(RUNS), value_name = "N")]
    runs: usize,
    /// The norm of the SR in the bonus of sarsa-sr [default: 1]
    #[arg(long, value_parser = count_in::<usize>(1..=2), value_name = "1|2")]
    norm: Option<usize>,
    /// Run Sarsa as it was run for the published tables: with a mistaken update, and the settings tuned for it
    #[arg(long)]
    legacy: bool,
    /// Change one of the agent's settings, which every result lists
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    picture: PictureArg,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum AgentName {
    /// ε-greedy Sarsa
    Sarsa,
    /// Sarsa with a bonus from the norm of the learned SR
    #[value(aliases = ["sarsa+sr", "sarsa_sr"])]
    SarsaSr,
    /// Planning with a bonus from the substochastic SR
    Essr,
    /// R-MAX
    #[value(alias = "r-max")]
    Rmax,
    /// E³: explicit explore or exploit
    E3,
    /// Model-based interval estimation
    Mbie,
}

impl Args {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let name = self.mdp.as_ref().or(self.map.as_ref()).expect("clap requires one of the two");
        let is_deepsea = self.mdp.is_some() && plain_name(name) == DEEPSEA;
        if self.size.is_some() && !is_deepsea {
            return Err(exit::usage(anyhow!("--size is only for --mdp {DEEPSEA}")));
        }
        let is_map = self.map.is_some();
        let mdp = if is_map { Mdp::of_grid(&load_map(name)?)? } else { load_mdp(name, self.size.unwrap_or(10))? };
        if mdp.lacks_actions() {
            notice("Some states list fewer actions than others. In those, the agent picks among the ones listed.");
        }
        let mut agent = self.agent(&mdp, is_deepsea || is_map).map_err(exit::usage)?;
        let steps = self.steps.unwrap_or(mdp.time_limit());
        let mdp = mdp.with_time_limit(steps);
        agent.check(&mdp)?;
        let bar = progress(self.runs, "runs");
        let Exploration { scores, curve } = explore(&agent, &mdp, self.runs, seed, &|| bar.inc(1));
        drop(bar);
        self.picture.save(|| {
            let agent = self.agent.to_possible_value().expect("every agent has a name");
            let title = format!("{} in {}", agent.get_name(), name.file_stem().unwrap_or_default().display());
            Ok(pictures::exploration(&title, &mdp, &curve))
        })?;

        let summary @ Summary { runs, mean, sd, ci95, median } = Summary::of(&scores);
        let settings: Vec<_> = agent.settings().iter().map(|setting| (setting.key, *setting.value)).collect();
        let listed: Vec<_> = settings.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let text = format!(
            "Mean score {} over {} of {} steps{}\nSettings: {}{}",
            interval(&summary),
            if runs == 1 { "1 run".to_owned() } else { format!("{runs} runs") },
            mdp.time_limit(),
            sd.map(|sd| format!(" (sd {}, median {})", number(sd), number(median))).unwrap_or_default(),
            listed.join(" "),
            if self.legacy { ", with the legacy update" } else { "" }
        );
        let settings = serde_json::Value::from_iter(settings);
        let json = json!({
            "mean": mean, "sd": sd, "runs": runs, "ci95": ci95, "median": median,
            "legacy": self.legacy, "settings": settings, "scores": scores, "curve": curve,
        });
        Ok(ExperimentResult { text, json })
    }

    fn agent(&self, mdp: &Mdp, has_unit_rewards: bool) -> Result<Agent> {
        let norm = if self.norm == Some(2) { Norm::L2 } else { Norm::L1 };
        let mut agent = match self.agent {
            AgentName::Sarsa if self.legacy => Agent::Sarsa(Sarsa::legacy(mdp, None)),
            AgentName::SarsaSr if self.legacy => Agent::Sarsa(Sarsa::legacy(mdp, Some(norm))),
            AgentName::Sarsa => Agent::Sarsa(Sarsa::plain(mdp)),
            AgentName::SarsaSr => Agent::Sarsa(Sarsa::with_sr(mdp, norm)),
            AgentName::Essr => Agent::Essr(Essr::recommended(mdp)),
            AgentName::Rmax => Agent::RMax(RMax::recommended(mdp)),
            AgentName::E3 => Agent::E3(E3::recommended(mdp)),
            AgentName::Mbie => Agent::Mbie(Mbie::recommended(mdp)),
        };
        if has_unit_rewards {
            agent = agent.for_unit_rewards();
        }
        ensure!(!self.legacy || matches!(agent, Agent::Sarsa(_)), "--legacy is only for sarsa and sarsa-sr");
        ensure!(self.norm.is_none() || self.agent == AgentName::SarsaSr, "--norm is only for sarsa-sr");
        for change in &self.set {
            let parsed = change.split_once('=').and_then(|(key, value)| Some((key, value.trim().parse().ok()?)));
            let (key, value) =
                parsed.with_context(|| format!("--set {change:?} is not KEY=NUMBER, as in gamma=0.9"))?;
            agent.set(&key.trim().to_lowercase().replace('-', "_"), value)?;
        }
        Ok(agent)
    }
}
