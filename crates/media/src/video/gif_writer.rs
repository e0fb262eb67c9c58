//! A GIF written as it is played.

use std::io::Write;
use std::ops::Range;

use anyhow::Result;
use gif::{DisposalMethod, Encoder, Frame, Repeat};

/// GIF counts time in hundredths of a second, and browsers slow down any frame that is shorter than this.
const SHORTEST_DELAY: u64 = 2;

/// A looping GIF whose memory does not grow with its length.
///
/// Each frame holds only the pixels that changed, in their exact colours if there are at most 255.
pub struct GifWriter<W: Write> {
    encoder: Encoder<W>,
    width: usize,
    height: usize,
    frames_per_second: f64,
    pushed: u64,
    /// The picture pushed last.
    latest: Vec<u8>,
    /// The picture that a viewer sees once `held` is drawn. Empty before the first frame.
    shown: Vec<u8>,
    /// The frame whose delay is not known yet, and when it appears.
    held: Option<(Frame<'static>, u64)>,
}

/// The bytes of a looping GIF of these pictures, which have three bytes per pixel.
pub fn gif_bytes(width: usize, height: usize, frames_per_second: f64, pictures: &[&[u8]]) -> Result<Vec<u8>> {
    let mut writer = GifWriter::start(Vec::new(), width, height, frames_per_second)?;
    pictures.iter().try_for_each(|picture| writer.push(picture))?;
    writer.finish()
}

impl<W: Write> GifWriter<W> {
    /// Above 50 frames per second, frames are dropped to keep time.
    pub fn start(file: W, width: usize, height: usize, frames_per_second: f64) -> Result<Self> {
        let mut encoder = Encoder::new(file, width.try_into()?, height.try_into()?, &[])?;
        encoder.set_repeat(Repeat::Infinite)?;
        let latest = vec![0; width * height * 3];
        Ok(Self { encoder, width, height, frames_per_second, pushed: 0, latest, shown: Vec::new(), held: None })
    }

    pub fn push(&mut self, rgb: &[u8]) -> Result<()> {
        self.latest.copy_from_slice(rgb);
        if self.held.as_ref().is_none_or(|(_, since)| self.now() >= since + SHORTEST_DELAY) {
            self.show_latest()?;
        }
        self.pushed += 1;
        Ok(())
    }

    pub fn finish(mut self) -> Result<W> {
        // The last picture shows how the game ended, so it is never among the dropped ones.
        self.show_latest()?;
        self.write_held()?;
        Ok(self.encoder.into_inner()?)
    }

    /// When the next picture is due, in hundredths of a second. Rounding the total keeps errors from adding up.
    fn now(&self) -> u64 {
        (self.pushed as f64 * 100.0 / self.frames_per_second).round() as u64
    }

    fn show_latest(&mut self) -> Result<()> {
        if self.latest != self.shown {
            self.write_held()?;
            self.held = Some((self.changes(), self.now()));
            self.shown.clone_from(&self.latest);
        }
        Ok(())
    }

    fn write_held(&mut self) -> Result<()> {
        if let Some((mut frame, since)) = self.held.take() {
            frame.delay = (self.now() - since).max(SHORTEST_DELAY).try_into().unwrap_or(u16::MAX);
            self.encoder.write_frame(&frame)?;
        }
        Ok(())
    }

    /// The frame that turns `shown` into `latest`: the box around the changes, transparent where nothing changed.
    fn changes(&self) -> Frame<'static> {
        let changed = |x: usize, y: usize| {
            let at = (y * self.width + x) * 3;
            let pixel = &self.latest[at..at + 3];
            (self.shown.get(at..at + 3) != Some(pixel)).then(|| [pixel[0], pixel[1], pixel[2], 255])
        };
        let bytes = |y: usize| y * self.width * 3..(y + 1) * self.width * 3;
        let rows = span(self.height, |y| self.shown.get(bytes(y)) != self.latest.get(bytes(y)));
        let columns = span(self.width, |x| rows.clone().any(|y| changed(x, y).is_some()));
        let mut rgba = Vec::with_capacity(rows.len() * columns.len() * 4);
        for y in rows.clone() {
            rgba.extend(columns.clone().flat_map(|x| changed(x, y).unwrap_or_default()));
        }
        let (width, height) = (columns.len() as u16, rows.len() as u16);
        let frame = exact(width, height, &rgba).unwrap_or_else(|| Frame::from_rgba_speed(width, height, &mut rgba, 10));
        Frame { left: columns.start as u16, top: rows.start as u16, dispose: DisposalMethod::Keep, ..frame }
    }
}

/// The frame with a palette of just its own colours, if they fit. Index 0 is transparent.
///
/// `Frame::from_rgba` finds the same palette, but hashes every pixel twice, where a game screen is mostly runs.
fn exact(width: u16, height: u16, rgba: &[u8]) -> Option<Frame<'static>> {
    let mut palette = vec![[0; 4]];
    let mut indices = Vec::with_capacity(rgba.len() / 4);
    for run in rgba.as_chunks::<4>().0.chunk_by(|a, b| a == b) {
        let index = palette.iter().position(|colour| *colour == run[0]).unwrap_or_else(|| {
            palette.push(run[0]);
            palette.len() - 1
        });
        indices.resize(indices.len() + run.len(), u8::try_from(index).ok()?);
    }
    let palette: Vec<u8> = palette.iter().flat_map(|colour| &colour[..3]).copied().collect();
    Some(Frame::from_palette_pixels(width, height, indices, palette, Some(0)))
}

/// From the first to the last index below `length` that has changed. One must have.
fn span(length: usize, changed: impl Fn(usize) -> bool) -> Range<usize> {
    let first = (0..length).find(|&index| changed(index)).expect("the pictures differ");
    first..(first..length).rfind(|&index| changed(index)).unwrap_or(first) + 1
}
