//! The functions of `native/patches/`, which are built for each kind of vector instructions.

use super::sizes::GROUP;

/// One number for each sample of a group.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Column(pub [u16; GROUP]);

pub const ZEROS: Column = Column([0; GROUP]);

/// The samples that the kernels take a group of these to have. Its last sample stands in for those that it lacks.
pub fn filled_up(samples: usize) -> usize {
    samples.next_power_of_two().max(GROUP / 8)
}

/// The cells at one place of a group's frames, each of which is a tile of 6×6 pixels.
#[repr(C)]
pub struct TileCells {
    /// Tile 0, and the bytes from one tile to the next, which are at least four more than its pixels.
    pub tiles: *const u8,
    pub tile_bytes: usize,
    /// The low and the high halves of the first frame's numbers. Each later frame's are `frame_columns` further on.
    pub numbers: *const Column,
    pub frames: usize,
    pub frame_columns: usize,
    /// As in `Cells`, for the nine pixels of the halved tile.
    pub mean: *const f32,
    pub scale: *const f32,
    pub limit: f32,
}

/// A layer with the rows that it reads and writes. All floats but those of a first layer's `x` are aligned to 64 bytes.
#[repr(C)]
pub struct Layer {
    /// `[rows, inputs]`.
    pub x: *const f32,
    /// `[width², inputs, outputs]`.
    pub weight: *const f32,
    pub bias: *const f32,
    /// `[rows, outputs]`.
    pub y: *mut f32,
    /// These four are those of a `Wiring`.
    pub input_lines: *const u32,
    pub lines: *const u32,
    pub spans: *const [u32; 2],
    pub sources: *const u32,
    pub inputs: usize,
    pub outputs: usize,
    pub width: usize,
    pub stride: usize,
    /// Of the output's map.
    pub side: usize,
    pub slope: f32,
    /// Whether to skip the zeros of `x`. It is then a ReLU's output, with no more than `MOST_SPARSE_INPUTS` inputs, and the
    /// outputs are a multiple of `MOST_COLUMNS`.
    pub is_sparse: bool,
}

// SAFETY: the calls that run side by side only read what they share.
unsafe impl Sync for Layer {}

/// A matrix of floats. Its strides count floats.
#[repr(C)]
pub struct Matrix {
    pub start: *const f32,
    pub rows: usize,
    pub columns: usize,
    pub row_stride: usize,
    pub column_stride: usize,
}

// SAFETY: it is only read.
unsafe impl Sync for Matrix {}

#[repr(C)]
pub struct Kernels {
    /// Starts fetching the bytes from `first` to `end` of each frame.
    pub prefetch: unsafe extern "C" fn(frames: *const *const u8, count: usize, first: usize, end: usize),
    /// Reads the line of `bytes` that starts at the byte `first` of each of a group's frames, into half as many columns. A
    /// number is two bytes; or if `halved`, the sum of those and the two in the next line. A line has 16 bytes or more.
    pub read_line: unsafe extern "C" fn(
        frames: *const *const u8,
        samples: usize,
        first: usize,
        bytes: usize,
        halved: bool,
        columns: *mut Column,
    ),
    /// Puts the samples that agree in all the `chosen` columns in one class. Gives each sample's class, in `classes`
    /// that were all 0, and each class's first sample, and returns the number of classes. Both counts of `samples` are
    /// [`filled_up`].
    pub group_equal: unsafe extern "C" fn(
        columns: *const Column,
        chosen: *const u32,
        count: usize,
        samples: usize,
        classes: &mut Column,
        firsts: &mut [u8; GROUP],
    ) -> usize,
    /// Writes the inputs that some samples have in those cells, and then one number more.
    pub halve_tiles: unsafe extern "C" fn(&TileCells, samples: *const u8, count: usize, inputs: *mut f32),
    /// Computes up to `MOST_COLUMNS` columns of one line of `y`, or `sparse_columns` of a sparse layer's. `scratch` has room
    /// for those columns of four longest spans.
    pub forward: unsafe extern "C" fn(&Layer, line: usize, first_column: usize, columns: usize, scratch: *mut f32),
    /// Turns the gradient of `y` into that before the activation, and gives that of the bias.
    pub activate_backward: unsafe extern "C" fn(&Layer, dy: *mut f32, dbias: *mut f32),
    /// For one line of `x`, gives its gradient unless `dx` is null, and its parts of `dweights`, which has a gradient of the
    /// weight for each line of `y`. `scratch` has room for a tap's weights, the longest span's outputs, and a number for each row
    /// of `y`.
    pub backward: unsafe extern "C" fn(
        &Layer,
        input_line: usize,
        dz: *const f32,
        dweights: *mut f32,
        dx: *mut f32,
        scratch: *mut f32,
    ),
    /// Computes some rows of `c` = `a` × `b`. The rows of `b` and `c` are contiguous, aligned, and multiples of 16 long.
    pub multiply_rows: unsafe extern "C" fn(a: &Matrix, b: &Matrix, first: usize, end: usize, c: *mut f32),
    /// Writes a matrix's transpose, with each row filled up with zeros to `padded` numbers, a multiple of 16.
    pub transpose_padded: unsafe extern "C" fn(&Matrix, padded: usize, to: *mut f32),
    /// Computes some columns of `c` = a × `b`, for any `b`. a has `rows` rows, and is given as `transpose_padded` wrote it.
    /// `scratch` has room for twice `MOST_COLUMNS` times `padded` numbers.
    pub multiply_columns: unsafe extern "C" fn(
        a_transposed: *const f32,
        rows: usize,
        padded: usize,
        b: &Matrix,
        first: usize,
        end: usize,
        c: *mut f32,
        scratch: *mut f32,
    ),
    /// The columns of a sparse layer that are best computed at once.
    pub sparse_columns: usize,
}

/// The builds that this CPU can run, the fastest first.
#[cfg(target_arch = "x86_64")]
pub fn available() -> impl Iterator<Item = &'static Kernels> {
    unsafe extern "C" {
        safe static srex_patches_avx512bw: Kernels;
        safe static srex_patches_avx2: Kernels;
    }
    let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("bmi1");
    let avx512 = avx2 && is_x86_feature_detected!("avx512bw");
    avx512.then_some(&srex_patches_avx512bw).into_iter().chain(avx2.then_some(&srex_patches_avx2))
}

#[cfg(not(target_arch = "x86_64"))]
pub fn available() -> impl Iterator<Item = &'static Kernels> {
    std::iter::empty()
}
