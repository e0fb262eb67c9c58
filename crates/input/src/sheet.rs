//! CSV files of numbers, as a run writes them or as a spreadsheet saves them again.

use std::borrow::Cow;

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
    has_decimal_commas: bool,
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
            for delimiter in b",;\t".iter().copied().filter(|_| line.contains(char::is_alphabetic)) {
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

    /// Whether some cell can only be a number with a decimal comma, such as `0,25`, so that all its commas are that.
    fn has_decimal_commas(&self) -> bool {
        let is_decimal = |cell: &str| parts_around(cell, ',').is_some() && !may_be_thousands(cell, ',');
        (self.delimiter != b',' || self.text.contains('"'))
            && self.text.contains(',')
            && reader(self.text, self.delimiter).into_records().flatten().any(|cells| cells.iter().any(is_decimal))
    }

    /// Converts each line that is not blank. A last line that a live run has only begun to write is left out.
    pub fn lines<T>(&self, convert: impl Fn(&Line) -> Result<T>) -> Result<Vec<T>> {
        let mut reader = reader(self.text, self.delimiter);
        let (mut cells, mut converted) = (StringRecord::new(), Vec::new());
        let width = self.names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let has_decimal_commas = self.has_decimal_commas();
        reader.read_record(&mut cells)?;
        while reader.read_record(&mut cells)? {
            let end = reader.position().byte() as usize;
            let unended = end == self.text.len() && !self.text.ends_with(['\n', '\r']);
            if cells.iter().all(str::is_empty) || (unended && cells.len() < width) {
                continue;
            }
            let line = Line { names: &self.names, cells: &cells, has_decimal_commas };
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

    /// A cell with a point for its decimal mark. It is empty if a point in it may separate thousands.
    fn with_point(&self, column: &str) -> Cow<'_, str> {
        match self.text(column) {
            text if !self.has_decimal_commas => text.into(),
            text if may_be_thousands(text, '.') => "".into(),
            text => text.replace(',', ".").into(),
        }
    }

    pub fn count(&self, column: &str) -> Result<u64> {
        let (text, number) = (self.text(column), self.with_point(column));
        number
            .parse()
            .or_else(|_| parse_count(&number))
            .ok()
            .filter(|_| !looks_grouped(&number))
            .with_context(|| format!("{column} is {text:?}\nWrite a whole number with no separators, such as 250000."))
    }

    /// A count that may be negative.
    pub fn integer(&self, column: &str) -> Result<i64> {
        let (text, number) = (self.text(column), self.with_point(column));
        let (sign, digits) = number.strip_prefix(['-', '−']).map_or((1, &*number), |digits| (-1, digits));
        let size =
            parse_count(digits).ok().filter(|_| !looks_grouped(digits)).and_then(|size| i64::try_from(size).ok());
        size.map(|size| sign * size)
            .with_context(|| format!("{column} is {text:?}\nWrite a whole number with no separators, such as -1250."))
    }

    pub fn number(&self, column: &str) -> Result<f64> {
        let (text, number) = (self.text(column), self.with_point(column).replace('−', "-"));
        number.parse::<f64>().ok().filter(|number| number.abs() < 1e15).with_context(|| {
            format!("{column} is {text:?}\nWrite a number with no thousands separators, such as 1250 or -3.5.")
        })
    }
}

/// The digits before and after `mark`, if the text is a number with one such mark.
fn parts_around(text: &str, mark: char) -> Option<(&str, &str)> {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.trim_start_matches(['-', '−']).split_once(mark).filter(|(whole, rest)| is_digits(whole) && is_digits(rest))
}

/// Whether `mark` stands where it could separate thousands, as in `1,250`.
fn may_be_thousands(text: &str, mark: char) -> bool {
    parts_around(text, mark).is_some_and(|(whole, rest)| whole.len() <= 3 && whole != "0" && rest.len() == 3)
}

/// Whether this may be thousands with a point between them, as in `250.000`.
fn looks_grouped(text: &str) -> bool {
    text.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && whole != "0" && rest == "000")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(text: &str) -> Result<Vec<(f64, u64)>> {
        Sheet::find(text, &["x", "n"]).unwrap().lines(|line| Ok((line.number("x")?, line.count("n")?)))
    }

    #[test]
    fn a_comma_is_decimal_where_some_cell_proves_it() {
        for text in ["x;n\n1,250;8\n-0,5;9,0\n", "x\tn\n1,250\t8\n−0,5\t9\n", "x,n\n\"1,250\",8\n\"-0,5\",9\n"] {
            assert_eq!(numbers(text).unwrap(), [(1.25, 8), (-0.5, 9)], "{text}");
        }
        for (text, cell) in [("x;n\n1,250;8\n", "\"1,250\""), ("x;n\n0,5;8\n1.250;8\n", "\"1.250\"")] {
            assert!(format!("{:#}", numbers(text).unwrap_err()).contains(cell), "{text}");
        }
    }
}
