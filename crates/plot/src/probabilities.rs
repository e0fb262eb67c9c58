//! Probabilities with their intervals, one above the other.

use maud::html;

use crate::svg::{self, COMPACT_WIDTH, INK, pixels, text, wrap};

const LEFT: f64 = 24.0;
const RIGHT: f64 = COMPACT_WIDTH - 24.0;
const LINE: f64 = 16.0;

#[derive(Clone, Debug)]
pub struct Probability {
    pub label: String,
    pub value: f64,
    pub interval: Option<[f64; 2]>,
    /// A place in the palette of charts.
    pub colour: usize,
}

/// Each probability under its label, on a scale from 0 to 1 with a tick at even odds. It is as wide as a compact chart.
pub fn probabilities_svg(title: &str, probabilities: &[Probability]) -> String {
    let across = |value: f64| pixels(LEFT + value * (RIGHT - LEFT));
    let (mut y, mut rows) = (30.0, Vec::new());
    for Probability { label, value, interval, colour } in probabilities {
        for line in wrap(label, RIGHT - LEFT) {
            y += LINE;
            rows.push(text(LEFT, y, "start", &line));
        }
        let (top, colour) = (y + 6.0, svg::colour(*colour));
        rows.push(html! {
            rect x=(LEFT) y=(top) width=(RIGHT - LEFT) height="14" fill="#f0f0f0" {}
            @if let Some([low, high]) = interval.map(|ends| ends.map(across)) {
                rect x=(low) y=(top) width=(pixels(high - low)) height="14" fill=(colour) fill-opacity="0.35" {}
            }
            path d={"M" (across(0.5)) " " (top) "v14"} stroke="#666" stroke-dasharray="2 2" {}
            circle cx=(across(*value)) cy=(top + 7.0) r="4" fill=(colour) {}
        });
        y += 24.0;
    }
    let body = html! {
        @for row in rows { (row) }
        path d={"M" (LEFT) " " (y + 4.0) "H" (RIGHT)} stroke=(INK) {}
        @for tick in [0.0, 0.25, 0.5, 0.75, 1.0] {
            path d={"M" (across(tick)) " " (y + 4.0) "v4"} stroke=(INK) {}
            (text(across(tick), y + 21.0, "middle", &tick.to_string()))
        }
    };
    svg::document(title, COMPACT_WIDTH, y + 30.0, body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_probability_lands_on_the_scale() {
        let row = Probability { label: "a > b".into(), value: 0.75, interval: Some([0.5, 1.0]), colour: 0 };
        let svg = probabilities_svg("", &[row]);
        for part in ["a &gt; b", r#"<rect x="190" y="52" width="166""#, r#"cx="273""#] {
            assert!(svg.contains(part), "{part} is not in {svg}");
        }
    }
}
