//! Agents' titles in SVG.

use crate::report::titles::typeset;

const BOTH: &str = r#"<tspan font-size="0.85em" dy="0.25em">e</tspan><tspan font-size="0.85em" dx="-0.55em" dy="-0.7em">MMC</tspan><tspan dy="0.38em">&#8203;</tspan>"#;
const UPPER: &str = r#"<tspan font-size="0.85em" dy="-0.45em">MMC</tspan><tspan dy="0.38em">&#8203;</tspan>"#;

/// Sets the subscripts and superscripts in a figure's text, and leaves its attributes alone.
pub fn typeset_titles(svg: &str) -> String {
    // Text and attributes are escaped, so each piece is some text and then a tag.
    let piece = |piece: &str| {
        let (text, tag) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
        typeset(text, ["_e", "^MMC"], BOTH, UPPER) + tag
    };
    svg.split_inclusive('>').map(piece).collect()
}
