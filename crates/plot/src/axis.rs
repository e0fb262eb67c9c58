//! Axes: their range, ticks and tick labels.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scale {
    #[default]
    Linear,
    /// Values of 0 or less are left out.
    Log,
}

/// An axis. Its range is that of the data, widened to round numbers.
#[derive(Clone, Debug, Default)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
}

impl Axis {
    pub fn linear(label: &str) -> Self {
        Self { label: label.to_owned(), scale: Scale::Linear }
    }

    pub fn log(label: &str) -> Self {
        Self { label: label.to_owned(), scale: Scale::Log }
    }
}

/// An axis fitted to its data. `low` and `high` are logarithms on a log scale.
pub struct FittedAxis {
    scale: Scale,
    low: f64,
    high: f64,
    /// Each tick's place from 0 to 1, and its label.
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    fn apply(self, value: f64) -> Option<f64> {
        Some(if self == Self::Log { value.log10() } else { value }).filter(|value| value.abs() < 1e300)
    }
}

impl FittedAxis {
    /// The ticks cut the data's range into `parts` at most, before it is widened.
    pub fn fit(scale: Scale, values: impl Iterator<Item = f64>, parts: f64) -> Self {
        let spans = values.filter_map(|value| scale.apply(value)).map(|value| (value, value));
        let (mut low, mut high) = spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((0.0, 1.0));
        if high - low <= 1e-9 * high.abs().max(1e-200) {
            let margin = if low.abs() < 1e-200 { 1.0 } else { low.abs() / 10.0 };
            (low, high) = (if low == 0.0 { 0.0 } else { low - margin }, high + margin);
        }
        let step = round_step((high - low) / parts).max(if scale == Scale::Log { 1.0 } else { 0.0 });
        let (first, last) = ((low / step + 1e-9).floor(), (high / step - 1e-9).ceil());
        let intervals = (last - first).max(1.0);
        let tick = |index: u32| {
            let value = (first + f64::from(index)) * step;
            (f64::from(index) / intervals, label(if scale == Scale::Log { 10f64.powf(value) } else { value }))
        };
        let ticks = (0..=intervals as u32).map(tick).collect();
        Self { scale, low: first * step, high: (first + intervals) * step, ticks }
    }

    /// Where a value lies, from 0 to 1, if it can be shown.
    pub fn place(&self, value: f64) -> Option<f64> {
        Some((self.scale.apply(value)? - self.low) / (self.high - self.low))
    }
}

/// The least of 1, 2 or 5 times a power of ten that reaches `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power).find(|step| *step >= least).unwrap_or(10.0 * power)
}

/// A round number, briefly: 0.25, 1500, 20k, 2.5M, 1e12.
pub fn label(value: f64) -> String {
    let tidy = |value: f64| format!("{value:.11e}").parse::<f64>().unwrap_or(value);
    match tidy(value).abs() {
        0.0 => "0".to_owned(),
        1e-4..1e4 => tidy(value).to_string(),
        1e4..1e6 => format!("{}k", tidy(value / 1e3)),
        1e6..1e9 => format!("{}M", tidy(value / 1e6)),
        _ => format!("{:e}", tidy(value)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> String {
        let ticks = FittedAxis::fit(scale, values.iter().copied(), 7.0).ticks;
        ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_data() {
        assert_eq!(labels(Scale::Linear, &[0.0, 1e8]), "0 20M 40M 60M 80M 100M");
        assert_eq!(labels(Scale::Linear, &[-0.15, 0.3, f64::NAN]), "-0.2 -0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(Scale::Log, &[208.0, 37_197.0, 0.0]), "100 1000 10k 100k");
    }

    #[test]
    fn flat_or_missing_data_still_has_a_range() {
        assert_eq!(labels(Scale::Linear, &[]), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(Scale::Linear, &[0.0, 0.0]), "0 0.2 0.4 0.6 0.8 1");
        assert_eq!(labels(Scale::Linear, &[100.0]), "90 95 100 105 110");
        assert_eq!(labels(Scale::Log, &[1.0]), "1 10");
    }
}
