//! `srex options pixels`: options from successor features that are learned from the screen.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use srex_atari::Game;
use srex_config::Config;
use srex_input::count_in;
use srex_learner::{Device, DeviceChoice, LearnedOptions, Model};
use srex_lite::exit::{self, Stopped};
use srex_lite::output::notice;
use srex_lite::progress;
use srex_options::pixels::{
    EigenvectorMaps, SrPretrainer, Successors, config_of_weights, learning_config, with_learned_options,
};
use srex_options::{Purposes, World};
use srex_runs::{Interrupted, Stop, TensorBoardWriter, WEIGHTS, WeightsFile};

use super::findings::Source;
use super::trial::{self, Discovery};

/// What TensorBoard's files are called, before their numbers.
const EVENTS: &str = "events.out.tfevents";

/// Discover options from the screen, with a network that learns from random play
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex options pixels --game montezuma_revenge --out found
  srex options pixels --weights checkpoints/my-run --options 128
  srex options pixels --game ms_pacman --transitions 20k --passes 4 --samples 5k \\
      --set network.channels=8 --set network.features=64")]
pub struct Args {
    /// The game to play [default with --weights: the one that they were learned on]
    #[arg(long, value_parser = crate::settings::parse_game, required_unless_present = "weights")]
    game: Option<Game>,
    /// Learn nothing, and use the network of a run or of an earlier discovery. A run with eigenoptions shows its own
    #[arg(long, value_name = "DIR|FILE", conflicts_with_all = ["transitions", "passes"])]
    weights: Option<PathBuf>,
    /// Steps of random play to learn from
    #[arg(long, value_name = "N", default_value = "500k", value_parser = count_in::<u32>(1..=100_000_000))]
    transitions: u32,
    /// Passes over those steps
    #[arg(long, value_name = "N", default_value = "10", value_parser = count_in::<u32>(1..=10_000))]
    passes: u32,
    /// Further steps of random play, whose successor features are decomposed
    #[arg(long, value_name = "N", default_value = "50k", value_parser = count_in::<u32>(1..=100_000_000))]
    samples: u32,
    /// auto, cpu, cuda or cuda:N
    #[arg(long, default_value = "auto")]
    device: DeviceChoice,
    /// Change a setting of the environment, the network or the learner
    #[arg(long = "set", value_name = "KEY=VALUE")]
    sets: Vec<String>,
    #[command(flatten)]
    trial: trial::Args,
}

pub fn run(args: Args) -> Result<()> {
    let given =
        args.weights.as_deref().map(|path| WeightsFile::read(path).map(|weights| (path, weights))).transpose()?;
    let mut config = match (&given, args.game) {
        (Some((path, weights)), _) => args.config_of(path, weights)?,
        (None, game) => {
            let game = game.expect("clap asks for a game or weights");
            learning_config(game, args.trial.seed, &args.sets).map_err(exit::usage)?
        }
    };
    config.actor.threads = args.trial.threads();
    let (game, device) = (Game::parse(&config.game)?, args.device.find()?);
    let rom = srex_experiment::find_rom(game, args.trial.rom.as_deref())?;
    let world = World::new(rom, config.env.frame_skip, config.threads())?;
    let starts = args.trial.starts(&world)?;

    let mut model = Model::new(&config, &device)?;
    if let Some((path, weights)) = &given {
        model.load(&weights.arrays).with_context(|| unusable(path))?;
    }
    let rows = args.samples as usize;
    if LearnedOptions::are_in(&config) {
        let (source, predictions) = (Source::Training, Vec::new());
        let folder = args.trial.folder(game, source, &[])?;
        let maps = EigenvectorMaps::sample(&world, &config, &model, rows, &mut progress::reporter())?;
        let purposes = Purposes::of_eigenvectors(maps.eigenvectors);
        let found = Discovery { source, purposes, rows, predictions, maps: Some(maps) };
        return args.trial.conclude(with_learned_options(world, model), &starts, found, &folder);
    }
    let folder = args.trial.folder(game, Source::Pixels, if given.is_some() { &[] } else { &[WEIGHTS, EVENTS] })?;
    let mut log = None;
    if given.is_none() {
        log = Some(args.learn(&world, &config, &device, &folder)?);
        model.load(&WeightsFile::read(&folder)?.arrays)?;
    }

    let Successors { gram, predictions } =
        Successors::sample(&world, &config, &model, rows, &mut progress::reporter())?;
    if let Some((mut tensorboard, updates)) = log {
        srex_experiment::log_predictions(
            &mut tensorboard,
            updates,
            predictions.iter().map(|it| [&it.predicted[..], &it.actual]),
        )?;
        tensorboard.finish()?;
    }
    let found =
        Discovery { source: Source::Pixels, purposes: Purposes::from_gram(&gram)?, rows, predictions, maps: None };
    let world = world.with_encoder(Box::new(move |states| Ok(model.represent(states, false)?.phi)));
    args.trial.conclude(world, &starts, found, &folder)
}

impl Args {
    fn config_of(&self, path: &Path, weights: &WeightsFile) -> Result<Config> {
        let stored = Config::from_toml(&weights.config).with_context(|| unusable(path))?;
        let learned_on = Game::parse(&stored.game).with_context(|| unusable(path))?;
        if let Some(game) = self.game.filter(|&game| game != learned_on) {
            let path = path.display();
            return Err(exit::usage(anyhow!("the weights {path} are of {learned_on}, not {game}\nLeave --game out.")));
        }
        config_of_weights(stored, self.trial.seed, &self.sets).with_context(|| unusable(path)).map_err(exit::usage)
    }

    /// Learns, saving the weights in `folder` after every pass and on a signal to stop. Gives the log, and the number
    /// of updates.
    fn learn(
        &self,
        world: &World,
        config: &Config,
        device: &Device,
        folder: &Path,
    ) -> Result<(TensorBoardWriter, u64)> {
        let file = folder.join(WEIGHTS);
        notice(format_args!("Learning on {device}. The weights are saved to {} after each pass.", file.display()));
        if *device == Device::Cpu {
            notice("The default sizes take hours on a CPU. `srex options pixels --help` has a smaller example.");
        }
        let mut progress = progress::reporter();
        let mut pretrainer = SrPretrainer::collect(world, config, device, self.transitions, &mut progress)?;
        let stop = Stop::on_signals()?;
        // Settings that were refused above leave no file that would stand in the way of another try.
        let mut tensorboard = TensorBoardWriter::create(folder)?;
        tensorboard.text("config", 0, &config.to_toml())?;
        let total = pretrainer.updates_per_pass() * u64::from(self.passes);
        for _ in 0..self.passes {
            let pass = pretrainer.pass(&mut |losses| {
                progress("Learning", losses.updates, total);
                tensorboard.scalar("loss/sr", losses.updates, losses.sr.into())?;
                tensorboard.scalar("loss/recons", losses.updates, losses.recons.into())?;
                tensorboard.flush().and_then(|()| stop.check())
            });
            if !pass.as_ref().is_err_and(anyhow::Error::is::<Interrupted>) {
                pass?;
            }
            WeightsFile {
                arrays: pretrainer.model().weights()?,
                config: config.to_toml(),
                frames: pretrainer.frames,
                bonus: None,
                route: None,
            }
            .write(&file)?;
            if stop.reason().is_some() {
                break;
            }
        }
        stop.release();
        if let Some(reason) = stop.reason() {
            tensorboard.finish()?;
            let command = format!("srex options pixels --weights {}", shlex::try_quote(&folder.to_string_lossy())?);
            return Err(
                Stopped(format!("Stopped by {reason}. To find options in the weights so far: {command}")).into()
            );
        }
        Ok((tensorboard, total))
    }
}

fn unusable(path: &Path) -> String {
    format!("cannot use the weights {}", path.display())
}
