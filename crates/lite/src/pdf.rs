//! Figures as PDF files, for papers.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use svg2pdf::usvg::{self, fontdb};

/// The one font is built in and embedded, so a figure looks the same wherever it is made or shown.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    for face in [dejavu::sans::regular(), dejavu::sans::bold()] {
        fonts.load_font_source(fontdb::Source::Binary(Arc::new(face)));
    }
    fonts.set_sans_serif_family("DejaVu Sans");
    Arc::new(fonts)
});

pub fn from_svg(svg: &str) -> Result<Vec<u8>> {
    let tree = usvg::Tree::from_str(svg, &usvg::Options { fontdb: Arc::clone(&FONTS), ..usvg::Options::default() })?;
    svg2pdf::to_pdf(&tree, Default::default(), svg2pdf::PageOptions { dpi: 96.0 }).map_err(|error| anyhow!("{error}"))
}

/// Whether a PDF file is a converted figure, and no work of a user's.
pub fn is_converted(pdf: &[u8]) -> bool {
    const MARK: &[u8] = b"/Producer (svg2pdf)";
    pdf.windows(MARK.len()).any(|bytes| bytes == MARK)
}
