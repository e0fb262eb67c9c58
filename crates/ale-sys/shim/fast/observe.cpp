// The observation, 32 pixels at a time. The atari crate has the plain twin of this, and defines the result.

#include <immintrin.h>

#include <initializer_list>

#include "fast.hpp"

namespace srex::fast {
namespace {

constexpr int kWidth = 160, kSide = 84, kUsualHeight = 210, kTallest = 3 * kSide;

inline __m256i load(const void* from) { return _mm256_loadu_si256(static_cast<const __m256i*>(from)); }
inline __m128i load_half(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }
inline void store(void* to, __m256i vector) { _mm256_storeu_si256(static_cast<__m256i*>(to), vector); }

// How much of source pixel `pixel` lies under output pixel `output`, when a source pixel is `size` units long and an
// output pixel `length`.
constexpr int overlap(int output, int length, int pixel, int size) {
  const int start = output * length > pixel * size ? output * length : pixel * size;
  const int end = (output + 1) * length < (pixel + 1) * size ? (output + 1) * length : (pixel + 1) * size;
  return end > start ? end - start : 0;
}

// The horizontal resize of 160 pixels to 84, that is 40 to 21. Each 8 outputs lie within 16 sources, bar the last tap,
// and each output has at most 3 taps: a pair, and a single one read two sources further on.
struct alignas(32) Columns {
  static constexpr int kGroups = 12;
  uint8_t pairs[kGroups][16] = {}, pair_weights[kGroups][16] = {}, third_weights[kGroups][16] = {};
  int first[kGroups] = {};

  constexpr Columns() {
    for (int output = 0; output < kSide; output++) {
      const int group = output / 8, lane = output % 8 * 2, source = output * 40 / 21;
      if (lane == 0) first[group] = source;
      for (int tap = 0; tap < 2; tap++) {
        pairs[group][lane + tap] = source + tap - first[group];
        pair_weights[group][lane + tap] = overlap(output, 40, source + tap, 21);
      }
      third_weights[group][lane] = overlap(output, 40, source + 2, 21);
    }
  }
};
constexpr Columns kColumns;

// A row after the horizontal resize: 40 times the mean grey level under each output pixel.
struct alignas(32) NarrowRow {
  int16_t sums[Columns::kGroups * 8];
};

// Palette indices to grey levels.
class Greys {
 public:
  explicit Greys(const uint8_t* table) : table(table) {
    __m256i before = _mm256_setzero_si256();
    for (int part = 0; part < 8; part++) {
      const __m256i even = load(table + 32 * part) & _mm256_set1_epi16(0xff);
      const __m256i entries = _mm256_permute4x64_epi64(_mm256_packus_epi16(even, even), 0b10'00'10'00);
      parts[part] = entries ^ before, before = entries;
    }
  }

  [[gnu::always_inline]] __m256i operator()(__m256i indices) const {
    // Odd indices appear only in broken-off frames and as PAL's loss of colour.
    if (__builtin_expect(!_mm256_testz_si256(indices, _mm256_set1_epi8(1)), 0)) return one_by_one(indices);
    // A shuffle gives 0 for a negative index, so each 16 entries are stored as their difference from the 16 before.
    __m256i index = _mm256_srli_epi16(indices, 1), greys = _mm256_setzero_si256();
#pragma GCC unroll 8
    for (const __m256i& part : parts) {
      greys ^= _mm256_shuffle_epi8(part, index);
      // It never saturates, but this form keeps the compiler to one constant.
      index = _mm256_subs_epi8(index, _mm256_set1_epi8(16));
    }
    return greys;
  }

 private:
  [[gnu::noinline]] __m256i one_by_one(__m256i indices) const {
    uint8_t bytes[32];
    store(bytes, indices);
    for (uint8_t& byte : bytes) byte = table[byte];
    return load(bytes);
  }

  const uint8_t* table;
  // The even entries, 16 to a part and in both halves of it.
  __m256i parts[8];
};

inline bool same_row(const uint8_t* a, const uint8_t* b) {
  __m256i difference = _mm256_setzero_si256();
#pragma GCC unroll 5
  for (int x = 0; x < kWidth; x += 32) difference |= load(a + x) ^ load(b + x);
  return _mm256_testz_si256(difference, difference);
}

inline void pool(const Greys& greys, const uint8_t* a, const uint8_t* b, uint8_t* pooled) {
  for (int x = 0; x < kWidth; x += 32) {
    const __m256i first = greys(load(a + x)), difference = load(a + x) ^ load(b + x);
    store(pooled + x, _mm256_testz_si256(difference, difference) ? first : _mm256_max_epu8(first, greys(load(b + x))));
  }
}

inline void narrow(const uint8_t* row, NarrowRow& narrowed) {
#pragma GCC unroll 6
  for (int group = 0; group < Columns::kGroups; group += 2) {
    auto taps = [&](int offset, const uint8_t* weights) {
      const uint8_t *low = row + kColumns.first[group] + offset, *high = row + kColumns.first[group + 1] + offset;
      const __m256i sources = _mm256_set_m128i(load_half(high), load_half(low));
      return _mm256_maddubs_epi16(_mm256_shuffle_epi8(sources, load(kColumns.pairs[group])), load(weights));
    };
    const __m256i pairs = taps(0, kColumns.pair_weights[group]), thirds = taps(2, kColumns.third_weights[group]);
    store(narrowed.sums + 8 * group, _mm256_add_epi16(pairs, thirds));
  }
}

inline void store_bytes(uint8_t* to, __m256i words) {
  const __m128i bytes = _mm_packus_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to), bytes);
}

// Output row `output`, from the at most four rows under it.
inline void blend(const NarrowRow* const* rows, int height, int output, uint8_t* pixels) {
  const int first = output * height / kSide < height - 4 ? output * height / kSide : height - 4;
  auto weights = [&](int row) {
    return _mm256_set1_epi32(overlap(output, height, row, kSide) | overlap(output, height, row + 1, kSide) << 16);
  };
  const __m256i upper = weights(first), lower = weights(first + 2);
  // Rounds half up. The extra half unit keeps the product clear of whole numbers, by more than a float's error.
  const int area = 40 * height;
  const __m256 bias = _mm256_set1_ps(area / 2 + 0.5f), scale = _mm256_set1_ps(1.0f / area);
  auto mean = [&](__m256i above, __m256i below) {
    const __m256i sum = _mm256_add_epi32(_mm256_madd_epi16(above, upper), _mm256_madd_epi16(below, lower));
    return _mm256_cvttps_epi32((_mm256_cvtepi32_ps(sum) + bias) * scale);
  };
#pragma GCC unroll 6
  for (int x : {0, 16, 32, 48, 64, kSide - 16}) {
    const __m256i a = load(rows[first]->sums + x), b = load(rows[first + 1]->sums + x);
    const __m256i c = load(rows[first + 2]->sums + x), d = load(rows[first + 3]->sums + x);
    store_bytes(pixels + x, _mm256_packs_epi32(mean(_mm256_unpacklo_epi16(a, b), _mm256_unpacklo_epi16(c, d)),
                                               mean(_mm256_unpackhi_epi16(a, b), _mm256_unpackhi_epi16(c, d))));
  }
}

// The same for a screen of the usual height, where an output row is two rows and half of a third, and sums fit 16 bits.
inline void blend_usual(const NarrowRow* const* rows, int output, uint8_t* pixels) {
  rows += output / 2 * 5;
  const int16_t *a = rows[output % 2 * 3]->sums, *b = rows[output % 2 * 3 + 1]->sums, *half = rows[2]->sums;
#pragma GCC unroll 6
  for (int x : {0, 16, 32, 48, 64, kSide - 16}) {
    const __m256i whole = _mm256_add_epi16(load(a + x), load(b + x));
    const __m256i sum = _mm256_add_epi16(_mm256_add_epi16(whole, whole), _mm256_add_epi16(load(half + x), _mm256_set1_epi16(100)));
    // Divides by 200: by 8, and then by 25, as 5,243 / 2^17 does for any number below 43,690.
    store_bytes(pixels + x, _mm256_srli_epi16(_mm256_mulhi_epu16(_mm256_srli_epi16(sum, 3), _mm256_set1_epi16(5243)), 1));
  }
}

}  // namespace

void observe(const uint8_t* table, const uint8_t* screen, const uint8_t* other, int height, uint8_t* observation) {
  const Greys greys(table);
  // Games draw many rows alike, and a row that repeats the one above shares its work.
  alignas(32) uint8_t pooled[kTallest + 1][kWidth];
  NarrowRow narrowed[kTallest];
  const NarrowRow* rows[kTallest];
  int distinct = 0;
  for (int y = 0; y < height; y++, screen += kWidth, other += kWidth) {
    const bool repeats = y > 0 && same_row(screen, screen - kWidth) && same_row(other, other - kWidth);
    if (!repeats) pool(greys, screen, other, pooled[distinct++]);
    rows[y] = &narrowed[distinct - 1];
  }
  // The last group of columns reads past its row, with weights of 0.
  store(pooled[distinct], _mm256_setzero_si256());
  for (int i = 0; i < distinct; i++) narrow(pooled[i], narrowed[i]);
  for (int y = 0; y < kSide; y++, observation += kSide) {
    height == kUsualHeight ? blend_usual(rows, y, observation) : blend(rows, height, y, observation);
  }
}

}  // namespace srex::fast
