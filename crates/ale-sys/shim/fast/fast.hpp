// The fast core: a processor and a video chip of our own, which work on the fields of ALE's objects. Our video
// chip covers the ordinary frame and declines any other, which the caller then plays again with ALE's.
//
// On x86-64 this folder is compiled for AVX2. Call it only where `available()` holds.
#pragma once

#include <cstdint>
#include <string>

#include "../jit/banks.hpp"
#include "ale/emucore/M6502.hxx"
#include "ale/emucore/M6532.hxx"
#include "ale/emucore/TIA.hxx"

namespace srex::fast {

using namespace ale::stella;

// kBuilt says whether there is a fast core. Its translator and its `observe` are for x86-64 alone.
#ifdef __x86_64__
constexpr bool kBuilt = true, kIsX86 = true;
inline bool available() { return __builtin_cpu_supports("avx2"); }
#elif defined(__aarch64__)
constexpr bool kBuilt = true, kIsX86 = false;
inline bool available() { return true; }
#else
constexpr bool kBuilt = false, kIsX86 = false;
inline bool available() { return false; }
#endif

// The parts of one console that the fast core works on.
struct Chips {
  System& system;
  M6532& riot;
  jit::Banks banks;
  // The ROM's.
  std::string checksum;
  // Whether the system had refused executable memory when the last frame began.
  bool lacks_executable_memory = false;
};

// The place of an address in ALE's table of devices.
constexpr unsigned page_of(unsigned address) { return (address & jit::kAddressLines) / jit::kPage; }

// ALE's screens have room for this many rows, whatever the game shows.
constexpr int kMostRows = 300;

// ALE breaks off a frame after this many instructions, and the next one goes on from there. Most frames have 6,000.
constexpr int kMostInstructions = 25'000;

enum class Kind {
  // On our video chip, which leaves the screen alone and does all else.
  Undrawn,
  Drawn,
  // On ALE's video chip, which always draws.
  Unusual,
};

struct Frame {
  // If false, the machine is left in the middle of the frame and must be restored.
  bool completed;
  // ALE would have written no pixel from this one on. A frame that ends early leaves the rest as it was.
  int extent;
};

// Runs the frame that the TIA has just started. Only an unusual one can continue a frame that was broken off.
Frame run_frame(Chips& chips, Kind kind);

// The 84×84 observation of two screens, as the atari crate defines it. See ale_observe.
void observe(const uint8_t* greys, const uint8_t* screen, const uint8_t* other, int height, uint8_t* observation);

}  // namespace srex::fast
