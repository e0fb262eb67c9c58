//! `srex search`: starts or continues a search, and goes on until its budget is spent or it is told to stop.

mod products;
mod status;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use serde_json::json;
use srex_atari::{Env, Game, Protocol, Rom};
use srex_input::{count_in, parse_count, parse_duration, usage};
use srex_runs::{SearchFolder, SearchSummary, Stop};
use srex_search::{LEAST_MEMORY, Search, SearchState, Settings};

use self::status::Status;
use crate::exit::Stopped;
use crate::output::{notice, print, print_summary};

const DEFAULT_GAME: &str = "montezuma_revenge";
const DEFAULT_FRAMES: u64 = 10_000_000;
const DEFAULT_MEMORY: u64 = 2_000_000_000;
const SAVE_EVERY: Duration = Duration::from_secs(60);

/// Find a high-scoring trajectory by restoring the emulator's state, with no network
#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex search --out runs/search
  srex search --game private_eye --frames 100M --seed 1 --out runs/search-1 --time-limit 9m

The score is that of one trajectory with no sticky actions, and does not compare with an agent's.
The signals that stop `srex train`, and --time-limit, save the search and exit with 75. The same command continues it.")]
pub struct Args {
    /// The search's folder. A search that is already there is continued
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The game [default: montezuma_revenge]
    #[arg(long, value_parser = Game::parse)]
    game: Option<Game>,
    /// The game's ROM, under any file name [default: found by the game's name]
    #[arg(long, value_name = "FILE")]
    rom: Option<PathBuf>,
    /// The budget in emulator frames. A larger one extends a search [default: 10M]
    #[arg(long, value_name = "N", value_parser = count_in(1..=u64::MAX))]
    frames: Option<u64>,
    /// The seed of the random actions [default: 0]
    #[arg(long, value_name = "N", value_parser = parse_count)]
    seed: Option<u64>,
    /// The bytes of memory to keep within, such as 500M [default: 2G]
    #[arg(long, value_name = "BYTES", value_parser = memory)]
    memory: Option<u64>,
    /// The threads, which change no result [default: the CPUs allotted]
    #[arg(long, value_name = "N", value_parser = count_in::<usize>(1..=512))]
    threads: Option<usize>,
    /// Save and stop after this long, such as 9m or 1h30m
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    time_limit: Option<Duration>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

fn memory(text: &str) -> Result<u64> {
    count_in(LEAST_MEMORY..=1 << 50)(text.trim_end_matches(['B', 'b']))
}

pub fn run(args: Args) -> Result<()> {
    let stop = Stop::on_signals()?.or_after(args.time_limit);
    let given_rom = args.rom.as_ref().map(|file| Rom::open(file, args.game)).transpose()?;
    let mut summary = args.plan(args.game.or(given_rom.as_ref().map(Rom::game)))?;
    let game = Game::parse(&summary.game)?;
    let rom = given_rom.map_or_else(|| Rom::find(game, &[]), Ok)?;
    let settings = Settings { game, seed: summary.seed, memory: summary.memory };
    let (folder, saved) = SearchFolder::open(&args.out, &summary, |saved: &SearchState| saved.settings == settings)?;
    if summary.frames < summary.budget {
        notice(format_args!("The emulators run on {}.", Env::new(&rom, &Protocol::default(), 0)?.core_in_use()?));
    } else if folder.is_err() {
        notice("The search has already finished. Its folder cannot be written, and is left as it is.");
        return args.conclude(&summary);
    }
    let mut folder = folder?;
    let threads = args.threads.unwrap_or_else(srex_config::allotted_cpus);
    let mut search = match saved {
        Some(progress) => Search::resume(&rom, progress, threads)?,
        None => Search::new(&rom, settings, threads)?,
    };

    let mut status = Status::begin(&summary, search.progress(), &args.out);
    let mut saved_at = Instant::now();
    let reason = loop {
        if search.progress().frames >= summary.budget {
            break None;
        }
        search.round()?;
        status.show(search.progress(), &mut folder.tensorboard)?;
        if let Some(reason) = stop.reason().filter(|_| search.progress().frames < summary.budget) {
            break Some(reason);
        }
        if saved_at.elapsed() >= SAVE_EVERY {
            save(&mut folder, &mut summary, search.progress(), status.seconds())?;
            saved_at = Instant::now();
        }
    };
    let seconds = status.finish(search.progress(), &mut folder.tensorboard)?;
    save(&mut folder, &mut summary, search.progress(), seconds)?;
    if reason.is_none() {
        stop.release();
    }
    notice("Replaying the best trajectory, for its route, its video, its trace and its states.");
    // The trace needs the archives' memory.
    let (best, seed) = (search.progress().best.clone(), search.progress().settings.seed);
    drop(search);
    products::write_route(folder.path(), &rom, &best)?;
    products::write_replay(folder.path(), &rom, &best, seed)?;
    let Some(reason) = reason else { return args.conclude(&summary) };
    Err(Stopped(format!("Stopped by {reason} at {} frames. The same command continues the search.", summary.frames))
        .into())
}

fn save(folder: &mut SearchFolder, summary: &mut SearchSummary, progress: &SearchState, seconds: f64) -> Result<()> {
    let &SearchState { frames, cells, .. } = progress;
    let rooms = Some(progress.rooms.len()).filter(|&rooms| rooms > 0);
    *summary = SearchSummary { frames, seconds, score: progress.best.score, cells, rooms, ..summary.clone() };
    folder.save(summary, progress)?;
    products::write_best(folder.path(), progress)?;
    products::write_map(folder, progress)
}

impl Args {
    /// The summary of the search in the folder, with the budget asked for; or that of a new one.
    fn plan(&self, game: Option<Game>) -> Result<SearchSummary> {
        let stored = SearchSummary::find(&self.out).map_err(usage)?;
        let (first_game, memory, budget) = (DEFAULT_GAME.to_owned(), DEFAULT_MEMORY, DEFAULT_FRAMES);
        let before = stored.clone().unwrap_or(SearchSummary { game: first_game, memory, budget, ..Default::default() });
        let asked = SearchSummary {
            game: game.map_or(before.game.clone(), |game| game.id().to_owned()),
            seed: self.seed.unwrap_or(before.seed),
            memory: self.memory.unwrap_or(before.memory),
            budget: self.frames.unwrap_or(before.budget),
            ..before
        };
        match stored {
            Some(SearchSummary { game, seed, memory, .. })
                if (&game, seed, memory) != (&asked.game, asked.seed, asked.memory) =>
            {
                Err(usage(anyhow!(
                    "the search in {} was started with --game {game} --seed {seed} --memory {memory}\n\
                     These cannot change within a search. Leave them as they were, or choose another --out.",
                    self.out.display()
                )))
            }
            _ => Ok(asked),
        }
    }

    fn conclude(&self, summary: &SearchSummary) -> Result<()> {
        let SearchSummary { game, frames, score, cells, rooms, seed, seconds, .. } = summary;
        if self.json {
            let result = json!({
                "game": game, "frames": frames, "score": score, "cells": cells, "rooms": rooms, "seed": seed,
                "seconds": seconds, "kind": "trajectory",
            });
            return print(&format!("{result}\n"));
        }
        let rooms = rooms.map(|rooms| format!(" Rooms reached: {rooms}.")).unwrap_or_default();
        print_summary(&format!(
            "Searched {frames} frames.{rooms} The best trajectory scores {score}, with no sticky actions. It is in {}\n",
            self.out.display()
        ))
    }
}
