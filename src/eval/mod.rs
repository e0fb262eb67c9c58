//! `srex eval`: plays episodes with a run's weights.

mod recording;

use std::path::PathBuf;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use serde_json::json;
use srex_actor::{Evaluation, Played};
use srex_atari::Game;
use srex_config::Config;
use srex_experiment::TrainedAgent;
use srex_input::{count_in, parse_count};
use srex_learner::DeviceChoice;

use crate::output::{self, notice, notify};
use recording::EpisodeRecording;

/// Play episodes with trained weights, and give the mean score
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex eval runs/venture --episodes 100
  srex eval runs/venture/milestones/weights-50M.safetensors --video play.gif
  srex eval runs/venture --episodes 1 --epsilon 0 --set env.sticky=0 --trace episode.safetensors")]
pub struct Args {
    /// A run's folder, or a weights file
    #[arg(value_name = "RUN_DIR|WEIGHTS")]
    weights: PathBuf,
    /// How many episodes to play
    #[arg(long, value_name = "N", default_value = "10", value_parser = count_in::<usize>(1..=1_000_000))]
    episodes: usize,
    /// The seed of the emulators and of the random actions
    #[arg(long, value_name = "N", default_value = "0", value_parser = parse_count)]
    seed: u64,
    /// The chance of a random action
    #[arg(long, value_name = "E", default_value = "0.05", value_parser = chance)]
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
    /// Write the first episode as a GIF, with the values and the bonus beside the game
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    /// Write each step of the first episode as safetensors
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn chance(text: &str) -> Result<f64> {
    text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).context("it must be between 0 and 1")
}

pub fn run(args: Args) -> Result<()> {
    let device = args.device.find(&mut notify)?;
    let TrainedAgent { model, config, frames } = TrainedAgent::load(&args.weights, &args.sets, &device, &mut notify)?;
    let rom = srex_experiment::find_rom(Game::parse(&config.game)?, args.rom.as_deref())?;
    let mut recording = EpisodeRecording::new(args.video.clone(), args.trace.clone(), config.env.frame_skip)?;
    notice(format_args!("Playing {} with weights trained for {frames} frames, on {device}.", config.game));

    let protocol = srex_actor::protocol(&config.env);
    let evaluation = Evaluation {
        model: &model,
        rom: &rom,
        protocol,
        seed: args.seed,
        epsilon: args.epsilon,
        threads: config.threads(),
    };
    let bar = ProgressBar::new(args.episodes as u64);
    let played =
        evaluation.play(args.episodes, &mut |moment| recording.add(moment), &mut |done| bar.set_position(done as u64));
    bar.finish_and_clear();
    // A failure to write the scores must not lose the video and the trace, nor the other way round.
    let printed = output::print(&summary(&args, &config, frames, &played?));
    recording.finish(&config).and(printed)
}

fn summary(args: &Args, config: &Config, frames: u64, played: &[Played]) -> String {
    let scores: Vec<i64> = played.iter().map(|episode| episode.score).collect();
    let summary = srex_stats::Summary::of(&scores.iter().map(|&score| score as f64).collect::<Vec<_>>());
    let (mean, interval) = (summary.mean, summary.interval());
    if args.json {
        let lengths: Vec<u64> = played.iter().map(|episode| episode.frames).collect();
        let truncated: Vec<bool> = played.iter().map(|episode| episode.truncated).collect();
        let report = json!({
            "game": config.game, "trained_frames": frames, "seed": args.seed, "epsilon": args.epsilon,
            "scores": scores, "lengths": lengths, "cut_off": truncated, "mean": mean, "interval": interval,
        });
        return format!("{report}\n");
    }
    let interval = interval.map(|[low, high]| format!(" (95% interval {low:.1} to {high:.1})")).unwrap_or_default();
    let scores: Vec<String> = scores.iter().map(i64::to_string).collect();
    format!(
        "{}: mean score {mean:.1}{interval}, with ε = {}\nscores: {}\n",
        config.game,
        args.epsilon,
        scores.join(" ")
    )
}
