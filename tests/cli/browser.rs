//! What Chromium makes of a page, on a phone and on a desktop.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use crate::harness::succeed;

const WIDTHS: [u32; 2] = [390, 1280];

/// Replaces the outer page with what its frames show.
const PROBE: &str = "<script>onload = () => {
    const shown = [...document.querySelectorAll('iframe')].map(({ contentDocument: page, contentWindow: view }) => {
        const all = selector => [...page.querySelectorAll(selector)].filter(it => it.getClientRects().length > 0);
        const size = it => parseFloat(view.getComputedStyle(it).fontSize) * (it.getScreenCTM?.().d || 1);
        const is_cut = it => it.getBoundingClientRect().right > view.innerWidth + 1;
        return {
            width: view.innerWidth,
            text: page.body.innerText,
            figures: all('svg, img').filter(it => it.getBoundingClientRect().height > 100).length,
            outside: page.querySelectorAll(['src', '*|href'].map(name =>
                `[${name}]:not([${name}^='#'], [${name}^='data:'])`).join()).length,
            cut_off: all('td, p, svg, img').filter(is_cut).length,
            smallest_text: Math.min(...all('td, p, text, figcaption').map(size)),
            broken: [...page.images].filter(it => it.naturalWidth == 0).length,
            choices: all('label').map(it => (it.click(), page.body.innerText)),
        };
    });
    const as_escape = mark => '\\\\u00' + mark.charCodeAt(0).toString(16);
    document.write('FOUND', JSON.stringify(shown).replace(/[<>&\\xa0]/g, as_escape), 'FOUND');
}</script>";

#[derive(Debug, Deserialize)]
pub struct ShownPage {
    width: u32,
    pub text: String,
    pub figures: usize,
    /// The references to other files.
    outside: usize,
    /// The cells, paragraphs and figures that reach past the screen's edge.
    cut_off: usize,
    /// In pixels.
    smallest_text: f64,
    /// The pictures that cannot be decoded.
    broken: usize,
    /// The text after a click on each label in turn.
    pub choices: Vec<String>,
}

/// Shows a page with no file beside it, and checks that all of it is on the screen and legible at each width.
pub fn show(page: &Path) -> Vec<ShownPage> {
    let (folder, page) = (tempfile::tempdir().unwrap(), fs::read_to_string(page).unwrap());
    // A headless window cannot be as narrow as a phone, but a frame can.
    let frames = maud::html! {
        meta charset="utf-8";
        @for width in WIDTHS { iframe width=(width) height="800" srcdoc=(page) {} }
    };
    let outer = folder.path().join("frames.html");
    fs::write(&outer, frames.into_string() + PROBE).unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--dump-dom"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--hide-scrollbars"]);
    chromium.arg(format!("--user-data-dir={}", folder.path().join("profile").display()));
    if Path::new("/proc/self").metadata().unwrap().uid() == 0 {
        chromium.arg("--no-sandbox");
    }
    let dumped = succeed(chromium.arg(&outer));
    let shown: Vec<ShownPage> = serde_json::from_str(dumped.split("FOUND").nth(1).unwrap()).unwrap();
    assert_eq!(Vec::from_iter(shown.iter().map(|page| page.width)), WIDTHS);
    for page in &shown {
        assert!(page.outside == 0 && page.cut_off == 0 && page.broken == 0 && page.smallest_text >= 8.0, "{page:?}");
    }
    shown
}
