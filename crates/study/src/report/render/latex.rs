//! Tables to `\input` in a paper. They need no package.

use srex_plot::Table;

use super::latex_text::escape;
use crate::report::document::ReportSection;

pub fn tables(sections: &[ReportSection]) -> String {
    let mut blocks = Vec::new();
    for section in sections {
        blocks.push(format!("\\subsection*{{{}}}", escape(&section.title)));
        blocks.extend(section.table.as_ref().map(table));
        blocks.extend(section.paragraphs.iter().map(|paragraph| format!("\\noindent {}", escape(paragraph))));
    }
    blocks.join("\n\n") + "\n"
}

/// The marks, which follow the numbers, go on a line below their row so that the table fits a page.
fn table(table: &Table) -> String {
    let width = table.numeric.end;
    // The empty group keeps a leading `[` or `*` from being read as part of the line break before it.
    let line = |cells: &[String]| {
        format!("{{}}{} \\\\\n", cells.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" & "))
    };
    let mark = |text: &String| format!("\\multicolumn{{{width}}}{{l}}{{\\quad\\emph{{{}}}}} \\\\\n", escape(text));
    let row = |cells: &Vec<String>| {
        line(&cells[..width]) + &cells[width..].iter().filter(|text| !text.is_empty()).map(mark).collect::<String>()
    };
    format!(
        "{{\\footnotesize\\setlength{{\\tabcolsep}}{{2.5pt}}\\noindent\\begin{{tabular}}{{{}}}\n\
         \\hline\n{}\\hline\n{}\\hline\n\\end{{tabular}}\\par\\medskip}}",
        (0..width).map(|column| if table.numeric.contains(&column) { 'r' } else { 'l' }).collect::<String>(),
        line(&table.header[..width]),
        table.rows.iter().map(row).collect::<String>()
    )
}
