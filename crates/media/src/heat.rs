//! Heat maps of visited positions.

use image::ExtendedColorType;

use crate::Picture;
use crate::canvas::Rgb;

/// A visit colours the square of pixels this near to it, so that a single one can be seen.
const RADIUS: usize = 1;
/// The colours from the fewest visits to the most.
const RAMP: [Rgb; 4] = [[60, 130, 255], [220, 70, 200], [255, 150, 40], [255, 255, 170]];
/// The ramp has this many steps. Few colours keep the PNG small.
const LEVELS: f64 = 24.0;

/// How often the player was at or next to each pixel of a screen.
pub struct HeatMap {
    width: usize,
    height: usize,
    counts: Vec<u64>,
}

impl HeatMap {
    /// Adds up `(x, y, count)` visits, in pixels from the top left. Those outside the picture are left out.
    pub fn new(width: usize, height: usize, visits: impl IntoIterator<Item = (usize, usize, u64)>) -> Self {
        let mut counts = vec![0u64; width * height];
        for (x, y, count) in visits.into_iter().filter(|&(x, y, _)| x < width && y < height) {
            for row in y.saturating_sub(RADIUS)..height.min(y + RADIUS + 1) {
                for cell in &mut counts[row * width..][x.saturating_sub(RADIUS)..width.min(x + RADIUS + 1)] {
                    *cell = cell.saturating_add(count);
                }
            }
        }
        Self { width, height, counts }
    }

    /// The count at the top of this map's own colour scale: its greatest, and at least 2.
    pub fn most(&self) -> u64 {
        self.counts.iter().copied().fold(2, u64::max)
    }

    /// The map as a picture to lay over a screen. It is transparent where nothing was visited. Elsewhere, colour
    /// follows the logarithm of the count: blue for 1, and pale yellow for `most`.
    pub fn layer(&self, most: u64) -> Picture {
        let rgba = |&count: &u64| {
            if count == 0 {
                return [0; 4];
            }
            let [red, green, blue] = ramp((count as f64).ln() / (most as f64).ln());
            [red, green, blue, 255]
        };
        Picture::new(self.width, self.height, ExtendedColorType::Rgba8, self.counts.iter().flat_map(rgba).collect())
    }

    /// The [`layer`](Self::layer) over an RGB screen of the same size, which is dimmed.
    pub fn over(&self, screen: &Picture, most: u64) -> Picture {
        let layer = self.layer(most);
        let pairs = layer.pixels.as_chunks::<4>().0.iter().zip(screen.pixels.as_chunks::<3>().0);
        let shown = |(&[red, green, blue, alpha], below): (&[u8; 4], &Rgb)| {
            if alpha > 0 { [red, green, blue] } else { below.map(|channel| channel / 2) }
        };
        Picture::rgb(self.width, self.height, Vec::from_iter(pairs.map(shown)).into_flattened())
    }

    /// The colours of a [`layer`](Self::layer) from 1 to the most, as one row of pixels.
    pub fn colour_bar() -> Picture {
        let width = 4 * LEVELS as usize + 1;
        Picture::rgb(width, 1, (0..width).flat_map(|x| ramp(x as f64 / (width - 1) as f64)).collect::<Vec<_>>())
    }
}

/// A picture to lay over a screen, with a square of this `side` at each `(x, y, share)`. A share from 0 to 1 picks a
/// colour of [`HeatMap::colour_bar`].
pub fn squares(
    width: usize,
    height: usize,
    side: usize,
    all: impl IntoIterator<Item = (usize, usize, f64)>,
) -> Picture {
    let mut pixels = vec![[0; 4]; width * height];
    for (x, y, share) in all {
        let [red, green, blue] = ramp(share);
        for row in pixels.chunks_mut(width).skip(y).take(side) {
            row.iter_mut().skip(x).take(side).for_each(|pixel| *pixel = [red, green, blue, 255]);
        }
    }
    Picture::new(width, height, ExtendedColorType::Rgba8, pixels.into_flattened())
}

/// The colour at `share` of the way along the ramp.
fn ramp(share: f64) -> Rgb {
    let along = (share * LEVELS).round() / LEVELS * (RAMP.len() - 1) as f64;
    let stop = (along as usize).min(RAMP.len() - 2);
    let mix = |from: u8, to: u8| f64::from(from) + (along - stop as f64) * (f64::from(to) - f64::from(from));
    std::array::from_fn(|channel| mix(RAMP[stop][channel], RAMP[stop + 1][channel]).round() as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_follows_the_logarithm_of_the_summed_count() {
        let map = HeatMap::new(16, 4, [(0, 0, 1), (5, 0, 10), (10, 3, 400), (10, 3, 600), (16, 0, 9999), (0, 4, 9999)]);
        let decode = |picture: Picture| image::load_from_memory(&picture.png()).unwrap().into_rgba8();
        let opaque = |stop: usize| [RAMP[stop][0], RAMP[stop][1], RAMP[stop][2], 255];
        let layer = decode(map.layer(map.most()));
        let seen = [(1, 1), (5, 0), (10, 3), (15, 0), (0, 3)].map(|at| layer[at].0);
        assert_eq!(seen, [opaque(0), opaque(1), opaque(3), [0; 4], [0; 4]]);
        let over = decode(map.over(&Picture::rgb(16, 4, [100; 192]), map.most()));
        assert_eq!([(10, 3), (15, 0)].map(|at| over[at].0), [opaque(3), [50, 50, 50, 255]]);
        // On a scale that it shares with a busier map, 1000 is a third of the way to 10⁹.
        assert_eq!(decode(map.layer(1_000_000_000))[(10, 3)].0, opaque(1));
        assert_eq!([0, 32, 96].map(|x| decode(HeatMap::colour_bar())[(x, 0)].0), [0, 1, 3].map(opaque));
    }
}
