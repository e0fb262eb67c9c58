//! Axes: their range, ticks and tick labels.

/// An axis. Its range is that of the data, widened to round numbers.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub label: String,
    /// A logarithmic axis leaves out values of 0 or less.
    is_log: bool,
}

impl Axis {
    pub fn linear(label: &str) -> Self {
        Self { label: label.to_owned(), is_log: false }
    }

    pub fn log(label: &str) -> Self {
        Self { label: label.to_owned(), is_log: true }
    }
}

/// An axis fitted to its data. `low` and `high` are logarithms on a log scale.
pub struct FittedAxis {
    is_log: bool,
    low: f64,
    high: f64,
    /// Each tick's place from 0 to 1, and its label.
    pub ticks: Vec<(f64, String)>,
}

fn scaled(value: f64, is_log: bool) -> Option<f64> {
    Some(if is_log { value.log10() } else { value }).filter(|value| value.abs() < 1e300)
}

impl FittedAxis {
    /// The ticks cut the data's range into `parts` at most, before it is widened.
    pub fn fit(&Axis { is_log, .. }: &Axis, values: impl Iterator<Item = f64>, parts: f64) -> Self {
        let spans = values.filter_map(|value| scaled(value, is_log)).map(|value| (value, value));
        let (mut low, mut high) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        if high - low <= 1e-9 * high.abs().max(1e-200) {
            let margin = if low.abs() < 1e-200 { 1.0 } else { low.abs() / 10.0 };
            (low, high) = (if low == 0.0 { 0.0 } else { low - margin }, high + margin);
        }
        let step = round_step((high - low) / parts).max(if is_log { 1.0 } else { 0.0 });
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let intervals = (last - first).max(1.0);
        let tick = |index: u32| {
            let value = (first + f64::from(index)) * step;
            (f64::from(index) / intervals, brief(if is_log { 10f64.powf(value) } else { value }, 12))
        };
        let ticks = (0..=intervals as u32).map(tick).collect();
        Self { is_log, low: first * step, high: (first + intervals) * step, ticks }
    }

    /// Where a value lies, from 0 to 1, if it can be shown.
    pub fn place(&self, value: f64) -> Option<f64> {
        Some((scaled(value, self.is_log)? - self.low) / (self.high - self.low))
    }
}

/// The least of 1, 2 or 5 times a power of ten that reaches `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| *step >= least).unwrap_or(10.0 * power)
}

/// A number rounded to this many significant `digits`, briefly: 0.25, 1.5k, 20k, 2.5M, 1B, 1e12.
pub fn brief(value: f64, digits: usize) -> String {
    let round = |value: f64| format!("{value:.*e}", digits - 1).parse::<f64>().unwrap_or(value);
    let (unit, suffix) = match round(value).abs() {
        0.0 => return "0".to_owned(),
        1e-4..1e3 => (1.0, ""),
        1e3..1e6 => (1e3, "k"),
        1e6..1e9 => (1e6, "M"),
        1e9..1e12 => (1e9, "B"),
        _ => return format!("{:e}", round(value)),
    };
    format!("{}{suffix}", round(round(value) / unit))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: fn(&str) -> Axis, values: &[f64]) -> String {
        let ticks = FittedAxis::fit(&axis(""), values.iter().copied(), 7.0).ticks;
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        assert_eq!(labels(Axis::linear, &[0.0, 1e8]), "0 20M 40M 60M 80M 100M");
        assert_eq!(labels(Axis::linear, &[-0.15, 0.3, f64::NAN]), "-0.2 -0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(Axis::log, &[208.0, 37_197.0, 0.0]), "100 1k 10k 100k");
    }

    #[test]
    fn an_axis_has_one_style_of_number() {
        assert_eq!(labels(Axis::linear, &[0.0, 12_437.0]), "0 2k 4k 6k 8k 10k 12k 14k");
        assert_eq!(labels(Axis::log, &[1e7, 2e9]), "10M 100M 1B 10B");
    }

    #[test]
    fn a_number_is_rounded_before_it_gets_its_unit() {
        let counts = [0.0, 999.0, 1234.0, 999_600.0, 12_345_678.0];
        assert_eq!(counts.map(|count| brief(count, 3)), ["0", "999", "1.23k", "1M", "12.3M"]);
    }

    #[test]
    fn flat_or_missing_data_still_has_a_range() {
        assert_eq!(labels(Axis::linear, &[]), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(Axis::linear, &[0.0, 0.0]), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(Axis::linear, &[100.0]), "90 95 100 105 110");
        assert_eq!(labels(Axis::log, &[1.0]), "1 10");
    }
}
