//! Safetensors files.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use safetensors::TextMetadata;
use safetensors::{Dtype, Header, SafeTensors, TensorView, View};
use srex_input::read_bytes;

/// Room for the widest network that a config can describe.
const MAX_FILE_BYTES: u64 = 4_000_000_000;
const MAX_HEADER_BYTES: u64 = 5_000_000;

/// Named float32 arrays, each a shape and its values in row-major order.
pub type Arrays = BTreeMap<String, (Vec<usize>, Vec<f32>)>;

/// A tensor's values in row-major order.
#[derive(Clone, Copy)]
pub enum TensorData<'a> {
    Bool(&'a [bool]),
    U8(&'a [u8]),
    I32(&'a [i32]),
    I64(&'a [i64]),
    F32(&'a [f32]),
}

impl<'a> TensorData<'a> {
    fn view(self, shape: &[usize]) -> TensorView<'a> {
        match self {
            TensorData::U8(values) => TensorView::new(Dtype::U8, shape, values),
            TensorData::Bool(values) => TensorView::new(Dtype::BOOL, shape, bytemuck::cast_slice(values)),
            TensorData::I32(values) => TensorView::new(Dtype::I32, shape, bytemuck::cast_slice(values)),
            TensorData::I64(values) => TensorView::new(Dtype::I64, shape, bytemuck::cast_slice(values)),
            TensorData::F32(values) => TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values)),
        }
    }
}

/// Writes named tensors with their shapes, with no second copy of the values.
pub fn write_tensors(
    out: &mut dyn Write,
    tensors: &[(&str, &[usize], TensorData)],
    text_metadata: &TextMetadata,
) -> io::Result<()> {
    let views = tensors.iter().map(|&(name, shape, data)| (name, data.view(shape)));
    safetensors::serialize(out, views.collect(), text_metadata)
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
    Ok(Header::split(&start).ok().with_context(|| foreign(path))?.0.metadata)
}

/// Refuses a path that cannot be written, or that holds anything but an earlier `what`. The metadata of that has the
/// keys that are `required`, and no others but those that are `optional`.
pub(crate) fn check_replaceable(path: &Path, what: &str, required: &[&str], optional: &[&str]) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "cannot write {}: there is no folder {}", path.display(), folder.display());
    ensure!(path.is_file() || !path.exists(), "cannot write {}: it is not a file", path.display());
    let is_empty = !path.metadata().is_ok_and(|file| file.len() > 0);
    let fits = |metadata: TextMetadata| {
        required.iter().all(|&key| metadata.contains_key(key))
            && metadata.keys().all(|key| required.iter().chain(optional).any(|known| known == key))
    };
    ensure!(
        is_empty || read_metadata(path, what).is_ok_and(fits),
        "{} is not an earlier {what}, so it is not replaced\nChoose another name.",
        path.display()
    );
    Ok(())
}

/// Reads a file of float32 tensors.
pub fn read_arrays(path: &Path, what: &str) -> Result<Arrays> {
    let bytes = read_bytes(path, what, MAX_FILE_BYTES)?;
    let mut arrays = Arrays::new();
    for (name, view) in SafeTensors::deserialize(&bytes).with_context(|| foreign(path))?.tensors() {
        ensure!(view.dtype() == Dtype::F32, "{name} in {} is {:?}, but it must be F32", path.display(), view.dtype());
        arrays.insert(name, (view.shape().to_vec(), bytemuck::pod_collect_to_vec(view.data())));
    }
    Ok(arrays)
}
