//! What a request to train means: a new run, or which checkpoint to continue, and with which config.
//!
//! Nothing is written until everything has been checked and allocated, so a refused request leaves no trace.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use srex_actor::Trainer;
use srex_atari::{Game, Rom};
use srex_config::Config;
use srex_input::usage;
use srex_learner::Device;
use srex_runs::{Checkpoint, Folder, Origin, Status, WEIGHTS};

use super::session::Session;
use super::source::{LoadedSource, Source};
use super::starts::{FoundTrajectory, WITH_STARTS, check_starts, inherit_starts};
use super::stored::{StoredConfig, announce_changes};
use crate::path_check::checked_path;
use crate::{ConfigSpec, Notify, PythonLink, StartProgress, find_rom};

/// A run that has been checked and not yet started. It holds the lock of a folder that has a run already.
pub struct RunPlan {
    config: Config,
    rom: Option<PathBuf>,
    folder: FolderUse,
    /// What the run begins from, until it has a checkpoint of its own.
    source: Option<LoadedSource>,
    python_bonus: Option<PythonLink>,
    starts: Option<FoundTrajectory>,
}

enum FolderUse {
    /// In this folder, or else in one named after the run.
    New(Option<PathBuf>),
    Unfinished(Folder, Option<Box<Checkpoint>>),
    Finished(Folder, Status),
}

impl RunPlan {
    /// Plans the run in `run_dir`, or with none a new run under `checkpoints/`. `rom` is the game's ROM, if it is not
    /// to be found by the game's name.
    pub fn make(spec: &ConfigSpec, rom: Option<&Path>, run_dir: Option<&Path>, notify: Notify) -> Result<RunPlan> {
        RunPlan::make_from(None, None, spec, rom, run_dir, &mut || Ok(None), notify)
    }

    /// The same for a run that begins from `source`. One that has already done so is continued. Some of its episodes
    /// begin at the states of `starts`. `default` is asked for the config of a run that is given none, and has none from
    /// a folder, a source or `starts`.
    pub fn make_from(
        source: Option<&Source>,
        starts: Option<FoundTrajectory>,
        spec: &ConfigSpec,
        rom: Option<&Path>,
        run_dir: Option<&Path>,
        default: &mut dyn FnMut() -> Result<Option<&'static str>>,
        notify: Notify,
    ) -> Result<RunPlan> {
        let folder = run_dir.map(Folder::find).transpose()?.flatten();
        let stored = folder.as_ref().map(|folder| StoredConfig::read(folder, notify)).transpose()?.flatten();
        let loaded = match &folder {
            Some(folder) => source_to_load(source, folder, stored.is_some())?,
            None => source.cloned(),
        };
        let loaded = loaded.map(|source| source.load(notify)).transpose()?;
        let earlier = stored.as_ref().map(|stored| &stored.latest).or(loaded.as_ref().map(|source| &source.config));
        let mut defaults = Config::default();
        if let Some(earlier) = earlier.filter(|_| source.is_some()) {
            (defaults.game, defaults.seed) = (earlier.game.clone(), earlier.seed);
        }
        // A ROM's game is only the default. A game that is named in any way wins, and the ROM must then be its own.
        if let Some(Ok(rom)) = rom.map(|file| Rom::open(file, None)) {
            defaults.game = rom.game().id().to_owned();
        }
        let mut spec = spec.clone();
        if let Some(found) = &starts {
            (defaults.game, spec) = (found.game.clone(), found.record_in(spec));
        }
        // Such a state has the trajectory in it.
        let has_state = stored.is_some() || loaded.as_ref().is_some_and(|source| source.checkpoint.is_some());
        if let Some(earlier) = earlier {
            spec = inherit_starts(spec, earlier, has_state);
        }
        if spec.configs.is_empty() && earlier.is_none() {
            let name = if starts.is_some() { Some(WITH_STARTS) } else { default()? };
            spec.configs.extend(name.map(str::to_owned));
        }
        let config = spec.resolve_over(defaults, earlier, stored.as_ref().map(|stored| &stored.latest), notify)?;
        loaded.as_ref().map(|source| source.check(&config)).transpose().map_err(usage)?;
        let folder = match folder {
            Some(folder) => FolderUse::of_existing(folder, stored.as_ref(), &config, notify)?,
            None => FolderUse::New(run_dir.map(Path::to_owned)),
        };
        let is_saved = !matches!(folder, FolderUse::New(_) | FolderUse::Unfinished(_, None));
        let forked = loaded.as_ref().filter(|source| source.checkpoint.is_some()).map(|source| &source.config);
        check_starts(&config, starts.as_ref(), if is_saved { Some(&config) } else { forked }).map_err(usage)?;
        Ok(RunPlan { config, rom: rom.map(Path::to_owned), folder, source: loaded, python_bonus: None, starts })
    }

    /// Supplies the process that computes a bonus which is written in Python.
    pub fn with_python_bonus(self, python_bonus: Option<PythonLink>) -> RunPlan {
        RunPlan { python_bonus, ..self }
    }

    /// What to say, if the run has spent the budget asked for.
    pub fn finished(&self) -> Option<String> {
        let FolderUse::Finished(folder, Status { frames, budget, finished, .. }) = &self.folder else { return None };
        let (path, asked) = (folder.path().display(), self.config.frames.0);
        Some(match finished {
            true => format!("The run in {path} has already finished, at {frames} frames."),
            false => format!(
                "The run in {path} is at {frames} frames, past the {asked} asked for. For the rest of its own budget, pass --frames {budget}."
            ),
        })
    }

    /// Loads the emulators and the networks, and makes the run's folder or restores its last checkpoint. A run that has
    /// [`finished`](Self::finished) is refused.
    pub fn start(self, device: &Device, notify: Notify, progress: StartProgress) -> Result<Session> {
        if let Some(finished) = self.finished() {
            bail!(finished);
        }
        let RunPlan { config, rom, folder, mut source, python_bonus, starts } = self;
        check_python_bonus(&config, python_bonus.is_some(), notify).map_err(usage)?;
        let python_bonus = python_bonus.map(|link| link.bonus(&config)).transpose()?;
        let rom = find_rom(Game::parse(&config.game)?, rom.as_deref())?;
        let mut loaded = |count| progress("Loading the emulators", count as u64, config.actor.envs as u64);
        // What the check gives up is not stored, so each start tries the tuned path again.
        let checked = checked_path(&config, device, &mut |warning| notify(&format!("warning: {warning}")));
        let mut trainer = Trainer::with_progress(&checked, &rom, device, &mut loaded)?;
        if let Some(bonus) = python_bonus {
            trainer = trainer.with_host_bonus(bonus)?;
        }
        if let Some(found) = starts {
            trainer = found.give_to(trainer)?;
        }
        let seconds =
            source.as_mut().map(|source| source.give_to(&mut trainer, &config, notify, progress)).transpose()?;
        let (folder, checkpoint) = match folder {
            FolderUse::New(Some(path)) => (Folder::create(&path, config.frames.0)?, None),
            FolderUse::New(None) => (create_named(&config, notify)?, None),
            FolderUse::Unfinished(folder, checkpoint) => (folder, checkpoint),
            FolderUse::Finished(..) => unreachable!("a finished run is refused above"),
        };
        match source.zip(seconds) {
            Some((source, seconds)) => Session::start_from(&source, config, trainer, folder, seconds, notify),
            None => Session::start(config, trainer, folder, checkpoint.as_deref(), notify, progress),
        }
    }
}

/// The source that the run in `folder` has still to be given: the one `asked` for, or that of a start that was killed
/// before its first checkpoint.
fn source_to_load(asked: Option<&Source>, folder: &Folder, has_config: bool) -> Result<Option<Source>> {
    let has_saved = folder.trained_config()?.is_some() || folder.status()?.frames > 0;
    if let Some(asked) = asked.filter(|_| has_config || has_saved) {
        asked.ensure_is_origin_of(folder.path())?;
    }
    Ok(match asked {
        _ if has_saved => None,
        Some(asked) => Some(asked.clone()),
        None => Origin::read(folder.path())?.map(|origin| Source { kind: origin.kind, path: origin.path.into() }),
    })
}

fn check_python_bonus(config: &Config, is_given: bool, notify: Notify) -> Result<()> {
    let kind = &config.bonus.kind;
    match (config.python_bonus(), is_given) {
        // Only a flag runs code, so that anyone's config or run can be opened.
        (Some(bonus), false) if bonus.is_importable() => bail!(
            "this run's bonus is written in Python\nIf you trust that code, name it: --bonus {}",
            shlex::try_quote(&bonus.code)?
        ),
        (Some(_), false) => bail!("this run's bonus is written in Python\nTrain it there, with srex.train(bonus=...)."),
        (None, true) => bail!(
            "a bonus in Python is given, but bonus.kind is {kind:?}\n\
             Leave bonus.kind out, or add to that bonus with a weight in bonus.python.added."
        ),
        (Some(_), true) if config.bonus.beta == 0.0 => {
            notify("warning: bonus.beta is 0, so the bonus is logged but not learned from. Set bonus.beta to use it.")
        }
        _ => {}
    }
    Ok(())
}

impl FolderUse {
    fn of_existing(
        folder: Folder,
        stored: Option<&StoredConfig>,
        config: &Config,
        notify: Notify,
    ) -> Result<FolderUse> {
        stored.map(|stored| stored.refuse_changes(&folder, config)).transpose()?;
        let (status, budget, weights) = (folder.status()?, config.frames.0, folder.path().join(WEIGHTS));
        if status.frames >= budget && weights.exists() {
            return Ok(FolderUse::Finished(folder, status));
        }
        folder.ensure_writable()?;
        let checkpoint = Checkpoint::latest(folder.path(), notify)?;
        ensure!(
            checkpoint.is_some() || status.frames == 0,
            "the run in {} reached {} frames, but its checkpoints are gone\n\
             Put its checkpoints and replay folders back, or start again in another folder.",
            folder.path().display(),
            status.frames
        );
        if let Some(last) = checkpoint.as_ref().filter(|last| last.frames() >= budget) {
            // The run was killed as it finished, or its weights were deleted since.
            let status = Status::new(last.frames(), status.budget.max(budget));
            last.weights()?.write(&weights)?;
            folder.write_status(status)?;
            return Ok(FolderUse::Finished(folder, status));
        }
        stored.inspect(|stored| announce_changes(&stored.latest, config, notify));
        Ok(FolderUse::Unfinished(folder, checkpoint.map(Box::new)))
    }
}

/// Makes a new folder under `checkpoints/`. An earlier run of the same name is never continued unasked.
fn create_named(config: &Config, notify: Notify) -> Result<Folder> {
    let (parent, name) = (Path::new("checkpoints"), folder_name(config));
    let folder = Folder::create_in(parent, &name, config.frames.0)?;
    if !folder.path().ends_with(&name) {
        let earlier = parent.join(name);
        notify(&format!("This is a new run. To continue an earlier one, pass --run-dir {}", earlier.display()));
    }
    Ok(folder)
}

fn folder_name(config: &Config) -> String {
    let safe = |c: char| if c.is_alphanumeric() || "+-_".contains(c) { c } else { '_' };
    format!("{}-{}-seed{}", config.game, config.name.chars().take(40).map(safe).collect::<String>(), config.seed)
}
