//! CSV files of numbers, as a run writes them or as a spreadsheet saves them again.

use anyhow::{Context, Result, ensure};
use csv::{ReaderBuilder, StringRecord, Trim};

use crate::parse_count;

/// How far down the header may stand, below a title.
const HEADER_LINES: usize = 20;

/// A CSV file whose header has been found.
pub struct Sheet<'a> {
    names: Vec<String>,
    delimiter: u8,
    header_line: usize,
    /// The text from the header on.
    text: &'a str,
}

/// A line of a [`Sheet`].
pub struct Line<'a> {
    names: &'a [String],
    cells: &'a StringRecord,
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .trim(Trim::All)
        .delimiter(delimiter)
        .from_reader(text.as_bytes())
}

/// How many lines end in `text`, with LF, CR LF or CR.
fn line_ends(text: &str) -> usize {
    text.matches(['\n', '\r']).count() - text.matches("\r\n").count()
}

impl<'a> Sheet<'a> {
    /// The sheet under the first line that names all of `columns`, in any order and case.
    pub fn find(text: &'a str, columns: &[&str]) -> Option<Sheet<'a>> {
        let mut start = 0;
        for line in text.split_inclusive(['\n', '\r']) {
            let header_line = line_ends(&text[..start]) + 1;
            if header_line > HEADER_LINES {
                break;
            }
            for delimiter in *b",;\t" {
                let Some(Ok(cells)) = reader(line, delimiter).into_records().next() else { continue };
                let names: Vec<String> =
                    cells.iter().map(|name| name.to_lowercase().replace([' ', '-'], "_")).collect();
                if columns.iter().all(|column| names.iter().any(|name| name == column)) {
                    return Some(Sheet { names, delimiter, header_line, text: &text[start..] });
                }
            }
            start += line.len();
        }
        None
    }

    /// Whether the cells are separated by semicolons, as they are where numbers have a decimal comma.
    pub fn has_semicolons(&self) -> bool {
        self.delimiter == b';'
    }

    /// Converts each line that is not blank. A last line that a live run has only begun to write is left out.
    pub fn lines<T>(&self, convert: impl Fn(&Line) -> Result<T>) -> Result<Vec<T>> {
        let mut reader = reader(self.text, self.delimiter);
        let (mut cells, mut converted) = (StringRecord::new(), Vec::new());
        let width = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        reader.read_record(&mut cells)?;
        while reader.read_record(&mut cells)? {
            let end = reader.position().byte() as usize;
            let unended = end == self.text.len() && !self.text.ends_with(['\n', '\r']);
            if cells.iter().all(str::is_empty) || (unended && cells.len() < width) {
                continue;
            }
            let line = Line { names: &self.names, cells: &cells };
            match line.check_width(width).and_then(|()| convert(&line)) {
                Ok(value) => converted.push(value),
                Err(_) if unended && cells.len() == width && cells[width - 1].is_empty() => {}
                Err(error) => {
                    let above = line_ends(self.text[..end].trim_end());
                    return Err(error.context(format!("line {}", self.header_line + above)));
                }
            }
        }
        Ok(converted)
    }
}

impl Line<'_> {
    fn check_width(&self, width: usize) -> Result<()> {
        let count = self.cells.len();
        ensure!(self.cells.iter().skip(width).all(str::is_empty), "it has {count} cells, but the header has {width}");
        Ok(())
    }

    /// A cell's text, which is empty if there is no such column.
    pub fn text(&self, column: &str) -> &str {
        self.names.iter().position(|name| name == column).and_then(|place| self.cells.get(place)).unwrap_or("")
    }

    pub fn count(&self, column: &str) -> Result<u64> {
        let text = self.text(column);
        text.parse()
            .or_else(|_| parse_count(text))
            .ok()
            .filter(|_| !looks_grouped(text))
            .with_context(|| format!("{column} is {text:?}\nWrite a whole number with no separators, such as 250000."))
    }

    /// A count that may be negative.
    pub fn integer(&self, column: &str) -> Result<i64> {
        let text = self.text(column);
        let (sign, digits) = text.strip_prefix(['-', '−']).map_or((1, text), |digits| (-1, digits));
        let size =
            parse_count(digits).ok().filter(|_| !looks_grouped(digits)).and_then(|size| i64::try_from(size).ok());
        size.map(|size| sign * size)
            .with_context(|| format!("{column} is {text:?}\nWrite a whole number with no separators, such as -1250."))
    }

    pub fn number(&self, column: &str) -> Result<f64> {
        let text = self.text(column);
        text.parse::<f64>().ok().filter(|number| number.abs() < 1e15).with_context(|| {
            format!("{column} is {text:?}\nWrite a number with no thousands separators, such as 1250 or -3.5.")
        })
    }
}

/// Whether this may be thousands with a point between them, as in `250.000`.
fn looks_grouped(text: &str) -> bool {
    text.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && whole != "0" && rest == "000")
}
