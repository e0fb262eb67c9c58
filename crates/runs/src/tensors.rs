//! Safetensors files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::{Metadata, TensorInfo};
use safetensors::{Dtype, SafeTensors};
use srex_input::read_bytes;

/// Room for the widest network that a config can describe.
const MAX_FILE_BYTES: u64 = 4_000_000_000;
const MAX_HEADER_BYTES: u64 = 1_000_000;

/// Named float32 arrays, each a shape and its values in row-major order.
pub type Arrays = BTreeMap<String, (Vec<usize>, Vec<f32>)>;
/// The text entries of a file's header.
pub type TextMetadata = BTreeMap<String, String>;

/// A tensor's values in row-major order.
#[derive(Clone, Copy)]
pub enum TensorData<'a> {
    U8(&'a [u8]),
    I64(&'a [i64]),
    F32(&'a [f32]),
}

impl<'a> TensorData<'a> {
    fn parts(self) -> (Dtype, &'a [u8]) {
        match self {
            TensorData::U8(values) => (Dtype::U8, values),
            TensorData::I64(values) => (Dtype::I64, bytemuck::cast_slice(values)),
            TensorData::F32(values) => (Dtype::F32, bytemuck::cast_slice(values)),
        }
    }
}

/// Writes named tensors with their shapes, largest dtype first. The same input always gives the same bytes, which
/// the `safetensors` crate's own writer does not promise, and no second copy of the values is made.
pub fn write_tensors(
    out: &mut dyn Write,
    tensors: &[(&str, &[usize], TensorData)],
    text_metadata: &TextMetadata,
) -> io::Result<()> {
    let mut tensors = tensors.to_vec();
    tensors.sort_by_key(|(_, _, data)| std::cmp::Reverse(data.parts().0.bitsize()));
    let mut end = 0;
    let infos = tensors.iter().map(|(name, shape, data)| {
        let ((dtype, bytes), start) = (data.parts(), end);
        end += bytes.len();
        (name.to_string(), TensorInfo { dtype, shape: shape.to_vec(), data_offsets: (start, end) })
    });
    let metadata =
        Metadata::new(Some(text_metadata.clone().into_iter().collect()), infos.collect()).map_err(io::Error::other)?;
    let mut header = serde_json::to_value(metadata)?;
    header.sort_all_objects();
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    tensors.iter().try_for_each(|(_, _, data)| out.write_all(data.parts().1))
}

pub fn write_arrays(out: &mut dyn Write, arrays: &Arrays, text_metadata: &TextMetadata) -> io::Result<()> {
    let tensors = arrays.iter().map(|(name, (shape, values))| (name.as_str(), &shape[..], TensorData::F32(values)));
    write_tensors(out, &tensors.collect::<Vec<_>>(), text_metadata)
}

fn foreign(path: &Path) -> String {
    format!("{} is not a safetensors file, or is damaged", path.display())
}

/// Reads a file's header alone. `what` names its kind in errors.
pub fn read_metadata(path: &Path, what: &str) -> Result<TextMetadata> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_HEADER_BYTES).read_to_end(&mut start))
        .with_context(|| format!("cannot read the {what} {}", path.display()))?;
    let header = start.split_first_chunk().and_then(|(size, rest)| rest.get(..u64::from_le_bytes(*size) as usize));
    let metadata: Metadata = serde_json::from_slice(header.unwrap_or_default()).ok().with_context(|| foreign(path))?;
    Ok(metadata.metadata().iter().flatten().map(|(key, text)| (key.clone(), text.clone())).collect())
}

/// Reads a file of float32 tensors.
pub fn read_arrays(path: &Path, what: &str) -> Result<Arrays> {
    let bytes = read_bytes(path, what, MAX_FILE_BYTES)?;
    let mut arrays = Arrays::new();
    for (name, view) in SafeTensors::deserialize(&bytes).with_context(|| foreign(path))?.iter() {
        ensure!(view.dtype() == Dtype::F32, "{name} in {} is {:?}, but it must be F32", path.display(), view.dtype());
        arrays.insert(name.to_owned(), (view.shape().to_vec(), bytemuck::pod_collect_to_vec(view.data())));
    }
    Ok(arrays)
}
