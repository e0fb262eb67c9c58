//! A video that is written as it is played: a GIF, or through ffmpeg an MP4.

mod gif_writer;
mod mp4_writer;

use std::fs::{File, Permissions};
use std::io::BufWriter;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use tempfile::NamedTempFile;

use gif_writer::GifWriter;
pub use gif_writer::gif_bytes;
use mp4_writer::Mp4Writer;

/// A video whose memory does not grow with its length.
///
/// The file appears when [`finish`](Self::finish) succeeds; until then an earlier file of that name is untouched.
pub struct Video {
    path: PathBuf,
    writer: Writer,
    /// After the writer, so that it is deleted only once nothing writes to it.
    file: NamedTempFile,
}

enum Writer {
    Gif(Box<GifWriter<BufWriter<File>>>),
    Mp4(Mp4Writer),
}

impl Video {
    /// Refuses a name that is neither a GIF's nor an MP4's, and an MP4 where there is no ffmpeg.
    pub fn check(path: &Path) -> Result<()> {
        let check = || {
            if has_extension(path, "mp4") {
                Mp4Writer::check()?;
            } else if !has_extension(path, "gif") {
                bail!("videos are GIF or MP4 files\nGive a name that ends in .gif or .mp4.");
            }
            ensure!(!path.is_dir(), "it is a folder");
            Ok(())
        };
        check().with_context(|| unwritable(path))
    }

    /// Starts a video, making its folder if needed.
    pub fn create(path: impl AsRef<Path>, width: usize, height: usize, frames_per_second: f64) -> Result<Self> {
        let path = path.as_ref();
        assert!(frames_per_second > 0.0 && width > 0 && height > 0, "a video has no size or no rate");
        Video::check(path)?;
        let start = || -> Result<_> {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
            std::fs::create_dir_all(folder)?;
            let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
            let writer = if has_extension(path, "mp4") {
                Writer::Mp4(Mp4Writer::start(file.path(), width, height, frames_per_second)?)
            } else {
                let buffered = BufWriter::new(file.as_file().try_clone()?);
                Writer::Gif(GifWriter::start(buffered, width, height, frames_per_second)?.into())
            };
            Ok(Self { path: path.to_owned(), writer, file })
        };
        start().with_context(|| unwritable(path))
    }

    /// Adds a picture of three bytes per pixel, row by row.
    pub fn push(&mut self, rgb: &[u8]) -> Result<()> {
        let pushed = match &mut self.writer {
            Writer::Gif(writer) => writer.push(rgb),
            Writer::Mp4(writer) => writer.push(rgb),
        };
        pushed.with_context(|| unwritable(&self.path))
    }

    /// Completes the file and moves it into place.
    pub fn finish(self) -> Result<()> {
        let Video { path, writer, file } = self;
        let complete = || -> Result<()> {
            match writer {
                // A network file system reports a failed write once, to whichever descriptor is first synced or closed.
                Writer::Gif(writer) => writer.finish()?.into_inner()?.sync_all()?,
                Writer::Mp4(mut writer) => writer.finish()?,
            }
            file.as_file().sync_all()?;
            file.persist(&path).map_err(|failure| failure.error)?;
            Ok(())
        };
        complete().with_context(|| unwritable(&path))
    }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn unwritable(path: &Path) -> String {
    format!("cannot write the video {}", path.display())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use gif::Frame;

    use super::*;

    const WIDTH: usize = 20;
    const HEIGHT: usize = 16;

    /// What a viewer shows: each picture, its delay, and how many pixels its frame holds.
    fn filmed(pictures: &[Vec<u8>], frames_per_second: f64) -> Vec<(Vec<u8>, u16, usize)> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new folder/é.GIF");
        let mut video = Video::create(&path, WIDTH, HEIGHT, frames_per_second).unwrap();
        pictures.iter().for_each(|picture| video.push(picture).unwrap());
        video.finish().unwrap();

        let mut options = gif::DecodeOptions::new();
        options.set_color_output(gif::ColorOutput::RGBA);
        let mut screen = vec![7; WIDTH * HEIGHT * 3];
        let draw = |frame: Frame| {
            let [left, top, width] = [frame.left, frame.top, frame.width].map(usize::from);
            for (index, pixel) in frame.buffer.chunks(4).enumerate().filter(|(_, pixel)| pixel[3] > 0) {
                screen[((top + index / width) * WIDTH + left + index % width) * 3..][..3].copy_from_slice(&pixel[..3]);
            }
            (screen.clone(), frame.delay, frame.buffer.len() / 4)
        };
        options.read_info(fs::File::open(path).unwrap()).unwrap().into_iter().map(Result::unwrap).map(draw).collect()
    }

    /// A black picture with one coloured pixel.
    fn dot(at: usize) -> Vec<u8> {
        let mut picture = vec![0; WIDTH * HEIGHT * 3];
        picture[at * 3..][..3].copy_from_slice(&[200, at as u8, 31]);
        picture
    }

    #[test]
    fn frames_are_exact_and_hold_only_changes() {
        // At 12 frames a second pictures are due at 0, 8, 17 and 25 hundredths, and the video ends at 33.
        let frames = filmed(&[dot(21), dot(43), dot(43), dot(44)], 12.0);
        assert_eq!(frames, [(dot(21), 8, WIDTH * HEIGHT), (dot(43), 17, 6), (dot(44), 8, 2)]);
    }

    #[test]
    fn a_fast_video_keeps_time_and_its_last_picture() {
        let frames = filmed(&(0..120).map(dot).collect::<Vec<_>>(), 60.0);
        assert!(frames.iter().all(|(_, delay, _)| *delay >= 2));
        assert!((200..=202).contains(&frames.iter().map(|(_, delay, _)| delay).sum::<u16>()));
        assert_eq!(frames.last().unwrap().0, dot(119));
    }

    #[test]
    fn more_colours_than_a_palette_holds_are_approximated() {
        let picture: Vec<u8> = (0..WIDTH * HEIGHT).flat_map(|at| [(at / 2) as u8, (at % 2) as u8, 90]).collect();
        let shown = &filmed(std::slice::from_ref(&picture), 10.0)[0].0;
        let error: usize = picture.iter().zip(shown).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert!(error / picture.len() < 10, "{error}");
    }

    #[test]
    fn frames_go_to_disk_as_they_come_and_an_unfinished_video_replaces_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("best.gif");
        fs::write(&path, "earlier").unwrap();
        let sizes = || -> Vec<u64> {
            fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).collect()
        };
        let mut video = Video::create(&path, WIDTH, HEIGHT, 12.0).unwrap();
        (0..18_000).for_each(|frame| video.push(&dot(frame % 200)).unwrap());
        assert!(sizes().iter().sum::<u64>() > 18_000 * 25);
        drop(video);
        assert_eq!(sizes(), [7]);
    }

    #[test]
    fn a_wrong_path_is_refused_at_the_start() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("folder.gif")).unwrap();
        for (name, cause) in
            [("best.avi", "ends in .gif or .mp4"), ("best", "ends in .gif"), ("folder.gif", "is a folder")]
        {
            let error = format!("{:#}", Video::create(folder.path().join(name), 1, 1, 1.0).err().unwrap());
            assert!(error.contains(name) && error.contains(cause), "{error}");
        }
    }
}
