//! Tables of text for a terminal.

use std::fmt;
use std::ops::Range;

use serde::Serialize;

/// A header and rows of cells. The cells are plain text, which a page or a spreadsheet must escape.
///
/// It displays as columns parted by spaces, and serialises as `header` and `rows`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The columns that are aligned to the right.
    #[serde(skip)]
    pub numeric: Range<usize>,
}

impl Table {
    /// A table with no rows yet, aligned to the left.
    pub fn new(header: &[&str]) -> Table {
        Table { header: header.iter().map(|&name| name.to_owned()).collect(), rows: Vec::new(), numeric: 0..0 }
    }

    /// A table of `rows`, without the columns that are empty in all of them.
    pub fn compact<const N: usize>(header: [&str; N], numeric: Range<usize>, rows: Vec<[String; N]>) -> Table {
        let rows = rows.iter().map(|row| row.iter().map(|cell| one_line(cell)).collect()).collect();
        Table { rows, numeric, ..Table::new(&header) }.without_empty_columns()
    }

    pub fn without_empty_columns(&self) -> Table {
        let is_filled = |column: &usize| self.rows.iter().any(|row| !row[*column].is_empty());
        self.columns(&Vec::from_iter((0..self.header.len()).filter(is_filled)))
    }

    /// Adds a row: a label, and then the other cells.
    pub fn push(&mut self, label: impl ToString, cells: impl IntoIterator<Item = String>) {
        self.rows.push([label.to_string()].into_iter().chain(cells).map(|cell| one_line(&cell)).collect());
        assert_eq!(self.rows.last().map(Vec::len), Some(self.header.len()));
    }

    /// The table with only these columns, which must be in order.
    pub fn columns(&self, kept: &[usize]) -> Table {
        let pick = |cells: &Vec<String>| kept.iter().map(|&column| cells[column].clone()).collect();
        let place = |column: usize| kept.partition_point(|&other| other < column);
        let numeric = place(self.numeric.start)..place(self.numeric.end);
        Table { header: pick(&self.header), rows: self.rows.iter().map(pick).collect(), numeric }
    }

    /// The table with bars between its columns. It is also Markdown, if no cell holds markup.
    pub fn with_bars(&self) -> String {
        let mut lines = self.padded();
        lines.insert(1, lines[0].iter().map(|name| "-".repeat(name.chars().count())).collect());
        lines.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect()
    }

    /// The characters in a column's longest cell.
    pub fn width(&self, column: usize) -> usize {
        self.lines().map(|line| line[column].chars().count()).max().unwrap_or(0)
    }

    /// The header, and then the rows.
    pub fn lines(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.header).chain(&self.rows)
    }

    /// The header and the rows, with each cell as wide as its column.
    fn padded(&self) -> Vec<Vec<String>> {
        let widths = Vec::from_iter((0..self.header.len()).map(|column| self.width(column)));
        let pad = |(column, cell): (usize, &String)| {
            let width = widths[column];
            if self.numeric.contains(&column) { format!("{cell:>width$}") } else { format!("{cell:<width$}") }
        };
        self.lines().map(|line| line.iter().enumerate().map(pad).collect()).collect()
    }
}

/// Text with no line break or terminal escape in it.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.padded().iter().try_for_each(|cells| writeln!(f, "{}", cells.join("  ").trim_end()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_columns_go_and_numbers_line_up() {
        let rows = [["é\u{1b}", "", "5", "x"], ["b", "", "1000", ""]].map(|row| row.map(String::from));
        let table = Table::compact(["Name", "Gone", "N", "Note"], 1..3, rows.into());
        assert_eq!(table.to_string(), "Name     N  Note\né        5  x\nb     1000\n");
    }

    #[test]
    fn bars_line_up() {
        let mut table = Table::new(&["K", "Time"]);
        table.push(128, ["1 ± 2".to_owned()]);
        assert_eq!(table.with_bars(), "| K   | Time  |\n| --- | ----- |\n| 128 | 1 ± 2 |\n");
    }
}
