//! 95% confidence intervals.

/// The 97.5th percentile of the standard normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// Half the width of the 95% interval of a mean of `count` values whose sample standard deviation is `sd`, by
/// Student's t. `count` must be at least 2.
pub fn half_width(sd: f64, count: usize) -> f64 {
    assert!(count > 1, "an interval needs two values");
    distrs::StudentsT::ppf(0.975, (count - 1) as f64) * sd / (count as f64).sqrt()
}

/// Wilson's 95% interval for a `share` of successes in `count` trials. It stays between 0 and 1.
pub fn wilson_interval(share: f64, count: usize) -> [f64; 2] {
    let weight = Z * Z / count as f64;
    let (centre, reach) = (share + weight / 2.0, (weight * share * (1.0 - share) + weight * weight / 4.0).sqrt());
    [centre - reach, centre + reach].map(|end| end / (1.0 + weight))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_those_of_the_tables() {
        let table = [(1, 12.7062), (2, 4.3027), (3, 3.1824), (4, 2.7764), (9, 2.2622), (30, 2.0423), (1000, 1.9623)];
        for (freedom, tabulated) in table.into_iter().chain([(999_999, Z)]) {
            let percentile = half_width(((freedom + 1) as f64).sqrt(), freedom + 1);
            assert!((percentile - tabulated).abs() < 5e-5, "{freedom}: {percentile}");
        }
    }

    #[test]
    fn a_share_of_nothing_still_has_an_interval() {
        let [low, high] = wilson_interval(0.0, 10);
        assert!(low.abs() < 1e-15 && (high - 0.2775).abs() < 5e-5, "{low} {high}");
    }
}
