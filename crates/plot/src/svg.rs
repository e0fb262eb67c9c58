//! What charts and pictures share: the outer element and text.

use maud::{Markup, html};

/// Okabe and Ito's colours, which stay apart for colour-blind readers, and three more.
const COLOURS: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#7b3294", "#8c6d31", "#999999"];
pub const INK: &str = "#222";
pub const FONT_SIZE: f64 = 12.0;
/// The width of a figure that fits a phone's screen, or one column of a paper, without shrinking much.
pub const COMPACT_WIDTH: f64 = 380.0;

/// The colour at a place in the palette, which repeats.
pub fn colour(place: usize) -> &'static str {
    COLOURS[place % COLOURS.len()]
}

/// A whole SVG document with its title at the top.
pub fn document(title: &str, width: f64, height: f64, body: Markup) -> String {
    let (width, height) = (width.max(1.2 * text_width(title) + 24.0).ceil(), height.ceil());
    let markup = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height) viewBox={"0 0 " (width) " " (height)}
            role="img" aria-label=(printable(title)) font-family="sans-serif" font-size=(FONT_SIZE) fill=(INK) {
            rect width="100%" height="100%" fill="#fff" {}
            g font-size="14" font-weight="bold" { (text(12.0, 22.0, "start", title)) }
            (body)
        }
    };
    markup.into_string()
}

/// Text whose baseline is at `y`. `anchor` is "start", "middle" or "end".
pub fn text(x: f64, y: f64, anchor: &str, content: &str) -> Markup {
    html! { text x=(pixels(x)) y=(pixels(y)) text-anchor=(anchor) { (printable(content)) } }
}

/// A generous estimate, since the viewer picks the font.
pub fn text_width(content: &str) -> f64 {
    content.chars().map(|letter| if letter < '\u{2e80}' { 0.6 } else { 1.0 }).sum::<f64>() * FONT_SIZE
}

/// The lines of a text in `width` pixels, at a font size of 12. A word is cut only if it fills a line alone.
pub fn wrap(content: &str, width: f64) -> Vec<String> {
    let (mut lines, mut line) = (Vec::new(), String::new());
    for letter in content.chars() {
        line.push(letter);
        if letter != ' ' && text_width(&line) > width && line.len() > letter.len_utf8() {
            let rest = line.split_off(line.rfind(' ').map_or(line.len() - letter.len_utf8(), |space| space + 1));
            lines.push(std::mem::replace(&mut line, rest).trim_end().to_owned());
        }
    }
    lines.push(line);
    lines
}

/// A coordinate, rounded to keep the file small.
pub fn pixels(value: f64) -> f64 {
    (value * 10.0).round() / 10.0
}

/// XML cannot hold control characters, even escaped.
fn printable(content: &str) -> String {
    content.replace(|letter: char| letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}'), " ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn lines_break_at_spaces_where_they_can() {
        // Five letters fit.
        assert_eq!(super::wrap("ab cd éf ghijklm", 37.0), ["ab cd", "éf", "ghijk", "lm"]);
    }
}
