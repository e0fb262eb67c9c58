// The small encoder's input and two convolutions on x86-64, forward and backward, one sample at a time so that its maps
// stay in the nearest cache. This file is compiled once for AVX2 and once for AVX-512, with ENTRY as the name of its
// function. Each sum is one chain of fused multiply-adds in a fixed order, so both give the same bits.
#include <immintrin.h>

#include <cstdint>
#include <cstring>
#include <initializer_list>

// Consecutive samples of a batch. src/small_convolutions.rs declares it too, and gives the layouts.
struct Piece {
    const uint8_t* const* frames;
    const float *mean, *weight1, *bias1, *weight2, *bias2;
    float* y;
    // Null in a forward pass.
    const float *dy, *weight2_by_output;
    float* gradients;
    int samples, channels;
    float scale;
};

namespace {

#ifdef __AVX512F__
using Vector = __m512;
constexpr int ACCUMULATORS = 24;
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm512_fmadd_ps(_mm512_set1_ps(a), b, c); }
#else
using Vector = __m256;
constexpr int ACCUMULATORS = 12;
inline Vector multiply_add(float a, Vector b, Vector c) { return _mm256_fmadd_ps(_mm256_set1_ps(a), b, c); }
#endif

constexpr int LANES = sizeof(Vector) / sizeof(float);
// The sides of a frame, of the input and of the two layers' maps.
constexpr int SIDE = FRAME_SIDE, HALF = SIDE / 2, SIDE1 = 13, SIDE2 = 6;
constexpr int FRAMES = 2, WIDTH1 = 6, STRIDE1 = 3, WIDTH2 = 3, STRIDE2 = 2, TERMS1 = WIDTH1 * FRAMES * WIDTH1;

inline Vector load(const float* from) {
    Vector vector;
    std::memcpy(&vector, from, sizeof vector);
    return vector;
}
inline void store(float* to, Vector vector) { std::memcpy(to, &vector, sizeof vector); }
inline Vector relu(Vector x) { return x < 0 ? 0 : x; }
inline Vector keep(Vector x) { return x; }

// c(m)[n] = finish(start(m)[n] + Σ a(m, i, j) × b(i, j)[n]), for rows m from FIRST to ROWS. The sum is over i < OUTER and
// j < INNER. The work is cut into tiles whose sums fit in registers.
template <int ROWS, int COLUMNS, int OUTER, int INNER, int FIRST = 0, class A, class B, class Start, class C, class Finish>
[[gnu::always_inline]] inline void product(A a, B b, Start start, C c, Finish finish) {
    constexpr int ACROSS = COLUMNS / LANES, VECTORS = ACROSS % 2 == 0 ? 2 : ACROSS;
    constexpr int MOST = ACCUMULATORS / VECTORS, TILES = (ROWS - FIRST + MOST - 1) / MOST, DOWN = (ROWS - FIRST) / TILES;
    for (int n = 0; n < COLUMNS; n += VECTORS * LANES) {
        Vector sums[DOWN * VECTORS];
#pragma GCC unroll 24
        for (int k = 0; k < DOWN * VECTORS; k++) sums[k] = load(start(FIRST + k / VECTORS) + n + k % VECTORS * LANES);
#pragma GCC unroll 1
        for (long i = 0; i < OUTER; i++) {
#pragma GCC unroll 1
            for (long j = 0; j < INNER; j++) {
#pragma GCC unroll 24
                for (int k = 0; k < DOWN * VECTORS; k++) {
                    sums[k] = multiply_add(a(FIRST + k / VECTORS, i, j), load(b(i, j) + n + k % VECTORS * LANES), sums[k]);
                }
            }
        }
#pragma GCC unroll 24
        for (int k = 0; k < DOWN * VECTORS; k++) store(c(FIRST + k / VECTORS) + n + k % VECTORS * LANES, finish(sums[k]));
    }
    if constexpr (FIRST + DOWN < ROWS) product<ROWS, COLUMNS, OUTER, INNER, FIRST + DOWN>(a, b, start, c, finish);
}

// Leaves in `dz` the gradient before a ReLU whose output was `y`, and adds its columns' sums to `dbias`.
template <int ROWS, int COLUMNS>
inline void relu_backward(const float* dy, const float* y, float* dz, float* dbias) {
    for (int n = 0; n < COLUMNS; n += LANES) {
        Vector sum = load(dbias + n);
        for (int i = n; i < ROWS * COLUMNS; i += COLUMNS) {
            const Vector gradient = load(y + i) > 0 ? load(dy + i) : 0;
            store(dz + i, gradient), sum += gradient;
        }
        store(dbias + n, sum);
    }
}

// One sample's maps. The layers have C1 and C2 channels.
template <int C2, int C1 = C2 / 2>
struct alignas(64) Sample {
    // What one row of the second layer's window covers.
    static constexpr int RUN = WIDTH2 * C1, TERMS2 = WIDTH2 * RUN;
    static constexpr int GRADIENTS = (TERMS1 + 1) * C1 + (TERMS2 + 1) * C2;

    // The rows of the two frames alternate.
    float x[HALF * FRAMES][48];
    float y1[SIDE1][SIDE1 * C1], dz1[SIDE1][SIDE1 * C1], dz2[SIDE2][SIDE2 * C2];

    void read(const Piece& p, int sample) {
        const __m256i ones = _mm256_set1_epi8(1);
        const __m256 scale = _mm256_set1_ps(p.scale);
        for (int row = 0; row < HALF * FRAMES; row++) {
            const uint8_t* top = p.frames[FRAMES * sample + row % FRAMES] + row / FRAMES * 2 * SIDE;
            const float* mean = p.mean + row / FRAMES * HALF;
            auto pairs = [&](const uint8_t* at) { return _mm256_maddubs_epi16(_mm256_loadu_si256((const __m256i*)at), ones); };
            auto put = [&](int column, __m128i sums) {
                const __m256 grey = _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(sums)) * 0.25f;
                _mm256_storeu_ps(&x[row][column], (grey - _mm256_loadu_ps(mean + column)) * scale);
            };
            for (int column : {0, 16, HALF - 16}) {
                const __m256i sums = _mm256_add_epi16(pairs(top + 2 * column), pairs(top + SIDE + 2 * column));
                put(column, _mm256_castsi256_si128(sums)), put(column + 8, _mm256_extracti128_si256(sums, 1));
            }
        }
    }

    void first_layer(const Piece& p, int sample) {
        read(p, sample);
        for (int line = 0; line < SIDE1; line++) {
            // The next sample's frames lie anywhere in the replay.
            for (int at = line * 64; at < SIDE * SIDE && sample + 1 < p.samples; at += SIDE1 * 64) {
                for (int frame = 0; frame < FRAMES; frame++) __builtin_prefetch(p.frames[FRAMES * (sample + 1) + frame] + at, 0, 2);
            }
            const auto* rows = &x[line * STRIDE1 * FRAMES];
            product<SIDE1, C1, WIDTH1 * FRAMES, WIDTH1>(
                [=](int m, long i, long j) { return rows[i][m * STRIDE1 + j]; },
                [weight = p.weight1](long i, long j) { return weight + (i * WIDTH1 + j) * C1; }, [&](int) { return p.bias1; },
                [&](int m) { return &y1[line][m * C1]; }, relu);
        }
    }

    void second_layer(const Piece& p, float* y) {
        for (int line = 0; line < SIDE2; line += 2) {
            const auto* rows = &y1[line * STRIDE2];
            product<2 * SIDE2, C2, WIDTH2, RUN>(
                [=](int m, long i, long j) { return rows[m / SIDE2 * STRIDE2 + i][m % SIDE2 * STRIDE2 * C1 + j]; },
                [weight = p.weight2](long i, long j) { return weight + (i * RUN + j) * C2; }, [&](int) { return p.bias2; },
                [&](int m) { return y + (line * SIDE2 + m) * C2; }, relu);
        }
    }

    // From `dz2`, adds to the second weight's gradient, and leaves that of y1 in `dz1`.
    void second_layer_backward(const Piece& p, float* dweight) {
        static constexpr float ZEROS[RUN] = {};
        std::memset(dz1, 0, sizeof dz1);
        for (int tap = 0; tap < WIDTH2; tap++) {
            const auto* rows = &y1[tap];
            auto row_of_weight = [&](int m) { return dweight + (tap * RUN + m) * C2; };
            product<RUN, C2, SIDE2, SIDE2>([=](int m, long i, long j) { return rows[i * STRIDE2][j * STRIDE2 * C1 + m]; },
                                           [&](long i, long j) { return &dz2[i][j * C2]; }, row_of_weight, row_of_weight, keep);
            for (int line = 0; line < SIDE2; line++) {
                alignas(64) float patches[SIDE2][RUN];
                product<SIDE2, RUN, 1, C2>([row = dz2[line]](int m, long, long j) { return row[m * C2 + j]; },
                                           [weight = p.weight2_by_output + tap * RUN](long, long j) { return weight + j * TERMS2; },
                                           [](int) { return ZEROS; }, [&](int m) { return patches[m]; }, keep);
                for (int m = 0; m < SIDE2; m++) {
                    float* to = &dz1[line * STRIDE2 + tap][m * STRIDE2 * C1];
                    for (int n = 0; n < RUN; n += LANES) store(to + n, load(to + n) + load(patches[m] + n));
                }
            }
        }
    }

    void first_layer_backward(float* dweight) {
        auto row_of_weight = [&](int m) { return dweight + m * C1; };
        product<TERMS1, C1, SIDE1, SIDE1>(
            [&](int m, long i, long j) { return x[i * STRIDE1 * FRAMES + m / WIDTH1][j * STRIDE1 + m % WIDTH1]; },
            [&](long i, long j) { return &dz1[i][j * C1]; }, row_of_weight, row_of_weight, keep);
    }

    // A backward pass computes the first layer again, which is about as fast as fetching it.
    void run(const Piece& p) {
        constexpr int OUTPUTS = SIDE2 * SIDE2 * C2;
        if (p.dy) std::memset(p.gradients, 0, GRADIENTS * sizeof(float));
        for (int sample = 0; sample < p.samples; sample++) {
            first_layer(p, sample);
            if (!p.dy) {
                second_layer(p, p.y + sample * OUTPUTS);
                continue;
            }
            float *dweight1 = p.gradients, *dbias1 = dweight1 + TERMS1 * C1, *dweight2 = dbias1 + C1;
            relu_backward<SIDE2 * SIDE2, C2>(p.dy + sample * OUTPUTS, p.y + sample * OUTPUTS, dz2[0], dweight2 + TERMS2 * C2);
            second_layer_backward(p, dweight2);
            relu_backward<SIDE1 * SIDE1, C1>(dz1[0], y1[0], dz1[0], dbias1);
            first_layer_backward(dweight1);
        }
    }
};

template <int CHANNELS>
void run(const Piece& piece) {
    Sample<CHANNELS> sample;
    sample.run(piece);
}

}  // namespace

// The piece has 32 or 64 channels.
extern "C" void ENTRY(const Piece* piece) { piece->channels == 32 ? run<32>(*piece) : run<64>(*piece); }
