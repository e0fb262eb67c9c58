//! 95% confidence intervals.

use std::f64::consts::FRAC_PI_2;

/// The 97.5th percentile of the standard normal distribution.
const Z: f64 = 1.959_963_984_540_054;

/// Half the width of the 95% interval of a mean of `count` values whose sample standard deviation is `sd`, by
/// Student's t. `count` must be at least 2.
pub fn half_width(sd: f64, count: usize) -> f64 {
    t_percentile(count - 1) * sd / (count as f64).sqrt()
}

/// Wilson's 95% interval for a `share` of successes in `count` trials. It stays between 0 and 1.
pub fn wilson_interval(share: f64, count: usize) -> [f64; 2] {
    let weight = Z * Z / count as f64;
    let (centre, reach) = (share + weight / 2.0, (weight * share * (1.0 - share) + weight * weight / 4.0).sqrt());
    [centre - reach, centre + reach].map(|end| end / (1.0 + weight))
}

/// The 97.5th percentile of Student's t with this many degrees of freedom, found by bisection.
fn t_percentile(freedom: usize) -> f64 {
    assert!(freedom > 0, "an interval needs two values");
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..60 {
        let angle = (low + high) / 2.0;
        *(if central_probability(angle, freedom) < 0.95 { &mut low } else { &mut high }) = angle;
    }
    (freedom as f64).sqrt() * low.tan()
}

/// P(|T| < √ν · tan θ) for ν degrees of freedom. For a whole ν it is a finite sum of powers of cos θ, the odd ones
/// if ν is odd and the even ones if it is even.
fn central_probability(angle: f64, freedom: usize) -> f64 {
    let ((sin, cos), odd) = (angle.sin_cos(), freedom % 2 == 1);
    let (mut term, mut sum) = (if odd { cos } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom - 1).step_by(2) {
        sum += term;
        term *= cos * cos * (power + 1) as f64 / (power + 2) as f64;
        if term < f64::MIN_POSITIVE {
            break;
        }
    }
    if odd { (angle + sin * sum) / FRAC_PI_2 } else { sin * sum }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_those_of_the_tables() {
        let table = [(1, 12.7062), (2, 4.3027), (3, 3.1824), (4, 2.7764), (9, 2.2622), (30, 2.0423), (1000, 1.9623)];
        for (freedom, tabulated) in table.into_iter().chain([(999_999, Z)]) {
            assert!((t_percentile(freedom) - tabulated).abs() < 5e-5, "{freedom}: {}", t_percentile(freedom));
        }
    }

    #[test]
    fn a_share_of_nothing_still_has_an_interval() {
        let [low, high] = wilson_interval(0.0, 10);
        assert!(low.abs() < 1e-15 && (high - 0.2775).abs() < 5e-5, "{low} {high}");
    }
}
