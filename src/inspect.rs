//! `srex inspect`: one page of where an agent goes, dies and is paid.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use srex_experiment::TrainedAgent;
use srex_input::count_in;
use srex_inspect::{Decision, Findings, Inspection, RecordedEpisode};
use srex_lite::output::{self, notify};
use srex_plot::brief;

use crate::playing::{Player, Playing, Watched, kind};

const PAGE: &str = "inspect.html";

/// Show on one page where an agent goes, dies and is paid
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex inspect runs/venture --out inspection
  srex inspect runs/venture/milestones/weights-10M.safetensors --out early --episodes 100 --epsilon 0.01")]
pub struct Args {
    /// A run's folder, a weights file, or the name of an agent that comes with srex
    #[arg(value_name = "RUN_DIR|WEIGHTS")]
    weights: PathBuf,
    /// The folder for the page, inspect.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many episodes to play
    #[arg(long, value_name = "N", default_value = "30", value_parser = count_in::<usize>(1..=1000))]
    episodes: usize,
    #[command(flatten)]
    playing: Playing,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Args { weights, out, episodes, playing, json }: Args) -> Result<()> {
    let (device, Playing { seed, epsilon, .. }) = (playing.device.find()?, &playing);
    let mut player = playing.load(&weights, &device)?;
    let writable = fs::create_dir_all(&out).and_then(|()| tempfile::tempfile_in(&out));
    writable.with_context(|| format!("cannot write to the folder {}", out.display()))?;

    let (mut recorded, mut notes) = (BTreeMap::<_, RecordedEpisode>::new(), Vec::new());
    let mut note = |note: &str| {
        notify(note);
        notes.push(note.to_owned());
    };
    player.play(episodes, episodes, &mut note, &mut |Watched { moment, bonus, psi_norm, .. }| {
        let values = moment.legal_actions.iter().map(|&action| moment.q[usize::from(action)]);
        let (episode, value) = (recorded.entry(moment.episode).or_default(), values.fold(f32::NEG_INFINITY, f32::max));
        episode.emulator_seed = moment.emulator_seed;
        episode.decisions.push(Decision { action: moment.action, value, bonus, psi_norm });
        Ok(())
    })?;
    let Player { agent: TrainedAgent { config, frames, changes, .. }, rom, .. } = player;
    let (protocol, mut progress) = (srex_actor::protocol(&config.env), srex_lite::progress::reporter());
    let mut show = |done: usize| progress("Following the player", done as u64, episodes as u64);
    let inspection = Inspection::new(&rom, protocol, recorded.into_values().collect(), &mut show)?;
    drop(progress);

    let kind = kind(&config);
    let changed: String = changes.iter().map(|change| format!(", {change}")).collect();
    let trained = brief(frames as f64, 3);
    let conditions = format!("A {kind} at {trained} frames, played with ε = {epsilon}, seed {seed}{changed}.");
    let (findings, path) = (Findings::of(&inspection), out.join(PAGE));
    let title = format!("{} on {}", config.name, rom.game().title());
    let page = srex_inspect::page(&inspection, &findings, &title, &conditions, &notes)?;
    srex_runs::replace_file(&path, |file| file.write_all(page.as_bytes()))?;

    if !json {
        let lines = srex_inspect::summary(&findings).join("\n");
        return output::print_summary(&format!("{conditions}\n{lines}\nThe page is {}\n", path.display()));
    }
    let mut object = json!({
        "game": config.game, "trained_frames": frames, "seed": seed, "epsilon": epsilon, "settings": changes.join(" "),
        "kind": kind, "page": path.to_string_lossy(),
    });
    json!(findings).as_object().into_iter().flatten().for_each(|(key, value)| object[key] = value.clone());
    output::print(&format!("{object}\n"))
}
