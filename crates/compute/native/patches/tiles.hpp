// From the numbers of tiles to the first layer's inputs. src/patches/kernels.rs documents the struct and the function.
#pragma once
#include <immintrin.h>

#include "grouping.hpp"

namespace {

struct TileCells {
    const uint8_t* tiles;
    size_t tile_bytes;
    const Column* numbers;
    size_t frames, frame_columns;
    const float *mean, *scale;
    float limit;
};

void halve_tiles(const TileCells* cells, const uint8_t* samples, size_t count, float* inputs) {
    const TileCells c = *cells;
    const auto line_of = [](const float* all, int y) { return _mm_setr_ps(all[3 * y], all[3 * y + 1], all[3 * y + 2], 0); };
    const __m128 means[3] = {line_of(c.mean, 0), line_of(c.mean, 1), line_of(c.mean, 2)};
    const __m128 scales[3] = {line_of(c.scale, 0), line_of(c.scale, 1), line_of(c.scale, 2)};
    const __m128 most = _mm_set1_ps(c.limit), least = -most;
    // Brings together the four pixels under each input, from two lines of six.
    const __m128i squares = _mm_setr_epi8(0, 1, 6, 7, 2, 3, 8, 9, 4, 5, 10, 11, 0, 0, 0, 0);
    for (size_t k = 0; k < count; k++) {
        for (const Column *halves = c.numbers, *end = halves + c.frames * c.frame_columns; halves < end; halves += c.frame_columns) {
            const uint8_t* const tile = c.tiles + (halves[0].at[samples[k]] | size_t(halves[1].at[samples[k]]) << 16) * c.tile_bytes;
#pragma GCC unroll 3
            for (int y = 0; y < 3; y++, inputs += 3) {
                const __m128i pixels = _mm_shuffle_epi8(_mm_loadu_si128((const __m128i*)(tile + 12 * y)), squares);
                const __m128i sums = _mm_madd_epi16(_mm_maddubs_epi16(pixels, _mm_set1_epi8(1)), _mm_set1_epi16(1));
                const __m128 values = (_mm_cvtepi32_ps(sums) * 0.25f - means[y]) * scales[y];
                _mm_storeu_ps(inputs, _mm_min_ps(most, _mm_max_ps(least, values)));
            }
        }
    }
}

}  // namespace
