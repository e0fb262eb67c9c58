// ALE's tables of the video chip, in the forms that the fast core reads.
#pragma once

#include "fast.hpp"

namespace srex::fast {
namespace {

constexpr int kWidth = 160;

// A set of a line's 40 cells of 4 pixels, with the leftmost in the lowest bit. The playfield is made of such cells.
using Cells = uint64_t;
constexpr int kCells = 40;
constexpr Cells kAllCells = ~Cells(0);

// Those that hold any of the pixels [from, to).
inline Cells cells_between(unsigned from, unsigned to) { return (Cells(1) << (to + 3) / 4) - (Cells(1) << from / 4); }

// The size and the copies of an object.
struct Style {
  // For each pixel of a line, the bit of the object's graphics that it shows.
  const uint8_t* mask(unsigned position) const { return row + kWidth - position; }
  // The cells in which the object may show. The bits above the last cell mean nothing.
  Cells cells(unsigned position) const { return cells_twice >> (kCells - position / 4); }

  // Each holds the line twice, for an object at its start.
  const uint8_t* row;
  Cells cells_twice;
};

struct Tables {
  // The rows in one alignment of ALE's tables of masks. A ball is like a single missile.
  static constexpr int kPlayerStyles = 16, kMissileStyles = 32;

  static const Tables& get() {
    static const Tables tables;
    return tables;
  }

  const Style* player(int nusiz, bool skips_first_copy = false) const { return players + 8 * skips_first_copy + (nusiz & 7); }
  const Style* missile(int nusiz) const { return missiles + 4 * (nusiz & 7) + (nusiz >> 4 & 3); }
  const Style* ball(int ctrlpf) const { return missile(ctrlpf & 0x30); }

  Style players[kPlayerStyles], missiles[kMissileStyles], hidden = {TIA::ourDisabledMaskTable, 0};
  // Unreflected and reflected, the cells that each value of each of the playfield's registers fills.
  Cells playfield[2][3][256] = {};
  // For an HMOVE on each cycle of a line, the pixels by which it moves an object of each speed.
  int8_t motion[jit::kLineCycles][16];

 private:
  [[gnu::cold, gnu::noinline]] Tables() {
    for (int i = 0; i < kPlayerStyles; i++) players[i] = style_of(TIA::ourPlayerMaskTable[0][i / 8][i % 8]);
    for (int i = 0; i < kMissileStyles; i++) missiles[i] = style_of(TIA::ourMissleMaskTable[0][i / 4][i % 4]);
    for (unsigned i = 0; i < 16 * jit::kLineCycles; i++) motion[i / 16][i % 16] = TIA::ourCompleteMotionTable[i / 16][i % 16];
    for (int reflected = 0; reflected < 2; reflected++) {
      for (int value = 0; value < 256; value++) {
        const int bits[] = {value >> 4, value << 4, value << 12};
        for (int cell = 0; cell < kCells; cell++) {
          const int bit = TIA::ourPlayfieldTable[reflected][4 * cell];
          for (int i = 0; i < 3; i++) playfield[reflected][i][value] |= Cells((bits[i] & bit) != 0) << cell;
        }
      }
    }
  }

  static Style style_of(const uint8_t* row) {
    Cells cells = 0;
    // The object can start up to 3 pixels into a cell. It is less than 80 pixels wide.
    for (int x = 0; x < kWidth / 2; x++) cells |= row[x] ? cells_between(x, x + 4) : 0;
    return {row, cells | cells << kCells};
  }
};

}  // namespace
}  // namespace srex::fast
