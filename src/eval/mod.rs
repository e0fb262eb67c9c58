//! `srex eval`: plays episodes with a run's weights, or with those of every run in a folder.

mod folder;
mod recording;
mod scores;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use srex_experiment::TrainedAgent;
use srex_input::{count_in, usage};
use srex_learner::Device;
use srex_lite::output::{self, notice, notify};
use srex_runs::{EvaluationLog, WeightsFile};

use crate::playing::{Playing, Watched};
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
    #[command(flatten)]
    playing: Playing,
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

pub fn run(args: Args) -> Result<()> {
    let (device, Playing { seed, epsilon, .. }) = (args.playing.device.find()?, &args.playing);
    if let Some(found) = folder::runs_in(&args.weights) {
        return args.evaluate_each(found, &device);
    }
    let mut recording = EpisodeRecording::new(args.video.clone(), args.trace.clone(), args.episodes, *seed, *epsilon)?;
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
            (self.playing.sets.iter().any(|set| srex_config::key_of(set) == "game"), "--set game"),
        ];
        if let Some((_, flag)) = of_one_run.iter().find(|(is_given, _)| *is_given) {
            let folder = self.weights.display();
            return Err(usage(anyhow!("{flag} is for one run, and {folder} is a folder of runs\nName one of them.")));
        }
        let &Args { playing: Playing { seed, epsilon, ref sets, .. }, episodes, json, .. } = self;
        let evaluation = FolderEvaluation {
            seed,
            epsilon,
            episodes,
            earlier: &|run| if self.milestones { earlier_milestones(run) } else { Ok(Vec::new()) },
            load: &|weights| TrainedAgent::load(weights, sets, device, &mut |_| ()),
            play: &|weights| self.play(weights, device, None),
        };
        evaluation.run(found, json)
    }

    fn play(&self, weights: &Path, device: &Device, mut recording: Option<&mut EpisodeRecording>) -> Result<Scores> {
        let (mut player, Playing { seed, epsilon, .. }) = (self.playing.load(weights, device)?, &self.playing);
        let watched = recording.as_ref().map_or(0, |recording| recording.episodes());
        let played =
            player.play(self.episodes, watched, &mut notify, &mut |Watched { moment, config, bonus, .. }| {
                recording.as_mut().map_or(Ok(()), |recording| recording.add(&moment, bonus, config))
            })?;
        let TrainedAgent { config, frames, changes, .. } = player.agent;
        Ok(Scores { config, changes, frames, seed: *seed, epsilon: *epsilon, played })
    }
}
