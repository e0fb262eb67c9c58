//! Estimates with their intervals, as rliable draws them: a panel for each metric, and a row for each agent.

use maud::{Markup, html};

use crate::axis::{Axis, FittedAxis};
use crate::svg::{self, COMPACT_WIDTH, INK, pixels, text, text_width, wrap};

const TOP: f64 = 36.0;
const LINE: f64 = 14.0;
/// The width of a panel that stands beside others.
const PANEL: f64 = 170.0;
const GAP: f64 = 32.0;

/// One metric.
pub struct IntervalPanel {
    pub title: String,
    /// For each row, its value and that value's interval, as far as it has them.
    pub values: Vec<Option<(f64, Option<[f64; 2]>)>>,
}

pub struct IntervalPlot {
    pub title: String,
    /// Each row's label, and its place in the palette of charts.
    pub rows: Vec<(String, usize)>,
    pub panels: Vec<IntervalPanel>,
}

impl IntervalPlot {
    /// The panels side by side.
    pub fn to_svg(&self) -> String {
        self.draw(self.panels.len(), self.label_width(220.0), PANEL)
    }

    /// The panels one above the other, as wide as a compact chart.
    pub fn to_compact_svg(&self) -> String {
        let labels = self.label_width(140.0);
        self.draw(1, labels, COMPACT_WIDTH - labels - 24.0 - GAP)
    }

    fn label_width(&self, most: f64) -> f64 {
        self.rows.iter().map(|(label, _)| text_width(label)).fold(0.0, f64::max).min(most)
    }

    fn draw(&self, columns: usize, labels: f64, width: f64) -> String {
        let lines = Vec::from_iter(self.rows.iter().map(|(label, _)| wrap(label, labels)));
        // The middle of each row, below the panel's title.
        let (mut bottom, mut middles) = (22.0, Vec::new());
        for height in lines.iter().map(|lines| LINE * lines.len() as f64 + 8.0) {
            middles.push(bottom + height / 2.0);
            bottom += height;
        }
        let (left, height) = (labels + 24.0, bottom + 30.0);
        let body = html! {
            @for (index, panels) in self.panels.chunks(columns.max(1)).enumerate() {
                g transform={"translate(0 " (TOP + height * index as f64) ")"} {
                    @for (lines, middle) in lines.iter().zip(&middles) {
                        @for (at, line) in lines.iter().enumerate() {
                            (text(left - 12.0, middle + 11.0 + LINE * (at as f64 - lines.len() as f64 / 2.0), "end", line))
                        }
                    }
                    @for (column, panel) in panels.iter().enumerate() {
                        (self.panel(panel, [left + (width + GAP) * column as f64, width, bottom], &middles))
                    }
                }
            }
        };
        let all = TOP + height * self.panels.len().div_ceil(columns.max(1)) as f64;
        svg::document(&self.title, left + (width + GAP) * columns as f64, all, body)
    }

    fn panel(&self, panel: &IntervalPanel, [left, width, bottom]: [f64; 3], middles: &[f64]) -> Markup {
        let ends = panel.values.iter().flatten().flat_map(|(value, interval)| interval.iter().flatten().chain([value]));
        let axis = FittedAxis::fit(&Axis::default(), ends.copied(), 3.5);
        let across = |place: f64| pixels(left + place * width);
        let at = |value: f64| axis.place(value).map(across);
        html! {
            g font-weight="bold" { (text(across(0.5), 14.0, "middle", &panel.title)) }
            @for (place, label) in &axis.ticks {
                path d={"M" (across(*place)) " 22V" (bottom)} stroke="#e8e8e8" {}
                (text(across(*place), bottom + 16.0, "middle", label))
            }
            path d={"M" (across(0.0)) " " (bottom) "H" (across(1.0))} stroke=(INK) {}
            @for ((value, (_, place)), middle) in panel.values.iter().zip(&self.rows).zip(middles) {
                @let colour = svg::colour(*place);
                @match value.map(|(value, interval)| (at(value), interval.map(|ends| ends.map(at)))) {
                    Some((Some(x), Some([Some(low), Some(high)]))) => {
                        rect x=(low) y=(middle - 7.0) width=(pixels(high - low)) height="14" fill=(colour) fill-opacity="0.6" {}
                        path d={"M" (x) " " (middle - 7.0) "v14"} stroke=(INK) stroke-width="2" {}
                    }
                    Some((Some(x), _)) => circle cx=(x) cy=(middle) r="4" fill=(colour) {},
                    _ => {}
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_a_bar_with_its_value_and_a_value_alone_is_a_dot() {
        let values = vec![Some((1.5, Some([1.0, 2.0]))), None, Some((0.0, None))];
        let rows = ["<a>", "b", "c"].map(|label| (label.to_owned(), 0)).into();
        let svg =
            IntervalPlot { title: String::new(), rows, panels: vec![IntervalPanel { title: "IQM".into(), values }] };
        // The axis goes from 0 to 2, over 170 pixels from 45.6 on.
        for part in ["&lt;a&gt;", r#"<rect x="130.6" y="26" width="85""#, "M173.1 26v14", r#"cx="45.6" cy="77""#] {
            assert!(svg.to_svg().contains(part), "{part} is not in {}", svg.to_svg());
        }
    }
}
