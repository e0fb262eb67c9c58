// Finding the samples that are equal at some place. src/patches/kernels.rs documents each function.
#pragma once
#include <immintrin.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace {

constexpr int HASH_BITS = 13;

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

void read_line(const uint8_t* const* frames, size_t samples, size_t first, size_t bytes, bool halved, Column* columns) {
    const __m256i ones = _mm256_set1_epi8(1);
    for (size_t sample = 0; sample < samples; sample += 16) {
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

using Shorts = uint16_t __attribute__((vector_size(32), may_alias));
constexpr size_t SHORTS = sizeof(Shorts) / sizeof(uint16_t);

// Finds the first sample that equals each of SAMPLES samples, by way of a table of the first with each hash. The loops
// have no branch that depends on the pixels, unless two hashes collide.
template <size_t SAMPLES, class AreEqual>
inline void find_firsts(const Column& hashes, AreEqual are_equal, uint8_t* first_like) {
    uint8_t with_hash[1 << HASH_BITS], collided[SAMPLES];
    size_t collisions = 0;
#pragma GCC unroll 8
    for (long sample = SAMPLES - 1; sample >= 0; sample--) with_hash[hashes.at[sample]] = sample;
#pragma GCC unroll 8
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        size_t first = with_hash[hashes.at[sample]];
        if (__builtin_expect(!are_equal(first, sample), 0)) {
            size_t k = 0;
            for (collided[collisions] = sample; !are_equal(collided[k], sample);) k++;
            first = collided[k], collisions += k == collisions;
        }
        first_like[sample] = first;
    }
}

// The numbers of one sample in four columns.
struct alignas(8) Four {
    uint16_t at[4];

    uint64_t bits() const { return __builtin_bit_cast(uint64_t, *this); }
};

// Lays up to 4 × FOURS columns out by sample, so that two samples are compared in a few steps.
template <size_t SAMPLES, size_t FOURS>
inline void find_firsts_by_fours(const Column* columns, const uint32_t* chosen, size_t count, const Column& hashes, uint8_t* first_like) {
    alignas(64) Four fours[FOURS][SAMPLES];
    for (size_t k = 0; k < FOURS; k++) {
        const auto column = [&](size_t n) { return columns[chosen[4 * k + n < count ? 4 * k + n : 0]].at; };
        const uint16_t *a = column(0), *b = column(1), *c = column(2), *d = column(3);
        for (size_t sample = 0; sample < SAMPLES; sample++) {
            uint16_t* const to = fours[k][sample].at;
            to[0] = a[sample], to[1] = b[sample], to[2] = c[sample], to[3] = d[sample];
        }
    }
    const auto are_equal = [&](size_t one, size_t other) {
        uint64_t differences = 0;
        for (size_t k = 0; k < FOURS; k++) differences |= fours[k][one].bits() ^ fours[k][other].bits();
        return differences == 0;
    };
    find_firsts<SAMPLES>(hashes, are_equal, first_like);
}

template <size_t SAMPLES>
size_t group_equal_of(const Column* columns, const uint32_t* chosen, size_t count, Column* classes, uint8_t* firsts) {
    Shorts parts[SAMPLES / SHORTS] = {}, differences = {};
    for (size_t k = 0; k < count; k++) {
        const Column& column = columns[chosen[k]];
#pragma GCC unroll 8
        for (size_t part = 0; part < SAMPLES / SHORTS; part++) {
            const Shorts numbers = ((const Shorts*)column.at)[part];
            differences |= numbers ^ column.at[0], parts[part] = (parts[part] + numbers) * 0x9e35;
        }
    }
    firsts[0] = 0;
    if (_mm256_testz_si256(__m256i(differences), __m256i(differences))) return 1;

    Column hashes;
    for (size_t part = 0; part < SAMPLES / SHORTS; part++) ((Shorts*)hashes.at)[part] = parts[part] >> (16 - HASH_BITS);
    alignas(32) uint8_t first_like[SAMPLES], class_of[SAMPLES];
    if (count <= 4) {
        find_firsts_by_fours<SAMPLES, 1>(columns, chosen, count, hashes, first_like);
    } else if (count <= 12) {
        find_firsts_by_fours<SAMPLES, 3>(columns, chosen, count, hashes, first_like);
    } else {
        const auto are_equal = [&](size_t one, size_t other) {
            unsigned differences = 0;
            for (size_t k = 0; k < count; k++) differences |= columns[chosen[k]].at[one] ^ columns[chosen[k]].at[other];
            return differences == 0;
        };
        find_firsts<SAMPLES>(hashes, are_equal, first_like);
    }
    size_t found = 0;
    for (size_t start = 0; start < SAMPLES; start += 64) {
        uint64_t are_first = 0;
        for (size_t k = 0; k < 64 && k < SAMPLES; k += 16) {
            const __m128i own = _mm_add_epi8(_mm_setr_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15), _mm_set1_epi8(start + k));
            are_first |= uint64_t(_mm_movemask_epi8(_mm_cmpeq_epi8(*(const __m128i*)&first_like[start + k], own))) << k;
        }
        for (; are_first != 0; are_first &= are_first - 1) {
            const size_t sample = start + __builtin_ctzll(are_first);
            firsts[found] = sample, class_of[sample] = found++;
        }
    }
#pragma GCC unroll 8
    for (size_t sample = 0; sample < SAMPLES; sample++) classes->at[sample] = class_of[first_like[sample]];
    return found;
}

size_t group_equal(const Column* columns, const uint32_t* chosen, size_t count, size_t samples, Column* classes, uint8_t* firsts) {
    if (samples == GROUP / 8) return group_equal_of<GROUP / 8>(columns, chosen, count, classes, firsts);
    if (samples == GROUP / 4) return group_equal_of<GROUP / 4>(columns, chosen, count, classes, firsts);
    return (samples == GROUP / 2 ? group_equal_of<GROUP / 2> : group_equal_of<GROUP>)(columns, chosen, count, classes, firsts);
}

}  // namespace
