//! The settings that a run already has, and what may change in them.

use anyhow::{Context, Result, anyhow};
use srex_config::Config;
use srex_input::usage;
use srex_runs::Folder;

use crate::Notify;

pub struct StoredConfig {
    /// What the run has learned with: its newest checkpoint's config.
    trained: Config,
    /// What it was last started with: its `config.toml`, which the user may have edited.
    pub latest: Config,
}

impl StoredConfig {
    /// Each config stands in for the other where that is missing. `None` for a run that was killed as it began.
    pub fn read(folder: &Folder, notify: Notify) -> Result<Option<StoredConfig>> {
        let parse = |text: Option<String>| {
            text.filter(|text| !text.is_empty()).map(|text| Config::from_toml(&text)).transpose()
        };
        let trained = parse(folder.trained_config()?)?;
        let file = folder.config().and_then(parse);
        let latest = match file.with_context(|| format!("in the config.toml of {}", folder.path().display())) {
            Err(error) if trained.is_some() => {
                notify(&format!("warning: {error:#}\nThe config of its last checkpoint is used."));
                None
            }
            file => file?,
        };
        let latest = latest.or_else(|| trained.clone());
        Ok(latest.map(|latest| StoredConfig { trained: trained.unwrap_or_else(|| latest.clone()), latest }))
    }

    pub fn refuse_changes(&self, folder: &Folder, config: &Config) -> Result<()> {
        let changes = list_changes(&self.trained, config, Config::affects_learning);
        if changes.is_empty() {
            return Ok(());
        }
        Err(usage(anyhow!(
            "the run in {} was started with {changes}\nA setting that affects learning cannot change within a run. \
             Leave it as it was, or choose another --run-dir, to which --fork can copy this run.",
            folder.path().display()
        )))
    }
}

/// Says which settings change, since a lower `checkpoint.keep`, say, deletes checkpoints.
pub fn announce_changes(old: &Config, new: &Config, notify: Notify) {
    changes(old, new).for_each(|(key, was, now)| notify(&format!("{key} changes from {was} to {now}.")));
}

/// The changes to the keys that `matter`, as in `seed = 5, not 6`. Empty if there are none.
pub fn list_changes(old: &Config, new: &Config, matter: impl Fn(&str) -> bool) -> String {
    let changes = changes(old, new).filter(|(key, ..)| matter(key));
    changes.map(|(key, was, now)| format!("{key} = {was}, not {now}")).collect::<Vec<_>>().join("; ")
}

/// Each key that differs, with its two values.
fn changes(old: &Config, new: &Config) -> impl Iterator<Item = (String, String, String)> {
    let show = |value: Option<_>| value.as_ref().map_or("nothing".to_owned(), ToString::to_string);
    old.changes(new).into_iter().map(move |change| (change.key, show(change.old), show(change.new)))
}
