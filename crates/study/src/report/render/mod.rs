//! A report in each of its formats. Every one escapes the text that it is given.

mod figure;
mod html;
mod latex;
mod latex_text;
mod markdown;
mod spreadsheet;

use super::scores::ScoreRow;
use super::section::{Layout, ReportSection, ReportTable};

const SIGNATURE: &str = "Written by srex report, which replaces this file when run again";
/// A table of many agents is cut into parts of this many characters in a terminal.
const TERMINAL_WIDTH: usize = 120;

/// A file to write. Its first line is the same in every report, which tells it from a user's file of the same name.
pub struct ReportFile {
    pub name: String,
    pub text: String,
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
    let width = |column: usize| table.width(column) + 2;
    let repeated = if source.layout == Layout::Plain { table.header.len() } else { source.labels() };
    let mut parts = vec![Vec::from_iter(0..repeated)];
    for column in repeated..table.header.len() {
        let fits = |part: &[usize]| part.iter().chain([&column]).map(|&it| width(it)).sum::<usize>() <= TERMINAL_WIDTH;
        match parts.last_mut().filter(|part| part.len() == repeated || fits(part)) {
            Some(part) => part.push(column),
            None => parts.push((0..repeated).chain([column]).collect()),
        }
    }
    Vec::from_iter(parts.iter().map(|columns| table.columns(columns).to_string())).join("\n")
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
    let alone = sections.iter().filter_map(|section| {
        Some(ReportFile {
            name: section.file?.to_owned(),
            text: format!("% {SIGNATURE}\n{}\n", latex::body(section, true)),
        })
    });
    documents.chain(alone).chain(figures).collect()
}
