// A matrix product on the CPU whose left matrix is read through offsets, so that a convolution needs no copy of its
// patches. Each result is one chain of fused multiply-adds, and so has the same bits with either set of instructions.
#include <algorithm>

// c[places[m] + n] += Σ_k a[rows[m] + terms[k]] × b[k × columns + n]. src/direct.rs declares it too.
struct Product {
    const float* a;
    const float* b;
    float* c;
    const int *rows, *terms, *places;
    int row_count, term_count, columns;
    // False if c is to be taken as zero.
    bool add;
};

#if defined(__x86_64__)
#include <immintrin.h>

// The body of a function that multiplies in tiles of ROWS by VECTORS registers. A last tile repeats the last row.
#define TILES(BITS, ROWS, VECTORS)                                                                            \
    constexpr int LANES = BITS / 32;                                                                          \
    for (int m = 0; m < p.row_count; m += ROWS) {                                                             \
        const float* a[ROWS];                                                                                 \
        float* c[ROWS];                                                                                       \
        for (int r = 0; r < ROWS; r++) {                                                                      \
            const int row = std::min(m + r, p.row_count - 1);                                                 \
            a[r] = p.a + p.rows[row], c[r] = p.c + p.places[row];                                             \
        }                                                                                                     \
        for (int n = 0; n < p.columns; n += VECTORS * LANES) {                                                \
            __m##BITS sums[ROWS * VECTORS];                                                                   \
            _Pragma("GCC unroll 16") for (int i = 0; i < ROWS * VECTORS; i++) {                               \
                sums[i] = p.add ? _mm##BITS##_loadu_ps(c[i / VECTORS] + n + i % VECTORS * LANES)              \
                                : _mm##BITS##_setzero_ps();                                                   \
            }                                                                                                 \
            const float* b = p.b + n;                                                                         \
            for (const int *term = p.terms, *end = term + p.term_count; term != end; term++, b += p.columns) { \
                const long offset = *term;                                                                    \
                _Pragma("GCC unroll 16") for (int i = 0; i < ROWS * VECTORS; i++) {                           \
                    sums[i] = _mm##BITS##_fmadd_ps(_mm##BITS##_set1_ps(a[i / VECTORS][offset]),               \
                                                   _mm##BITS##_loadu_ps(b + i % VECTORS * LANES), sums[i]);   \
                }                                                                                             \
            }                                                                                                 \
            _Pragma("GCC unroll 16") for (int i = 0; i < ROWS * VECTORS; i++) {                               \
                _mm##BITS##_storeu_ps(c[i / VECTORS] + n + i % VECTORS * LANES, sums[i]);                     \
            }                                                                                                 \
        }                                                                                                     \
    }

namespace {
__attribute__((target("avx512f"))) void by_32_columns(const Product p) { TILES(512, 8, 2) }
__attribute__((target("avx512f"))) void by_16_columns(const Product p) { TILES(512, 8, 1) }
__attribute__((target("avx2,fma"))) void with_avx2(const Product p) { TILES(256, 6, 2) }
}  // namespace

// The widest vectors that this CPU can multiply with, in bits; 0 if it has none that will do.
extern "C" int srex_vector_bits() {
    return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? 256 : 0;
}

// `columns` is a multiple of 16, no two rows of c overlap, and `bits` is 256 or 512 and at most srex_vector_bits().
extern "C" void srex_multiply(const Product* p, int bits) {
    (bits == 256 ? with_avx2 : p->columns % 32 == 0 ? by_32_columns : by_16_columns)(*p);
}

#else
extern "C" int srex_vector_bits() { return 0; }
extern "C" void srex_multiply(const Product*, int) {}
#endif
