//! Convolutions and the dense layers after them, computed layer by layer or, on a CPU, once for each distinct patch.

use srex_compute::{Compute, FrameWindow, PatchLayer, PatchWindow, Patches, Window};
use srex_config::{Convolution, EncoderShape};
use srex_spaces::shape::STACK;
use tch::Tensor;

use crate::builder::Builder;
use crate::layer::{Layer, Stack, Trace};
use crate::params::Weights;
use crate::pass::Pass;

pub struct Trunk {
    /// The convolutions and the first dense layer.
    lower: Stack,
    upper: Stack,
    /// Those of the convolutions, if `lower` may be computed by patches.
    windows: Option<Vec<PatchWindow>>,
    /// What it reads of the state that begins at a sample's frame 0.
    input: FrameWindow,
}

/// Some states, as a trunk reads them. They are the same for θ and θ⁻.
pub enum States {
    Maps(Tensor),
    Patches(Patches),
}

/// What the lower layers' backward pass needs.
enum Lower {
    Maps(Trace),
    Patches(Patches, Vec<Tensor>),
}

/// One pass through a trunk, with what its backward pass needs.
pub struct TrunkTrace {
    lower: Lower,
    upper: Trace,
}

impl TrunkTrace {
    pub fn output(&self) -> &Tensor {
        self.upper.output()
    }
}

/// The first convolution's input is rearranged in the largest block that suits it. That makes its stride smaller and its
/// channels more, as tensor cores need.
fn input_of(EncoderShape { input, convolutions }: &EncoderShape) -> FrameWindow {
    let (Convolution { kernel, stride, padding, .. }, halved) = (convolutions[0], input.is_halved());
    let suits = |block: &i64| [kernel, stride, padding].iter().all(|size| size % block == 0);
    let block = FrameWindow::blocks(halved).into_iter().find(suits).expect("1 suits any");
    FrameWindow { first: STACK - input.frames, count: input.frames, halved, block }
}

/// Declares a shape's convolutions, from `{prefix}conv1` on. Returns them with the number of their outputs.
pub fn convolutions(builder: &mut Builder, prefix: &str, shape: &EncoderShape, slope: f64) -> (Vec<Layer>, i64) {
    let declare = |(number, (layer, [inputs, side, _])): (u32, (Convolution, [i64; 3]))| {
        let Convolution { channels, kernel, stride, padding } = layer;
        let block = if number == 1 { input_of(shape).block } else { 1 };
        let spare = (side + 2 * padding - kernel) % stride / block;
        let window = Window { stride: stride / block, padding: padding / block, spare };
        builder.conv(&format!("{prefix}conv{number}"), [inputs, channels, kernel, block], window, slope)
    };
    ((1..).zip(shape.layers()).map(declare).collect(), shape.outputs().last().expect("there is a convolution"))
}

impl Trunk {
    /// `layers` begin with the [`convolutions`] of `shape`.
    pub fn new(builder: &mut Builder, shape: &EncoderShape, mut layers: Vec<Layer>) -> Trunk {
        let (convolutions, input) = (shape.convolutions.len(), input_of(shape));
        let upper = Stack(layers.split_off(convolutions + 1));
        let fits = input.has_patches() && layers.iter().all(|&layer| builder.weight_of(layer).shape[0] % 16 == 0);
        let windows = Option::from_iter(layers[..convolutions].iter().map(|&layer| builder.window_of(layer)));
        let windows = windows.filter(|_| fits);
        if windows.is_some() {
            layers.iter_mut().for_each(|layer| builder.put_outputs_last(layer));
        }
        Trunk { lower: Stack(layers), upper, windows, input }
    }

    /// What it reads of the state that begins at each sample's frame `state`.
    pub fn input(&self, state: i64) -> FrameWindow {
        FrameWindow { first: state + self.input.first, ..self.input }
    }

    /// What to find [`States::Patches`] for, if this trunk takes them on this device.
    pub fn windows(&self, compute: &Compute) -> Option<&[PatchWindow]> {
        self.windows.as_deref().filter(|_| compute.has_patch_kernels())
    }

    fn over_patches<'a>(&self, weights: &'a Weights) -> Vec<PatchLayer<'a>> {
        self.lower.0.iter().map(|layer| layer.over_patches(weights)).collect()
    }

    /// The output alone, with no trace kept.
    pub fn apply(&self, compute: &Compute, weights: &Weights, states: &States) -> Tensor {
        let x = match states {
            States::Maps(x) => self.lower.apply(compute, weights, x),
            States::Patches(patches) => {
                patches.forward(compute, &self.over_patches(weights)).pop().expect("there is a layer")
            }
        };
        self.upper.apply(compute, weights, &x)
    }

    pub fn forward(&self, compute: &Compute, weights: &Weights, states: States) -> TrunkTrace {
        let upper = |x: &Tensor| self.upper.forward(compute, weights, x);
        match states {
            States::Maps(x) => {
                let trace = self.lower.forward(compute, weights, &x);
                TrunkTrace { upper: upper(trace.output()), lower: Lower::Maps(trace) }
            }
            States::Patches(patches) => {
                let outputs = patches.forward(compute, &self.over_patches(weights));
                TrunkTrace { upper: upper(&outputs[outputs.len() - 1]), lower: Lower::Patches(patches, outputs) }
            }
        }
    }

    /// Adds every layer's gradients to the pass.
    pub fn backward(&self, pass: &Pass, trace: &TrunkTrace, dy: Tensor) {
        let dy = self.upper.backward(pass, &trace.upper, dy);
        match &trace.lower {
            Lower::Maps(trace) => self.lower.backward_to_weights(pass, trace, dy),
            Lower::Patches(patches, outputs) => {
                let gradients = patches.backward(pass.compute, &self.over_patches(pass.online), outputs, dy);
                let ids = self.lower.0.iter().flat_map(Layer::parameters);
                ids.zip(gradients.into_iter().flatten()).for_each(|(id, gradient)| pass.add_gradient(id, gradient));
            }
        }
    }
}
