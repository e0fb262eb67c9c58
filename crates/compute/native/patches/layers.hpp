// A layer over distinct patches, forward and backward. src/patches/kernels.rs documents each function.
#pragma once
#include <cstring>

#include "layer.hpp"
#include "product.hpp"
#include "sparse.hpp"

namespace {

// Whether a layer's weights are so few that they stay in the cache.
inline bool is_small(const Layer& l) { return l.width * l.width * l.inputs * l.outputs <= 8192; }

template <long COLUMNS>
void forward_columns(const Layer l, long line, long first_column, float* scratch) {
    constexpr long VECTORS = COLUMNS / LANES;
    const long taps = l.width * l.width, size = l.inputs * l.outputs;
    for (long first_tap = 0; first_tap < taps; first_tap += TAPS_AT_ONCE) {
        const long count = taps - first_tap < TAPS_AT_ONCE ? taps - first_tap : TAPS_AT_ONCE;
        // What to add to a row of the input, to find its product with each tap among the rows of `scratch`.
        long shifts[TAPS_AT_ONCE];
        for (long k = 0, tap = first_tap, used = 0; k < count; k++, tap++) {
            const auto [from, to] = l.spans[line * taps + tap];
            const float *weight = l.weight + tap * size + first_column, *wanted = tap + 1 < taps ? weight + size : weight;
            if (COLUMNS >= MOST_COLUMNS && l.is_sparse) {
                multiply_sparse<COLUMNS>(l, from, to, weight, wanted, scratch + used * COLUMNS);
            } else {
                multiply({to - from, l.inputs, COLUMNS, l.x + from * l.inputs, l.inputs, 1, weight, l.outputs,
                          scratch + used * COLUMNS, false, is_small(l) ? nullptr : wanted});
            }
            shifts[k] = used - from, used += to - from;
        }
        const float slope = first_tap + count == taps ? l.slope : 1;
        for (long row = l.lines[line], end = l.lines[line + 1]; row < end; row++) {
            float* const y = l.y + row * l.outputs + first_column;
            const float* const start = first_tap == 0 ? l.bias + first_column : y;
            Vector sums[VECTORS];
            for (long n = 0; n < VECTORS; n++) sums[n] = vector_at(start + n * LANES);
#pragma GCC unroll 4
            for (long k = 0; k < TAPS_AT_ONCE; k++) {
                if (k == count) break;
                const float* term = scratch + (l.sources[row * taps + first_tap + k] + shifts[k]) * COLUMNS;
                for (long n = 0; n < VECTORS; n++) sums[n] += vector_at(term + n * LANES);
            }
            for (long n = 0; n < VECTORS; n++) vector_at(y + n * LANES) = sums[n] > 0 ? sums[n] : sums[n] * slope;
        }
    }
}

void forward(const Layer* layer, long line, long first_column, long columns, float* scratch) {
    constexpr decltype(&forward_columns<16>) OF_WIDTH[] = {forward_columns<16>, forward_columns<32>, forward_columns<48>,
                                                           forward_columns<64>};
    static_assert(sizeof OF_WIDTH / sizeof *OF_WIDTH == MOST_COLUMNS / 16);
    (columns == SPARSE_COLUMNS ? forward_columns<SPARSE_COLUMNS> : OF_WIDTH[columns / 16 - 1])(*layer, line, first_column, scratch);
}

void activate_backward(const Layer* layer, float* dy, float* dbias) {
    const Layer l = *layer;
    for (long column = 0, end = l.lines[l.side] * l.outputs; column < l.outputs; column += LANES) {
        Vector sum = {};
        for (long at = column; at < end; at += l.outputs) {
            Vector& gradient = vector_at(dy + at);
            sum += gradient = vector_at(l.y + at) > 0 ? gradient : gradient * l.slope;
        }
        vector_at(dbias + column) = sum;
    }
}

// For each row of the input under a tap, sums the gradients of one line's rows that were made from it. OUTPUTS is 0 for any.
template <long OUTPUTS>
void sum_by_source(const Layer l, long line, long tap, const float* dz, float* sums) {
    const long taps = l.width * l.width, outputs = OUTPUTS > 0 ? OUTPUTS : l.outputs;
    const auto [from, to] = l.spans[line * taps + tap];
    std::memset(sums, 0, (to - from) * outputs * sizeof(float));
    for (long row = l.lines[line], end = l.lines[line + 1]; row < end; row++) {
        float* sum = sums + (l.sources[row * taps + tap] - from) * outputs;
#pragma GCC unroll 4
        for (long n = 0; n < outputs; n += LANES) vector_at(sum + n) += vector_at(dz + row * outputs + n);
    }
}

void backward(const Layer* layer, long input_line, const float* dz, float* dweights, float* dx, float* scratch) {
    const Layer l = *layer;
    const long taps = l.width * l.width, size = l.inputs * l.outputs;
    float *const transposed = scratch, *const dproducts = scratch + size;
    const long first_input = l.input_lines[input_line], end_input = l.input_lines[input_line + 1];
    if (dx) std::memset(dx + first_input * l.inputs, 0, (end_input - first_input) * l.inputs * sizeof(float));
    for (long tap = 0; tap < taps; tap++) {
        const long top = input_line - tap / l.width, line = top / l.stride;
        if (top < 0 || top % l.stride != 0 || line >= l.side) continue;
        if (l.is_sparse) {
            const auto by_columns = l.outputs % SPARSE_COLUMNS == 0 ? backward_sparse<SPARSE_COLUMNS> : backward_sparse<MOST_COLUMNS>;
            by_columns(l, line, tap, dz, dweights + (line * taps + tap) * size, dx, scratch);
            continue;
        }
        const auto [from, to] = l.spans[line * taps + tap];
        (l.outputs == 16 ? sum_by_source<16> : l.outputs == 32 ? sum_by_source<32> : sum_by_source<0>)(l, line, tap, dz, dproducts);
        const float* weight = l.weight + tap * size;
        multiply({l.inputs, to - from, l.outputs, l.x + from * l.inputs, 1, l.inputs, dproducts, l.outputs,
                  dweights + (line * taps + tap) * size, false, nullptr});
        if (!dx) continue;
        transpose(weight, l.inputs, l.outputs, transposed);
        multiply({to - from, l.outputs, l.inputs, dproducts, l.outputs, 1, transposed, l.inputs, dx + from * l.inputs, true,
                  is_small(l) || tap + 1 == taps ? nullptr : weight + size});
    }
}

}  // namespace
