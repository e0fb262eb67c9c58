//! The action values q, in three parts: their form with its penalty, their [`TdTarget`](crate::TdTarget), and the head that joins those.
//!
//! The built-in form is one number for each action, and has a fused kernel. Any other is one file here, named in the list
//! below. The head gives each of them dueling, double Q, Monte-Carlo returns, λ-returns, advantage learning, Munchausen's
//! target, an intrinsic value and prioritised replay.

mod categorical;
pub(crate) mod head;
mod interface;
mod munchausen;
#[cfg(test)]
mod tests;
mod wide;

use anyhow::Result;
use srex_config::{Config, registered, registry};

pub use self::interface::ActionValues;

type Build = fn(&Config) -> Result<Box<dyn ActionValues>>;

registry!(FORMS: Build = [c51, hl_gauss]);

/// Builds the form that `values.kind` names, unless that is the built-in one.
pub fn build(config: &Config) -> Result<Option<Box<dyn ActionValues>>> {
    let kind = &config.values.kind;
    (kind != "scalar")
        .then(|| registered(FORMS, kind, "FORMS in crates/network/src/values/mod.rs")?(config))
        .transpose()
}
