// The inner loops of src/patches/, for x86-64. This file is compiled once for AVX2 and once for AVX-512, with KERNELS as
// the name of its table. Each sum is taken in a fixed order, so both give the same bits.
#include "dense.hpp"
#include "grouping.hpp"
#include "layers.hpp"
#include "tiles.hpp"

// src/patches/kernels.rs declares it too.
struct Kernels {
    decltype(&::prefetch) prefetch;
    decltype(&::read_line) read_line;
    decltype(&::group_equal) group_equal;
    decltype(&::halve_tiles) halve_tiles;
    decltype(&::forward) forward;
    decltype(&::activate_backward) activate_backward;
    decltype(&::backward) backward;
    decltype(&::multiply_rows) multiply_rows;
    decltype(&::transpose_padded) transpose_padded;
    decltype(&::multiply_columns) multiply_columns;
    long sparse_columns;
};

extern "C" const Kernels KERNELS = {prefetch, read_line,     group_equal,      halve_tiles,      forward,       activate_backward,
                                    backward, multiply_rows, transpose_padded, multiply_columns, SPARSE_COLUMNS};
