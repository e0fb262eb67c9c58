//! The arguments that several experiments share: maps, MDPs, counts and where vectors come from.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use srex_input::{count_in, did_you_mean, read_text};
use srex_tabular::basis::Basis;
use srex_tabular::grid::Grid;
use srex_tabular::mdp::Mdp;
use srex_tabular::options::OptionSource;
use srex_tabular::successor::SrEpisodes;

use crate::exit;
use crate::output::notice;

pub const RUNS: RangeInclusive<usize> = 1..=1_000_000;
pub const EPISODES: RangeInclusive<usize> = 1..=100_000;
pub const DEEPSEA: &str = "deepsea";

pub fn load_mdp(name: &Path, deepsea_size: usize) -> Result<Mdp> {
    let builtins = Mdp::builtins().into_iter().chain([(DEEPSEA, Mdp::deepsea(deepsea_size))]);
    load(name, "MDP", builtins.collect(), Mdp::MAX_BYTES, Mdp::parse)
}

pub fn load_map(name: &Path) -> Result<Grid> {
    load(name, "map", Grid::builtins().into(), Grid::MAX_BYTES, Grid::parse)
}

/// A name without capitals, hyphens and spaces, as the built-in ones are.
pub fn plain_name(name: &Path) -> String {
    name.to_string_lossy().to_lowercase().replace(['-', '_', ' '], "")
}

/// The built-in of that name, however it is capitalised or hyphenated, or else the file.
fn load<T>(name: &Path, what: &str, builtins: Vec<(&str, T)>, limit: u64, parse: fn(&str) -> Result<T>) -> Result<T> {
    let plain = plain_name(name);
    let names: Vec<_> = builtins.iter().map(|(name, _)| *name).collect();
    if let Some((builtin, found)) = builtins.into_iter().find(|(name, _)| *name == plain) {
        if name.is_file() {
            notice(format_args!(
                "Using the built-in {what} {builtin}. For the file of that name, write ./{}",
                name.display()
            ));
        }
        return Ok(found);
    }
    if !name.exists() && name.extension().is_none() && name.components().count() == 1 {
        let (all, hint) = (names.join(", "), did_you_mean(&plain, names));
        return Err(exit::usage(anyhow!("no file or built-in {what} is called {name:?}\n{hint}Built in: {all}.")));
    }
    parse(&read_text(name, what, limit)?).with_context(|| format!("in the {what} {}", name.display()))
}

#[derive(clap::Args)]
pub struct MapArg {
    /// open10, imaze, fourrooms, or a map file
    #[arg(long, value_name = "NAME|FILE")]
    map: PathBuf,
}

impl MapArg {
    pub fn load(&self) -> Result<Grid> {
        load_map(&self.map)
    }

    /// For the title of a picture.
    pub fn name(&self) -> String {
        self.map.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }
}

#[derive(clap::Args)]
pub struct WalkArgs {
    /// The episodes of 100 random steps from which an SR is learned [default: 1000]
    #[arg(long, value_parser = count_in(EPISODES), value_name = "N")]
    sr_episodes: Option<usize>,
    /// Begin those episodes at the map's S, instead of in random cells
    #[arg(long)]
    sr_from_start: bool,
}

impl WalkArgs {
    pub fn walks(&self) -> SrEpisodes {
        SrEpisodes { episodes: self.sr_episodes.unwrap_or(1000), from_start: self.sr_from_start }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SourceName {
    /// Eigenvectors of the normalised Laplacian
    #[value(alias = "normalized")]
    Normalised,
    /// Eigenvectors of the combinatorial Laplacian
    Combinatorial,
    /// Right singular vectors of the incidence matrix
    Incidence,
    /// Eigenvectors of the exact SR
    Sr,
    /// Right singular vectors of an SR learned by temporal differences
    LearnedSr,
    /// Options only: one per room, to its nearest doorway
    Bottleneck,
    /// Options only: shortest paths to random cells
    Random,
}

#[derive(clap::Args)]
pub struct SourceArgs {
    /// Where the vectors or options come from
    #[arg(long, value_enum, ignore_case = true, default_value = "normalised")]
    source: SourceName,
    #[command(flatten)]
    walks: WalkArgs,
}

impl SourceArgs {
    pub fn source(&self) -> Result<OptionSource> {
        if self.source != SourceName::LearnedSr && (self.walks.sr_episodes.is_some() || self.walks.sr_from_start) {
            return Err(exit::usage(anyhow!("--sr-episodes and --sr-from-start need --source learned-sr")));
        }
        Ok(match self.source {
            SourceName::Normalised => OptionSource::Eigen(Basis::Normalised),
            SourceName::Combinatorial => OptionSource::Eigen(Basis::Combinatorial),
            SourceName::Incidence => OptionSource::Eigen(Basis::Incidence),
            SourceName::Sr => OptionSource::Eigen(Basis::Sr),
            SourceName::LearnedSr => OptionSource::Eigen(Basis::LearnedSr(self.walks.walks())),
            SourceName::Bottleneck => OptionSource::Bottleneck,
            SourceName::Random => OptionSource::Random,
        })
    }

    pub fn basis(&self) -> Result<Basis> {
        match self.source()? {
            OptionSource::Eigen(basis) => Ok(basis),
            _ => Err(exit::usage(anyhow!("this source gives options but no vectors: see `srex tabular options`"))),
        }
    }
}
