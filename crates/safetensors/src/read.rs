//! Reading a file.

use std::io::{Error, Result};

use crate::header::Entry;
use crate::{Header, TensorView, TextMetadata};

/// A file whose tensors have the sizes of their shapes, and fill it with no gap or overlap.
pub struct SafeTensors<'a> {
    header: Header,
    data: &'a [u8],
}

impl<'a> SafeTensors<'a> {
    pub fn deserialize(bytes: &'a [u8]) -> Result<SafeTensors<'a>> {
        let (header, data) = Header::split(bytes)?;
        let mut entries = Vec::from_iter(&header.entries);
        entries.sort_by_key(|(_, entry)| entry.data_offsets);
        let mut filled = 0;
        for (name, &Entry { dtype, ref shape, data_offsets: [start, end] }) in entries {
            let size = shape.iter().try_fold(dtype.size(), |size, &length| size.checked_mul(length));
            if start != filled || size.and_then(|size| size.checked_add(start)) != Some(end) {
                return Err(Error::other(format!("the offsets of {name} are wrong")));
            }
            filled = end;
        }
        if filled != data.len() {
            return Err(Error::other(format!("its tensors have {} bytes, and not {filled}", data.len())));
        }
        Ok(SafeTensors { header, data })
    }

    pub fn metadata(&self) -> &TextMetadata {
        &self.header.metadata
    }

    pub fn tensor(&self, name: &str) -> Result<TensorView<'a>> {
        let entry = self.header.entries.get(name);
        entry.map(|entry| self.view(entry)).ok_or_else(|| Error::other(format!("it has no tensor called {name}")))
    }

    /// Every tensor, in the order of the names.
    pub fn tensors(&self) -> Vec<(String, TensorView<'a>)> {
        self.header.entries.iter().map(|(name, entry)| (name.clone(), self.view(entry))).collect()
    }

    fn view(&self, entry: &Entry) -> TensorView<'a> {
        let [start, end] = entry.data_offsets;
        TensorView::new(entry.dtype, &entry.shape, &self.data[start..end])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file with `a`, of one 16-bit value, then `b` as described, and 6 bytes of values.
    fn file(shape: &str, offsets: &str) -> Vec<u8> {
        let a = r#""a": {"dtype": "I16", "shape": [], "data_offsets": [0, 2]}"#;
        let header = format!(r#"{{"b": {{"dtype": "I16", "shape": {shape}, "data_offsets": {offsets}}}, {a}}}"#);
        [&header.len().to_le_bytes()[..], header.as_bytes(), &[1, 2, 3, 4, 5, 6]].concat()
    }

    #[test]
    fn tensors_must_fill_the_file_exactly() {
        let good = file("[2]", "[2, 6]");
        assert_eq!(SafeTensors::deserialize(&good).unwrap().tensor("b").unwrap().data(), [3, 4, 5, 6]);
        // The last shape has 2⁶⁴ + 4 bytes.
        let wrong = [
            ("[3]", "[0, 6]"),
            ("[1]", "[4, 6]"),
            ("[1]", "[2, 4]"),
            ("[1]", "[2, 6]"),
            ("[3]", "[2, 8]"),
            ("[2]", "[6, 2]"),
            ("[9223372036854775810]", "[2, 6]"),
        ];
        for (shape, offsets) in wrong {
            assert!(SafeTensors::deserialize(&file(shape, offsets)).is_err(), "{shape} at {offsets}");
        }
    }
}
