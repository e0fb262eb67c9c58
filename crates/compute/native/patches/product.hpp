// Small matrix products. Each sum is one chain of fused multiply-adds.
#pragma once
#include <immintrin.h>

namespace {

#ifdef __AVX512F__
using Vector = __m512;
constexpr int ACCUMULATORS = 24;
inline Vector multiply_add(Vector a, Vector b, Vector c) { return _mm512_fmadd_ps(a, b, c); }
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm512_fmadd_ps(_mm512_set1_ps(a), b, c); }
#else
using Vector = __m256;
constexpr int ACCUMULATORS = 12;
inline Vector multiply_add(Vector a, Vector b, Vector c) { return _mm256_fmadd_ps(a, b, c); }
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm256_fmadd_ps(_mm256_set1_ps(a), b, c); }
#endif

constexpr long LANES = sizeof(Vector) / sizeof(float);

inline Vector& vector_at(float* place) { return *reinterpret_cast<Vector*>(place); }
inline Vector vector_at(const float* place) { return *reinterpret_cast<const Vector*>(place); }

// c = a × b, or with `adds` c += a × b. The rows of b and c are aligned, and are multiples of 16 numbers.
struct Product {
    long rows, terms, columns;
    const float* a;
    long a_row, a_term;
    const float* b;
    long b_row;
    float* c;
    bool adds;
    // Numbers laid out like b, which the next product will want in the cache. It is null if they are there already.
    const float* wanted;
};

// The sums from (`row`, `column`) on that fit in registers, or as many of their rows as there are.
template <int ROWS, int VECTORS, bool FETCHES>
inline void tile(const Product& p, long row, long column, const float* wanted) {
    if constexpr (ROWS > 1) {
        if (p.rows - row < ROWS) return tile<ROWS - 1, VECTORS, FETCHES>(p, row, column, wanted);
    }
    const long a_row = p.a_row, a_term = p.a_term, b_row = p.b_row, c_row = p.columns;
    const float *a = p.a + row * a_row, *b = p.b + column;
    float* const c = p.c + row * c_row + column;
    Vector sums[ROWS * VECTORS];
#pragma GCC unroll 24
    for (int k = 0; k < ROWS * VECTORS; k++) {
        float* const place = c + k / VECTORS * c_row + k % VECTORS * LANES;
        if (FETCHES) __builtin_prefetch(place, 1);
        sums[k] = p.adds ? vector_at(place) : Vector{};
    }
#pragma GCC unroll 1
    for (long left = p.terms; left > 0; left--, a += a_term, b += b_row) {
        if (FETCHES) __builtin_prefetch(wanted, 0, 2), wanted += b_row;
#pragma GCC unroll 24
        for (int k = 0; k < ROWS * VECTORS; k++) {
            sums[k] = multiply_add(a[k / VECTORS * a_row], vector_at(b + k % VECTORS * LANES), sums[k]);
        }
    }
#pragma GCC unroll 24
    for (int k = 0; k < ROWS * VECTORS; k++) vector_at(c + k / VECTORS * c_row + k % VECTORS * LANES) = sums[k];
}

template <int VECTORS>
void tiles(const Product& p) {
    // More rows would need more registers for their addresses than there are.
    constexpr int ROWS = VECTORS == 1 ? 9 : ACCUMULATORS / VECTORS < 8 ? ACCUMULATORS / VECTORS : 8;
    for (long column = 0; column < p.columns; column += VECTORS * LANES) {
        for (long row = 0, turn = 0; row < p.rows; row += ROWS, turn++) {
            if (p.wanted) {
                tile<ROWS, VECTORS, true>(p, row, column, p.wanted + column + turn % VECTORS * LANES);
            } else {
                tile<ROWS, VECTORS, false>(p, row, column, nullptr);
            }
        }
    }
}

void multiply(const Product& p) {
    if constexpr (ACCUMULATORS == 24) {
        if (p.columns % (4 * LANES) == 0) return tiles<4>(p);
        if (p.columns % (2 * LANES) != 0) return tiles<1>(p);
    }
    tiles<2>(p);
}

// Both sizes are multiples of 8.
inline void transpose(const float* from, long rows, long columns, float* to) {
    for (long row = 0; row < rows; row += 8) {
        for (long column = 0; column < columns; column += 4) {
            const float* corner = from + row * columns + column;
            __m256 fours[4];
            for (int k = 0; k < 4; k++) fours[k] = _mm256_loadu2_m128(corner + (k + 4) * columns, corner + k * columns);
            const __m256 low[2] = {_mm256_unpacklo_ps(fours[0], fours[1]), _mm256_unpacklo_ps(fours[2], fours[3])};
            const __m256 high[2] = {_mm256_unpackhi_ps(fours[0], fours[1]), _mm256_unpackhi_ps(fours[2], fours[3])};
            float* out = to + column * rows + row;
            _mm256_store_ps(out, _mm256_shuffle_ps(low[0], low[1], 0x44));
            _mm256_store_ps(out + rows, _mm256_shuffle_ps(low[0], low[1], 0xee));
            _mm256_store_ps(out + 2 * rows, _mm256_shuffle_ps(high[0], high[1], 0x44));
            _mm256_store_ps(out + 3 * rows, _mm256_shuffle_ps(high[0], high[1], 0xee));
        }
    }
}

}  // namespace
