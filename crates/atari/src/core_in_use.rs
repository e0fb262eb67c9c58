//! Which core really plays a game, and why if that is not the fast one at its full speed.

use std::fmt;

/// It is displayed as a phrase for the user, such as "the fast core".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreInUse {
    Fast,
    /// The fast core, with its interpreter alone.
    UnusualCartridge,
    /// Likewise.
    NoExecutableMemory,
    /// Likewise.
    NoTranslator,
    StockAsAsked,
    /// The stock core.
    NoAvx2,
    /// The stock core, to which the fast one hands most of this game's frames.
    UnusualFrames,
}

impl fmt::Display for CoreInUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (interpreter, stock) = ("the fast core's slower interpreter", "the stock core, about ten times slower");
        match self {
            CoreInUse::Fast => f.write_str("the fast core"),
            CoreInUse::UnusualCartridge => write!(f, "{interpreter}, since this cartridge cannot be translated"),
            CoreInUse::NoExecutableMemory => write!(f, "{interpreter}, since the system refuses executable memory"),
            CoreInUse::NoTranslator => write!(f, "{interpreter}, since its translator is for x86-64"),
            CoreInUse::StockAsAsked => f.write_str("the stock core, as asked"),
            CoreInUse::NoAvx2 => write!(f, "{stock}, since this CPU has no AVX2"),
            CoreInUse::UnusualFrames => write!(f, "{stock}, since the fast one cannot play this game's frames"),
        }
    }
}
