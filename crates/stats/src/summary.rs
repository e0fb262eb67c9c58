//! The centre and the spread of a sample.

use serde::Serialize;

use crate::interval::half_width;

/// The arithmetic mean. It is NaN if there are no values.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut count = 0usize;
    let sum: f64 = values.into_iter().inspect(|_| count += 1).sum();
    sum / count as f64
}

/// The median of at least one value, which leaves them in another order.
pub fn median(values: &mut [f64]) -> f64 {
    let is_odd = values.len() % 2 == 1;
    let (lower, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if is_odd { middle } else { (lower.iter().copied().fold(f64::MIN, f64::max) + middle) / 2.0 }
}

/// The sample standard deviation, which one value does not have.
pub fn sd(values: &[f64]) -> Option<f64> {
    let centre = mean(values.iter().copied());
    let squares: f64 = values.iter().map(|value| (value - centre).powi(2)).sum();
    (values.len() > 1).then(|| (squares / (values.len() - 1) as f64).sqrt())
}

/// The largest of 0 and `errors`, or NaN if one is NaN. A fold with `f64::max` would drop the NaN, and so pass a check
/// that should fail.
pub fn max_or_nan(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().fold(0.0, |largest, error| if error > largest || error.is_nan() { error } else { largest })
}

/// A sample of independent results. It serialises as `--json` prints it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// How many values there are.
    pub runs: usize,
    pub mean: f64,
    /// The sample standard deviation. One value has none.
    pub sd: Option<f64>,
    /// Half the width of the mean's 95% interval, by Student's t. One value has none.
    pub ci95: Option<f64>,
    pub median: f64,
}

impl Summary {
    /// There must be at least one value.
    pub fn of(values: &[f64]) -> Self {
        let (runs, sd) = (values.len(), sd(values));
        let median = if values.iter().any(|value| value.is_nan()) { f64::NAN } else { median(&mut values.to_vec()) };
        Self { runs, mean: mean(values.iter().copied()), sd, ci95: sd.map(|sd| half_width(sd, runs)), median }
    }

    /// The two ends of the mean's 95% interval.
    pub fn interval(&self) -> Option<[f64; 2]> {
        self.ci95.map(|half| [self.mean - half, self.mean + half])
    }

    /// The ends of [`interval`](Self::interval), which are both the mean if there is none.
    pub fn bounds(&self) -> [f64; 2] {
        self.interval().unwrap_or([self.mean; 2])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_values_have_students_interval_and_one_has_none() {
        // The standard error is 1.
        let two = Summary::of(&[7.0, 5.0]);
        assert_eq!((two.mean, two.median, two.sd), (6.0, 6.0, Some(2f64.sqrt())));
        assert!((two.ci95.unwrap() - 12.7062).abs() < 5e-5, "{two:?}");
        assert_eq!(Summary::of(&[7.0]), Summary { runs: 1, mean: 7.0, sd: None, ci95: None, median: 7.0 });
    }

    #[test]
    fn a_nan_is_never_dropped() {
        assert_eq!([max_or_nan([]), max_or_nan([-1.0, 3.0, 2.0])], [0.0, 3.0]);
        for values in [[f64::NAN, 1.0, 2.0], [1.0, -f64::NAN, 2.0], [1.0, 2.0, f64::NAN]] {
            assert!(max_or_nan(values).is_nan() && Summary::of(&values).median.is_nan(), "{values:?}");
        }
    }
}
