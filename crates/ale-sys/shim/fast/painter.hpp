// Pixels and collisions of a stretch of one scanline, 32 pixels at a time.
#pragma once

#include "fast.hpp"
#include "pixels.hpp"

namespace srex::fast {
namespace {

constexpr int kWidth = 160;

enum Layering { kPlain, kScore, kPlayfieldOnTop, kLayerings };

struct alignas(kLanes) Tables {
  // For each pixel, unreflected and reflected: which byte of the TIA's 20 playfield bits covers it, and which bit.
  uint8_t playfield_byte[2][kWidth] = {}, playfield_bit[2][kWidth] = {};
  // For each 16 pixels of the line, a lookup from the objects present (1: player or missile 0, 2: player or
  // missile 1, 4: ball, 8: playfield) to the winner's byte in the TIA's four colour words.
  uint8_t colour[kLayerings][kWidth] = {};
  // 160 bytes off, then on.
  uint8_t step[2 * kWidth] = {};

  constexpr Tables() {
    for (int x = 0; x < kWidth; x++) {
      const bool right = x >= kWidth / 2;
      for (int reflected = 0; reflected < 2; reflected++) {
        const int cell = right && reflected ? 39 - x / 4 : x / 4 % 20;
        // PF1 is drawn from its high bit down, PF0 and PF2 from their low bit up.
        const int bit = cell >= 4 && cell < 12 ? 15 - cell : cell;
        playfield_byte[reflected][x] = bit / 8;
        playfield_bit[reflected][x] = 1 << bit % 8;
      }
      enum { background = 0, field = 4, player0 = 8, player1 = 12 };
      const bool zero = x & 1, one = x & 2, ball = x & 4, playfield = x & 8;
      const int plain = zero ? player0 : one ? player1 : ball || playfield ? field : background;
      colour[kPlain][x] = plain;
      colour[kScore][x] = !playfield || zero ? plain : right ? player1 : player0;
      colour[kPlayfieldOnTop][x] = ball || playfield ? field : plain;
      step[kWidth + x] = 0xff;
    }
  }
};
constexpr Tables kTables;

// Of the 32 pixels from `x`, those at or after `edge`.
inline Pixels from_edge(int edge, int x) { return load(kTables.step + kWidth - edge + x); }
inline Pixels between(int from, int to, int x) { return ~from_edge(to, x) & from_edge(from, x); }

// The rows of ALE's tables that give an object's pixels on a line, from its position and its control register.
inline const uint8_t* player_mask(int position, int nusiz) {
  return &TIA::ourPlayerMaskTable[position & 3][0][nusiz & 7][kWidth - (position & ~3)];
}
inline const uint8_t* missile_mask(int position, int nusiz) {
  return &TIA::ourMissleMaskTable[position & 3][nusiz & 7][nusiz >> 4 & 3][kWidth - (position & ~3)];
}
inline const uint8_t* ball_mask(int position, int ctrlpf) {
  return &TIA::ourBallMaskTable[position & 3][ctrlpf >> 4 & 3][kWidth - (position & ~3)];
}

// Whether a collision that is not yet latched could happen among the objects now enabled.
inline bool may_collide(const TIA& tia) { return TIA::ourCollisionTable[tia.myEnabledObjects] & ~tia.myCollision; }

// Where each object is among 32 pixels, as bytes of 0 or 1.
struct Objects {
  Pixels p0, m0, p1, m1, ball, playfield;
};

// The objects' shapes, which stay the same over a stretch.
class Shapes {
 public:
  explicit Shapes(const TIA& tia)
      : p0(tia.myCurrentP0Mask),
        p1(tia.myCurrentP1Mask),
        m0(tia.myEnabledObjects & TIA::myM0Bit ? tia.myCurrentM0Mask : TIA::ourDisabledMaskTable),
        m1(tia.myEnabledObjects & TIA::myM1Bit ? tia.myCurrentM1Mask : TIA::ourDisabledMaskTable),
        ball(tia.myEnabledObjects & TIA::myBLBit ? tia.myCurrentBLMask : TIA::ourDisabledMaskTable),
        reflected(tia.myCurrentPFMask != TIA::ourPlayfieldTable[0]),
        graphics0(each_byte(tia.myCurrentGRP0)),
        graphics1(each_byte(tia.myCurrentGRP1)),
        playfield(each_word(tia.myPF)) {}

  Objects at(int x) const {
    auto present = [](Pixels bits) { return smaller(bits, each_byte(1)); };
    const Pixels cells = look_up(playfield, load(kTables.playfield_byte[reflected] + x));
    return {present(load(p0 + x) & graphics0), load(m0 + x), present(load(p1 + x) & graphics1), load(m1 + x),
            load(ball + x), present(cells & load(kTables.playfield_bit[reflected] + x))};
  }

 private:
  const uint8_t *p0, *p1, *m0, *m1, *ball;
  bool reflected;
  Pixels graphics0, graphics1, playfield;
};

// Latches the collisions in the pixels `inside`.
inline void latch_collisions(TIA& tia, const Objects& o, Pixels inside) {
  // No byte carries into the next, so sums of wider lanes count the objects on each pixel.
  const Pixels crowd = o.p0 + o.m0 + o.p1 + o.m1 + o.ball + o.playfield;
  uint32_t crowded = bits_of(greater_mask(crowd, each_byte(1)) & inside);
  if (!crowded) return;
  alignas(kLanes) uint8_t objects[kLanes];
  store(objects, o.p0 | o.m0 << 1 | o.p1 << 2 | o.m1 << 3 | o.ball << 4 | o.playfield << 5);
  const Pixels all = load(objects);
  uint16_t latched = tia.myCollision;
  while (crowded) {
    const uint8_t kind = objects[__builtin_ctz(crowded)];
    latched |= TIA::ourCollisionTable[kind];
    crowded &= ~bits_of(equal_mask(all, each_byte(kind)));
  }
  tia.myCollision = latched;
}

// Finds the collisions in pixels [from, to) of a line.
inline void collide(TIA& tia, int from, int to) {
  const Shapes shapes(tia);
  for (int x = from & -kLanes; x < to; x += kLanes) latch_collisions(tia, shapes.at(x), between(from, to, x));
}

// Draws pixels [from, to) of `line` and finds their collisions. The line's first `blanked` pixels are black.
inline void paint(TIA& tia, uint8_t* line, int from, int to, int blanked) {
  auto put = [=](int x, Pixels colours) {
    store(line + x, choose(between(from, to, x), colours & from_edge(blanked, x), load(line + x)));
  };
  const bool dark = tia.myVBLANK & 2;
  if (dark || !tia.myEnabledObjects) {
    const Pixels background = each_word(dark ? 0 : tia.myColor[0]);
    for (int x = from & -kLanes; x < to; x += kLanes) put(x, background);
    return;
  }

  // With both bits set, ALE gives the playfield the score colours only while no other object is enabled.
  const bool score = tia.myPlayfieldPriorityAndScore & TIA::ScoreBit;
  const bool on_top = tia.myPlayfieldPriorityAndScore & TIA::PriorityBit && tia.myEnabledObjects != TIA::myPFBit;
  const uint8_t* winner = kTables.colour[on_top ? kPlayfieldOnTop : score ? kScore : kPlain];
  const Pixels colours = load_twice(tia.myColor);
  const Shapes shapes(tia);
  const bool watch = may_collide(tia);
  for (int x = from & -kLanes; x < to; x += kLanes) {
    const Objects o = shapes.at(x);
    const Pixels present = (o.p0 | o.m0) | (o.p1 | o.m1) << 1 | o.ball << 2 | o.playfield << 3;
    put(x, look_up(colours, look_up(load(winner + x), present)));
    if (watch) latch_collisions(tia, o, between(from, to, x));
  }
}

}  // namespace
}  // namespace srex::fast
