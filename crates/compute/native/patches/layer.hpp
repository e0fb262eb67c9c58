// A layer over distinct patches. src/patches/kernels.rs documents it, and src/patches/sizes.rs defines MOST_COLUMNS,
// MOST_SPARSE_INPUTS and TAPS_AT_ONCE.
#pragma once
#include <cstdint>

namespace {

struct Layer {
    const float *x, *weight, *bias;
    float* y;
    const uint32_t *input_lines, *lines, (*spans)[2], *sources;
    long inputs, outputs, width, stride, side;
    float slope;
    bool is_sparse;
};

}  // namespace
