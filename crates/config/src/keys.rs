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
    /// What the action values are, with their target or the loss on them. Any of these goes with any agent.
    Values,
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

/// The state that a fork starts afresh when it changes a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reset {
    /// So much that the key cannot change in a fork.
    Everything,
    /// The episodes under way.
    Episodes,
    /// The best episodes and the record.
    Records,
    RandomStreams,
    ExplorationRule,
    Sampler,
    Optimiser,
    /// The progress along a search's trajectory.
    Starts,
    /// The model behind the bonus.
    Bonus,
    /// That of a bonus in Python which is added to it, and what the stages after both have learned.
    AddedBonus,
    /// The bonuses of the steps in the replay.
    StoredBonuses,
}

/// A key that every config has.
pub(crate) struct Key<Reader> {
    pub name: &'static str,
    pub kind: ConfigKind,
    /// As TOML.
    pub base: &'static str,
    /// The lowest and the highest number that it may be.
    pub range: Option<[f64; 2]>,
    /// The config format that added it. A config that was stored before that gets the base value.
    pub since: u32,
    /// The keys that belong to a part reset what the `kind` of their section does.
    pub resets: &'static [Reset],
    /// Without this part, the key has no effect.
    pub read_by: Option<Reader>,
}

/// Declares a section's struct and its `KEYS`. Each line is `field: Type = base value, Kind, lowest..=highest { facts };`.
/// Only a number has the range, and the facts are any of the last three fields of [`Key`]. Fields that are no keys follow
/// `and`.
macro_rules! section {
    (
        $(#[$doc:meta])* $name:ident $prefix:literal {
            $($(#[$note:meta])* $field:ident: $type:ty = $base:tt, $kind:ident
            $(, $low:literal..=$high:literal)? $({ $($fact:ident: $value:expr),* })?;)*
        } $(and { $($rest:tt)* })?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        pub struct $name { $($(#[$note])* pub $field: $type,)* $($($rest)*)? }

        impl $name {
            const KEYS: &[Key<Reader>] = &[$(Key {
                $($($fact: $value,)*)?
                ..Key {
                    name: concat!($prefix, stringify!($field)),
                    kind: ConfigKind::$kind,
                    base: stringify!($base),
                    range: section!(@range $($low $high)?),
                    since: 1,
                    resets: &[],
                    read_by: None,
                }
            }),*];
        }
    };
    (@range) => { None };
    (@range $low:literal $high:literal) => { Some([$low as f64, $high as f64]) };
}
pub(crate) use section;
