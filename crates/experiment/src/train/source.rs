//! The earlier run, or the weights, that a new run starts from. A source is only ever read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use srex_actor::Trainer;
use srex_config::{Config, ConfigKind, Reset};
use srex_input::usage;
use srex_runs::{Arrays, Checkpoint, Origin, OriginKind, WeightsFile};

use super::restore::restore;
use super::stored::{announce_changes, list_changes};
use crate::{Notify, StartProgress};

/// What to take from which run or weights file.
#[derive(Clone, Debug)]
pub struct Source {
    pub kind: OriginKind,
    pub path: PathBuf,
}

/// A source that has been read.
pub struct LoadedSource {
    pub origin: Origin,
    /// What it was trained with.
    pub config: Config,
    weights: Arrays,
    /// That of a fork.
    pub checkpoint: Option<Checkpoint>,
}

fn flag(kind: OriginKind) -> &'static str {
    match kind {
        OriginKind::Init => "--init",
        OriginKind::Fork => "--fork",
    }
}

impl Source {
    fn absolute_path(&self) -> String {
        self.path.canonicalize().as_ref().unwrap_or(&self.path).to_string_lossy().into_owned()
    }

    /// Refuses the run in `folder` unless it began from this source, which may have been deleted since.
    pub(super) fn ensure_is_origin_of(&self, folder: &Path) -> Result<()> {
        let began = match Origin::read(folder)? {
            Some(Origin { kind, path, given, .. }) => {
                if kind == self.kind && (path == self.absolute_path() || Path::new(&given) == self.path) {
                    return Ok(());
                }
                format!("with {} {path}", flag(kind))
            }
            None => "from nothing".to_owned(),
        };
        let (folder, flag) = (folder.display(), flag(self.kind));
        Err(usage(anyhow!(
            "{folder} already holds a run, which began {began}\n\
             Choose a new --run-dir, or leave {flag} out to continue that run."
        )))
    }

    pub(super) fn load(&self, notify: Notify) -> Result<LoadedSource> {
        let (kind, given) = (self.kind, self.path.to_string_lossy().into_owned());
        let (weights, checkpoint) = match kind {
            OriginKind::Init => (WeightsFile::read(&self.path)?, None),
            OriginKind::Fork => {
                let fix = "To start from weights alone, use --init.";
                ensure!(self.path.is_dir(), "cannot fork {given}: it is not a run's folder\n{fix}");
                let checkpoint = Checkpoint::latest(&self.path, notify)?
                    .with_context(|| format!("cannot fork {given}: it has no checkpoint\n{fix}"))?;
                (checkpoint.weights()?, Some(checkpoint))
            }
        };
        let WeightsFile { arrays, config: text, frames, .. } = weights;
        let config = Config::from_toml(&text).with_context(|| format!("in the config of {given}"))?;
        let origin = Origin { kind, path: self.absolute_path(), given, frames, config: text };
        Ok(LoadedSource { origin, config, weights: arrays, checkpoint })
    }
}

impl LoadedSource {
    /// Refuses a fork whose config does not fit the source's state, or leaves it nothing to do.
    pub fn check(&self, config: &Config) -> Result<()> {
        let Origin { kind: OriginKind::Fork, given, frames, .. } = &self.origin else { return Ok(()) };
        let fixed = list_changes(&self.config, config, |key| config.resets(key).contains(&Reset::Everything));
        ensure!(
            fixed.is_empty(),
            "cannot fork {given}: it has {fixed}\n\
             A fork keeps the emulators and the replay. Leave that as it was, or take the weights alone with --init."
        );
        ensure!(
            config.frames.0 > *frames,
            "cannot fork {given}: it is at {frames} frames, and the budget is {}\n\
             A fork counts on from there, so pass a larger --frames.",
            config.frames.0
        );
        Ok(())
    }

    /// Gives a new trainer the weights, or the whole state. Returns the time that it has then trained for.
    pub fn give_to(
        &mut self,
        trainer: &mut Trainer,
        config: &Config,
        notify: Notify,
        progress: StartProgress,
    ) -> Result<f64> {
        let (weights, needed) = (std::mem::take(&mut self.weights), trainer.learner().model().weights()?);
        self.check_shapes(&weights, &needed, config).map_err(usage)?;
        let Origin { given, frames, .. } = &self.origin;
        let what = if self.checkpoint.is_some() { "whole state" } else { "weights" };
        notify(&format!("Starting from the {what} of {given}, at {frames} frames."));
        announce_changes(&self.config, config, notify);
        for (layers, what) in
            [(layers_beyond(&weights, &needed), "has no use for its"), (layers_beyond(&needed, &weights), "adds the")]
        {
            if !layers.is_empty() {
                notify(&format!("This network {what} layers {}.", layers.join(", ")));
            }
        }
        drop(needed);
        let Some(checkpoint) = &self.checkpoint else {
            return trainer.load_weights(&weights).map(|()| 0.0).with_context(|| format!("cannot start from {given}"));
        };
        drop(weights);
        restore(trainer, checkpoint, notify, progress)
    }

    /// Refuses weights that lack a tensor of the network or have it in another shape, and names the keys behind that.
    /// A fork may add heads and a bonus to the same encoder.
    fn check_shapes(&self, weights: &Arrays, needed: &Arrays, config: &Config) -> Result<()> {
        let shape = |arrays: &Arrays, name: &String| arrays.get(name).map(|(shape, _)| shape.clone());
        let is_of_size = |key: &str| ConfigKind::of_key(key) == Some(ConfigKind::Size);
        let may_add = self.checkpoint.is_some() && list_changes(&self.config, config, is_of_size).is_empty();
        let misfits = |name: &&String| shape(weights, name).map_or(!may_add, |found| found != needed[*name].0);
        let Some(name) = online(needed).find(misfits) else { return Ok(()) };
        let misfit = match shape(weights, name) {
            Some(found) => format!("its {name} has the shape {found:?}, but the network needs {:?}", needed[name].0),
            None => format!("it has no tensor called {name}"),
        };
        let keys = list_changes(&self.config, config, |key| ConfigKind::shapes_agent(key) && key != "bonus.beta");
        let fix = match keys.as_str() {
            "" => "The file does not fit its own config.".to_owned(),
            keys => format!("It has {keys}. Leave the network as it was."),
        };
        Err(anyhow!("cannot start from {}: {misfit}\n{fix}", self.origin.given))
    }
}

/// The names of θ's tensors.
fn online(arrays: &Arrays) -> impl Iterator<Item = &String> {
    arrays.keys().filter(|name| !name.starts_with("target."))
}

/// The layers that have a tensor in `arrays` and not in `other`.
fn layers_beyond<'a>(arrays: &'a Arrays, other: &Arrays) -> Vec<&'a str> {
    let beyond = online(arrays).filter(|name| !other.contains_key(*name));
    let mut layers = Vec::from_iter(beyond.filter_map(|name| name.split('.').next()));
    layers.dedup();
    layers
}
