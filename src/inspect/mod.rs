//! `srex inspect`: one page of where an agent goes, dies and is paid.

mod recording;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use srex_actor::Evaluation;
use srex_atari::Game;
use srex_experiment::TrainedAgent;
use srex_input::{count_in, parse_count};
use srex_inspect::{Findings, Inspection};
use srex_learner::DeviceChoice;
use srex_lite::output::{self, notice, notify};
use srex_plot::brief;

use recording::Recording;

const PAGE: &str = "inspect.html";

/// Show on one page where an agent goes, dies and is paid
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex inspect runs/venture --out inspection
  srex inspect runs/venture/milestones/weights-10M.safetensors --out early --episodes 100 --epsilon 0.01")]
pub struct Args {
    /// A run's folder, or a weights file
    #[arg(value_name = "RUN_DIR|WEIGHTS")]
    weights: PathBuf,
    /// The folder for the page, inspect.html
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many episodes to play
    #[arg(long, value_name = "N", default_value = "30", value_parser = count_in::<usize>(1..=1000))]
    episodes: usize,
    /// The seed of the emulators and of the random actions
    #[arg(long, value_name = "N", default_value = "0", value_parser = parse_count)]
    seed: u64,
    /// The chance of a random action
    #[arg(long, value_name = "E", default_value = "0.05", value_parser = crate::eval::chance)]
    epsilon: f64,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Change one setting of the run's config, such as env.sticky
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
    /// Print the findings as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(Args { weights, out, episodes, seed, epsilon, device, sets, rom, json }: Args) -> Result<()> {
    let device = device.find()?;
    let TrainedAgent { mut model, config, frames, changes, .. } =
        TrainedAgent::load(&weights, &sets, &device, &mut notify)?;
    let mut recording = Recording::new(&weights, &sets, &device)?;
    let rom = srex_experiment::find_rom(Game::parse(&config.game)?, rom.as_deref())?;
    let writable = fs::create_dir_all(&out).and_then(|()| tempfile::tempfile_in(&out));
    writable.with_context(|| format!("cannot write to the folder {}", out.display()))?;
    notice(format_args!("Playing {} with weights trained for {frames} frames, on {device}.", config.game));

    let (protocol, threads) = (srex_actor::protocol(&config.env), config.threads());
    let mut progress = srex_lite::progress::reporter();
    let mut show = |stage, done: usize| progress(stage, done as u64, episodes as u64);
    Evaluation { model: &mut model, rom: &rom, protocol, seed, epsilon, threads, watched: episodes }.play(
        episodes,
        &mut |moment| recording.add(&moment),
        &mut |done| show("Playing episodes", done),
    )?;
    let (recorded, notes) = recording.finish();
    let inspection = Inspection::new(&rom, protocol, recorded, &mut |done| show("Following the player", done))?;
    drop(progress);

    let kind = if config.is_trained_with_restores() { "policy trained with restores" } else { "policy" };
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
