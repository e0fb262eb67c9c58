//! What `options ram` and `options pixels` share: their arguments, and all that follows once there are purposes.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use srex_atari::Game;
use srex_input::count_in;
use srex_lite::output::{self, notice};
use srex_lite::{exit, progress};
use srex_options::pixels::{EigenvectorMaps, Prediction};
use srex_options::{EvaluationSettings, MAX_EPISODE_FRAMES, OptionEvaluation, Purposes, Rules, Start, World};
use srex_runs::replace_file;

use super::findings::{Findings, Source};
use super::folder::{self, GALLERY};
use super::gallery;
use super::saved::SavedOptions;

const MAX_STARTS_BYTES: u64 = 2_000_000;
const LEGACY_FINALISTS: u32 = 16;

#[derive(clap::Args)]
pub struct Args {
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    pub rom: Option<PathBuf>,
    /// The seed of all random play
    #[arg(long, value_name = "N", default_value = "0", value_parser = srex_input::parse_count)]
    pub seed: u64,
    /// Where to write the options and their gallery [default: a new folder under checkpoints/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Start states: a line of actions for each, every action held for 5 frames [default: built in]
    #[arg(long, value_name = "FILE")]
    starts: Option<PathBuf>,
    /// The start state, counted from 0, in which options are tried
    #[arg(long, value_name = "N", default_value_t = 0)]
    start: usize,
    /// Try only the N smoothest options, which keep their numbers [default: all]
    #[arg(long, value_name = "N", value_parser = count_in::<u32>(1..=8192))]
    options: Option<u32>,
    /// Truncate an option's trial after this many frames
    #[arg(long, value_name = "N", default_value = "300", value_parser = count_in::<u32>(1..=MAX_EPISODE_FRAMES))]
    trial_frames: u32,
    /// No-ops in a row that an option may play while no action earns intrinsic reward [default: 0; with --legacy, no limit]
    #[arg(long, value_name = "N", value_parser = count_in::<u32>(0..=MAX_EPISODE_FRAMES))]
    patience: Option<u32>,
    /// Also play this many of the best options without that limit [default: 0; with --legacy, 16]
    #[arg(long, value_name = "N", value_parser = count_in::<u32>(0..=8192))]
    finalists: Option<u32>,
    /// Count the positions reached by this many walks with options, and as many without
    #[arg(long, value_name = "N", default_value = "5", value_parser = count_in::<u32>(0..=100))]
    walks: u32,
    /// The length of each of those walks
    #[arg(long, value_name = "N", default_value = "3000", value_parser = count_in::<u32>(1..=10_000_000))]
    walk_frames: u32,
    /// Threads to keep busy [default: the CPUs allotted]
    #[arg(long, value_name = "N", value_parser = count_in(crate::settings::THREADS))]
    threads: Option<usize>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn threads(&self) -> usize {
        self.threads.unwrap_or_else(srex_config::allotted_cpus)
    }

    /// The start states, each known to leave the game going.
    pub fn starts(&self, world: &World) -> Result<Vec<Start>> {
        let starts = match &self.starts {
            None => Start::built_in(world.rom().game()),
            Some(path) => {
                let text = srex_input::read_text(path, "start-state file", MAX_STARTS_BYTES)?;
                let playable = |starts: Vec<Start>| world.check(&starts).map(|()| starts);
                let starts = Start::parse_all(&text).and_then(playable);
                starts.with_context(|| format!("the start-state file {} is wrong", path.display()))?
            }
        };
        if self.start >= starts.len() {
            let last = starts.len() - 1;
            return Err(exit::usage(anyhow!("--start is {}, but the last start state is number {last}", self.start)));
        }
        Ok(starts)
    }

    /// The output folder, in which `files` will be written besides the options and the gallery.
    pub fn folder(&self, game: Game, source: Source, files: &[&str]) -> Result<PathBuf> {
        let name = format!("options-{game}-{}", source.name());
        folder::create(self.out.as_deref(), &name, &[&[SavedOptions::FILE, GALLERY], files].concat())
    }

    /// Tries the options, saves them with their gallery, and prints how they did.
    pub fn conclude(&self, mut world: World, starts: &[Start], found: Discovery, folder: &Path) -> Result<()> {
        let Discovery { source, purposes, rows, predictions, maps } = found;
        let numbers = purposes.smoothest(self.options.map_or(usize::MAX, |options| options as usize));
        let (script, settings) = (&starts[self.start], self.settings(source == Source::LegacyRam));
        let start = world.begin(script)?;
        let evaluation = OptionEvaluation::run(
            &mut world,
            &start,
            &purposes.vectors[numbers.clone()],
            settings,
            &mut progress::reporter(),
        )?;
        let (game, frames_per_decision) = (world.rom().game(), world.frames_per_decision());
        let findings = Findings {
            game,
            source,
            frames_per_decision,
            rows,
            purposes,
            first: numbers.start,
            settings,
            start,
            evaluation,
        };

        findings.to_saved(script).write(&folder.join(SavedOptions::FILE))?;
        let page = gallery::page(&findings, &world, &predictions, maps.as_ref())?;
        replace_file(&folder.join(GALLERY), |out| out.write_all(page.as_bytes()))?;
        if self.json {
            output::print(&format!("{}\n", findings.json(folder)))?;
        } else {
            output::print_summary(&findings.text())?;
        }
        if findings.evaluation.groups.len() == 1 && findings.evaluation.options.len() > 1 {
            notice(
                "All options do much the same. If play begins only after an introduction, try --patience or --starts.",
            );
        }
        notice(format_args!("Open {} to look through them.", folder.join(GALLERY).display()));
        Ok(())
    }

    fn settings(&self, legacy: bool) -> EvaluationSettings {
        let (patience, finalists) = if legacy { (MAX_EPISODE_FRAMES, LEGACY_FINALISTS) } else { (0, 0) };
        EvaluationSettings {
            rules: Rules { patience: self.patience.unwrap_or(patience), legacy },
            trial_frames: self.trial_frames,
            finalists: self.finalists.unwrap_or(finalists) as usize,
            coverage_walks: self.walks as usize,
            coverage_frames: self.walk_frames,
            seed: self.seed,
        }
    }
}

/// Purposes, and where they came from.
pub struct Discovery {
    pub source: Source,
    pub purposes: Purposes,
    /// The rows of the matrix that was decomposed.
    pub rows: usize,
    pub predictions: Vec<Prediction>,
    pub maps: Option<EigenvectorMaps>,
}
