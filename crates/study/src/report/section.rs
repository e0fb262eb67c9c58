//! The parts of a report that every format can show. All their text is plain, for each format to escape.

use srex_plot::Table;

pub const TITLE: &str = "Atari scores";

#[derive(Default)]
pub struct ReportSection {
    pub title: String,
    pub tables: Vec<ReportTable>,
    pub paragraphs: Vec<String>,
    pub figures: Vec<Figure>,
}

pub struct ReportTable {
    pub table: Table,
    /// The row and the column of each cell to set in bold.
    pub bold: Vec<(usize, usize)>,
    /// In a table that may have any number of columns: how many of the first say what a row is.
    pub stub: Option<usize>,
}

pub struct Figure {
    /// A file name without its extension, of letters, digits, `_` and `-`.
    pub name: String,
    pub svg: String,
    /// For a figure that is too wide for a phone, the same laid out for one.
    pub narrow: Option<String>,
}

impl From<Table> for ReportTable {
    fn from(table: Table) -> Self {
        Self { table, bold: Vec::new(), stub: None }
    }
}

impl ReportTable {
    /// The header and the rows, with each cell put through `plain`, and those in bold then through `bold`.
    pub fn formatted(&self, plain: impl Fn(&str) -> String, bold: impl Fn(&str) -> String) -> Table {
        let mut table = self.table.clone();
        table.header.iter_mut().chain(table.rows.iter_mut().flatten()).for_each(|cell| *cell = plain(cell));
        for &(row, column) in &self.bold {
            table.rows[row][column] = bold(&table.rows[row][column]);
        }
        table
    }

    /// The columns of each part, when the table is cut into parts that are `room` wide and each repeat its stub.
    pub fn parts(&self, widths: &[usize], room: usize) -> Vec<Vec<usize>> {
        let stub = self.stub.unwrap_or(widths.len());
        let mut parts = vec![Vec::from_iter(0..stub)];
        for column in stub..widths.len() {
            let part = parts.last_mut().expect("there is a first part");
            if part.len() == stub || part.iter().map(|&other| widths[other]).sum::<usize>() + widths[column] <= room {
                part.push(column);
            } else {
                parts.push((0..stub).chain([column]).collect());
            }
        }
        parts
    }
}
