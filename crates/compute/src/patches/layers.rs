//! Running layers over the patches of a batch, forward and backward.

use tch::{Kind, Tensor};

use super::floats::{Floats, with_scratch};
use super::kernels::Layer;
use super::plan::{Patches, Wiring};
use super::sizes::{MOST_COLUMNS, MOST_SPARSE_INPUTS, TAPS_AT_ONCE};
use crate::Compute;

/// A convolution or a dense layer, in float32.
#[derive(Clone, Copy)]
pub struct PatchLayer<'a> {
    /// `[K, K, I, O]`, or those numbers in another shape that ends with O. O is a multiple of 16.
    pub weight: &'a Tensor,
    pub bias: &'a Tensor,
    /// As for `activate`.
    pub slope: f64,
}

fn total(lines: &[u32]) -> usize {
    lines[lines.len() - 1] as usize
}

impl Wiring {
    fn longest_span(&self) -> usize {
        self.spans.iter().map(|[from, to]| (to - from) as usize).max().unwrap_or(0)
    }
}

impl Patches {
    /// The rows of each layer's output. The last layer's are `[B, O]`.
    pub fn forward(&self, compute: &Compute, layers: &[PatchLayer]) -> Vec<Tensor> {
        assert_eq!(layers.len(), self.wirings.len());
        let room = |(wiring, layer): (&Wiring, &PatchLayer)| {
            compute.empty(&[total(&wiring.lines) as i64, layer.bias.numel() as i64], Kind::Float)
        };
        let outputs = Vec::from_iter(self.wirings.iter().zip(layers).map(room));
        for (k, wiring) in self.wirings.iter().enumerate() {
            let (layer, span) = (&self.bind(layers, &outputs, k), wiring.longest_span());
            let is_wide = layer.is_sparse && layer.outputs.is_multiple_of(self.kernels.sparse_columns);
            let most_columns = if is_wide { self.kernels.sparse_columns } else { MOST_COLUMNS };
            let pieces = |line| (0..layer.outputs).step_by(most_columns).map(move |first| (line, first));
            compute.map((0..layer.side).flat_map(pieces).collect(), |(line, first)| {
                let columns = most_columns.min(layer.outputs - first);
                // SAFETY: `bind` has checked the sizes, and each piece has its own part of the output.
                with_scratch(TAPS_AT_ONCE * span * columns, |room| unsafe {
                    (self.kernels.forward)(layer, line, first, columns, room)
                });
            });
        }
        outputs
    }

    /// The gradients of each layer's weight and bias, from what `forward` gave and the gradient of the last of those,
    /// which is overwritten.
    pub fn backward(
        &self,
        compute: &Compute,
        layers: &[PatchLayer],
        outputs: &[Tensor],
        dy: Tensor,
    ) -> Vec<[Tensor; 2]> {
        let (mut gradients, mut next) = (Vec::new(), Some(dy));
        for (k, wiring) in self.wirings.iter().enumerate().rev() {
            let (layer, PatchLayer { weight, bias, .. }) = (&self.bind(layers, outputs, k), layers[k]);
            let dy = std::mem::replace(&mut next, (k > 0).then(|| outputs[k - 1].empty_like()));
            let dy = dy.expect("the layer above gave a gradient");
            let (of_lines, dbias) = ([&[layer.side as i64], &weight.size()[..]].concat(), bias.empty_like());
            let of_lines = compute.empty(&of_lines, Kind::Float);
            let (dz, dweights) = (Floats::of(&dy, outputs[k].numel()), Floats::of(&of_lines, of_lines.numel()));
            let dx = next.as_ref().map_or(Floats(std::ptr::null_mut()), |dx| Floats::of(dx, dx.numel()));
            // SAFETY: the sizes have been checked.
            unsafe { (self.kernels.activate_backward)(layer, dz.get(), Floats::of(&dbias, layer.outputs).get()) };
            let scratch = (layer.inputs + wiring.longest_span()) * layer.outputs + total(&wiring.lines);
            compute.map((0..wiring.input_lines.len() - 1).collect(), |line| {
                // SAFETY: likewise; and each line has its own parts of the results.
                with_scratch(scratch, |room| unsafe {
                    (self.kernels.backward)(layer, line, dz.get(), dweights.get(), dx.get(), room)
                });
            });
            let dweight =
                if layer.side == 1 { of_lines.squeeze_dim(0) } else { of_lines.sum_dim_intlist(0, false, None) };
            gradients.push([dweight, dbias]);
        }
        gradients.reverse();
        gradients
    }

    /// The `k`th layer as the kernels take it.
    fn bind(&self, layers: &[PatchLayer], rows: &[Tensor], k: usize) -> Layer {
        let (Wiring { window, input_lines, lines, spans, sources }, layer) = (&self.wirings[k], layers[k]);
        let inputs = if k == 0 { self.cells.len() / total(input_lines) } else { layers[k - 1].bias.numel() };
        let (outputs, follows_relu) = (layer.bias.numel(), k > 0 && layers[k - 1].slope == 0.0);
        assert!(outputs.is_multiple_of(16));
        Layer {
            x: if k == 0 { self.cells.as_ptr() } else { Floats::of(&rows[k - 1], total(input_lines) * inputs).get() },
            weight: Floats::of(layer.weight, window.width.pow(2) * inputs * outputs).get(),
            bias: Floats::of(layer.bias, outputs).get(),
            y: Floats::of(&rows[k], total(lines) * outputs).get(),
            input_lines: input_lines.as_ptr(),
            lines: lines.as_ptr(),
            spans: spans.as_ptr(),
            sources: sources.as_ptr(),
            inputs,
            outputs,
            width: window.width,
            stride: window.stride,
            side: lines.len() - 1,
            slope: layer.slope as f32,
            is_sparse: follows_relu && inputs <= MOST_SPARSE_INPUTS && outputs.is_multiple_of(MOST_COLUMNS),
        }
    }
}
