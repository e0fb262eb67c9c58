//! The files that a run may have beside its episode log. A run keeps its scores if one of them cannot be read.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use srex_input::{Line, Sheet, format_bytes, read_bytes, read_text};

const MAX_SHEET_BYTES: u64 = 100_000_000;

/// Files and folders that cannot be read, each with the cause.
pub type Failures = Vec<(PathBuf, anyhow::Error)>;

/// The file, or if there is none, its name with `.zst` added.
pub fn plain_or_compressed(path: PathBuf) -> PathBuf {
    if path.exists() { path } else { path.with_added_extension("zst") }
}

/// Reads a text file of at most `limit` bytes, and decompresses it if its name ends in `.zst` or `.gz`.
pub fn read_decompressed(path: &Path, what: &str, limit: u64) -> Result<String> {
    let (compressed, mut bytes) = (|| read_bytes(path, what, limit).map(std::io::Cursor::new), Vec::new());
    let decoder: Box<dyn Read> = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("zst") => Box::new(zstd::Decoder::new(compressed()?)?),
        Some("gz") => Box::new(flate2::read::MultiGzDecoder::new(compressed()?)),
        _ => return read_text(path, what, limit),
    };
    let name = format!("the {what} {}", path.display());
    let size = decoder.take(limit + 1).read_to_end(&mut bytes).with_context(|| format!("cannot decompress {name}"))?;
    ensure!(size as u64 <= limit, "{name} is larger than the limit of {} once decompressed", format_bytes(limit));
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// What `read` makes of the file `name` beside `log`, if it is there. An error joins the `failures`.
pub fn read_file<T>(log: &Path, name: &str, failures: &mut Failures, read: impl Fn(&Path) -> Result<T>) -> Option<T> {
    let path = Some(plain_or_compressed(log.with_file_name(name))).filter(|path| path.exists())?;
    read(&path).map_err(|error| failures.push((path.clone(), error))).ok()
}

/// The lines of a CSV file that has these `columns`.
pub fn read_sheet<T>(
    log: &Path,
    name: &str,
    columns: &[&str],
    failures: &mut Failures,
    convert: impl Fn(&Line) -> Result<T>,
) -> Vec<T> {
    let read = |path: &Path| {
        let text = read_decompressed(path, "file", MAX_SHEET_BYTES)?;
        let sheet = Sheet::find(&text, columns).with_context(|| format!("no header names {}", columns.join(", ")));
        sheet.and_then(|sheet| sheet.lines(&convert)).with_context(|| format!("in {}", path.display()))
    };
    read_file(log, name, failures, read).unwrap_or_default()
}

/// The count in a cell that may be empty, or in a column that may be absent.
pub fn optional_count(line: &Line, column: &str) -> Result<Option<u64>> {
    let is_missing = ["", "na", "nan"].iter().any(|word| line.text(column).eq_ignore_ascii_case(word));
    (!is_missing).then(|| line.count(column)).transpose()
}
