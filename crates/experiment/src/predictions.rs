//! The decoder's predictions as a picture in TensorBoard.

use anyhow::Result;
use srex_media::Picture;
use srex_runs::TensorBoardWriter;
use srex_spaces::SIDE;

/// Logs pairs of a predicted frame and the true one, side by side and each pair below the last.
pub fn log_predictions<'a>(
    tensorboard: &mut TensorBoardWriter,
    step: u64,
    pairs: impl IntoIterator<Item = [&'a [u8]; 2]>,
) -> Result<()> {
    let rows = pairs.into_iter().flat_map(|[predicted, real]| predicted.chunks(SIDE).zip(real.chunks(SIDE)));
    let pixels: Vec<u8> = rows.flat_map(|(left, right)| [left, right].concat()).collect();
    let (width, height) = (2 * SIDE, pixels.len() / (2 * SIDE));
    if height == 0 {
        return Ok(());
    }
    let picture = Picture::grey(width, height, pixels);
    tensorboard.image("frames/predicted_and_true", step, picture.shape(), &picture.png())
}
