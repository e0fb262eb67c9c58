//! Names beside the points of a chart.

use maud::{Markup, html};

use crate::svg::{FONT_SIZE, pixels, text, text_width};

/// The left, top, right and bottom of a box, in pixels.
pub type Bounds = [f64; 4];

fn overlap(a: Bounds, b: Bounds) -> f64 {
    (a[2].min(b[2]) - a[0].max(b[0])).max(0.0) * (a[3].min(b[3]) - a[1].max(b[1])).max(0.0)
}

/// Writes a name near a point, where it stays in the `area` and covers the least of what is `taken`, with a line that
/// leads to it. Its own box is then taken too.
pub fn annotate(name: &str, (x, y): (f64, f64), area: Bounds, taken: &mut Vec<Bounds>) -> Markup {
    let (width, height) = (text_width(name), FONT_SIZE + 2.0);
    let place = |index: u32| {
        let (reach, (sin, cos)) = (f64::from(12 + index / 12 * 10), f64::from(index * 30).to_radians().sin_cos());
        // The share of the name's width that lies to the left of the line's end.
        let before = (1.0 - (2.0 * cos).round().clamp(-1.0, 1.0)) / 2.0;
        let anchor = ["start", "middle", "end"][(2.0 * before) as usize];
        let (left, top) = (x + reach * cos - before * width, y - (reach + 5.0) * sin - height / 2.0);
        let own = [left, top, left + width, top + height];
        let hidden = width * height - overlap(own, area) + taken.iter().map(|it| overlap(own, *it)).sum::<f64>();
        let [from, to] = [5.0, reach - 2.0].map(|far| format!("{} {}", pixels(x + far * cos), pixels(y - far * sin)));
        let markup = html! {
            rect x=(pixels(left)) y=(pixels(top + 2.0)) width=(pixels(width)) height="10" fill="#fff" opacity="0.9" {}
            path d={"M" (from) "L" (to)} stroke="#777" {}
            (text(left + before * width, top + FONT_SIZE - 1.0, anchor, name))
        };
        ((hidden + reach) as u64, own, markup)
    };
    let (_, own, markup) = (0..84).map(place).min_by_key(|(cost, ..)| *cost).expect("there are places");
    taken.push(own);
    markup
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_of_crowded_points_stay_apart_and_inside() {
        let (area, mut taken) = ([0.0, 0.0, 300.0, 200.0], Vec::new());
        for y in [200.0, 199.0, 195.0, 190.0, 188.0] {
            annotate("Rainbow", (290.0, y), area, &mut taken);
        }
        for (index, &own) in taken.iter().enumerate() {
            assert!(overlap(own, area) > 0.95 * overlap(own, own), "{own:?}");
            assert!(taken[..index].iter().all(|&other| overlap(own, other) < 0.05 * overlap(own, own)), "{taken:?}");
        }
    }
}
