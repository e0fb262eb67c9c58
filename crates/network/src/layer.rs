//! The built-in layers and stacks of them, with their backward passes written by hand. Maps are `[B, H, W, C]`.

use srex_compute::{Compute, PatchLayer, PatchWindow, THIN_WIDTH, Window};
use tch::Tensor;

use crate::builder::Builder;
use crate::params::{Init, ParamId, Spec, Weights};
use crate::pass::Pass;

/// Activations, as the slope of their negative side.
pub const RELU: f64 = 0.0;
pub const LINEAR: f64 = 1.0;

const TAPS: i64 = THIN_WIDTH * THIN_WIDTH;

#[derive(Clone, Copy, Debug)]
enum Form {
    Dense,
    Conv(Window),
    /// A transposed convolution over maps of this side.
    Deconv(Window, i64),
    /// A transposed convolution to one channel, with this padding: a matrix product, then `fold`. cuDNN is slow at it.
    Thin(i64),
    /// A transposed convolution from one channel to one, with this padding.
    Spread(i64),
    /// Each row less its mean and over its standard deviation, times a weight for each column.
    LayerNorm,
}

/// A linear map, a bias and an activation.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    form: Form,
    weight: ParamId,
    bias: ParamId,
    slope: f64,
    /// That of the weight's `Spec`.
    outputs_last: bool,
}

impl Builder {
    fn layer(&mut self, name: &str, form: Form, shape: &[i64], outputs: i64, slope: f64) -> Layer {
        let weight = self.parameter(&format!("{name}.weight"), shape, Init::xavier(shape));
        self.specs[weight.0].in_compute_dtype = !matches!(form, Form::Spread(_));
        self.specs[weight.0].block = (shape.len() == 4).then_some(1);
        let bias = self.parameter(&format!("{name}.bias"), &[outputs], Init::Constant(0.0));
        Layer { form, weight, bias, slope, outputs_last: false }
    }

    /// A dense layer, which flattens its input. Like every layer, it starts Xavier-uniform.
    pub(crate) fn dense(&mut self, name: &str, [inputs, outputs]: [i64; 2], slope: f64) -> Layer {
        self.layer(name, Form::Dense, &[outputs, inputs], outputs, slope)
    }

    /// A convolution of an input that `space_to_depth` has rearranged in this `block`, which divides the `width`.
    pub(crate) fn conv(
        &mut self,
        name: &str,
        [inputs, outputs, width, block]: [i64; 4],
        window: Window,
        slope: f64,
    ) -> Layer {
        let layer = self.layer(name, Form::Conv(window), &[outputs, inputs, width, width], outputs, slope);
        self.weight_of(layer).block = Some(block);
        layer
    }

    /// A linear 6×6 transposed convolution with stride 2, of maps whose side is `side`. To one channel, its result is
    /// in the master dtype.
    pub(crate) fn deconv(&mut self, name: &str, [inputs, outputs]: [i64; 2], side: i64, padding: i64) -> Layer {
        let form = match (inputs, outputs) {
            (1, 1) => Form::Spread(padding),
            (_, 1) => Form::Thin(padding),
            _ => Form::Deconv(Window::new(2, padding), side),
        };
        self.layer(name, form, &[inputs, outputs, THIN_WIDTH, THIN_WIDTH], outputs, LINEAR)
    }

    pub(crate) fn layer_norm(&mut self, name: &str, width: i64, slope: f64) -> Layer {
        let weight = self.parameter(&format!("{name}.weight"), &[width], Init::Constant(1.0));
        let bias = self.parameter(&format!("{name}.bias"), &[width], Init::Constant(0.0));
        Layer { form: Form::LayerNorm, weight, bias, slope, outputs_last: false }
    }

    pub(crate) fn weight_of(&mut self, layer: Layer) -> &mut Spec {
        &mut self.specs[layer.weight.0]
    }

    /// The window of a convolution with no padding, over the input as that is arranged.
    pub(crate) fn window_of(&self, layer: Layer) -> Option<PatchWindow> {
        let Form::Conv(Window { stride, padding: 0, .. }) = layer.form else { return None };
        let spec = &self.specs[layer.weight.0];
        Some(PatchWindow { width: (spec.shape[2] / spec.block?) as usize, stride: stride as usize })
    }

    /// Lays a layer's weight out for [`Layer::over_patches`].
    pub(crate) fn put_outputs_last(&mut self, layer: &mut Layer) {
        (self.weight_of(*layer).outputs_last, layer.outputs_last) = (true, true);
    }

    /// Keeps a layer at its first values.
    pub(crate) fn freeze(&mut self, layer: Layer) {
        [layer.weight, layer.bias].into_iter().for_each(|id| self.specs[id.0].trained = false);
    }
}

fn as_maps(x: &Tensor, side: i64) -> Tensor {
    x.view([x.size()[0], side, side, -1])
}

fn sum_rows(rows: &Tensor) -> Tensor {
    if rows.size()[0] == 1 { rows.squeeze_dim(0) } else { rows.sum_dim_intlist(0, false, None) }
}

impl Layer {
    /// Its weight and its bias.
    pub fn parameters(&self) -> [ParamId; 2] {
        [self.weight, self.bias]
    }

    pub fn over_patches<'a>(&self, weights: &'a Weights) -> PatchLayer<'a> {
        assert!(self.outputs_last);
        PatchLayer { weight: &weights[self.weight], bias: &weights[self.bias], slope: self.slope }
    }

    /// The weight as libtorch takes it.
    fn weight(&self, weights: &Weights) -> Tensor {
        match (&weights[self.weight], self.form) {
            (weight, _) if !self.outputs_last => weight.shallow_clone(),
            (weight, Form::Dense) => weight.tr(),
            (weight, _) => weight.movedim(-1, 0).contiguous(),
        }
    }

    pub fn forward(&self, compute: &Compute, weights: &Weights, x: &Tensor) -> Tensor {
        let (weight, bias) = (&self.weight(weights), &weights[self.bias]);
        let product = match self.form {
            Form::Dense => compute.matmul(&x.flatten(1, -1), &weight.tr()),
            Form::Conv(window) => compute.convolve(x, weight, window),
            Form::Deconv(window, side) => compute.convolve_transposed(&as_maps(x, side), weight, window),
            Form::Thin(padding) => {
                let taps = compute.matmul(&x.flatten(0, 2), &weight.view([-1, TAPS]));
                return compute.fold(&taps.view([-1, x.size()[1], x.size()[2], TAPS]), bias, padding);
            }
            Form::Spread(padding) => return compute.spread(x, weight, bias, padding),
            Form::LayerNorm => return compute.layer_norm(x, weight, bias, self.slope),
        };
        compute.activate(product, bias, self.slope)
    }

    /// Given the gradient `dy` of the output `y`, adds the parameters' gradients to the pass in a branch of their own,
    /// and returns that of the input `x` if `to_input`.
    pub fn backward(self, pass: &Pass, x: &Tensor, y: &Tensor, dy: Tensor, to_input: bool) -> Option<Tensor> {
        let (compute, weight) = (pass.compute, &self.weight(pass.online));
        // `dz` is the gradient of the linear map's result. Where one kernel gives both of that map's gradients, it is
        // instead rows that sum to the weight's.
        let (dz, bias_rows, known_dx) = match self.form {
            Form::Thin(padding) => (compute.unfold(&dy, x.size()[1], padding).view([-1, TAPS]), dy.view([-1, 1]), None),
            Form::Spread(padding) => {
                let (dx, weight_rows) = compute.spread_backward(&dy, x, weight, padding);
                (weight_rows, dy.view([-1, 1]), Some(dx))
            }
            Form::LayerNorm => {
                let (dz, bias_rows) = compute.activate_backward(dy, y, self.slope);
                let (dx, weight_rows) = compute.layer_norm_backward(x, weight, &dz);
                (weight_rows, bias_rows, Some(dx))
            }
            _ => {
                let (dz, bias_rows) = compute.activate_backward(dy, y, self.slope);
                (dz, bias_rows, None)
            }
        };
        let dx = to_input.then(|| known_dx.unwrap_or_else(|| self.input_gradient(compute, weight, &dz)).view_as(x));
        let x = x.shallow_clone();
        pass.fork(move |pass| {
            pass.add_gradient(self.weight, self.weight_gradient(pass.compute, &self.weight(pass.online), &x, &dz));
            pass.add_gradient(self.bias, sum_rows(&bias_rows));
        });
        dx
    }

    fn input_gradient(&self, compute: &Compute, weight: &Tensor, dz: &Tensor) -> Tensor {
        match self.form {
            Form::Dense => compute.matmul(dz, weight),
            Form::Conv(window) => compute.convolve_transposed(dz, weight, window),
            Form::Deconv(window, _) => compute.convolve(dz, weight, window),
            Form::Thin(_) => compute.matmul(dz, &weight.view([-1, TAPS]).tr()),
            Form::Spread(_) | Form::LayerNorm => unreachable!("its kernel gives both gradients"),
        }
    }

    fn weight_gradient(&self, compute: &Compute, weight: &Tensor, x: &Tensor, dz: &Tensor) -> Tensor {
        let gradient = match self.form {
            Form::Dense => compute.matmul(&dz.tr(), &x.flatten(1, -1)),
            Form::Conv(window) => compute.weight_gradient(dz, x, weight, window),
            Form::Deconv(window, side) => compute.weight_gradient(&as_maps(x, side), dz, weight, window),
            // One product for each sample, since a single one would be a very long sum into one small tile.
            Form::Thin(_) => {
                let parts = x.flatten(1, 2).transpose(1, 2).bmm(&dz.view([x.size()[0], -1, TAPS]));
                parts.sum_dim_intlist(0, false, compute.master_dtype()).to_kind(weight.kind())
            }
            Form::Spread(_) | Form::LayerNorm => sum_rows(dz),
        };
        if self.outputs_last { gradient.movedim(0, -1).contiguous() } else { gradient.view_as(weight) }
    }
}

/// Layers that feed one another.
pub struct Stack(pub Vec<Layer>);

/// A stack's input, then each layer's output.
pub struct Trace(Vec<Tensor>);

impl Trace {
    pub fn output(&self) -> &Tensor {
        self.0.last().expect("a trace has its input")
    }
}

impl Stack {
    pub fn forward(&self, compute: &Compute, weights: &Weights, x: &Tensor) -> Trace {
        let mut trace = Trace(vec![x.shallow_clone()]);
        for layer in &self.0 {
            trace.0.push(layer.forward(compute, weights, trace.output()));
        }
        trace
    }

    /// The output alone, with no trace kept.
    pub fn apply(&self, compute: &Compute, weights: &Weights, x: &Tensor) -> Tensor {
        self.0.iter().fold(x.shallow_clone(), |x, layer| layer.forward(compute, weights, &x))
    }

    /// Adds every layer's gradients to the pass, and returns that of the input.
    pub fn backward(&self, pass: &Pass, trace: &Trace, dy: Tensor) -> Tensor {
        self.propagate(pass, trace, dy, true).expect("every layer gave its input's gradient")
    }

    /// Adds every layer's gradients to the pass, and computes none for the input.
    pub fn backward_to_weights(&self, pass: &Pass, trace: &Trace, dy: Tensor) {
        self.propagate(pass, trace, dy, false);
    }

    fn propagate(&self, pass: &Pass, Trace(values): &Trace, dy: Tensor, to_input: bool) -> Option<Tensor> {
        let mut layers = self.0.iter().enumerate().rev();
        layers.try_fold(dy, |dy, (k, layer)| layer.backward(pass, &values[k], &values[k + 1], dy, to_input || k > 0))
    }
}
