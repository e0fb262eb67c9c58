//! Tables to `\input` in a paper. They need no package.

use srex_plot::{Table, text_width, wrap};

use super::latex_text::escape;
use crate::report::section::{ReportSection, ReportTable};
use crate::report::titles::typeset;

/// About how many characters of a table fit the line of an `article`, which is 345 pt.
const LINE: usize = 80;
/// A length of line that no cell is likely to reach.
const UNBROKEN: usize = 1000;
/// Sizes of type, each with that count for the overview, whose names have many capitals.
const SIZES: [(&str, usize); 3] = [("footnotesize", 76), ("scriptsize", 84), ("tiny", usize::MAX)];

pub fn tables(sections: &[ReportSection]) -> String {
    let block = |section: &ReportSection| format!("\\subsection*{{{}}}\n\n{}\n", text(&section.title), body(section));
    Vec::from_iter(sections.iter().map(block)).join("\n")
}

/// A section's tables, and the text below them.
pub fn body(section: &ReportSection) -> String {
    let size = if section.tables.is_empty() { "" } else { "\\footnotesize" };
    let paragraphs = section.paragraphs.iter().map(|it| format!("{{{size}\\raggedright {}\\par}}", text(it)));
    Vec::from_iter(section.tables.iter().map(table).chain(paragraphs)).join("\n\n")
}

fn text(plain: &str) -> String {
    let scripts = [escape("_e"), escape("^MMC")];
    typeset(&escape(plain), [&scripts[0], &scripts[1]], "$_e^{\\mathrm{MMC}}$", "$^{\\mathrm{MMC}}$")
}

/// A cell's lines, broken only at spaces, with at most `most` characters where its words allow.
fn broken(cell: &str, most: usize) -> Vec<String> {
    wrap(cell, cell.split(' ').map(text_width).fold(text_width(&"x".repeat(most)), f64::max))
}

/// One table that fits the line. The overview takes the first layout that allows the largest type: with the agents
/// across or down, each deviation beside or below its mean, and ever shorter lines for the names. Any other table that
/// would be too wide has its first column as headings.
fn table(source: &ReportTable) -> String {
    let lines = Vec::from_iter(source.table.lines());
    let (rows, columns) = (lines.len(), lines[0].len());
    // `first` and `header` are the longest lines of the first column and of the header.
    let layout = |is_turned: bool, is_below: bool, [first, header]: [usize; 2]| {
        let (height, width) = if is_turned { (columns, rows) } else { (rows, columns) };
        let (mut widths, mut cells) = (vec![0; width], vec![Vec::new(); height]);
        for (down, across) in (0..height).flat_map(|down| (0..width).map(move |across| (down, across))) {
            let (row, column) = if is_turned { (across, down) } else { (down, across) };
            let parts = match (down, across, lines[row][column].split_once(' ')) {
                (0, 1.., _) => broken(&lines[row][column], header),
                (_, 1.., Some((mean, rest))) if is_below => [vec![mean.to_owned()], broken(rest, 12)].concat(),
                _ => broken(&lines[row][column], if across == 0 { first } else { UNBROKEN }),
            };
            let is_bold = row > 0 && source.bold.contains(&(row - 1, column));
            // The scripts of a title stand one above the other, and bold letters are wider.
            let length = |part: &String| part.replace("_e^", "").chars().count() * (7 + usize::from(is_bold)) / 7 + 1;
            widths[across] = parts.iter().map(length).fold(widths[across], usize::max);
            let part = |it: &String| if is_bold { format!("\\textbf{{{}}}", text(it)) } else { text(it) };
            cells[down].push(stacked(parts.iter().map(part).collect(), down == 0, across == 0));
        }
        let numeric = if is_turned { 1..rows } else { source.table.numeric.clone() };
        (widths[..numeric.end].iter().sum::<usize>(), Table { header: cells.remove(0), rows: cells, numeric })
    };
    if !source.is_overview {
        let (width, table) = layout(false, false, [UNBROKEN, 18]);
        return tabular(&table, width > LINE, SIZES[0].0);
    }
    let choices =
        [(false, [44, 18]), (false, [24, 16]), (true, [30, 13]), (true, [20, 11]), (true, [20, 1]), (true, [12, 1])];
    let layouts = choices.into_iter().flat_map(|(below, most)| [false, true].map(|turned| layout(turned, below, most)));
    let sized = layouts.map(|(width, table)| (SIZES.partition_point(|size| size.1 < width), table));
    let (size, table) = sized.min_by_key(|(size, _)| *size).expect("there are layouts");
    tabular(&table, false, SIZES[size].0)
}

fn stacked(lines: Vec<String>, is_header: bool, is_first: bool) -> String {
    let (vertical, horizontal) = (if is_header { 'b' } else { 't' }, if is_first { 'l' } else { 'r' });
    let all = lines.join("\\\\[-2pt]{}");
    let boxed = format!("\\begin{{tabular}}[{vertical}]{{@{{}}{horizontal}@{{}}}}{all}\\end{{tabular}}");
    if lines.len() > 1 { boxed } else { all }
}

/// The marks, which follow the numbers, go on a line below their row. The cells are LaTeX already.
fn tabular(table: &Table, has_headings: bool, size: &str) -> String {
    let columns = usize::from(has_headings)..table.numeric.end;
    // The empty group keeps a leading `[` or `*` from being read as part of the line break before it.
    let line = |cells: &[String]| format!("{{}}{} \\\\\n", cells[columns.clone()].join(" & "));
    let across = |text: &str| {
        let wrapped =
            (text.len() > LINE).then(|| format!("\\parbox[t]{{0.9\\linewidth}}{{\\raggedright {text}\\strut}}"));
        format!("\\multicolumn{{{}}}{{l}}{{{}}} \\\\\n", columns.len(), wrapped.as_deref().unwrap_or(text))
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
        "{{\\{size}\\setlength{{\\tabcolsep}}{{2.5pt}}\\renewcommand{{\\arraystretch}}{{1.2}}\\noindent\
         \\begin{{tabular}}{{{}}}\n\\hline\n{}\\hline\n{body}\\hline\n\\end{{tabular}}\\par\\medskip}}",
        columns.clone().map(|column| if table.numeric.contains(&column) { 'r' } else { 'l' }).collect::<String>(),
        line(&table.header),
    )
}
