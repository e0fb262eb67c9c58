//! From the configs, the game and the settings that a user names to one checked config.

use std::fmt::Display;
use std::path::Path;

use anyhow::{Result, ensure};
use srex_actor::Trainer;
use srex_atari::game_id;
use srex_config::{Config, ConfigKind, PYTHON_ADDED, PYTHON_BONUS, PYTHON_CODE, built_in_of_kind, key_of};
use srex_input::usage;

use crate::{Notify, gymnasium};

/// A config as a user asks for it.
#[derive(Clone, Debug, Default)]
pub struct ConfigSpec {
    /// Built-in configs, several joined by `+`, or TOML files. Later ones win.
    pub configs: Vec<String>,
    /// The game, which wins over one that `configs` or `sets` name.
    pub game: Option<String>,
    /// `KEY=VALUE` settings, which win over `configs`.
    pub sets: Vec<String>,
}

impl ConfigSpec {
    /// Adds a setting, which wins over those before it.
    pub fn set(mut self, key: &str, value: impl Display) -> ConfigSpec {
        self.sets.push(format!("{key}={value}"));
        self
    }

    /// The checked config. Any error is a [`UsageError`](srex_input::UsageError).
    pub fn resolve(&self, notify: Notify) -> Result<Config> {
        self.resolve_over(Config::default(), None, None, notify)
    }

    /// The checked config, laid over `defaults`; or over an `earlier` config, if this names no config itself. `own` is
    /// the config of the run that is to go on, if one is.
    pub(crate) fn resolve_over(
        &self,
        defaults: Config,
        earlier: Option<&Config>,
        own: Option<&Config>,
        notify: Notify,
    ) -> Result<Config> {
        let resolve = || {
            let with = |first: &[String]| {
                let sets = [first, &self.sets].concat();
                match earlier.filter(|_| self.configs.is_empty()) {
                    Some(earlier) => earlier.clone().before_other_bonus(&sets).with(&sets),
                    None => defaults.clone().resolve_over(&self.configs, &sets),
                }
            };
            let mut config = with(&[]);
            // A bonus in Python takes the place of the config's, unless it is added to that.
            let names_code = self.sets.iter().any(|set| key_of(set) == PYTHON_CODE);
            let is_added = self.sets.iter().any(|set| key_of(set) == PYTHON_ADDED);
            if names_code && !config.as_ref().map_or(is_added, |config| config.python_bonus().is_some()) {
                config = with(&[format!("bonus.kind={PYTHON_BONUS}")]);
            }
            let mut config = earlier.into_iter().fold(config?, Config::after_unrecorded_bonus);
            let typed = self.game.clone().unwrap_or_else(|| config.game.clone());
            config.game = game_id(&typed)?;
            // A run keeps the protocol that it began with.
            let fits = |own: &Config| own.differences(&config.clone().continuing(own, &self.sets)).is_empty();
            if !self.names_protocol() && !own.is_some_and(|own| self.configs.is_empty() || fits(own)) {
                config = gymnasium::with_protocol_of(&typed, &config, &self.sets)?.unwrap_or(config);
            }
            match own {
                Some(own) => config = config.continuing(own, &self.sets),
                None => config.refuse_unused(&self.sets)?,
            }
            Trainer::check(&config)?;
            self.check_beta(&config, earlier)?;
            Ok((config, typed))
        };
        let (config, typed) = resolve().map_err(usage)?;
        gymnasium::protocol_notice(&typed, &config).as_deref().map(notify);
        Ok(config)
    }

    /// Refuses a new bonus in Python that an agent without a bonus would multiply by its own β of 0.
    fn check_beta(&self, config: &Config, earlier: Option<&Config>) -> Result<()> {
        let is_new =
            config.bonus.kind == PYTHON_BONUS && earlier.is_none_or(|earlier| earlier.bonus.kind != PYTHON_BONUS);
        let is_set = self.sets.iter().any(|set| key_of(set) == "bonus.beta");
        ensure!(
            !is_new || is_set || config.bonus.beta != 0.0,
            "bonus.beta is 0 in {}, so the bonus would have no effect\n\
             Give its weight, as in set={{\"bonus.beta\": 0.01}} or --set bonus.beta=0.01. A weight of 0 given there only logs it.",
            config.name
        );
        Ok(())
    }

    /// Whether one of the configs is a built-in protocol, or a file that changes the default one.
    fn names_protocol(&self) -> bool {
        let is_of_protocol = |key: &String| key != "game" && ConfigKind::of_key(key) == Some(ConfigKind::Protocol);
        let changes_protocol = |file: &str| {
            Config::resolve(&[file.to_owned()], &[])
                .is_ok_and(|it| it.differences(&Config::default()).iter().any(is_of_protocol))
        };
        let is_protocol =
            |name: &str| built_in_of_kind(ConfigKind::Protocol).any(|it| it.eq_ignore_ascii_case(name.trim()));
        self.configs.iter().any(|spec| {
            if Path::new(spec).is_file() { changes_protocol(spec) } else { spec.split('+').any(is_protocol) }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_would_have_no_effect_is_refused() {
        for (set, with, without) in [
            ("learner.rmsprop_epsilon=0.1", "fast", "cpu"),
            ("learner.adam_epsilon=0.1", "cpu", "fast"),
            ("learner.sr_feature=current", "no-recons", "no-sr"),
            ("learner.auxiliary_batch=8", "no-sr", "mmc"),
            ("network.tail_channels=8", "sr", "cpu"),
            ("bonus.centred=true", "cts", "mmc"),
            ("bonus.episodic=true", "rnd", "dqn"),
        ] {
            let resolve = |config: &str| {
                ConfigSpec { configs: vec![config.to_owned()], game: None, sets: vec![set.to_owned()] }
                    .resolve(&mut |_| ())
            };
            assert!(resolve(with).is_ok() && resolve(without).unwrap_err().to_string().contains("no effect"), "{set}");
        }
    }

    #[test]
    fn an_id_brings_its_protocol_unless_one_is_named_or_the_run_has_another() {
        let resolve = |config: &str, game: &str, sets: &[&str], own: Option<&Config>| {
            let sets = sets.iter().map(|set| set.to_string()).collect();
            let spec = ConfigSpec { configs: vec![config.to_owned()], game: Some(game.to_owned()), sets };
            spec.resolve_over(Config::default(), own, own, &mut |_| ()).unwrap()
        };
        let [plain, v5, mnih] = ["cpu", "cpu+ale-v5", "cpu+mnih"].map(|config| resolve(config, "pong", &[], None));
        assert_eq!(resolve("cpu", "ALE/Pong-v5", &[], None), v5);
        assert_eq!(resolve("cpu", "PongNoFrameskip-v4", &[], None), mnih);
        assert_eq!(resolve("cpu+mnih", "ALE/Pong-v5", &[], None), mnih);
        assert_eq!(resolve("cpu", "ALE/Pong-v5", &["env.sticky=0"], None).differences(&v5), ["env.sticky"]);
        let env = resolve("cpu", "PongDeterministic-v4", &[], None).env;
        assert_eq!((env.sticky, env.frame_skip, env.max_episode_frames), (0.0, 4, 108_000));
        for own in [plain, v5] {
            assert_eq!(resolve("cpu", "ALE/Pong-v5", &[], Some(&own)), own);
        }
    }
}
