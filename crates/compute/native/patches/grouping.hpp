// Finding the samples that are equal at some place. src/patches/kernels.rs documents each function.
#pragma once
#include <immintrin.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace {

constexpr int GROUP = 64;

// One number for each sample of a group.
struct alignas(64) Column {
    uint16_t at[GROUP];
};

void prefetch(const uint8_t* const* frames, size_t count, size_t first, size_t end) {
    for (size_t k = 0; k < count; k++) {
        for (uintptr_t at = uintptr_t(frames[k] + first) / 64 * 64; at < uintptr_t(frames[k] + end); at += 64) {
            __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
        }
    }
}

// Transposes the 8×8 numbers of 16 bits in each half of the vectors.
inline void transpose_halves(__m256i (&rows)[8]) {
    __m256i twos[8], fours[8];
    for (int k = 0; k < 8; k += 2) {
        twos[k] = _mm256_unpacklo_epi16(rows[k], rows[k + 1]), twos[k + 1] = _mm256_unpackhi_epi16(rows[k], rows[k + 1]);
    }
    for (int k : {0, 1, 4, 5}) {
        fours[k + k % 2] = _mm256_unpacklo_epi32(twos[k], twos[k + 2]);
        fours[k + k % 2 + 1] = _mm256_unpackhi_epi32(twos[k], twos[k + 2]);
    }
    for (int k = 0; k < 4; k++) {
        rows[2 * k] = _mm256_unpacklo_epi64(fours[k], fours[k + 4]);
        rows[2 * k + 1] = _mm256_unpackhi_epi64(fours[k], fours[k + 4]);
    }
}

void read_line(const uint8_t* const* frames, size_t first, size_t bytes, bool halved, Column* columns) {
    const __m256i ones = _mm256_set1_epi8(1);
    for (int sample = 0; sample < GROUP; sample += 16) {
        auto pixels = [&](int k, size_t at) {
            return _mm256_loadu2_m128i((const __m128i*)(frames[sample + 8 + k] + at), (const __m128i*)(frames[sample + k] + at));
        };
        for (size_t step = 0; step < bytes; step += 16) {
            const size_t x = step + 16 <= bytes ? step : bytes - 16;
            __m256i rows[8];
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) {
                rows[k] = pixels(k, first + x);
                if (!halved) continue;
                rows[k] = _mm256_add_epi16(_mm256_maddubs_epi16(rows[k], ones), _mm256_maddubs_epi16(pixels(k, first + bytes + x), ones));
            }
            transpose_halves(rows);
#pragma GCC unroll 8
            for (int k = 0; k < 8; k++) _mm256_store_si256((__m256i*)&columns[x / 2 + k].at[sample], rows[k]);
        }
    }
}

#ifdef __AVX512BW__
using Shorts = uint16_t __attribute__((vector_size(64), may_alias));
inline uint64_t bits_of_zeros(const Shorts* parts) {
    return _mm512_testn_epi16_mask(__m512i(parts[0]), __m512i(parts[0])) |
           uint64_t(_mm512_testn_epi16_mask(__m512i(parts[1]), __m512i(parts[1]))) << 32;
}
#else
using Shorts = uint16_t __attribute__((vector_size(32), may_alias));
inline uint64_t bits_of_zeros(const Shorts* parts) {
    auto of_two = [](Shorts a, Shorts b) {
        return uint32_t(_mm256_movemask_epi8(_mm256_permute4x64_epi64(_mm256_packs_epi16(__m256i(a == 0), __m256i(b == 0)), 0xd8)));
    };
    return of_two(parts[0], parts[1]) | uint64_t(of_two(parts[2], parts[3])) << 32;
}
#endif

size_t group_equal(const Column* columns, const uint32_t* chosen, size_t count, size_t samples, Column* classes, uint8_t* firsts) {
    constexpr int PARTS = sizeof(Column) / sizeof(Shorts);
    Shorts found[PARTS] = {};
    uint16_t next = 0;
    for (uint64_t left = ~uint64_t(0) >> (GROUP - samples); left != 0; next++) {
        const int first = firsts[next] = __builtin_ctzll(left);
        Shorts differences[PARTS] = {};
        for (size_t k = 0; k < count; k++) {
            const Column& column = columns[chosen[k]];
            for (int part = 0; part < PARTS; part++) differences[part] |= ((const Shorts*)column.at)[part] ^ column.at[first];
        }
        for (int part = 0; part < PARTS; part++) found[part] = differences[part] == 0 ? next : found[part];
        left &= ~bits_of_zeros(differences);
    }
    for (int part = 0; part < PARTS; part++) ((Shorts*)classes->at)[part] = found[part];
    return next;
}

}  // namespace
