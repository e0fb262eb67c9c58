//! A trained agent, from a run's folder or a weights file.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use srex_config::{Config, key_of};
use srex_input::usage;
use srex_learner::{Device, Model};
use srex_runs::WeightsFile;
use srex_search::Route;

use crate::{ConfigSpec, Notify};

/// The config keys that an evaluation reads, or their beginnings.
const KEYS_IN_USE: &[&str] =
    &["game", "env.", "network.", "bonus.kind", "actor.threads", "learner.precision", "learner.fused"];

/// A network with trained weights, ready to be evaluated.
pub struct TrainedAgent {
    pub model: Model,
    /// The route that it is shown, if it was guided.
    pub guide: Option<Route>,
    pub config: Config,
    /// The frames that it trained for.
    pub frames: u64,
    /// The state of its bonus, if that is computed on the host and is in the file.
    pub(crate) bonus: Option<Vec<u8>>,
    /// How `config` plays otherwise than the stored one, each as `KEY=VALUE`.
    pub changes: Vec<String>,
}

impl TrainedAgent {
    /// Loads a weights file, or the latest one of a run's folder. `sets` (`KEY=VALUE`) change the config stored in it.
    pub fn load(path: &Path, sets: &[String], device: &Device, notify: Notify) -> Result<TrainedAgent> {
        let weights = WeightsFile::read(path)?;
        let stored =
            Config::from_toml(&weights.config).with_context(|| format!("in the config of {}", path.display()))?;
        // The training machine's threads and precision do not carry over, and no replay limits the episodes' length.
        let here = ["actor.threads=0", "learner.precision=float32", "replay.capacity=1e15"].map(str::to_owned);
        let unchanged = stored.clone().with(&here)?;
        let spec = ConfigSpec { sets: [&here, sets].concat(), ..ConfigSpec::default() };
        let config = spec.resolve_over(Config::default(), Some(&stored), Some(&stored), notify)?;
        for key in sets.iter().map(|set| key_of(set)) {
            if !KEYS_IN_USE.iter().any(|start| key.starts_with(start)) {
                return Err(usage(anyhow!(
                    "{key} has no effect on an evaluation\nLeave it out. The seed and ε are --seed and --epsilon."
                )));
            }
        }
        let changes = unchanged.changes(&config).into_iter().filter(|change| change.key != "actor.threads");
        let changes = changes.filter_map(|change| Some(format!("{}={}", change.key, change.new?).replace('"', "")));
        let mut model = Model::new(&config, device)?;
        model.load(&weights.arrays).with_context(|| format!("{} does not fit its network", path.display()))?;
        let bonus = weights.bonus.filter(|_| config.bonus.kind == stored.bonus.kind);
        let guide = weights.route.filter(|_| config.game == stored.game).map(|it| Route::from_bytes(&it)).transpose();
        let guide = guide.with_context(|| format!("the route in {} is damaged", path.display()))?;
        Ok(TrainedAgent { model, guide, config, frames: weights.frames, bonus, changes: changes.collect() })
    }
}
