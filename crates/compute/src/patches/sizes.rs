//! The sizes that the kernels and their callers must agree on. build.rs hands them to the kernels.

/// The most samples that are compared with one another.
pub const GROUP: usize = 128;
/// The outputs that one thread computes at a time, in a layer that has many.
pub const MOST_COLUMNS: usize = 64;
/// The most inputs of a layer that skips their zeros, which it marks in one word.
pub const MOST_SPARSE_INPUTS: usize = 64;
/// The taps whose products are summed in one pass. Theirs should fit in the nearest cache.
pub const TAPS_AT_ONCE: usize = 4;
