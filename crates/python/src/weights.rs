//! Reading a weights file as the command does.

use std::path::PathBuf;

use anyhow::Context;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use srex_config::{Config, EncoderSetting};
use srex_runs::WeightsFile;

use crate::errors::value_error;

/// A name, a shape, and the bytes of float32 values.
type Array<'py> = (String, Vec<usize>, Bound<'py, PyByteArray>);

/// The config, as JSON with every key, and the tensors of a weights file or of a run's latest one.
#[pyfunction]
pub fn read_weights(py: Python<'_>, path: PathBuf) -> PyResult<(String, Vec<Array<'_>>)> {
    let read = || {
        let WeightsFile { arrays, config, .. } = WeightsFile::read(&path)?;
        let config = Config::from_toml(&config).with_context(|| format!("in the config of {}", path.display()))?;
        anyhow::Ok((srex_config::python_json(&config), arrays))
    };
    let (config, arrays) = py.detach(read).map_err(value_error)?;
    let arrays = arrays.into_iter();
    let bytes = |values: Vec<f32>| PyByteArray::new(py, bytemuck::cast_slice(&values));
    Ok((config, arrays.map(|(name, (shape, values))| (name, shape, bytes(values))).collect()))
}

/// The input and the convolutions of an encoder, as JSON, from the JSON of a `network.encoder`.
#[pyfunction]
pub fn encoder_shape(encoder: &str, channels: i64) -> PyResult<String> {
    let shape =
        || anyhow::Ok(serde_json::to_string(&serde_json::from_str::<EncoderSetting>(encoder)?.shape(channels)?)?);
    shape().map_err(value_error)
}
