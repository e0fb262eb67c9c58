//! Line charts.

use maud::{Markup, html};

use crate::annotations::annotate;
use crate::axis::{Axis, FittedAxis};
use crate::svg::{self, COMPACT_WIDTH, FONT_SIZE, INK, pixels, text, text_width, wrap};

const TOP: f64 = 40.0;
/// The room to the right of the plotting area.
const MARGIN: f64 = 24.0;
const LEGEND_ROW: f64 = 18.0;
/// The width and the height of a chart among many.
const PANEL: [f64; 2] = [COMPACT_WIDTH / 2.0, 150.0];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Line,
    Dashed,
    /// A line with a dot at each point.
    Dotted,
    /// Rings with no line between them, as for published values.
    Points,
    /// A ring at the last point, and a faint line with dots that leads to it.
    Trail,
    /// A thin grey line of short dashes, as a [`Level`] has. With no points, it gives the levels an entry in the legend.
    Level,
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    /// The legend's entry, which series of one colour share. An empty label has none.
    pub label: String,
    /// A name to write beside its last point.
    pub annotation: String,
    /// `(x, y)`. Points that are not finite are left out.
    pub points: Vec<(f64, f64)>,
    /// `(x, low, high)` of a shaded band, or nothing.
    pub band: Vec<(f64, f64, f64)>,
    pub style: Style,
    /// A place in the palette, to share a colour between series or charts. By default it is the series' own place.
    pub colour: Option<usize>,
}

/// An x, a y, and perhaps the low and the high end of a band around that.
pub type BandedPoint = (f64, f64, Option<[f64; 2]>);

impl Series {
    pub fn through(points: impl Iterator<Item = BandedPoint>) -> Series {
        let (points, band): (_, Vec<_>) = points.map(|(x, y, band)| ((x, y), band.map(|it| (x, it[0], it[1])))).unzip();
        Series { points, band: band.into_iter().flatten().collect(), ..Series::default() }
    }
}

/// A labelled horizontal line for reference.
#[derive(Clone, Debug)]
pub struct Level {
    pub label: String,
    pub y: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
    pub levels: Vec<Level>,
}

/// The plotting area.
struct PlotArea {
    left: f64,
    right: f64,
    bottom: f64,
    x: FittedAxis,
    y: FittedAxis,
}

impl PlotArea {
    fn across(&self, place: f64) -> f64 {
        pixels(self.left + place * (self.right - self.left))
    }

    fn up(&self, place: f64) -> f64 {
        pixels(self.bottom - place * (self.bottom - TOP))
    }

    fn locate(&self, points: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
        points.filter_map(|(x, y)| Some((self.across(self.x.place(x)?), self.up(self.y.place(y)?)))).collect()
    }
}

impl Chart {
    /// A chart with linear axes of these labels.
    pub fn linear(title: &str, axes: [&str; 2], series: Vec<Series>) -> Chart {
        let [x, y] = axes.map(Axis::linear);
        Chart { title: title.to_owned(), x, y, series, levels: Vec::new() }
    }

    /// The chart, 640 pixels wide, with its legend below it.
    pub fn to_svg(&self) -> String {
        self.draw(&self.area(640.0, 320.0, [7.0, 7.0]))
    }

    /// The chart, 380 pixels wide with text of the same size, for a phone or one column of a paper.
    pub fn to_compact_svg(&self) -> String {
        self.draw(&self.area(COMPACT_WIDTH, 240.0, [5.0, 7.0]))
    }

    fn draw(&self, area: &PlotArea) -> String {
        let (legend, height) = legend(self.series.iter().enumerate(), area.right + MARGIN, area.bottom + 46.0);
        svg::document(&self.title, area.right + MARGIN, height, html! { (self.plot(area)) (legend) })
    }

    /// All but the title and the legend.
    fn plot(&self, area: &PlotArea) -> Markup {
        let located = Vec::from_iter(self.series.iter().map(|series| area.locate(series.points.iter().copied())));
        let mut taken = Vec::from_iter(located.iter().flatten().map(|(x, y)| [x - 6.0, y - 6.0, x + 6.0, y + 6.0]));
        let mut names: Vec<(String, (f64, f64))> = Vec::new();
        for (name, &(x, y)) in
            self.series.iter().zip(&located).filter_map(|(it, at)| Some((&it.annotation, at.last()?)))
        {
            // Points that cover each other share their names.
            match names.iter_mut().find(|(_, at)| (at.0 - x).powi(2) + (at.1 - y).powi(2) < 9.0) {
                _ if name.is_empty() => {}
                Some((shared, _)) => *shared += &format!("; {name}"),
                None => names.push((name.clone(), (x, y))),
            }
        }
        html! {
            (self.axes(area))
            @for (index, series) in self.series.iter().enumerate() { (band(series, colour(series, index), area)) }
            (self.level_lines(area, &located))
            @for (index, (series, points)) in self.series.iter().zip(&located).enumerate() {
                (curve(points, series.style, colour(series, index)))
            }
            @for (name, at) in names {
                (annotate(&name, at, [area.left, TOP, area.right + MARGIN, area.bottom + 8.0], &mut taken))
            }
        }
    }

    /// The levels have their labels at the end where the `curves` are further from them. Those of levels that are near
    /// each other stand side by side.
    fn level_lines(&self, area: &PlotArea, curves: &[Vec<(f64, f64)>]) -> Markup {
        let levels =
            Vec::from_iter(self.levels.iter().filter_map(|it| Some((&it.label, area.up(area.y.place(it.y)?)))));
        let [first, last] = [<[_]>::first, <[_]>::last].map(|end| {
            let ends = curves.iter().filter_map(|curve| end(curve));
            ends.flat_map(|end| levels.iter().map(|level| (level.1 - end.1).abs())).fold(f64::MAX, f64::min)
        });
        let (edge, inwards, anchor) = if first > last { (area.left, 1.0, "start") } else { (area.right, -1.0, "end") };
        let (mut placed, mut lines) = (Vec::<(f64, f64)>::new(), Vec::new());
        for (label, y) in levels {
            let near = placed.iter().filter(|(other, _)| (other - y).abs() < FONT_SIZE);
            let indent = near.map(|(_, taken)| taken + 8.0).fold(4.0, f64::max);
            placed.push((y, indent + text_width(label)));
            lines.push(html! {
                (curve(&[(area.left, y), (area.right, y)], Style::Level, ""))
                g fill="#555" { (text(edge + inwards * indent, y - 4.0, anchor, label)) }
            });
        }
        html! { @for line in lines { (line) } }
    }

    fn area(&self, width: f64, bottom: f64, [parts_across, parts_up]: [f64; 2]) -> PlotArea {
        // Names beside the points need more room.
        let bottom = bottom + if self.series.iter().all(|series| series.annotation.is_empty()) { 0.0 } else { 160.0 };
        let edges =
            self.series.iter().flat_map(|series| &series.band).flat_map(|&(x, low, high)| [(x, low), (x, high)]);
        let points = self.series.iter().flat_map(|series| series.points.iter().copied()).chain(edges);
        let x = FittedAxis::fit(&self.x, points.clone().map(|(x, _)| x), parts_across);
        let y =
            FittedAxis::fit(&self.y, points.map(|(_, y)| y).chain(self.levels.iter().map(|level| level.y)), parts_up);
        let widest = y.ticks.iter().map(|(_, label)| text_width(label)).fold(24.0, f64::max);
        let label = if self.y.label.is_empty() { 10.0 } else { 36.0 };
        PlotArea { left: pixels(label + widest), right: width - MARGIN, bottom, x, y }
    }

    fn axes(&self, area: &PlotArea) -> Markup {
        html! {
            @for (place, label) in &area.x.ticks {
                @let x = area.across(*place);
                line x1=(x) x2=(x) y1=(TOP) y2=(area.bottom) stroke="#e8e8e8" {}
                (text(x, area.bottom + 16.0, "middle", label))
            }
            @for (place, label) in &area.y.ticks {
                @let y = area.up(*place);
                line x1=(area.left) x2=(area.right) y1=(y) y2=(y) stroke="#e8e8e8" {}
                (text(area.left - 6.0, y + 4.0, "end", label))
            }
            path d={"M" (area.left) " " (TOP) "V" (area.bottom) "H" (area.right)} fill="none" stroke=(INK) {}
            (text(area.across(0.5), area.bottom + 35.0, "middle", &self.x.label))
            g transform="rotate(-90)" { (text(-area.up(0.5), 20.0, "middle", &self.y.label)) }
        }
    }
}

/// Small charts in rows of `columns`, each under its own title, above one legend. Two columns make a compact figure.
pub fn charts_svg(title: &str, charts: &[Chart], columns: usize) -> String {
    let [width, height] = PANEL;
    let (all_across, bottom) = (width * columns as f64, 24.0 + height * charts.len().div_ceil(columns) as f64);
    let (legend, all_down) =
        legend(charts.iter().flat_map(|chart| chart.series.iter().enumerate()), all_across, bottom + 16.0);
    let body = html! {
        @for (index, chart) in charts.iter().enumerate() {
            @let area = chart.area(width, height - 12.0, [3.0, 4.0]);
            g transform={"translate(" (width * (index % columns) as f64) " " (24.0 + height * (index / columns) as f64) ")"} {
                g font-weight="bold" { (text(area.across(0.5), TOP - 10.0, "middle", &chart.title)) }
                (chart.plot(&area))
            }
        }
        (legend)
    };
    svg::document(title, all_across, all_down, body)
}

/// The legend of these series in wrapped rows below `top`, and the height that the figure then needs.
fn legend<'a>(series: impl Iterator<Item = (usize, &'a Series)>, width: f64, top: f64) -> (Markup, f64) {
    let left = 12.0;
    let (mut x, mut y, mut entries) = (left, top + 10.0, Vec::new());
    let mut seen = std::collections::HashSet::new();
    let labelled = series.filter(|(_, series)| !series.label.is_empty());
    for (index, series) in labelled.filter(|&(index, series)| seen.insert((&series.label, colour(series, index)))) {
        let length = 30.0 + text_width(&series.label);
        if x > left && x + length > width {
            (x, y) = (left, y + LEGEND_ROW);
        }
        let sample = [(x, y - 4.0), (x + 22.0, y - 4.0)];
        let sample = if series.style == Style::Points { &sample[1..] } else { &sample[..] };
        entries.push(curve(sample, series.style, colour(series, index)));
        y -= LEGEND_ROW;
        for line in wrap(&series.label, width - left - 30.0) {
            y += LEGEND_ROW;
            entries.push(text(x + 30.0, y, "start", &line));
        }
        x = pixels(x + length + 14.0);
    }
    let height = if entries.is_empty() { top } else { y + 12.0 };
    (html! { @for entry in entries { (entry) } }, height)
}

fn colour(series: &Series, index: usize) -> &'static str {
    svg::colour(series.colour.unwrap_or(index))
}

fn coordinates(points: &[(f64, f64)]) -> String {
    points.iter().map(|(x, y)| format!("{},{}", pixels(*x), pixels(*y))).collect::<Vec<_>>().join(" ")
}

fn band(series: &Series, colour: &str, area: &PlotArea) -> Markup {
    let upper = series.band.iter().map(|&(x, _, high)| (x, high));
    let outline = area.locate(upper.chain(series.band.iter().rev().map(|&(x, low, _)| (x, low))));
    html! { @if !outline.is_empty() { polygon points=(coordinates(&outline)) fill=(colour) fill-opacity="0.18" {} } }
}

fn curve(points: &[(f64, f64)], style: Style, colour: &str) -> Markup {
    html! {
        @if style == Style::Points {
            @for (x, y) in points { circle cx=(x) cy=(y) r="4" fill="#fff" stroke=(colour) stroke-width="2" {} }
        } @else if style == Style::Level {
            polyline points=(coordinates(points)) fill="none" stroke="#666" stroke-dasharray="2 3" {}
        } @else if let (Style::Trail, Some(last)) = (style, points.last()) {
            g opacity="0.5" { (curve(points, Style::Dotted, colour)) }
            (curve(&[*last], Style::Points, colour))
        } @else {
            polyline points=(coordinates(points)) fill="none" stroke=(colour) stroke-width="1.8" stroke-linejoin="round"
                stroke-dasharray=[(style == Style::Dashed).then_some("6 4")] {}
            @if style == Style::Dotted || points.len() == 1 {
                @for (x, y) in points { circle cx=(x) cy=(y) r="2.8" fill=(colour) {} }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_land_on_the_axes_and_those_that_cannot_are_left_out() {
        let points = vec![(0.0, 1.0), (2.0, f64::NAN), (3.0, 0.0), (5.0, 10.0), (10.0, 100.0)];
        let series = vec![Series { points, ..Series::default() }];
        let svg = Chart { y: Axis::log("time"), series, ..Chart::default() }.to_svg();
        assert!(svg.contains(r#"points="60,320 338,180 616,40""#), "{svg}");
    }

    #[test]
    fn points_that_cover_each_other_share_one_annotation() {
        let ring =
            |(name, y): (&str, f64)| Series { annotation: name.into(), points: vec![(1.0, y)], ..Series::default() };
        let svg =
            Chart::linear("", ["", ""], [("a", 0.0), ("", 1.0), ("<b>", 2.0), ("c", 1000.0)].map(ring).into()).to_svg();
        assert!(svg.contains(">a; &lt;b&gt;<") && svg.contains(">c<"), "{svg}");
    }

    #[test]
    fn the_labels_of_levels_that_are_near_stand_side_by_side() {
        let levels = [("ab", 99.0), ("c", 100.0), ("d", 0.0)].map(|(label, y)| Level { label: label.into(), y }).into();
        let svg = Chart { levels, ..Chart::default() }.to_svg();
        let ends = ["ab", "c", "d"]
            .map(|label| svg.split_once(&format!(">{label}<")).unwrap().0.rsplit(" x=").next().unwrap());
        assert_eq!(ends.map(|text| text.split('"').nth(1).unwrap()), ["612", "589.6", "612"]);
    }

    #[test]
    fn text_stays_text() {
        let text = "<script>\"a\" & b\u{1}";
        let series = vec![Series { label: text.into(), ..Series::default() }];
        let levels = vec![Level { label: text.into(), y: 1.0 }];
        let svg = Chart { title: text.into(), x: Axis::linear(text), y: Axis::log(text), series, levels }.to_svg();
        assert_eq!(svg.matches("&lt;script&gt;&quot;a&quot; &amp; b ").count(), 6, "{svg}");
        assert!(!svg.contains("<script") && !svg.contains('\u{1}') && !svg.contains("NaN"));
    }
}
