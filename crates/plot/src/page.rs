//! The frame of an HTML page that needs no other file and no network.

use maud::{Markup, html};

/// The `html` element, which follows a doctype. Its icon is empty, so that a browser asks for none.
pub fn html_page(title: &str, style: Markup, body: Markup) -> Markup {
    html! {
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                link rel="icon" href="data:,";
                style { (style) }
            }
            body { (body) }
        }
    }
}
