//! A report in each of its formats. Every one escapes the text that it is given.

mod html;
mod latex;
mod latex_text;
mod markdown;
mod spreadsheet;

use super::document::ReportSection;
use super::scores::ScoreRow;

const SIGNATURE: &str = "Written by srex report, which replaces this file when run again";

/// A file to write.
pub struct ReportFile {
    pub name: String,
    pub text: String,
}

impl ReportFile {
    /// Whether a file that begins with this line is an earlier report's, and not a user's file of the same name.
    pub fn may_replace(&self, first_line: &str) -> bool {
        self.text.lines().next() == Some(first_line) || first_line == spreadsheet::FIRST_COLUMNS
    }
}

pub fn text(sections: &[ReportSection]) -> String {
    let block = |section: &ReportSection| {
        let table = section.table.as_ref().map(ToString::to_string).unwrap_or_default();
        section.paragraphs.iter().fold(format!("{}\n{table}", section.title), |text, paragraph| text + paragraph + "\n")
    };
    sections.iter().map(block).collect::<Vec<_>>().join("\n")
}

pub fn files(sections: &[ReportSection], rows: &[ScoreRow]) -> Vec<ReportFile> {
    let documents = [
        ("html", format!("<!DOCTYPE html><!-- {SIGNATURE} -->\n{}", html::page(sections))),
        ("md", format!("<!-- {SIGNATURE} -->\n{}", markdown::page(sections))),
        ("tex", format!("% {SIGNATURE}\n{}", latex::tables(sections))),
        ("csv", spreadsheet::rows(rows)),
    ];
    let documents =
        documents.into_iter().map(|(extension, text)| ReportFile { name: format!("report.{extension}"), text });
    let figures = sections.iter().flat_map(|section| &section.figures).map(|figure| ReportFile {
        name: format!("{}.svg", figure.name),
        text: format!("<!-- {SIGNATURE} -->\n{}\n", figure.svg),
    });
    documents.chain(figures).collect()
}
