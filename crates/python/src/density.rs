//! The models behind `srex.Bonus`, which are those that the trainer uses. The GIL is released while they learn.

use anyhow::{Context, Result, bail, ensure};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use serde::{Deserialize, Serialize};
use srex_counts::{Cts, SuccessorCounts, TileCounts};
use srex_input::did_you_mean;

use crate::errors::{runtime_error, value_error};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Model {
    Counts(TileCounts),
    Cts(Cts),
    SrCounts(SuccessorCounts),
}

impl Model {
    /// `gamma` is that of `sr-counts`.
    fn new(kind: &str, gamma: f32) -> Result<Model> {
        const FIX: &str = "counts, sr-counts or cts";
        ensure!((0.0..=0.999).contains(&gamma), "gamma is {gamma}, but it must be between 0 and 0.999");
        Ok(match kind {
            "counts" => Model::Counts(TileCounts::default()),
            "cts" => Model::Cts(Cts::default()),
            "sr-counts" => Model::SrCounts(SuccessorCounts::new(gamma)),
            "sr" | "rnd" | "pixelcnn" | "first-visits" => {
                bail!("{kind} learns inside srex's agent\nOutside it, use {FIX}.")
            }
            _ => bail!("no bonus is called {kind:?}\n{}Use {FIX}.", did_you_mean(kind, ["counts", "sr-counts", "cts"])),
        })
    }
}

#[pyclass(module = "srex._native")]
pub struct DensityModel {
    model: Model,
}

#[pymethods]
impl DensityModel {
    #[new]
    fn new(kind: &str, gamma: f32) -> PyResult<DensityModel> {
        Ok(DensityModel { model: Model::new(kind, gamma).map_err(value_error)? })
    }

    /// Learns frames that lie end to end, and gives a float32 for each.
    fn learn<'py>(&mut self, py: Python<'py>, frames: &[u8]) -> Bound<'py, PyByteArray> {
        let frames = Vec::from_iter(frames.as_chunks().0);
        let bonuses: Vec<f32> = py.detach(|| match &mut self.model {
            Model::Counts(counts) => counts.learn(&frames),
            Model::SrCounts(counts) => counts.learn(&frames),
            Model::Cts(cts) => cts.learn(&frames, None).into_iter().map(|it| it.bonus() as f32).collect(),
        });
        PyByteArray::new(py, bytemuck::cast_slice(&bonuses))
    }

    fn save<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let saved = py.detach(|| rmp_serde::to_vec_named(&self.model));
        Ok(PyBytes::new(py, &saved.map_err(|error| runtime_error(error.into()))?))
    }

    fn restore(&mut self, py: Python, saved: &[u8]) -> PyResult<()> {
        let restore = || {
            let model: Model = rmp_serde::from_slice(saved).context("the state of the bonus is damaged")?;
            let is_same = std::mem::discriminant(&model) == std::mem::discriminant(&self.model);
            ensure!(is_same, "the state is of another kind of bonus");
            self.model = model;
            Ok(())
        };
        py.detach(restore).map_err(value_error)
    }
}
