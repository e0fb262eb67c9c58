//! `srex tabular reproduce`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use srex_tabular::reproduce::{Effort, PARTS, report};

use super::output::{ExperimentResult, write_new};
use crate::output::notice;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  srex tabular reproduce
  srex tabular reproduce --quick --seed 1 --out first-look")]
pub struct Args {
    /// A new or empty folder for report.md and the figures [default: the first free one of tabular-1, tabular-2, ...]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Make a tenth of the runs, which leaves the verdicts less sure
    #[arg(long)]
    quick: bool,
}

impl Args {
    pub fn run(self, seed: u64) -> Result<ExperimentResult> {
        let numbered = || (1u64..).map(|number| PathBuf::from(format!("tabular-{number}"))).find(|path| !path.exists());
        let out = self.out.or_else(numbered).unwrap_or_default();
        prepare(&out)?;
        let mut sections = Vec::new();
        for (number, part) in (1..).zip(PARTS) {
            let section = part(Effort { seed, quick: self.quick })?;
            notice(format_args!("{number}/{} done: {}", PARTS.len(), section.title));
            sections.push(section);
        }

        let text = report(&sections);
        let mut page = format!("{text}\n## Figures\n");
        for figure in sections.iter().flat_map(|section| &section.figures) {
            write_new(&out.join(&figure.file), &figure.svg)?;
            page += &format!("\n![{0}]({0})\n", figure.file);
        }
        write_new(&out.join("report.md"), &page)?;
        notice(format_args!("Wrote report.md and the figures in {}", out.display()));
        Ok(ExperimentResult { text, json: json!({ "out": out.to_string_lossy(), "sections": sections }) })
    }
}

fn prepare(out: &Path) -> Result<()> {
    let entries = fs::create_dir_all(out).and_then(|()| fs::read_dir(out));
    let is_empty = entries.with_context(|| format!("cannot make the folder {}", out.display()))?.next().is_none();
    ensure!(is_empty, "the folder {} is not empty, and nothing is overwritten: give --out a new one", out.display());
    Ok(())
}
