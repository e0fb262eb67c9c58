//! Input as people write it: text files, tables, counts, durations and misspelt names. It does not know what they mean.
//!
//! - [`read_text`] and [`read_bytes`] read a file up to a stated size.
//! - [`Sheet`] reads a CSV file, also after a spreadsheet has saved it again.
//! - [`parse_count`], [`count_in`] and [`parse_duration`] read amounts.
//! - [`did_you_mean`] suggests the name that was meant.
//!
//! ```
//! use srex_input::{did_you_mean, parse_count};
//!
//! assert_eq!(parse_count("1.5M")?, 1_500_000);
//! assert_eq!(did_you_mean("Freway", ["freeway", "pong"]), "Did you mean freeway? ");
//! # anyhow::Ok(())
//! ```

mod count;
mod file;
mod name;
mod sheet;
mod usage;

pub use count::{count_in, format_bytes, format_count, parse_count, parse_duration};
pub use file::{read_bytes, read_start, read_text};
pub use name::did_you_mean;
pub use sheet::{Line, Sheet};
pub use usage::{UsageError, usage};
