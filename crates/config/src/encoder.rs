//! An encoder as data: its input, and a list of convolutions. The three built-in ones are such lists with a name.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use srex_spaces::shape::{SIDE, STACK};
use toml::Value;

/// The setting `network.encoder`: a name, or a list of an [`EncoderInput`] and then each [`Convolution`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EncoderSetting(Value);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct EncoderShape {
    pub input: EncoderInput,
    pub convolutions: Vec<Convolution>,
}

/// The newest `frames` of a state, with this side. At 84 they are divided by 255. At 42 they are averaged to that
/// size and centred on the mean frame.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EncoderInput {
    pub frames: i64,
    pub side: i64,
}

/// A square convolution, followed by an activation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Convolution {
    pub channels: i64,
    pub kernel: i64,
    pub stride: i64,
    #[serde(default)]
    pub padding: i64,
}

impl EncoderInput {
    pub fn is_halved(self) -> bool {
        self.side < SIDE
    }
}

impl EncoderShape {
    /// A built-in encoder, whose widest layers have these `channels`.
    pub fn named(name: &str, channels: i64) -> Result<EncoderShape> {
        let (whole, half) = (channels, channels / 2);
        let (frames, side, layers): (_, _, &[[i64; 4]]) = match name {
            "thesis" => (STACK, SIDE, &[[whole, 6, 2, 0], [whole, 6, 2, 2], [whole, 6, 2, 2]]),
            "nature" => (STACK, SIDE, &[[half, 8, 4, 0], [whole, 4, 2, 0], [whole, 3, 1, 0]]),
            "small" => (2, SIDE / 2, &[[half, 6, 3, 0], [whole, 3, 2, 0]]),
            _ => bail!("no encoder is called {name:?}\nUse thesis, nature or small, or give a list of layers."),
        };
        let layer = |&[channels, kernel, stride, padding]: &[i64; 4]| Convolution { channels, kernel, stride, padding };
        Ok(EncoderShape { input: EncoderInput { frames, side }, convolutions: layers.iter().map(layer).collect() })
    }

    /// Each convolution with the channels and the side of its input, and the side of its output.
    pub fn layers(&self) -> impl Iterator<Item = (Convolution, [i64; 3])> {
        self.convolutions.iter().scan([self.input.frames, self.input.side], |map, &layer| {
            let output_side = (map[1] + 2 * layer.padding - layer.kernel).div_euclid(layer.stride) + 1;
            let [channels, side] = std::mem::replace(map, [layer.channels, output_side]);
            Some((layer, [channels, side, output_side]))
        })
    }

    /// How many numbers each convolution gives for one state.
    pub fn outputs(&self) -> impl Iterator<Item = i64> {
        self.layers().map(|(layer, [.., side])| side * side * layer.channels)
    }

    fn check(&self) -> Result<()> {
        let EncoderInput { frames, side } = self.input;
        ensure!((1..=STACK).contains(&frames), "its input has {frames} frames, but it must have 1 to {STACK}");
        ensure!(side == SIDE || side == SIDE / 2, "its input has a side of {side}, but that must be 84 or 42");
        ensure!((1..=16).contains(&self.convolutions.len()), "it must have 1 to 16 convolutions after its input");
        for (number, &Convolution { channels, kernel, stride, padding }) in (1..).zip(&self.convolutions) {
            ensure!(
                (8..=512).contains(&channels) && channels % 8 == 0,
                "convolution {number} has {channels} channels, but it needs a multiple of 8, up to 512\n\
                 For nature and small, make network.channels a multiple of 16."
            );
            ensure!(
                kernel <= SIDE && (1..=kernel).contains(&stride) && (0..kernel).contains(&padding),
                "convolution {number} needs a kernel of up to 84, a stride from 1 up to that, and a padding below it"
            );
        }
        let too_wide = (1..).zip(self.layers()).find(|(_, (_, [.., side]))| !(1..=SIDE).contains(side));
        let Some((number, (_, [_, from, to]))) = too_wide else { return Ok(()) };
        bail!("convolution {number} takes a side of {from} to {to}, but it must give 1 to 84")
    }
}

impl EncoderSetting {
    /// `channels` is the width of a named encoder.
    pub fn shape(&self, channels: i64) -> Result<EncoderShape> {
        let shape = match &self.0 {
            Value::String(name) => EncoderShape::named(name, channels)?,
            other => {
                let (input, layers) = other.as_array().and_then(|list| list.split_first()).context(
                    "it is neither a name nor a list such as \
                     [{frames = 2, side = 42}, {channels = 16, kernel = 6, stride = 3}]",
                )?;
                let input = input.clone().try_into().context("in its input")?;
                EncoderShape { input, convolutions: Value::from(layers.to_vec()).try_into()? }
            }
        };
        shape.check().map(|()| shape)
    }

    /// Whether it is a name, and so takes its width from `network.channels`.
    pub(crate) fn is_named(&self) -> bool {
        self.0.is_str()
    }
}
