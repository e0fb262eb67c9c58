// Products that skip the zeros which a ReLU leaves in a layer's input. In a trained network those are most of it.
#pragma once
#include <cstring>

#include "layer.hpp"
#include "product.hpp"

namespace {

// The columns that are best computed at once: with eight vectors, no multiply-add waits for the one before.
constexpr long SPARSE_COLUMNS = 8 * LANES;

// A bit for each input of a row that is not zero.
inline uint64_t nonzero(const float* x, long inputs) {
    uint64_t bits = 0;
    for (long k = 0; k < inputs; k += 8) {
        bits |= uint64_t(_mm256_movemask_ps(_mm256_cmp_ps(_mm256_load_ps(x + k), __m256{}, _CMP_NEQ_UQ))) << k;
    }
    return bits;
}

// Some columns of a tap's weights. In place they lie a whole row of outputs apart, and would evict each other.
template <long WIDE>
struct alignas(64) Weights {
    Vector of_input[MOST_SPARSE_INPUTS][WIDE];

    // Only the inputs with a bit in `used` are read.
    Weights(const float* weight, long outputs, uint64_t used) {
        for (; used != 0; used &= used - 1) {
            const long k = __builtin_ctzll(used);
            for (long n = 0; n < WIDE; n++) of_input[k][n] = vector_at(weight + k * outputs + n * LANES);
        }
    }
};

// Fetches such columns into the cache, one input's at each call.
template <long COLUMNS>
struct Fetcher {
    const float* weight;
    long outputs, left;

    void operator()() {
        if (left == 0) return;
        for (long n = 0; n < COLUMNS; n += 16) __builtin_prefetch(weight + n, 0, 2);
        weight += outputs, left--;
    }
};

// The inputs that are not zero in some of these rows.
inline uint64_t used_inputs(const Layer& l, long from, long to) {
    uint64_t used = 0;
    for (long k = 0; k < l.inputs; k += 8) {
        __m256 any{};
        for (long row = from; row < to; row++) any = _mm256_or_ps(any, _mm256_load_ps(l.x + row * l.inputs + k));
        used |= uint64_t(_mm256_movemask_ps(_mm256_cmp_ps(any, __m256{}, _CMP_NEQ_UQ))) << k;
    }
    return used;
}

// Multiplies some rows of the input by some columns of a tap's weights. `wanted` are the next call's.
template <long COLUMNS>
void multiply_sparse(const Layer& l, long from, long to, const float* weight, const float* wanted, float* products) {
    constexpr long WIDE = COLUMNS / LANES;
    const long inputs = l.inputs;
    const Weights<WIDE> weights(weight, l.outputs, used_inputs(l, from, to));
    Fetcher<COLUMNS> fetch{wanted, l.outputs, inputs};
    for (const float *x = l.x + from * inputs, *end = l.x + to * inputs; x < end; x += inputs, products += COLUMNS) {
        fetch();
        Vector sums[WIDE] = {};
        for (uint64_t left = nonzero(x, inputs); left != 0; left &= left - 1) {
            const long k = __builtin_ctzll(left);
            for (long n = 0; n < WIDE; n++) sums[n] = multiply_add(x[k], weights.of_input[k][n], sums[n]);
        }
        for (long n = 0; n < WIDE; n++) vector_at(products + n * LANES) = sums[n];
    }
    while (fetch.left > 0) fetch();
}

// Σ a b over MOST_COLUMNS numbers, summed as 16 lanes whatever the vectors' width.
inline float dot(const Vector* a, const Vector* b) {
    constexpr long CHAINS = 16 / LANES, WIDE = MOST_COLUMNS / LANES;
    Vector sums[CHAINS];
    for (long n = 0; n < WIDE; n++) sums[n % CHAINS] = n < CHAINS ? a[n] * b[n] : multiply_add(a[n], b[n], sums[n % CHAINS]);
    __m256 halves[2];
    std::memcpy(halves, sums, sizeof halves);
    const __m256 eight = halves[0] + halves[1];
    const __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1), two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

// One tap's part of `backward`, for one line of the output. The gradient of an input that is zero is left at zero, as
// the ReLU would make it. `scratch` has room for a number for each row of the span and of the line.
template <long COLUMNS>
void backward_sparse(const Layer& l, long line, long tap, const float* dz, float* dweight, float* dx, float* scratch) {
    constexpr long WIDE = COLUMNS / LANES;
    constexpr uint32_t END = ~uint32_t(0);
    const long taps = l.width * l.width, inputs = l.inputs, outputs = l.outputs, first = l.lines[line];
    const auto [from, to] = l.spans[line * taps + tap];
    // For each row of the input, a list of the rows of the output that have it under this tap.
    using Link __attribute__((may_alias)) = uint32_t;
    Link *const heads = reinterpret_cast<Link*>(scratch), *const next = heads + (to - from);
    std::memset(heads, 0xff, (to - from) * sizeof *heads);
    for (long row = l.lines[line + 1] - 1; row >= first; row--) {
        Link& head = heads[l.sources[row * taps + tap] - from];
        next[row - first] = head, head = row - first;
    }
    const uint64_t used = used_inputs(l, from, to);
    for (long column = 0; column < outputs; column += COLUMNS) {
        const float* const weight = l.weight + tap * inputs * outputs + column;
        const Weights<WIDE> weights(weight, outputs, used);
        const bool is_last = column + COLUMNS == outputs;
        Fetcher<COLUMNS> fetch{is_last ? weight - column + inputs * outputs : weight + COLUMNS, outputs, is_last && tap + 1 == taps ? 0 : inputs};
        alignas(64) Vector dweights[MOST_SPARSE_INPUTS][WIDE];
        std::memset(dweights, 0, inputs * sizeof *dweights);
        for (long row = from; row < to; row++) {
            fetch();
            const float* const x = l.x + row * inputs;
            uint64_t left = nonzero(x, inputs);
            if (left == 0) continue;
            Vector sums[WIDE] = {};
            for (uint32_t user = heads[row - from]; user != END; user = next[user]) {
                for (long n = 0; n < WIDE; n++) sums[n] += vector_at(dz + (first + user) * outputs + column + n * LANES);
            }
            for (; left != 0; left &= left - 1) {
                const long k = __builtin_ctzll(left);
                float input = x[k], dinput = dx[row * inputs + k];
                for (long n = 0; n < WIDE; n += MOST_COLUMNS / LANES) dinput += dot(sums + n, weights.of_input[k] + n);
                for (long n = 0; n < WIDE; n++) dweights[k][n] = multiply_add(input, sums[n], dweights[k][n]);
                dx[row * inputs + k] = dinput;
            }
        }
        while (fetch.left > 0) fetch();
        for (long k = 0; k < inputs; k++) {
            for (long n = 0; n < WIDE; n++) vector_at(dweight + k * outputs + column + n * LANES) = dweights[k][n];
        }
    }
}

}  // namespace
