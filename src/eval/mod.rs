//! `srex eval`: plays episodes with a run's weights, or with those of every run in a folder.

mod folder;
mod recording;
mod scores;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use srex_actor::Evaluation;
use srex_atari::Game;
use srex_experiment::{EpisodeBonus, TrainedAgent};
use srex_input::{count_in, parse_count, usage};
use srex_learner::{Device, DeviceChoice};
use srex_lite::output::{self, notice, notify};
use srex_runs::{EvaluationLog, WeightsFile};

use folder::FolderEvaluation;
use recording::EpisodeRecording;
use scores::Scores;

/// Play episodes with trained weights, and give the mean score
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex eval montezuma_revenge-explorer --video play.gif
  srex eval runs/venture --episodes 100
  srex eval runs/venture --milestones --episodes 30
  srex eval checkpoints/atari-5 --episodes 30
  srex eval runs/venture/milestones/weights-50M.safetensors --video play.gif
  srex eval runs/venture --episodes 1 --epsilon 0 --set env.sticky=0 --trace episode.safetensors")]
pub struct Args {
    /// A run's folder, a weights file, the name of an agent that comes with srex, or a folder that holds runs, each of which keeps its scores
    #[arg(value_name = "DIR|WEIGHTS")]
    weights: PathBuf,
    /// Play with each of the run's milestones too, and keep the results in its evaluations.csv
    #[arg(long)]
    milestones: bool,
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
    /// Write the first episode as a .gif, or with ffmpeg as an .mp4, with the values and the bonus beside the game
    #[arg(long, value_name = "FILE")]
    video: Option<PathBuf>,
    /// Write each step of the first episode as safetensors. A folder, such as traces/, gets every episode
    #[arg(long, value_name = "FILE|DIR/")]
    trace: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn chance(text: &str) -> Result<f64> {
    text.parse().ok().filter(|chance| (0.0..=1.0).contains(chance)).context("it must be between 0 and 1")
}

pub fn run(args: Args) -> Result<()> {
    let device = args.device.find()?;
    if let Some(found) = folder::runs_in(&args.weights) {
        return args.evaluate_each(found, &device);
    }
    let mut recording =
        EpisodeRecording::new(args.video.clone(), args.trace.clone(), args.episodes, args.seed, args.epsilon)?;
    let (earlier, log) = if args.milestones {
        (earlier_milestones(&args.weights)?, Some(EvaluationLog::open(&args.weights)?))
    } else {
        (Vec::new(), None)
    };
    let is_recorded = args.video.is_some() || args.trace.is_some();
    let (mut results, mut kept) = (Vec::new(), Ok(()));
    for path in earlier.iter().chain([&args.weights]) {
        let result = args.play(path, &device, (*path == args.weights && is_recorded).then_some(&mut recording))?;
        if let Some(log) = log.as_ref().filter(|_| !result.is_of_another_game()) {
            kept = kept.and_then(|()| log.add(result.rows(), &mut notify));
        }
        results.push(result);
    }
    let latest = results.last().expect("the latest weights are always played");
    if args.milestones && latest.is_of_another_game() {
        notice(format_args!(
            "note: these scores are of another game, so the run's evaluations.csv does not keep them."
        ));
    }
    let text = match (args.milestones, args.json) {
        (false, false) => latest.text(),
        (false, true) => format!("{}\n", latest.json()),
        (true, false) => scores::table(&results),
        (true, true) => format!("{}\n", scores::json(&results)),
    };
    // A failure to write one of the scores, the video and the trace must not lose the others.
    let printed = output::print(&text);
    recording.finish().and(printed).and(kept)
}

/// The files of a run's milestones, but for one that is the latest weights too.
fn earlier_milestones(run: &Path) -> Result<Vec<PathBuf>> {
    if !run.is_dir() {
        return Err(usage(anyhow!("--milestones needs a run's folder, and {} is not one", run.display())));
    }
    // Milestones that one step passes together have the same weights.
    let (mut seen, mut files) = (BTreeSet::from([WeightsFile::read(run)?.frames]), Vec::new());
    for (_, file) in srex_runs::milestones(run)? {
        if seen.insert(WeightsFile::read(&file)?.frames) {
            files.push(file);
        }
    }
    Ok(files)
}

impl Args {
    fn evaluate_each(&self, found: folder::FoundRuns, device: &Device) -> Result<()> {
        let of_one_run = [
            (self.video.is_some(), "--video"),
            (self.trace.is_some(), "--trace"),
            (self.sets.iter().any(|set| srex_config::key_of(set) == "game"), "--set game"),
        ];
        if let Some((_, flag)) = of_one_run.iter().find(|(is_given, _)| *is_given) {
            let folder = self.weights.display();
            return Err(usage(anyhow!("{flag} is for one run, and {folder} is a folder of runs\nName one of them.")));
        }
        let &Args { seed, epsilon, episodes, json, .. } = self;
        let evaluation = FolderEvaluation {
            seed,
            epsilon,
            episodes,
            earlier: &|run| if self.milestones { earlier_milestones(run) } else { Ok(Vec::new()) },
            load: &|weights| TrainedAgent::load(weights, &self.sets, device, &mut |_| ()),
            play: &|weights| self.play(weights, device, None),
        };
        evaluation.run(found, json)
    }

    fn play(&self, weights: &Path, device: &Device, mut recording: Option<&mut EpisodeRecording>) -> Result<Scores> {
        let agent = TrainedAgent::load(weights, &self.sets, device, &mut notify)?;
        let watched = recording.as_ref().map_or(0, |recording| recording.episodes());
        // A bonus may learn along an episode, so each has its own, from an agent that is not playing.
        let first = if watched > 0 { EpisodeBonus::load(weights, &agent, device, &mut notify)? } else { None };
        let idle =
            (first.is_some() && watched > 1).then(|| TrainedAgent::load(weights, &self.sets, device, &mut |_| ()));
        let (idle, mut bonuses) = (idle.transpose()?, BTreeMap::from([(0, first)]));
        let TrainedAgent { mut model, config, frames, changes, .. } = agent;
        let rom = srex_experiment::find_rom(Game::parse(&config.game)?, self.rom.as_deref())?;
        notice(format_args!("Playing {} with weights trained for {frames} frames, on {device}.", config.game));
        let (&Args { seed, epsilon, episodes, .. }, protocol) = (self, srex_actor::protocol(&config.env));
        let mut evaluation =
            Evaluation { model: &mut model, rom: &rom, protocol, seed, epsilon, threads: config.threads(), watched };
        let mut progress = srex_lite::progress::reporter();
        let played = evaluation.play(
            episodes,
            &mut |moment| {
                let mut bonus = match (bonuses.remove(&moment.episode), &idle) {
                    (None, Some(agent)) => EpisodeBonus::load(weights, agent, device, &mut notify)?,
                    (own, _) => own.flatten(),
                };
                let value = bonus.as_mut().map(|bonus| bonus.of(&moment)).transpose()?;
                bonuses.extend((!moment.is_last).then_some((moment.episode, bonus)));
                recording.as_mut().map_or(Ok(()), |recording| recording.add(&moment, value, &config))
            },
            &mut |done| progress("Playing episodes", done as u64, episodes as u64),
        )?;
        Ok(Scores { config, changes, frames, seed, epsilon, played })
    }
}
