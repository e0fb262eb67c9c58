// ALE's own video chip behind our processor, for unusual frames. It sees every access, and instructions are counted, so
// such a frame can be of any length and end anywhere.
#pragma once

#include <algorithm>
#include <climits>

#include "../jit/cpu.hpp"
#include "fast.hpp"

namespace srex::fast {
namespace {

// The members of this and of `Video` are what `Bus` and a frame ask of a video chip.
struct StockVideo : jit::Cpu {
  explicit StockVideo(System& system) : system(system), tia(*system.myTIA) {}

  static constexpr const jit::QuickWrites* kQuickWrites = nullptr;

  // An instruction takes at least two cycles, so a block that starts before this ends within the frame's instructions.
  unsigned last_safe_block() const {
    const int64_t safe = int64_t(cycles) + 2 * (kMostInstructions - instructions) - jit::kLongestBlock;
    return std::clamp<int64_t>(safe, 0, INT_MAX);
  }
  unsigned last_cycle() const { return UINT_MAX; }

  uint8_t read(unsigned address, unsigned cycles, uint8_t last) {
    system.myCycles = cycles, system.myDataBusState = last;
    return tia.TIA::peek(address);
  }

  unsigned write(unsigned address, uint8_t value, unsigned cycles, bool after_read) {
    system.myCycles = cycles, system.myM6502->myLastAccessWasRead = after_read;
    tia.TIA::poke(address, value);
    halted = !tia.myPartialFrameFlag;
    return system.myCycles - cycles;
  }

  Frame finish() const { return {true, int(tia.myFramePointer - tia.myCurrentFrameBuffer)}; }

  System& system;
  TIA& tia;
};

}  // namespace
}  // namespace srex::fast
