//! The beginning of a file, which names the tensors and says where each lies.

use std::collections::BTreeMap;
use std::io::{Error, Result};

use serde::{Deserialize, Serialize};

use crate::Dtype;

/// The text entries of a header.
pub type TextMetadata = BTreeMap<String, String>;

#[derive(Default, Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "__metadata__", default)]
    pub metadata: TextMetadata,
    #[serde(flatten)]
    pub(crate) entries: BTreeMap<String, Entry>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    /// The tensor's first byte and the one past its last, counted from the header's end.
    pub data_offsets: [usize; 2],
}

impl Header {
    /// Reads the header that `bytes` begin with, and returns it with the bytes after it.
    pub fn split(bytes: &[u8]) -> Result<(Header, &[u8])> {
        let parts =
            bytes.split_first_chunk().and_then(|(size, rest)| rest.split_at_checked(usize::from_le_bytes(*size)));
        let (json, rest) = parts.ok_or_else(|| Error::other("it has no whole header"))?;
        Ok((serde_json::from_slice(json)?, rest))
    }

    /// The keys are sorted, and spaces align the tensors that follow.
    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut json = serde_json::to_value(self)?;
        json.sort_all_objects();
        let mut json = json.to_string().into_bytes();
        json.resize(json.len().next_multiple_of(8), b' ');
        Ok([&json.len().to_le_bytes()[..], &json].concat())
    }
}
