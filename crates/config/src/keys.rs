//! The facts about a key, and the macro with which `settings.rs` states them beside its field.

use serde::Deserialize;

/// What a config, or a key, decides. Where two built-in configs set one key, that of the later kind here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ConfigKind {
    /// A whole run, in every kind of key. Any other config changes it.
    Recipe,
    /// The network's layers and their widths.
    Size,
    /// When the agent acts and learns, and with which optimiser.
    Schedule,
    /// The losses and the bonus.
    Agent,
    /// A further head with its loss. Any number of these go with any agent.
    Head,
    /// How actions depart from the greedy ones.
    Exploration,
    /// Which steps of the replay are learned from.
    Sampler,
    /// The game and the rules of play.
    Protocol,
    /// How a run is computed and recorded. Only these keys leave what it learns as it is, and can change on resume.
    Run,
}

/// A key that every config has.
pub(crate) struct Key {
    pub name: &'static str,
    pub kind: ConfigKind,
    /// As TOML.
    pub base: &'static str,
    /// The lowest and the highest number that it may be.
    pub range: Option<[f64; 2]>,
}

/// Declares a section's struct and its `KEYS`. Each line is `field: Type = base value, Kind, lowest..=highest;`, where
/// only a number has the range. Fields that are no keys follow `and`.
macro_rules! section {
    (
        $(#[$doc:meta])* $name:ident $prefix:literal {
            $($(#[$note:meta])* $field:ident: $type:ty = $base:tt, $kind:ident $(, $low:literal..=$high:literal)?;)*
        } $(and { $($rest:tt)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name { $($(#[$note])* pub $field: $type,)* $($($rest)*)? }

        impl $name {
            const KEYS: &[Key] = &[$(Key {
                name: concat!($prefix, stringify!($field)),
                kind: ConfigKind::$kind,
                base: stringify!($base),
                range: section!(@range $($low $high)?),
            }),*];
        }
    };
    (@range) => { None };
    (@range $low:literal $high:literal) => { Some([$low as f64, $high as f64]) };
}
pub(crate) use section;
