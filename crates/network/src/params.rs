//! The parameters: their names, shapes and first values, and their layouts in a file and in memory.

use std::ops::Index;

use rand::Rng;
use srex_compute::space_to_depth;
use tch::Tensor;

/// A parameter's place in the network's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParamId(pub usize);

/// A parameter's first values.
#[derive(Clone, Copy, Debug)]
pub enum Init {
    Constant(f32),
    /// Uniform between minus and plus this.
    Uniform(f64),
}

impl Init {
    /// Uniform within `gain` over the root of the inputs to each output, which a weight's sizes but the first give.
    pub fn by_fan_in(shape: &[i64], gain: f64) -> Init {
        Init::Uniform(gain / (shape[1..].iter().product::<i64>() as f64).sqrt())
    }

    /// Xavier-uniform, for a weight whose first two sizes are its outputs and inputs, in either order.
    pub fn xavier(shape: &[i64]) -> Init {
        Init::Uniform((6.0 / ((shape[0] + shape[1]) * shape[2..].iter().product::<i64>()) as f64).sqrt())
    }
}

/// What a parameter is.
#[derive(Clone, Debug)]
pub struct Spec {
    pub name: String,
    /// Its shape in a weights file, which is the one it has in PyTorch.
    pub shape: Vec<i64>,
    /// Whether layers read it in the compute dtype, and not in the master dtype.
    pub in_compute_dtype: bool,
    /// Whether the optimiser steps it.
    pub trained: bool,
    pub(crate) init: Init,
    /// For a built-in convolution's weight, the block of `space_to_depth` that it is rearranged with.
    pub(crate) block: Option<i64>,
    /// Whether a weight's outputs are its last axis in memory, as layers over patches need.
    pub(crate) outputs_last: bool,
}

impl Spec {
    pub(crate) fn new(name: &str, shape: &[i64], init: Init) -> Spec {
        let (name, shape) = (name.to_owned(), shape.to_vec());
        Spec { name, shape, in_compute_dtype: false, trained: true, init, block: None, outputs_last: false }
    }

    pub fn count(&self) -> usize {
        self.shape.iter().product::<i64>() as usize
    }

    /// First values, in the layout of a file.
    pub fn draw(&self, rng: &mut impl Rng) -> Tensor {
        let values = match self.init {
            Init::Constant(value) => vec![value; self.count()],
            Init::Uniform(bound) => {
                (0..self.count()).map(|_| (2.0 * rng.random::<f32>() - 1.0) * bound as f32).collect()
            }
        };
        Tensor::from_slice(&values).view(&self.shape[..])
    }

    /// From the layout of a file to the one that layers read: built-in convolutions have their channels last.
    pub fn arrange(&self, stored: &Tensor) -> Tensor {
        let weight = self.block.map_or_else(|| stored.shallow_clone(), |block| space_to_depth(stored, block));
        if self.outputs_last { weight.movedim(0, -1).contiguous() } else { weight }
    }

    /// The inverse of `arrange`.
    pub fn unarrange(&self, arranged: &Tensor) -> Tensor {
        let arranged = if self.outputs_last { arranged.movedim(-1, 0) } else { arranged.shallow_clone() };
        match self.block {
            Some(block) => arranged.permute([0, 3, 1, 2]).contiguous().pixel_shuffle(block),
            None => arranged,
        }
    }
}

/// A tensor for each parameter, arranged and in the dtype that layers read.
pub struct Weights(pub Vec<Tensor>);

impl Weights {
    /// The same values, with autograd following those at the places that `chosen` accepts.
    pub(crate) fn followed_by_autograd(&self, chosen: impl Fn(usize) -> bool) -> Weights {
        Weights(self.0.iter().enumerate().map(|(k, weight)| weight.detach().set_requires_grad(chosen(k))).collect())
    }
}

impl Index<ParamId> for Weights {
    type Output = Tensor;

    fn index(&self, id: ParamId) -> &Tensor {
        &self.0[id.0]
    }
}
