//! A network's values on the device, and as plain arrays on the host.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use srex_compute::{Compute, guarded, to_vec};
use srex_network::{Spec, Weights};
use tch::Tensor;

/// Named arrays, each a shape and its values in row-major order.
pub type Arrays = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// θ or θ⁻.
pub struct Params {
    /// In the master dtype.
    pub master: Weights,
    /// What layers read: a copy of a master in the compute dtype, or else the master itself.
    pub read: Weights,
}

impl Params {
    /// Takes over `master` values that are on the device.
    pub fn new(compute: &Compute, specs: &[Spec], master: Vec<Tensor>) -> Params {
        let read = |(spec, master): (&Spec, &Tensor)| {
            master.to_kind(if spec.in_compute_dtype { compute.compute_dtype() } else { compute.master_dtype() })
        };
        Params { read: Weights(specs.iter().zip(&master).map(read).collect()), master: Weights(master) }
    }

    /// The `k`th master's copy in the compute dtype, if it has one.
    pub fn copy_of(&self, k: usize) -> Option<&Tensor> {
        Some(&self.read.0[k]).filter(|read| read.kind() != self.master.0[k].kind())
    }

    /// Brings the copies up to date with the masters.
    pub fn refresh(&self) {
        for (k, master) in self.master.0.iter().enumerate() {
            self.copy_of(k).into_iter().for_each(|copy| overwrite(copy, master));
        }
    }
}

/// Copies in place, so that recorded graphs see the new values.
pub fn overwrite(tensor: &Tensor, values: &Tensor) {
    tensor.shallow_clone().copy_(values);
}

/// Each tensor in the layout of a file, under its parameter's name with a `prefix`.
pub fn export<'a>(prefix: &str, tensors: impl IntoIterator<Item = (&'a Spec, &'a Tensor)>) -> Arrays {
    let array = |(spec, tensor): (&Spec, &Tensor)| {
        let shape = spec.shape.iter().map(|&size| size as usize).collect();
        (format!("{prefix}{}", spec.name), (shape, to_vec(&spec.unarrange(tensor))))
    };
    tensors.into_iter().map(array).collect()
}

/// The inverse of `export`.
pub fn import<'a>(
    prefix: &str,
    tensors: impl IntoIterator<Item = (&'a Spec, &'a Tensor)>,
    arrays: &Arrays,
) -> Result<()> {
    for (spec, tensor) in tensors {
        let name = format!("{prefix}{}", spec.name);
        let (shape, values) = arrays.get(&name).with_context(|| format!("it has no tensor called {name}"))?;
        let fits = shape.iter().map(|&size| size as i64).eq(spec.shape.iter().copied());
        ensure!(fits, "its {name} has the shape {shape:?}, but the network needs {:?}", spec.shape);
        ensure!(values.iter().all(|value| value.is_finite()), "its {name} has values that are not finite");
        guarded(|| overwrite(tensor, &spec.arrange(&Tensor::from_slice(values).view(&spec.shape[..]))))?;
    }
    Ok(())
}
