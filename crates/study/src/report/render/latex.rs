//! Tables to `\input` in a paper. They need no package.

use std::ops::Range;

use srex_plot::{text_width, wrap};

use super::latex_text::escape;
use crate::report::section::{Layout, ReportSection, ReportTable};
use crate::report::titles::typeset;

/// A length of line that no cell is likely to reach.
const UNBROKEN: usize = 1000;

/// The line of an `article` in points, less a margin for the error of [`digits`].
const LINE: f64 = 340.0;

/// A size of type and a spacing of rows.
struct Size {
    name: &'static str,
    stretch: f64,
    /// The width of a digit in points.
    digit: f64,
    /// The points on each side of a column.
    margin: f64,
    /// How many lines fit the page of an `article`, with room for a heading and a legend.
    lines: usize,
}

const SIZES: [Size; 5] = [
    Size { name: "footnotesize", stretch: 1.2, digit: 4.25, margin: 2.5, lines: 40 },
    Size { name: "scriptsize", stretch: 1.2, digit: 4.0, margin: 2.5, lines: 48 },
    Size { name: "scriptsize", stretch: 1.0, digit: 4.0, margin: 2.5, lines: 60 },
    Size { name: "tiny", stretch: 1.2, digit: 3.4, margin: 1.5, lines: 64 },
    Size { name: "tiny", stretch: 1.0, digit: 3.4, margin: 1.5, lines: 78 },
];

pub fn tables(sections: &[ReportSection]) -> String {
    let block = |it: &ReportSection| format!("\\subsection*{{{}}}\n\n{}\n", text(&it.title), body(it, false));
    Vec::from_iter(sections.iter().map(block)).join("\n")
}

/// A section's tables, and the text below them. No page can end within a float, so a table for one shrinks to fit the
/// page if it can. Any other long table is cut into parts that do.
pub fn body(section: &ReportSection, is_for_float: bool) -> String {
    let size = if section.tables.is_empty() { "" } else { "\\footnotesize" };
    let paragraphs = section.paragraphs.iter().map(|it| format!("{{{size}\\raggedright {}\\par}}", text(it)));
    Vec::from_iter(section.tables.iter().map(|it| table(it, is_for_float)).chain(paragraphs)).join("\n\n")
}

fn text(plain: &str) -> String {
    let scripts = [escape("_e"), escape("^MMC")];
    typeset(&escape(plain), [&scripts[0], &scripts[1]], "$_e^{\\mathrm{MMC}}$", "$^{\\mathrm{MMC}}$")
}

/// About how many digits are as wide as this text in LaTeX's own font. The scripts of a title stand one above the other.
fn digits(plain: &str) -> f64 {
    let width = |character: char| match character {
        '0'..='9' => 1.0,
        '.' | ',' | ';' | '\'' | '[' | ']' | 'i' | 'l' => 0.6,
        ' ' | '(' | ')' | '-' | '_' | 'f' | 'j' | 'r' | 's' | 't' | 'I' => 0.8,
        'm' | 'w' | 'M' | 'W' => 1.7,
        'a'..='z' | '†' => 1.05,
        _ => 1.5,
    };
    plain.replace("_e^", "").chars().map(width).sum()
}

/// A cell's lines, broken only at spaces, with at most `most` characters where its words allow.
fn broken(cell: &str, most: usize) -> Vec<String> {
    wrap(cell, cell.split(' ').map(text_width).fold(text_width(&"x".repeat(most)), f64::max))
}

/// One way to arrange a table's cells.
#[derive(Clone, Copy)]
struct Arrangement {
    /// Whether the columns go down.
    is_turned: bool,
    /// Whether a deviation or an interval stands below its value. The letters of marks alone stay beside it.
    is_below: bool,
    /// Whether the first column stands above its rows, as their headings.
    has_headings: bool,
    /// The longest lines of the first column and of the header.
    longest: [usize; 2],
}

/// An arranged table, whose text is LaTeX already.
struct Arranged {
    /// The alignment of each column, as `tabular` takes it.
    columns: String,
    /// The width of all its columns' text, in digits.
    width: f64,
    /// The header and then the rows, each with its heading and its marks, and with the lines that it takes.
    rows: Vec<ArrangedRow>,
}

struct ArrangedRow {
    heading: Option<String>,
    text: String,
    lines: usize,
}

/// A table in the first arrangement that allows the largest type. One of agents may have those across or down, and ever
/// shorter lines for the names. If nothing fits the line, each half of its columns makes a table.
fn table(source: &ReportTable, is_for_float: bool) -> String {
    let (mut choices, labels) = (Vec::new(), source.labels());
    if matches!(source.layout, Layout::Agents { .. }) {
        let all = [
            (false, [44, 18]),
            (false, [24, 16]),
            (true, [30, 13]),
            (true, [20, 11]),
            (true, [20, 1]),
            (true, [12, 1]),
        ];
        for (is_below, longest) in all {
            choices.extend([false, true].map(|is_turned| Arrangement {
                is_turned,
                is_below,
                has_headings: false,
                longest,
            }));
        }
    } else {
        // A heading is a name, and not a rank.
        let headings = [
            false,
            source.table.numeric.start == 1 && source.table.rows.iter().all(|row| row[0].contains(char::is_alphabetic)),
        ];
        for (is_below, header) in [(false, 18), (true, 10)] {
            let longest = [UNBROKEN, header];
            choices.extend(headings.map(|has_headings| Arrangement {
                is_turned: false,
                is_below,
                has_headings,
                longest,
            }));
        }
    }
    let all = Vec::from_iter(choices.into_iter().map(|choice| arrange(source, choice)));
    let first_to_fit = |must_fit_page: bool| {
        let fits = |size: &Size, it: &Arranged| {
            it.width * size.digit + 2.0 * size.margin * it.columns.len() as f64 <= LINE
                && (!must_fit_page || it.rows.iter().map(|row| row.lines).sum::<usize>() <= size.lines)
        };
        SIZES.iter().find_map(|size| Some((size, all.iter().find(|it| fits(size, it))?)))
    };
    let numbers = labels..source.table.numeric.end;
    match first_to_fit(is_for_float).or_else(|| first_to_fit(false)) {
        Some((size, arranged)) => tabulars(arranged, size),
        None if numbers.len() > 1 => {
            let middle = numbers.start + numbers.len() / 2;
            let half =
                |own: Range<usize>| table(&source.columns(&Vec::from_iter((0..labels).chain(own))), is_for_float);
            [labels..middle, middle..source.table.header.len()].map(half).join("\n\n")
        }
        None => tabulars(all.iter().min_by_key(|it| it.width as usize).expect("there are arrangements"), &SIZES[3]),
    }
}

/// The marks, which follow the numbers, go on a line below their row.
fn arrange(source: &ReportTable, Arrangement { is_turned, is_below, has_headings, longest }: Arrangement) -> Arranged {
    let lines = Vec::from_iter(source.table.lines());
    let (height, numeric) =
        if is_turned { (lines[0].len(), 1..lines.len()) } else { (lines.len(), source.table.numeric.clone()) };
    let shown = usize::from(has_headings)..numeric.end;
    let spanning = |plain: &str, format: fn(String) -> String| {
        let (count, latex) = (plain.chars().count().div_ceil(64), format(text(plain)));
        let boxed =
            if count > 1 { format!("\\parbox[t]{{0.9\\linewidth}}{{\\raggedright {latex}\\strut}}") } else { latex };
        (format!("\\multicolumn{{{}}}{{l}}{{{boxed}}} \\\\\n", shown.len()), count)
    };
    let (mut widths, mut rows) = (vec![0.0; numeric.end], Vec::new());
    for (down, own) in (0..height).map(|down| (down, lines.get(down).filter(|_| !is_turned))) {
        let (mut cells, mut count) = (Vec::new(), 1);
        for across in shown.clone() {
            let (row, column) = if is_turned { (across, down) } else { (down, across) };
            let (cell, is_number) = (&lines[row][column], numeric.contains(&across));
            let parts = match (down, across, cell.split_once(' ')) {
                // The name of a setting breaks after its section's.
                (0, 1.., None) if is_below && cell.len() > longest[1] => {
                    cell.split_inclusive('.').map(str::to_owned).collect()
                }
                (0, 1.., _) => broken(cell, longest[1]),
                (_, _, Some((value, rest))) if is_below && is_number && rest.contains(['.', '(']) => {
                    [vec![value.to_owned()], broken(rest, 16)].concat()
                }
                _ => broken(cell, if across == 0 { longest[0] } else { UNBROKEN }),
            };
            let is_bold = row > 0 && source.bold.contains(&(row - 1, column));
            let length = |part: &String| digits(part) * if is_bold { 1.15 } else { 1.0 };
            (widths[across], count) = (parts.iter().map(length).fold(widths[across], f64::max), count.max(parts.len()));
            let part = |it: &String| if is_bold { format!("\\textbf{{{}}}", text(it)) } else { text(it) };
            cells.push(stacked(parts.iter().map(part).collect(), down == 0, !is_number));
        }
        let rule = if !is_turned && source.footer.is_some_and(|first| first + 1 == down) { "\\hline\n" } else { "" };
        // The empty group keeps a leading `[` or `*` from being read as part of the line break before it.
        let mut row =
            ArrangedRow { heading: None, text: format!("{rule}{{}}{} \\\\\n", cells.join(" & ")), lines: count };
        if let Some(own) = own.filter(|_| down > 0) {
            for marks in own[numeric.end..].iter().filter(|marks| !marks.is_empty()) {
                let (latex, count) = spanning(marks, |marks| format!("\\quad\\emph{{{marks}}}"));
                (row.text, row.lines) = (row.text + &latex, row.lines + count);
            }
            if has_headings {
                let (latex, count) = spanning(&own[0], |name| name);
                (row.heading, row.lines) =
                    (Some(latex), row.lines + if lines[down - 1][0] == own[0] { 0 } else { count });
            }
        }
        rows.push(row);
    }
    let columns = shown.clone().map(|column| if numeric.contains(&column) { 'r' } else { 'l' }).collect();
    Arranged { columns, width: widths.iter().sum(), rows }
}

fn stacked(lines: Vec<String>, is_header: bool, is_name: bool) -> String {
    let (vertical, horizontal) = (if is_header { 'b' } else { 't' }, if is_name { 'l' } else { 'r' });
    let all = lines.join("\\\\[-2pt]{}");
    let boxed = format!("\\begin{{tabular}}[{vertical}]{{@{{}}{horizontal}@{{}}}}{all}\\end{{tabular}}");
    if lines.len() > 1 { boxed } else { all }
}

/// As many tables as it takes for each to fit a page. Each has the header.
fn tabulars(Arranged { columns, rows, .. }: &Arranged, Size { name, stretch, margin, lines, .. }: &Size) -> String {
    let (header, mut parts, mut heading) = (&rows[0], Vec::<(String, usize)>::new(), &None);
    for row in &rows[1..] {
        if parts.last().is_none_or(|(_, taken)| taken + row.lines > *lines) {
            parts.push((String::new(), header.lines));
            heading = &None;
        }
        let (body, taken) = parts.last_mut().expect("there is a part");
        body.extend(row.heading.as_deref().filter(|_| row.heading != *heading));
        body.push_str(&row.text);
        (heading, *taken) = (&row.heading, *taken + row.lines);
    }
    let tabular = |(body, _): &(String, usize)| {
        format!(
            "{{\\{name}\\setlength{{\\tabcolsep}}{{{margin}pt}}\\renewcommand{{\\arraystretch}}{{{stretch}}}\\noindent\
             \\begin{{tabular}}{{{columns}}}\n\\hline\n{}\\hline\n{body}\\hline\n\\end{{tabular}}\\par\\medskip}}",
            header.text
        )
    };
    Vec::from_iter(parts.iter().map(tabular)).join("\n\n")
}
