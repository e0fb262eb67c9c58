//! Tables to `\input` in a paper. They need no package.

use srex_plot::{Table, wrap};

use super::latex_text::escape;
use crate::report::section::{ReportSection, ReportTable};
use crate::report::titles::typeset;

/// About how many characters of a table fit the line of an `article`, which is 345 pt.
const LINE: usize = 80;
/// A column's name is broken into lines of this many pixels at a font size of 12, which is 18 characters.
const NAME_WIDTH: f64 = 130.0;

pub fn tables(sections: &[ReportSection]) -> String {
    let mut blocks = Vec::new();
    for section in sections {
        blocks.push(format!("\\subsection*{{{}}}", text(&section.title)));
        blocks.extend(section.tables.iter().map(table));
        blocks.extend(section.paragraphs.iter().map(|paragraph| format!("{{\\raggedright {}\\par}}", text(paragraph))));
    }
    blocks.join("\n\n") + "\n"
}

fn text(plain: &str) -> String {
    let scripts = [escape("_e"), escape("^MMC")];
    typeset(&escape(plain), [&scripts[0], &scripts[1]], "$_e^{\\mathrm{MMC}}$", "$^{\\mathrm{MMC}}$")
}

/// A table that fits the line. One with many agents is cut into parts, and any other that would be too wide has its
/// first column as headings between the rows.
pub fn table(source: &ReportTable) -> String {
    let plain = &source.table;
    let names: Vec<Vec<String>> = plain.header.iter().map(|name| wrap(name, NAME_WIDTH)).collect();
    let width = |column: usize| {
        let cells = names[column].iter().chain(plain.rows.iter().map(|row| &row[column]));
        // The scripts of a title stand one above the other.
        1 + cells.map(|cell| cell.replace("_e^", "").chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..plain.header.len()).map(width).collect();
    let mut cells = source.formatted(text, |cell| format!("\\textbf{{{cell}}}"));
    for (name, lines) in cells.header.iter_mut().zip(&names).filter(|(_, lines)| lines.len() > 1) {
        *name = format!("\\shortstack[r]{{{}}}", Vec::from_iter(lines.iter().map(|line| text(line))).join("\\\\{}"));
    }
    let has_headings = source.stub.is_none() && widths[..plain.numeric.end].iter().sum::<usize>() > LINE;
    let parts = source.parts(&widths, LINE).into_iter().map(|columns| tabular(&cells.columns(&columns), has_headings));
    parts.collect::<Vec<_>>().join("\n")
}

/// The marks, which follow the numbers, go on a line below their row. The cells are LaTeX already.
fn tabular(table: &Table, has_headings: bool) -> String {
    let columns = usize::from(has_headings)..table.numeric.end;
    // The empty group keeps a leading `[` or `*` from being read as part of the line break before it.
    let line = |cells: &[String]| format!("{{}}{} \\\\\n", cells[columns.clone()].join(" & "));
    let across = |text: &str| match text.len() {
        0..=LINE => format!("\\multicolumn{{{}}}{{l}}{{{text}}} \\\\\n", columns.len()),
        _ => format!(
            "\\multicolumn{{{}}}{{l}}{{\\parbox[t]{{0.9\\linewidth}}{{\\raggedright {text}\\strut}}}} \\\\\n",
            columns.len()
        ),
    };
    let mut body = String::new();
    for rows in table.rows.chunk_by(|a, b| a[0] == b[0]) {
        body.extend(has_headings.then(|| across(&rows[0][0])));
        for cells in rows {
            body += &line(cells);
            let marks = cells[columns.end..].iter().filter(|marks| !marks.is_empty());
            body.extend(marks.map(|marks| across(&format!("\\quad\\emph{{{marks}}}"))));
        }
    }
    format!(
        "{{\\footnotesize\\setlength{{\\tabcolsep}}{{2.5pt}}\\renewcommand{{\\arraystretch}}{{1.2}}\\noindent\
         \\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n{body}\\hline\n\\end{{tabular}}\\par\\medskip}}",
        columns.clone().map(|column| if table.numeric.contains(&column) { 'r' } else { 'l' }).collect::<String>(),
        line(&table.header),
    )
}
