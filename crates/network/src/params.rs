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

/// What a parameter is.
#[derive(Clone, Debug)]
pub struct Spec {
    pub name: String,
    /// Its shape in a weights file, which is the one it has in PyTorch.
    pub shape: Vec<i64>,
    /// Whether layers read it in the narrow format.
    pub compute_dtype: bool,
    /// Whether the optimiser steps it.
    pub trained: bool,
    pub(crate) init: Init,
    /// The block of `space_to_depth` that a convolution's weight is rearranged with.
    pub(crate) block: i64,
}

impl Spec {
    pub(crate) fn new(name: String, shape: &[i64], init: Init) -> Spec {
        Spec { name, shape: shape.to_vec(), compute_dtype: false, trained: true, init, block: 1 }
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

    /// From the layout of a file to the one that layers read: convolutions have their channels last.
    pub fn arrange(&self, stored: &Tensor) -> Tensor {
        if self.shape.len() == 4 { space_to_depth(stored, self.block) } else { stored.shallow_clone() }
    }

    /// The inverse of `arrange`.
    pub fn unarrange(&self, arranged: &Tensor) -> Tensor {
        match self.shape.len() {
            4 => arranged.permute([0, 3, 1, 2]).contiguous().pixel_shuffle(self.block),
            _ => arranged.shallow_clone(),
        }
    }
}

/// The parameters of a network under construction.
#[derive(Default)]
pub struct Specs(pub Vec<Spec>);

impl Specs {
    pub fn add(&mut self, spec: Spec) -> ParamId {
        self.0.push(spec);
        ParamId(self.0.len() - 1)
    }

    /// Adds wide values that are saved with the weights, and that their owner updates in place.
    pub fn statistic(&mut self, name: &str, shape: &[i64], start: f32) -> ParamId {
        self.add(Spec { trained: false, ..Spec::new(name.to_owned(), shape, Init::Constant(start)) })
    }
}

/// A tensor for each parameter, arranged and in the format that layers read.
pub struct Weights(pub Vec<Tensor>);

impl Index<ParamId> for Weights {
    type Output = Tensor;

    fn index(&self, id: ParamId) -> &Tensor {
        &self.0[id.0]
    }
}
