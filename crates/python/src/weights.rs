//! Reading and writing a weights file as the command does.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes};
use srex_config::{Config, EncoderSetting};
use srex_runs::WeightsFile;

use crate::errors::{runtime_error, value_error};

/// A name, a shape, and the bytes of float32 values.
type Array<'py> = (String, Vec<usize>, Bound<'py, PyByteArray>);

/// A weights file: its config, the frames trained for, the state of a bonus on the host, and the tensors.
type Contents<'py> = (String, u64, Option<Bound<'py, PyBytes>>, Vec<Array<'py>>);

/// Reads a weights file, a run's latest one, or an agent in the folder `shipped`. Its config is JSON with every key.
#[pyfunction]
pub fn read_weights(py: Python<'_>, path: PathBuf, shipped: PathBuf) -> PyResult<Contents<'_>> {
    let read = || {
        let file = WeightsFile::read_or_shipped(&path, Some(&shipped))?;
        let config = Config::from_toml(&file.config).with_context(|| format!("in the config of {}", path.display()))?;
        ensure!(
            file.route.is_none(),
            "the agent in {} plays only on a view of its route, which the Python environments do not draw\n\
             Play it with `srex eval`, whose --trace saves those frames.",
            path.display()
        );
        anyhow::Ok(WeightsFile { config: srex_config::python_json(&config), ..file })
    };
    let WeightsFile { arrays, config, frames, bonus, .. } = py.detach(read).map_err(value_error)?;
    let bytes = |values: Vec<f32>| PyByteArray::new(py, bytemuck::cast_slice(&values));
    let arrays = arrays.into_iter().map(|(name, (shape, values))| (name, shape, bytes(values)));
    Ok((config, frames, bonus.map(|state| PyBytes::new(py, &state)), arrays.collect()))
}

/// Writes a weights file, whose config is given as TOML with every key.
#[pyfunction]
pub fn write_weights(py: Python<'_>, path: PathBuf, contents: Contents) -> PyResult<()> {
    let (config, frames, bonus, arrays) = contents;
    let config = Config::from_toml(&config).context("in agent.config").map_err(value_error)?.to_toml();
    WeightsFile::check_path(&path).map_err(value_error)?;
    let values = |bytes: Bound<PyByteArray>| bytemuck::pod_collect_to_vec(&bytes.to_vec());
    let arrays = arrays.into_iter().map(|(name, shape, bytes)| (name, (shape, values(bytes)))).collect();
    let file = WeightsFile { arrays, config, frames, bonus: bonus.map(|state| state.as_bytes().to_vec()), route: None };
    py.detach(|| file.write(&path)).map_err(runtime_error)
}

/// The input and the convolutions of an encoder, as JSON, from the JSON of a `network.encoder`.
#[pyfunction]
pub fn encoder_shape(encoder: &str, channels: i64) -> PyResult<String> {
    let shape =
        || anyhow::Ok(serde_json::to_string(&serde_json::from_str::<EncoderSetting>(encoder)?.shape(channels)?)?);
    shape().map_err(value_error)
}
