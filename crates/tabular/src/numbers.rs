//! Numbers written for people to read.

use srex_stats::Summary;

/// A number for reading: whole and in groups from 1000, to four digits below that, and as a power of ten at the ends.
pub fn number(value: f64) -> String {
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 1e3..1e9 => {
            let digits = format!("{size:.0}");
            let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            format!("{}{}", if value < 0.0 { "-" } else { "" }, groups.join(","))
        }
        size @ 1e-3..1e3 => format!("{value:.*}", (3.0 - size.log10().floor()).min(4.0) as usize),
        _ => format!("{value:.2e}"),
    }
}

/// A mean with its 95% interval, if it has one.
pub fn interval(summary: &Summary) -> String {
    let margin = summary.ci95.map(|half| format!(" ± {}", number(half)));
    number(summary.mean) + &margin.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_size() {
        let written = [0.0, 3e-5, 0.0071, 0.95, 208.372, -23_120.6, 3_051_459.0, 2.1e9].map(number);
        assert_eq!(written, ["0", "3.00e-5", "0.0071", "0.9500", "208.4", "-23,121", "3,051,459", "2.10e9"]);
    }
}
