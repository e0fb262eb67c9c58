//! A report in each of its formats. Every one escapes the text that it is given.

mod figure;
mod html;
mod latex;
mod latex_text;
mod markdown;
mod spreadsheet;

use super::scores::ScoreRow;
use super::section::{ReportSection, ReportTable};

const SIGNATURE: &str = "Written by srex report, which replaces this file when run again";
/// A table of many agents is cut into parts of this many characters in a terminal.
const TERMINAL_WIDTH: usize = 120;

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
        let table = section.tables.iter().map(text_table).collect::<Vec<_>>().join("\n");
        section.paragraphs.iter().fold(format!("{}\n{table}", section.title), |text, paragraph| text + paragraph + "\n")
    };
    sections.iter().map(block).collect::<Vec<_>>().join("\n")
}

/// A star stands for bold.
fn text_table(source: &ReportTable) -> String {
    let table = source.formatted(str::to_owned, |cell| format!("*{cell}"));
    let cells = |column: usize| table.rows.iter().chain([&table.header]).map(move |row| row[column].chars().count());
    let widths: Vec<usize> = (0..table.header.len()).map(|column| 2 + cells(column).max().unwrap_or(0)).collect();
    let parts = source.parts(&widths, TERMINAL_WIDTH).into_iter().map(|columns| table.columns(&columns).to_string());
    parts.collect::<Vec<_>>().join("\n")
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
        text: format!("<!-- {SIGNATURE} -->\n{}\n", figure::typeset_titles(&figure.svg)),
    });
    let overview =
        sections.iter().flat_map(|section| &section.tables).find(|table| table.stub.is_some()).map(|table| {
            ReportFile {
                name: "report-table.tex".to_owned(),
                text: format!("% {SIGNATURE}\n{}\n", latex::table(table)),
            }
        });
    documents.chain(overview).chain(figures).collect()
}
