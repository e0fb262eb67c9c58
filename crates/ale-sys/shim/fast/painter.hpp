// Pixels and collisions of a stretch of one scanline, 32 pixels at a time.
#pragma once

#include <algorithm>

#include "pixels.hpp"
#include "scene.hpp"

namespace srex::fast {
namespace {

constexpr int kVectors = kWidth / kLanes;

enum Layering { kPlain, kScore, kPlayfieldOnTop, kLayerings };

struct alignas(kLanes) Patterns {
  // For each of 32 pixels, the bit of its cell.
  uint8_t cell_bit[kLanes] = {};
  uint8_t ones[kLanes] = {};
  // For each 16 pixels of the line, a lookup from the objects present (1: player or missile 0, 2: player or
  // missile 1, 4: ball, 8: playfield) to the winner's byte in the scene's colours.
  uint8_t colour[kLayerings][kWidth] = {};
  // 160 bytes off, then on.
  uint8_t step[2 * kWidth] = {};

  constexpr Patterns() {
    for (int x = 0; x < kWidth; x++) {
      enum { player0, player1, field, background };
      const bool zero = x & 1, one = x & 2, ball = x & 4, playfield = x & 8;
      const int plain = zero ? player0 : one ? player1 : ball || playfield ? field : background;
      colour[kPlain][x] = plain;
      colour[kScore][x] = !playfield || zero ? plain : x >= kWidth / 2 ? player1 : player0;
      colour[kPlayfieldOnTop][x] = ball || playfield ? field : plain;
      cell_bit[x % kLanes] = 1 << x % kLanes / 4, ones[x % kLanes] = 1;
      step[kWidth + x] = 0xff;
    }
  }
};
constexpr Patterns kPatterns;

// Keeps the compiler from working a pointer out afresh for each offset from it.
inline const uint8_t* as_one_value(const uint8_t* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

// A mask of the pixels [from, to) of a line.
struct Stretch {
  Stretch(int from, int to)
      : started(as_one_value(kPatterns.step + kWidth - from)), ended(as_one_value(kPatterns.step + kWidth - to)) {}
  Pixels at(int x) const { return load(started + x) & ~load(ended + x); }
  const uint8_t *started, *ended;
};

// Calls `work` with each number below `count`, without a loop.
template <int count, class Work>
[[gnu::always_inline]] inline void unrolled(Work work) {
  if constexpr (count > 0) unrolled<count - 1>(work), work(count - 1);
}

// Where the playfield is among the 32 pixels from `x`, as a mask.
inline Pixels playfield_at(const Scene& scene, unsigned x) {
  const Pixels bits = load(kPatterns.cell_bit);
  return equal_mask(each_byte(reinterpret_cast<const uint8_t*>(&scene.playfield)[x / kLanes]) & bits, bits);
}

// Where an object is among 32 pixels, as bytes of 0 or 1. Only a player's mask needs its graphics.
[[gnu::always_inline]] inline Pixels object_at(const Scene& scene, int object, const uint8_t* mask) {
  return object > P1 ? load(mask) : smaller(load(mask) & each_byte(scene.graphics[object]), load(kPatterns.ones));
}

// Latches the collisions in those of the 32 pixels from `x` that are in the stretch.
[[gnu::noinline]] void latch_collisions(Scene& scene, int x, Stretch stretch) {
  Pixels sets = playfield_at(scene, x) & load(kPatterns.ones) << __builtin_ctz(TIA::myPFBit);
  unrolled<kObjects>([&](int object) {
    if (scene.graphics[object]) sets |= object_at(scene, object, scene.mask_of(object) + x) << __builtin_ctz(kBit[object]);
  });
  // A set has two members or more if taking away its lowest bit leaves any.
  const Pixels others = sets & (sets - smaller(sets, load(kPatterns.ones)));
  for (uint32_t crowded = bits_of(greater_mask(others, Pixels{}) & stretch.at(x)); crowded;) {
    const uint8_t set = reinterpret_cast<const uint8_t*>(&sets)[__builtin_ctz(crowded)];
    scene.collisions |= TIA::ourCollisionTable[set];
    crowded &= ~bits_of(equal_mask(sets, each_byte(set)));
  }
}

// The two objects of each of the TIA's collisions, where `kObjects` is the playfield.
constexpr uint8_t kPairs[][2] = {{M0, P1}, {M0, P0}, {M1, P0}, {M1, P1}, {P0, kObjects}, {P0, BL}, {P1, kObjects}, {P1, BL},
                                 {M0, kObjects}, {M0, BL}, {M1, kObjects}, {M1, BL}, {BL, kObjects}, {P0, P1}, {M0, M1}};

// Finds the collisions in pixels [from, to) of a line. It looks at pixels only in cells where a new one may happen.
[[gnu::always_inline]] inline void collide(Scene& scene, int from, int to) {
  unsigned possible = scene.possible_collisions();
  if (!possible || scene.is_dark()) return;
  Cells cells[kObjects + 1], taken = cells[kObjects] = scene.playfield, shared = 0;
  unrolled<kObjects>([&](int object) {
    if (!scene.graphics[object]) return;
    cells[object] = scene.cells_of(object);
    shared |= taken & cells[object], taken |= cells[object];
  });
  if (!shared || !(shared &= cells_between(from, to))) return;
  // Objects that have already collided often go on overlapping.
  Cells fresh = 0;
  for (; possible && shared & ~fresh; possible &= possible - 1) {
    const auto& pair = kPairs[__builtin_ctz(possible)];
    fresh |= cells[pair[0]] & cells[pair[1]];
  }
  for (shared &= fresh; shared;) {
    const int first = __builtin_ctzll(shared) / 8 * 8;
    latch_collisions(scene, 4 * first, {from, to});
    shared &= ~(Cells(0xff) << first);
  }
}

// Draws pixels [from, to) of `line`, which are in `vectors` vectors from pixel `x` on.
template <int vectors>
[[gnu::always_inline]] inline void paint_vectors(const Scene& scene, uint8_t* line, int from, int to, unsigned x) {
  Pixels present[vectors];
  unrolled<vectors>([&](int i) { present[i] = playfield_at(scene, x + i * kLanes) & each_byte(8); });
  unrolled<kObjects>([&](int object) {
    if (!scene.graphics[object]) return;
    const uint8_t* mask = as_one_value(scene.mask_of(object) + x);
    const int bit = object == BL ? 2 : object % 2;
    unrolled<vectors>([&](int i) { present[i] |= object_at(scene, object, mask + i * kLanes) << bit; });
  });

  // With both bits set, ALE gives the playfield the score colours only while no other object is enabled.
  const bool score = scene.registers[CTRLPF] & 2, on_top = scene.registers[CTRLPF] & 4 && scene.enabled != TIA::myPFBit;
  const uint8_t* winner = kPatterns.colour[on_top ? kPlayfieldOnTop : score ? kScore : kPlain] + x;
  const Pixels colours = each_word(scene.is_dark() ? 0 : scene.colours());
  auto pixels = [&](int i) { return look_up(colours, look_up(load(winner + i * kLanes), present[i])); };
  line += x;
  if (vectors == kVectors && to - from == kWidth) return unrolled<vectors>([&](int i) { store(line + i * kLanes, pixels(i)); });
  const Stretch stretch(from - x, to - x);
  unrolled<vectors>([&](int i) { store(line + i * kLanes, choose(stretch.at(i * kLanes), pixels(i), load(line + i * kLanes))); });
}

// Draws pixels [from, to) of `line`. More sizes than these two would cost more in branches than they saved.
[[gnu::always_inline]] inline void paint(const Scene& scene, uint8_t* line, int from, int to) {
  const int x = std::min(from & -kLanes, kWidth - 2 * kLanes);
  to - x <= 2 * kLanes ? paint_vectors<2>(scene, line, from, to, x) : paint_vectors<kVectors>(scene, line, from, to, 0);
}

}  // namespace
}  // namespace srex::fast
