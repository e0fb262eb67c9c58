//! `srex options replay`: a saved option as a video.

use std::iter::repeat_n;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use srex_atari::{Core, Emulator};
use srex_lite::{exit, output};
use srex_media::Video;

use super::saved::SavedOptions;

const FRAMES_PER_SECOND: u32 = 60;
/// The video shows one frame in so many. Games flicker sprites with a period of 2 or 4, and an odd step sees them all.
const SHOWN_EVERY: u32 = 3;
/// The video rests on the last screen for this many pictures, since many options are short.
const REST_PICTURES: u32 = FRAMES_PER_SECOND / SHOWN_EVERY;

/// Replay a saved option to a video
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex options replay found --video best.gif
  srex options replay found/options.safetensors --option 12 --video 12.gif")]
pub struct Args {
    /// The folder of a discovery, or its options.safetensors
    #[arg(value_name = "DIR|FILE")]
    options: PathBuf,
    /// The option's number [default: the best]
    #[arg(long, value_name = "N")]
    option: Option<usize>,
    /// The GIF to write
    #[arg(long, value_name = "FILE")]
    video: PathBuf,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<()> {
    let path = if args.options.is_dir() { args.options.join(SavedOptions::FILE) } else { args.options };
    let saved = SavedOptions::read(&path)?;
    let (game, index, last) = (saved.game, args.option.unwrap_or(saved.ranking[0]), saved.options.len() - 1);
    let first = saved.ranking.iter().fold(last, |first, &option| first.min(option));
    let missing = || exit::usage(anyhow!("there is no option {index}: {} has {first} to {last}", path.display()));
    let option = saved.options.get(index).filter(|_| index >= first).ok_or_else(missing)?;

    let mut emulator = Emulator::new(&srex_experiment::find_rom(game, args.rom.as_deref())?, 0.0, Core::Fast, 0)?;
    saved.start.frames().try_for_each(|action| emulator.step(action).map(drop))?;
    let (first, rate) = (emulator.screen_rgb(), f64::from(FRAMES_PER_SECOND / SHOWN_EVERY));
    let mut video = Video::create(&args.video, first.width, first.height, rate).map_err(exit::usage)?;
    let (mut frames, mut score) = (0, 0);
    for &action in option.actions.iter().flat_map(|action| repeat_n(action, saved.frames_per_decision as usize)) {
        if frames % SHOWN_EVERY == 0 {
            video.push(&emulator.screen_rgb().pixels)?;
        }
        let outcome = emulator.step(action)?;
        frames += outcome.frames;
        score += i64::from(outcome.reward);
    }
    ensure!(
        *emulator.ram() == option.ram,
        "the options file {} is damaged: the actions of option {index} do not lead to the RAM saved with them",
        path.display()
    );
    let end = emulator.screen_rgb();
    (0..REST_PICTURES).try_for_each(|_| video.push(&end.pixels))?;
    video.finish()?;

    if args.json {
        return output::print(&format!(
            "{}\n",
            json!({"game": game, "index": index, "frames": frames, "score": score})
        ));
    }
    output::print_summary(&format!("Option {index} played {frames} frames of {} and scored {score}.\n", game.title()))
}
