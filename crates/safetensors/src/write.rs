//! Writing a file.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{Result, Write};
use std::path::Path;

use crate::header::Entry;
use crate::{Header, TextMetadata, View};

/// Writes named tensors, largest dtype first so that each is aligned. The same input always gives the same bytes.
pub fn serialize(out: &mut dyn Write, mut tensors: Vec<(&str, impl View)>, metadata: &TextMetadata) -> Result<()> {
    tensors.sort_by_key(|(_, tensor)| Reverse(tensor.dtype().size()));
    let (mut header, mut end) = (Header { metadata: metadata.clone(), ..Header::default() }, 0);
    for (name, tensor) in &tensors {
        let (dtype, shape, start) = (tensor.dtype(), tensor.shape().to_vec(), end);
        assert_eq!(tensor.data_len(), dtype.size() * shape.iter().product::<usize>(), "{name} must fit its shape");
        end += tensor.data_len();
        header.entries.insert(name.to_string(), Entry { dtype, shape, data_offsets: [start, end] });
    }
    out.write_all(&header.to_bytes()?)?;
    tensors.iter().try_for_each(|(_, tensor)| out.write_all(&tensor.data()))
}

/// [`serialize`], as tch calls it.
pub fn serialize_to_file(tensors: Vec<(&str, impl View)>, metadata: &Option<TextMetadata>, path: &Path) -> Result<()> {
    serialize(&mut File::create(path)?, tensors, &metadata.clone().unwrap_or_default())
}
