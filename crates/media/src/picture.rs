//! Still pictures, as PNG.

use std::io::Cursor;
use std::ops::Range;

use anyhow::{Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use image::codecs::png::{CompressionType, FilterType, PngDecoder, PngEncoder};
use image::{DynamicImage, ExtendedColorType, ImageDecoder, ImageEncoder};

/// The pixels between the pictures of a grid.
const GAP: usize = 2;

/// A picture of 8-bit channels, row by row from the top.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    width: usize,
    height: usize,
    colour: ExtendedColorType,
    pub(crate) pixels: Vec<u8>,
}

impl Picture {
    /// A picture of one byte per pixel.
    pub fn grey(width: usize, height: usize, pixels: impl Into<Vec<u8>>) -> Self {
        Self::new(width, height, ExtendedColorType::L8, pixels.into())
    }

    /// A picture of three bytes per pixel.
    pub fn rgb(width: usize, height: usize, pixels: impl Into<Vec<u8>>) -> Self {
        Self::new(width, height, ExtendedColorType::Rgb8, pixels.into())
    }

    /// Decodes a PNG file, which must have this size.
    pub fn from_png(png: &[u8], width: usize, height: usize) -> Result<Self> {
        let decoder = PngDecoder::new(Cursor::new(png))?;
        let (across, down) = decoder.dimensions();
        ensure!(
            (across as usize, down as usize) == (width, height),
            "it has {across}×{down} pixels, not {width}×{height}"
        );
        Ok(Self::rgb(width, height, DynamicImage::from_decoder(decoder)?.into_rgb8().into_raw()))
    }

    /// Pictures of one shape, each in its column and row, on dark grey. There must be at least one.
    pub fn grid(cells: &[((usize, usize), Picture)]) -> Self {
        let (first, [width, height, channels]) = (&cells[0].1, cells[0].1.shape());
        let corner = |(column, row): (usize, usize)| (column * (width + GAP), row * (height + GAP));
        let (right, bottom) = cells.iter().map(|cell| corner(cell.0)).fold((0, 0), |a, b| (a.0.max(b.0), a.1.max(b.1)));
        let (across, down) = (right + width, bottom + height);
        let mut pixels = vec![40; across * down * channels];
        for (place, picture) in cells {
            let (left, top) = corner(*place);
            for (to, from) in
                pixels.chunks_mut(across * channels).skip(top).zip(picture.pixels.chunks(width * channels))
            {
                to[left * channels..][..from.len()].copy_from_slice(from);
            }
        }
        Self::new(across, down, first.colour, pixels)
    }

    /// Its width, height and channels.
    pub fn shape(&self) -> [usize; 3] {
        [self.width, self.height, self.colour.channel_count().into()]
    }

    /// The picture with only these rows.
    pub fn rows(&self, rows: Range<usize>) -> Self {
        let stride = self.pixels.len() / self.height;
        Self::new(self.width, rows.len(), self.colour, self.pixels[rows.start * stride..rows.end * stride].to_vec())
    }

    pub(crate) fn new(width: usize, height: usize, colour: ExtendedColorType, pixels: Vec<u8>) -> Self {
        assert!(width > 0 && height > 0, "a picture has no pixels");
        assert_eq!(pixels.len(), width * height * usize::from(colour.channel_count()), "the size of a picture");
        Self { width, height, colour, pixels }
    }

    /// The bytes of a PNG file.
    pub fn png(&self) -> Vec<u8> {
        let mut png = Vec::new();
        // Game screens are flat colours, which compress best unfiltered.
        PngEncoder::new_with_quality(&mut png, CompressionType::Default, FilterType::NoFilter)
            .write_image(&self.pixels, self.width as u32, self.height as u32, self.colour)
            .expect("the size was checked, and memory takes every write");
        png
    }

    /// The PNG as a `data:` URI, for a self-contained page.
    pub fn data_uri(&self) -> String {
        data_uri("image/png", &self.png())
    }
}

/// A file of this media type as a `data:` URI.
pub fn data_uri(media_type: &str, file: &[u8]) -> String {
    format!("data:{media_type};base64,{}", BASE64_STANDARD.encode(file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pictures_decode_to_their_pixels() {
        let grey = image::load_from_memory(&Picture::grey(3, 2, [1, 2, 3, 4, 5, 6]).png()).unwrap().into_luma8();
        assert_eq!((grey.dimensions(), grey[(0, 1)].0), ((3, 2), [4]));

        let uri = Picture::rgb(1, 2, [1, 2, 3, 4, 5, 6]).data_uri();
        let png = BASE64_STANDARD.decode(uri.strip_prefix("data:image/png;base64,").unwrap()).unwrap();
        assert_eq!(image::load_from_memory(&png).unwrap().into_rgb8()[(0, 1)].0, [4, 5, 6]);
        assert_eq!(Picture::from_png(&png, 1, 2).unwrap().rows(1..2), Picture::rgb(1, 1, [4, 5, 6]));
        assert!(Picture::from_png(&png, 2, 1).is_err() && Picture::from_png(&png[..40], 1, 2).is_err());
    }

    #[test]
    fn a_grid_has_each_picture_in_its_place() {
        let grid = Picture::grid(&[((1, 0), Picture::grey(2, 1, [1, 2])), ((0, 1), Picture::grey(2, 1, [3, 4]))]);
        let rows = [[40, 40, 40, 40, 1, 2], [40; 6], [40; 6], [3, 4, 40, 40, 40, 40]];
        assert_eq!(grid, Picture::grey(6, 4, rows.as_flattened()));
    }
}
