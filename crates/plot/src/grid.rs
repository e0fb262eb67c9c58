//! Pictures of grids: values as colours and policies as arrows, in panels side by side.

use std::collections::BTreeMap;

use maud::{Markup, html};

use crate::axis::brief;
use crate::svg::{self, INK, pixels, text, text_width};

const WALL: &str = "#555";
/// Shades on each side of zero.
const SHADES: f64 = 32.0;
const GAP: f64 = 16.0;
/// A row of panels ends before it passes this width.
const ROW_WIDTH: f64 = 900.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Marker {
    Up,
    Right,
    Down,
    Left,
    Dot,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell {
    Wall,
    /// Red if the value is positive and blue if it is negative, deepest at the panel's largest size.
    Free {
        value: f64,
        mark: Option<Marker>,
    },
}

#[derive(Clone, Debug)]
pub struct Panel {
    pub title: String,
    pub cols: usize,
    /// Row by row.
    pub cells: Vec<Cell>,
}

/// Panels in wrapped rows, each with its own colour scale. Below them, `legend` says what each kind of cell means.
pub fn panels_svg(title: &str, panels: &[Panel], legend: &[(Cell, &str)]) -> String {
    let (width, height) = panels.iter().map(Panel::size).fold((1.0f64, 0.0f64), |a, b| (a.0.max(b.0), a.1.max(b.1)));
    let (width, height) = (width.ceil() + GAP, height.ceil() + GAP);
    let across = ((ROW_WIDTH / width) as usize).min(panels.len()).max(1);
    let (mut right, bottom) = (8.0 + across as f64 * width, 32.0 + panels.len().div_ceil(across) as f64 * height);
    let (mut x, mut y, mut entries) = (12.0, bottom - GAP, Vec::new());
    for &(cell, meaning) in legend {
        let length = 21.0 + text_width(meaning);
        if x > 12.0 && x + length > right {
            (x, y) = (12.0, y + 20.0);
        }
        let sample = Panel { title: String::new(), cols: 1, cells: vec![cell] };
        entries.push(html! {
            g transform={"translate(" (pixels(x)) " " (y) ")"} {
                (sample.cells_drawn(0.0))
                rect width="15" height="15" fill="none" stroke="#999" {}
                (text(21.0, 12.0, "start", meaning))
            }
        });
        (right, x) = (right.max(x + length), x + length + 8.0);
    }
    let body = html! {
        @for entry in entries { (entry) }
        @for (index, panel) in panels.iter().enumerate() {
            @let (x, y) = (12.0 + (index % across) as f64 * width, 36.0 + (index / across) as f64 * height);
            g transform={"translate(" (x) " " (y) ")"} { (panel.draw()) }
        }
    };
    svg::document(title, right, if legend.is_empty() { bottom } else { y + 26.0 }, body)
}

impl Panel {
    fn rows(&self) -> usize {
        self.cells.len().div_ceil(self.cols)
    }

    /// A cell's side in pixels. Large grids are drawn small, and can be zoomed.
    fn side(&self) -> f64 {
        (420.0 / self.rows().max(self.cols) as f64).min(15.0)
    }

    fn size(&self) -> (f64, f64) {
        let width = (self.cols as f64 * self.side()).max(text_width(&self.title)).max(150.0);
        (width, self.rows() as f64 * self.side() + 38.0)
    }

    /// The least and the greatest value, 0 included.
    fn extremes(&self) -> (f64, f64) {
        self.cells.iter().fold((0.0, 0.0), |(low, high), cell| match cell {
            Cell::Free { value, .. } if value.is_finite() => (value.min(low), value.max(high)),
            _ => (low, high),
        })
    }

    fn draw(&self) -> Markup {
        let (low, high) = self.extremes();
        let largest = high.max(-low);
        let key = pixels(24.0 + self.rows() as f64 * self.side());
        html! {
            (text(0.0, 12.0, "start", &self.title))
            g transform="translate(0 18)" { (self.cells_drawn(largest)) }
            @if largest > 0.0 {
                @for (x, value) in [(0.0, low), (80.0, high)] {
                    rect x=(x) y=(key) width="10" height="10" fill=(colour(shade(value, largest))) stroke="#999" {}
                    (text(x + 14.0, key + 9.0, "start", &brief(value, 2)))
                }
            }
        }
    }

    /// The cells, with the deepest shade for values as large as `largest`.
    fn cells_drawn(&self, largest: f64) -> Markup {
        html! {
            g transform={"scale(" (self.side()) ")"} {
                g shape-rendering="crispEdges" {
                    rect width=(self.cols) height=(self.rows()) fill=(WALL) {}
                    @for (shade, path) in self.areas(largest) { path d=(path) fill=(colour(shade)) {} }
                }
                path d=(self.marks()) fill=(INK) {}
            }
        }
    }

    /// One path per shade, made of runs of cells, so that a large grid stays a small file.
    fn areas(&self, largest: f64) -> BTreeMap<i8, String> {
        let shade_of = |cell: &Cell| match cell {
            Cell::Wall => None,
            Cell::Free { value, .. } => Some(shade(*value, largest)),
        };
        let mut paths = BTreeMap::<i8, String>::new();
        for (y, row) in self.cells.chunks(self.cols).enumerate() {
            let mut x = 0;
            for run in row.chunk_by(|a, b| shade_of(a) == shade_of(b)) {
                if let Some(shade) = shade_of(&run[0]) {
                    *paths.entry(shade).or_default() += &format!("M{x} {y}h{0}v1h-{0}z", run.len());
                }
                x += run.len();
            }
        }
        paths
    }

    fn marks(&self) -> String {
        let shape = |(index, cell): (usize, &Cell)| {
            let Cell::Free { mark: Some(mark), .. } = cell else { return None };
            let (x, y) = (index % self.cols, index / self.cols);
            Some(match mark {
                Marker::Up => format!("M{x}.5 {y}.2l.2.6h-.4z"),
                Marker::Right => format!("M{x}.8 {y}.5l-.6.2v-.4z"),
                Marker::Down => format!("M{x}.5 {y}.8l.2-.6h-.4z"),
                Marker::Left => format!("M{x}.2 {y}.5l.6.2v-.4z"),
                Marker::Dot => format!("M{x}.2 {y}.5a.3.3 0 0 0 .6 0a.3.3 0 0 0-.6 0z"),
            })
        };
        self.cells.iter().enumerate().filter_map(shape).collect()
    }
}

/// From −`SHADES` to `SHADES`; 0 for a value that is not a number.
fn shade(value: f64, largest: f64) -> i8 {
    (value / largest * SHADES).round().clamp(-SHADES, SHADES) as i8
}

fn colour(shade: i8) -> String {
    let deepest = if shade < 0 { [58.0, 130.0, 200.0] } else { [222.0, 78.0, 58.0] };
    let [red, green, blue] = deepest.map(|full| (250.0 + (full - 250.0) * f64::from(shade.abs()) / SHADES) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_of_one_shade_share_a_shape_and_marks_sit_in_their_cells() {
        let free = |value, mark| Cell::Free { value, mark };
        let cells = vec![Cell::Wall, free(2.0, None), free(2.0, None), free(-2.0, Some(Marker::Up))];
        let svg = panels_svg("a < b", &[Panel { title: "<e>".into(), cols: 3, cells }], &[(Cell::Wall, "<wall>")]);
        let parts = [r##"d="M1 0h2v1h-2z" fill="#de4e3a""##, r##"d="M0 1h1v1h-1z" fill="#3a82c8""##, "M0.5 1.2l"];
        for part in parts.into_iter().chain(["a &lt; b", "&lt;e&gt;", "&lt;wall&gt;"]) {
            assert!(svg.contains(part), "{part} is not in {svg}");
        }
    }
}
