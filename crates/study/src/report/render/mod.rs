//! A report in each of its formats. Every one escapes the text that it is given.

mod html;
mod latex;
mod markdown;
mod spreadsheet;

use super::document::ReportSection;
use super::scores::ScoreRow;

const TITLE: &str = "Atari scores";
const SIGNATURE: &str = "Written by srex report, which replaces this file when run again";

/// A file to write. Its first line is the same in every report, which tells it from a user's file of that name.
pub struct ReportFile {
    pub name: String,
    pub text: String,
}

pub fn text(sections: &[ReportSection]) -> String {
    let block = |section: &ReportSection| {
        let table = section.table.as_ref().map(ToString::to_string).unwrap_or_default();
        section.paragraphs.iter().fold(format!("{}\n{table}", section.title), |text, paragraph| text + paragraph + "\n")
    };
    sections.iter().map(block).collect::<Vec<_>>().join("\n")
}

pub fn outputs(sections: &[ReportSection], rows: &[ScoreRow]) -> Vec<ReportFile> {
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
