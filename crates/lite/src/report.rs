//! `srex report`: tables and figures of runs, beside the published scores.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use srex_atari::{game_id, game_title};
use srex_config::Frames;
use srex_input::count_in;
use srex_study::logs::{ReadOptions, ScoreSource};
use srex_study::report::{Report, ReportFile};

use crate::output::{notice, print, print_summary};
use crate::{exit, pdf};

const EXAMPLES: &str = "\
Examples:
  srex report checkpoints                         every run, in the terminal
  srex report checkpoints/main --out report       also HTML, Markdown, LaTeX and CSV
  srex report checkpoints --at 1M,5M              rows at these frames too
  srex report checkpoints --scores evaluation     from what `srex eval checkpoints` measured
  srex report checkpoints --agent fast=Ours       that agent first, under this title
  srex report results/seed* --game venture        logs of the thesis's own code
  srex report checkpoints logs --frame-skip 4     beside Stable-Baselines3's monitor.csv";

/// Compare runs with each other and with the published scores
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Runs, or folders with runs at any depth
    #[arg(required = true, value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Also write report.html, report.md, report.tex, report.csv, the main tables alone as LaTeX, and each figure as SVG
    /// and PDF to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The episodes that every table and estimate is made of
    #[arg(long, value_enum, default_value_t = Scores::Training)]
    scores: Scores,
    /// Where runs have several evaluations, take those with these settings, such as epsilon=0.01,episodes=100
    /// [default: those that most runs have]
    #[arg(long, value_name = "KEY=VALUE", value_delimiter = ',')]
    evaluation: Vec<String>,
    /// Put this agent first, and with a title rename it. Repeat it to order several. NAME is its config or its title
    #[arg(long = "agent", value_name = "NAME[=TITLE]")]
    agents: Vec<String>,
    /// The game of runs that name none [default: one in their paths]
    #[arg(long)]
    game: Option<String>,
    /// Add rows at these frames, such as 1M,5M
    #[arg(long, value_name = "FRAMES", value_delimiter = ',', value_parser = count_in(1..=u64::MAX))]
    at: Vec<u64>,
    /// The frames in each step that a monitor.csv of Stable-Baselines3 counts. ID=N is for logs whose env_id contains
    /// ID, as in 4,NoFrameskip=1
    #[arg(long, value_name = "[ID=]N", value_delimiter = ',', value_parser = frame_skip)]
    frame_skip: Vec<(String, u32)>,
    /// Also draw the curves in these files: Dopamine's GAME.json, GAME_CNN.json and GAME_Impala.json, or
    /// DreamerV3's atari57-AGENT.json.gz and atari100k-AGENT.json.gz
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "out")]
    published: Vec<PathBuf>,
    /// Print one JSON object in place of the tables
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Scores {
    /// A run's last 100 training episodes
    Training,
    /// Those that `srex eval` has kept
    Evaluation,
}

fn frame_skip(text: &str) -> Result<(String, u32)> {
    let (id, count) = text.split_once('=').unwrap_or(("", text));
    Ok((id.trim().to_owned(), count_in(1..=100u32)(count)?))
}

pub fn run(args: Args) -> Result<()> {
    let scores = match args.scores {
        Scores::Evaluation => ScoreSource::Evaluation(args.evaluation),
        Scores::Training if args.evaluation.is_empty() => ScoreSource::Training,
        Scores::Training => {
            return Err(exit::usage(anyhow!(
                "--evaluation has no effect on training scores\nAdd --scores evaluation."
            )));
        }
    };
    let options = ReadOptions {
        scores,
        agents: args.agents,
        lookup: game_id,
        title: game_title,
        game: args.game.as_deref().map(game_id).transpose().map_err(exit::usage)?,
        frame_skips: args.frame_skip,
        at: args.at.into_iter().map(Frames).collect(),
    };
    let mut report = Report::read(&args.folders, &options)?;
    args.published.iter().try_for_each(|file| report.add_published(file, &options))?;
    if let Some(folder) = &args.out {
        write(folder, &report.files())?;
        notice(format_args!(
            "Wrote {}, with Markdown, LaTeX, CSV and figures beside it.",
            folder.join("report.html").display()
        ));
    }
    let text = if args.json { serde_json::to_string(&report)? + "\n" } else { report.to_text() };
    if args.out.is_some() && !args.json { print_summary(&text) } else { print(&text) }?;
    let errors: Vec<&str> = report.unreadable.iter().map(|left_out| left_out.error.as_str()).collect();
    ensure!(errors.is_empty(), "the report leaves out what cannot be read\n{}", errors.join("\n"));
    Ok(())
}

/// Writes every file, or none if one would replace a file that no report wrote.
fn write(folder: &Path, outputs: &[ReportFile]) -> Result<()> {
    let refusal = |path: &Path| {
        format!("{} is there, and no report wrote it\nMove it away, or give another --out.", path.display())
    };
    let mut files = Vec::new();
    for output in outputs {
        let path = folder.join(&output.name);
        let first_line = File::open(&path).ok().and_then(|file| BufReader::new(file.take(1000)).lines().next());
        ensure!(
            first_line.is_none_or(|line| line.is_ok_and(|line| output.text.lines().next() == Some(&line))),
            refusal(&path)
        );
        if output.name.ends_with(".svg") {
            let path = path.with_extension("pdf");
            ensure!(fs::read(&path).ok().is_none_or(|earlier| pdf::is_converted(&earlier)), refusal(&path));
            let converted = pdf::from_svg(&output.text).with_context(|| format!("cannot make {}", path.display()))?;
            files.push((path, converted));
        }
        files.push((path, output.text.clone().into_bytes()));
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    files.iter().try_for_each(|(path, bytes)| srex_runs::replace_file(path, |out| out.write_all(bytes)))
}
