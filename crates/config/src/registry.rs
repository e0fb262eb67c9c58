//! The lists in which the parts of an agent are found by the names that configs give them.

use anyhow::{Context, Result};

/// `registry!(LIST: Type = [a, b])` declares the modules `a` and `b`, and the constant `LIST` of each one's name with
/// its function `build`, which is of that type.
#[macro_export]
macro_rules! registry {
    ($list:ident: $build:ty = [$($name:ident),*]) => {
        $(mod $name;)*
        const $list: &[(&str, $build)] = &[$((stringify!($name), $name::build)),*];
    };
}

/// The entry of a list for the part that a config calls `kind`. Its module's name has `_` for any `-`. `place` says where
/// the list is, in an error.
pub fn registered<T: Copy>(list: &[(&str, T)], kind: &str, place: &str) -> Result<T> {
    let found = list.iter().find(|(name, _)| *name == kind.replace('-', "_"));
    found.map(|(_, build)| *build).with_context(|| format!("{kind} has a config but no code\nAdd it to {place}."))
}
