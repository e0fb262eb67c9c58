//! Means, standard deviations and 95% confidence intervals. Every command that prints one gets it from here.
//!
//! [`Summary`] describes a sample, such as the scores of several runs. [`mean`] and [`sd`] give single figures,
//! [`wilson_interval`] is the interval of a proportion, and [`max_or_nan`] finds the worst of some errors.
//! [`estimates`] compares agents over several games.
//!
//! ```
//! use srex_stats::Summary;
//!
//! let scores = Summary::of(&[9.0, 1.0, 1.0, 1.0]);
//! assert_eq!((scores.mean, scores.sd), (3.0, Some(4.0)));
//! let [low, high] = scores.interval().unwrap();
//! assert_eq!(format!("{low:.2} to {high:.2}"), "-3.36 to 9.36");
//! // One run says nothing about the spread.
//! assert_eq!(Summary::of(&[7.0]).interval(), None);
//! ```

pub mod estimates;
mod interval;
mod metrics;
mod summary;

pub use interval::{half_width, wilson_interval};
pub use metrics::Metrics;
pub use summary::{Summary, max_or_nan, mean, sd};
