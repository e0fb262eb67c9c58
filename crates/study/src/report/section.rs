//! The parts of a report that every format can show. All their text is plain, for each format to escape.

use srex_plot::Table;

pub const TITLE: &str = "Atari scores";

pub struct ReportSection {
    pub title: String,
    pub tables: Vec<ReportTable>,
    pub paragraphs: Vec<String>,
    pub figures: Vec<Figure>,
    /// The name of a LaTeX file that has this section's table and legend alone.
    pub file: Option<&'static str>,
}

/// What a table's columns are, which decides how a format may arrange them when they do not fit.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Names, then numbers, then marks.
    Plain,
    /// This many columns that name the row, and then any number of agents.
    Agents { labels: usize },
}

pub struct ReportTable {
    pub table: Table,
    /// The row and the column of each cell to set in bold.
    pub bold: Vec<(usize, usize)>,
    /// The first of the rows that sum up those above.
    pub footer: Option<usize>,
    pub layout: Layout,
}

pub struct Figure {
    /// A file name without its extension, of letters, digits, `_` and `-`.
    pub name: String,
    pub svg: String,
    /// For a figure that is too wide for a phone, the same laid out for one.
    pub narrow: Option<String>,
}

impl Figure {
    pub fn wide(name: String, [svg, narrow]: [String; 2]) -> Figure {
        Figure { name, svg, narrow: Some(narrow) }
    }
}

impl ReportSection {
    pub fn new(title: &str, paragraphs: Vec<String>) -> ReportSection {
        ReportSection { title: title.to_owned(), paragraphs, tables: Vec::new(), figures: Vec::new(), file: None }
    }

    /// Adds those of these tables that have rows.
    pub fn add_tables(&mut self, tables: impl IntoIterator<Item = Table>) {
        let filled = tables.into_iter().filter(|table| !table.rows.is_empty());
        self.tables.extend(filled.map(|table| ReportTable::new(table, Layout::Plain)));
    }
}

impl ReportTable {
    pub fn new(table: Table, layout: Layout) -> ReportTable {
        ReportTable { table, bold: Vec::new(), footer: None, layout }
    }

    /// How many columns name a row. Each part of a table that is cut by columns repeats them.
    pub fn labels(&self) -> usize {
        match self.layout {
            Layout::Plain => self.table.numeric.start,
            Layout::Agents { labels } => labels,
        }
    }

    /// The table with only these columns, which must be in order.
    pub fn columns(&self, kept: &[usize]) -> ReportTable {
        let bold = self.bold.iter().filter_map(|&(row, column)| Some((row, kept.binary_search(&column).ok()?)));
        ReportTable { table: self.table.columns(kept), bold: bold.collect(), ..*self }
    }

    /// The header and the rows, with each cell put through `plain`, and those in bold then through `bold`.
    pub fn formatted(&self, plain: impl Fn(&str) -> String, bold: impl Fn(&str) -> String) -> Table {
        let mut table = self.table.clone();
        table.header.iter_mut().chain(table.rows.iter_mut().flatten()).for_each(|cell| *cell = plain(cell));
        for &(row, column) in &self.bold {
            table.rows[row][column] = bold(&table.rows[row][column]);
        }
        table
    }
}
