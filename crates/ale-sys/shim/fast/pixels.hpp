// 32 pixels of a byte each, in the vector instructions of x86-64 or of aarch64. The operators work on lanes of 64 bits.
#pragma once

#include <cstdint>
#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

namespace srex::fast {
namespace {

using Pixels = long long __attribute__((vector_size(32), may_alias));
constexpr int kLanes = 32;

// `look_up` takes from the same half of its table as each index is in, and an index is below 16. A mask has bytes of 0
// or 0xff, and `bits_of` gives a bit for each.
#ifdef __x86_64__

inline Pixels load(const uint8_t* bytes) { return _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(bytes)); }
inline void store(uint8_t* bytes, Pixels pixels) { _mm256_storeu_si256(reinterpret_cast<__m256i_u*>(bytes), pixels); }
inline Pixels load_twice(const void* bytes) { return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i_u*>(bytes))); }
inline Pixels each_byte(uint8_t byte) { return _mm256_set1_epi8(byte); }
inline Pixels each_word(uint32_t word) { return _mm256_set1_epi32(word); }
inline Pixels look_up(Pixels table, Pixels indices) { return _mm256_shuffle_epi8(table, indices); }
inline Pixels smaller(Pixels a, Pixels b) { return _mm256_min_epu8(a, b); }
inline Pixels greater_mask(Pixels a, Pixels b) { return _mm256_cmpgt_epi8(a, b); }
inline Pixels equal_mask(Pixels a, Pixels b) { return _mm256_cmpeq_epi8(a, b); }
inline Pixels choose(Pixels mask, Pixels set, Pixels clear) { return _mm256_blendv_epi8(clear, set, mask); }
inline uint32_t bits_of(Pixels mask) { return _mm256_movemask_epi8(mask); }

#else

inline uint8x16x2_t halves(Pixels pixels) { return __builtin_bit_cast(uint8x16x2_t, pixels); }
inline Pixels joined(uint8x16_t low, uint8x16_t high) { return __builtin_bit_cast(Pixels, (uint8x16x2_t{low, high})); }

template <class Operation>
inline Pixels by_halves(Pixels a, Pixels b, Operation operation) {
  return joined(operation(halves(a).val[0], halves(b).val[0]), operation(halves(a).val[1], halves(b).val[1]));
}

inline Pixels load(const uint8_t* bytes) { return joined(vld1q_u8(bytes), vld1q_u8(bytes + 16)); }
inline void store(uint8_t* bytes, Pixels pixels) { std::memcpy(bytes, &pixels, kLanes); }
inline Pixels twice(uint8x16_t half) { return joined(half, half); }
inline Pixels load_twice(const void* bytes) { return twice(vld1q_u8(static_cast<const uint8_t*>(bytes))); }
inline Pixels each_byte(uint8_t byte) { return twice(vdupq_n_u8(byte)); }
inline Pixels each_word(uint32_t word) { return twice(vreinterpretq_u8_u32(vdupq_n_u32(word))); }
inline Pixels look_up(Pixels table, Pixels indices) { return by_halves(table, indices, [](auto a, auto b) { return vqtbl1q_u8(a, b); }); }
inline Pixels smaller(Pixels a, Pixels b) { return by_halves(a, b, [](auto a, auto b) { return vminq_u8(a, b); }); }
inline Pixels greater_mask(Pixels a, Pixels b) { return by_halves(a, b, [](auto a, auto b) { return vcgtq_u8(a, b); }); }
inline Pixels equal_mask(Pixels a, Pixels b) { return by_halves(a, b, [](auto a, auto b) { return vceqq_u8(a, b); }); }
inline Pixels choose(Pixels mask, Pixels set, Pixels clear) { return (set & mask) | (clear & ~mask); }

inline uint32_t bits_of(Pixels mask) {
  // Each byte keeps a bit of its own, and three pairwise sums gather each eight of them.
  const uint8x16x2_t bits = halves(mask & static_cast<long long>(0x8040201008040201));
  uint8x16_t sums = vpaddq_u8(bits.val[0], bits.val[1]);
  sums = vpaddq_u8(sums, sums);
  return vgetq_lane_u32(vreinterpretq_u32_u8(vpaddq_u8(sums, sums)), 0);
}

#endif

}  // namespace
}  // namespace srex::fast
