//! Writing that survives a crash, and the checksums that tell whether it did.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

/// Ends the name of a file or folder that is still being written.
pub const PARTIAL: &str = ".partial";

/// An error that names the file, and for a full disk says so.
pub fn cannot_write(path: &Path) -> impl Fn(io::Error) -> anyhow::Error {
    move |error| {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        let full = matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge);
        let fix =
            if full { "\nThe disk or its quota is full. Free some space, and run the command again." } else { "" };
        anyhow!("cannot write {}: {error}{fix}", path.display())
    }
}

/// A file that is written bit by bit, while another thread may sync it.
///
/// A network file system may accept a write and fail it later. It reports that only when the descriptor that wrote is
/// synced or closed, so every clone shares that one descriptor.
#[derive(Clone)]
pub struct SharedFile {
    path: PathBuf,
    file: Arc<File>,
}

impl SharedFile {
    pub fn create(path: &Path) -> io::Result<SharedFile> {
        Ok(SharedFile { path: path.to_owned(), file: File::create(path)?.into() })
    }

    /// Opens a file, which is made if it is not there, for reading and for writing at its end.
    pub fn append(path: &Path) -> io::Result<SharedFile> {
        let file = File::options().read(true).append(true).create(true).open(path)?;
        Ok(SharedFile { path: path.to_owned(), file: file.into() })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// Makes what has been written durable, or says why it is not.
    pub fn sync(&self) -> Result<()> {
        self.file.sync_all().map_err(cannot_write(&self.path))
    }
}

impl Write for SharedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// Makes a folder's entries durable.
pub fn sync_folder(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(cannot_write(path))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Renames, durably.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(cannot_write(to))?;
    sync_folder(to.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new(".")))
}

/// Writes a file whole or not at all: after a crash or an error, `path` is as it was.
pub fn replace_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let partial = with_suffix(path, PARTIAL);
    let written = write_file(&partial, write).map_err(cannot_write(path)).and_then(|_| rename(&partial, path));
    if written.is_err() {
        let _ = fs::remove_file(&partial);
    }
    written
}

/// Copies a file whole or not at all, making the folder of `to` if needed.
pub fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let mut source = File::open(from).with_context(|| format!("cannot read {}", from.display()))?;
    to.parent().map(fs::create_dir_all).transpose().map_err(cannot_write(to))?;
    replace_file(to, |out| io::copy(&mut source, out).map(drop))
}

/// Copies `NAME.csv` to the first free name of `NAME.backup-1.csv`, `NAME.backup-2.csv` and so on.
pub fn back_up(path: &Path) -> Result<PathBuf> {
    let mut names = (1u64..).map(|number| path.with_extension(format!("backup-{number}.csv")));
    let backup = names.find(|name| !name.exists()).expect("the numbers do not run out");
    copy_file(path, &backup).map(|()| backup)
}

/// Writes and syncs a new file.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Digest> {
    let mut file = Digesting::new(BufWriter::new(File::create(path)?));
    write(&mut file)?;
    let (file, digest) = file.finish();
    file.into_inner()?.sync_all()?;
    Ok(digest)
}

/// The entries of a folder with their names. A folder that is not there has none.
pub fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into_owned(), entry.path());
    match fs::read_dir(folder).and_then(|entries| entries.map(|entry| entry.map(named)).collect()) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing.with_context(|| format!("cannot read the folder {}", folder.display())),
    }
}

/// The entries whose names are a number between `prefix` and `suffix`, in the numbers' order.
pub fn numbered(folder: &Path, prefix: &str, suffix: &str) -> Result<Vec<(u64, PathBuf)>> {
    let number = |name: &str| name.strip_prefix(prefix)?.strip_suffix(suffix)?.parse().ok();
    let mut found: Vec<_> =
        entries(folder)?.into_iter().filter_map(|(name, path)| Some((number(&name)?, path))).collect();
    found.sort();
    Ok(found)
}

/// A file's size and checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub bytes: u64,
    pub crc32: u32,
}

impl Digest {
    pub fn verify(self, path: &Path) -> Result<()> {
        let mut sink = Digesting::new(io::sink());
        let read =
            File::open(path).and_then(|file| io::copy(&mut io::BufReader::with_capacity(1 << 20, file), &mut sink));
        read.with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(sink.finish().1 == self, "{} does not match its checksum", path.display());
        Ok(())
    }
}

/// Takes the digest of what is written through it.
pub struct Digesting<W> {
    inner: W,
    bytes: u64,
    crc32: crc32fast::Hasher,
}

impl<W> Digesting<W> {
    pub fn new(inner: W) -> Digesting<W> {
        Digesting { inner, bytes: 0, crc32: crc32fast::Hasher::new() }
    }

    pub fn finish(self) -> (W, Digest) {
        (self.inner, Digest { bytes: self.bytes, crc32: self.crc32.finalize() })
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.crc32.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// Makes the first of the folders `name(1)`, `name(2)` and so on that is not in `parent` yet. Two processes never get
/// the same one.
pub fn create_numbered(parent: &Path, name: impl Fn(u64) -> String) -> Result<PathBuf> {
    fs::create_dir_all(parent).map_err(cannot_write(parent))?;
    let mut number = 1;
    loop {
        let path = parent.join(name(number));
        match fs::create_dir(&path) {
            Ok(()) => return Ok(path),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(cannot_write(&path)(error)),
        }
    }
}
