//! Charts and pictures as SVG, and tables as text. The crate knows no files and no experiments.
//!
//! A [`Chart`] draws [`Series`] of points between two [`Axis`] values. A [`Panel`] draws a grid world, and a [`Table`]
//! lines up text. Each SVG is one self-contained string with no ids, scripts or style sheets, so it can be saved as a
//! file or put inside an [`html_page`]. All its text is escaped.
//!
//! ```
//! use srex_plot::{Chart, Series};
//!
//! let series = Series { label: "β < 1".to_owned(), points: vec![(0.0, 0.0), (1e6, 400.0)], ..Series::default() };
//! let chart = Chart::linear("Scores", ["frames", "score"], vec![series]);
//! assert!(chart.to_svg().contains("β &lt; 1"));
//! ```

mod annotations;
mod axis;
mod chart;
mod grid;
mod intervals;
mod page;
mod probabilities;
mod svg;
mod table;

pub use axis::{Axis, brief};
pub use chart::{BandedPoint, Chart, Level, Series, Style, charts_svg};
pub use grid::{Cell, Marker, Panel, panels_svg};
pub use intervals::{IntervalPanel, IntervalPlot};
pub use page::html_page;
pub use probabilities::{Probability, probabilities_svg};
pub use svg::{text_width, wrap};
pub use table::{Table, one_line};
