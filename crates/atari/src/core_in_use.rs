//! Which core really plays a game, and why if that is not the fast one at its full speed.

use std::fmt;

/// It is displayed as a phrase for the user, such as "the fast core".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreInUse {
    Fast,
    /// The fast core, with its interpreter alone.
    NoExecutableMemory,
    /// Likewise.
    NoTranslator,
    StockAsAsked,
    /// The stock core.
    NoAvx2,
}

impl fmt::Display for CoreInUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let interpreter = "the fast core's slower interpreter";
        match self {
            CoreInUse::Fast => f.write_str("the fast core"),
            CoreInUse::NoExecutableMemory => write!(f, "{interpreter}, since the system refuses executable memory"),
            CoreInUse::NoTranslator => write!(f, "{interpreter}, since its translator is for x86-64"),
            CoreInUse::StockAsAsked => f.write_str("the stock core, as asked"),
            CoreInUse::NoAvx2 => f.write_str("the stock core, about ten times slower, since this CPU has no AVX2"),
        }
    }
}
