//! The parts of a report that every format can show. All their text is plain, for each format to escape.

use srex_plot::Table;

pub const TITLE: &str = "Atari scores";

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
    /// Whether it is the table of games by agents, which has a game, its frames, and then any number of columns.
    pub is_overview: bool,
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
        ReportSection { title: title.to_owned(), paragraphs, tables: Vec::new(), figures: Vec::new() }
    }

    /// Adds those of these tables that have rows.
    pub fn add_tables(&mut self, tables: impl IntoIterator<Item = Table>) {
        let filled = tables.into_iter().filter(|table| !table.rows.is_empty());
        self.tables.extend(filled.map(|table| ReportTable { table, bold: Vec::new(), is_overview: false }));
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
}
