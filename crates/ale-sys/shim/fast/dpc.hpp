// Reads of the DPC chip, which a cartridge that has one makes several times on each line. They must do exactly what
// ALE's CartridgeDPC::peek does.
#pragma once

#include <array>
#include <cmath>
#include <utility>

#include "../jit/cpu.hpp"
#include "ale/emucore/CartDPC.hxx"
#include "fast.hpp"

namespace srex::fast {
namespace {

// Every access to the chip takes its random number one step on, in a cycle of all bytes but 0xff.
struct RandomNumbers {
  static constexpr int kCycle = 255;
  uint8_t sequence[kCycle] = {}, place_of[kCycle] = {};

  constexpr RandomNumbers() {
    for (int place = 0, n = 0; place < kCycle; place++, n = (n << 1 | !((n >> 7 ^ n >> 5 ^ n >> 4 ^ n >> 3) & 1)) & 0xff) {
      sequence[place] = n, place_of[n] = place;
    }
  }
};
constexpr RandomNumbers kRandomNumbers;

// Takes the steps of the accesses that were only counted. It must come before anything that sees the random number.
inline void update_random_number(jit::Cpu& cpu) {
  if (!cpu.dpc_accesses) return;
  uint8_t& number = static_cast<CartridgeDPC*>(cpu.cartridge)->myRandomNumber;
  const unsigned steps = std::exchange(cpu.dpc_accesses, 0);
  if (number != 0xff) number = kRandomNumbers.sequence[(kRandomNumbers.place_of[number] + steps) % RandomNumbers::kCycle];
}

// The ticks of the chip's clock in some of the processor's cycles. A game asks at least once a line, so few are usual.
constexpr double ticks_in(int cycles) { return 15750.0 * cycles / 1193191.66666667; }
constexpr auto kTicks = [] {
  std::array<double, 2 * jit::kLineCycles> ticks = {};
  for (unsigned cycles = 0; cycles < ticks.size(); cycles++) ticks[cycles] = ticks_in(cycles);
  return ticks;
}();

// The last three of the eight fetchers can be voices, which the chip's own clock counts down. A fetcher's flag is set
// at the top of its count and cleared at the bottom. Masks do that faster than branches.
constexpr unsigned kFirstVoice = 5, kFetchers = 8;

// Brings the voices up to this cycle, and gives the volume of their sum.
[[gnu::always_inline]] inline unsigned mix_voices(CartridgeDPC& chip, unsigned cycles) {
  const unsigned elapsed = cycles - chip.mySystemCycles;
  const double clocks = (elapsed < kTicks.size() ? kTicks[elapsed] : ticks_in(elapsed)) + chip.myFractionalClocks;
  const int whole = clocks;
  chip.mySystemCycles = cycles, chip.myFractionalClocks = clocks - std::trunc(clocks);
  constexpr uint8_t kVolumes[] = {4, 5, 6};
  unsigned volume = 0;
#pragma GCC unroll 3
  for (unsigned voice = kFirstVoice; voice < kFetchers; voice++) {
    if (!chip.myMusicMode[voice - kFirstVoice]) continue;
    if (whole > 0) {
      const int top = chip.myTops[voice], bottom = chip.myBottoms[voice];
      int low = top ? (chip.myCounters[voice] & 0xff) - (whole <= top ? whole : whole % (top + 1)) : 0;
      low += (top + 1) & -(low < 0);
      chip.myFlags[voice] = (chip.myFlags[voice] | -(low <= top)) & -(low > bottom);
      chip.myCounters[voice] = (chip.myCounters[voice] & 0x700) | low;
    }
    volume += (chip.myFlags[voice] != 0) * kVolumes[voice - kFirstVoice];
  }
  return volume;
}

// What a read gives. Each has an address for each fetcher, and `Sound` gives the random number for the first four.
enum class Fetch { Sound = 0, Data = 1, MaskedData = 2, Flag = 7 };

// Reads one of the chip's 64 addresses.
template <unsigned address>
unsigned fetch(jit::Cpu& cpu, unsigned, unsigned cycles, unsigned) {
  CartridgeDPC& chip = *static_cast<CartridgeDPC*>(cpu.cartridge);
  constexpr unsigned kLastByte = 2047, fetcher = address % kFetchers;
  constexpr Fetch what = Fetch(address / kFetchers);
  const unsigned counter = chip.myCounters[fetcher];
  const bool at_top = uint8_t(counter) == chip.myTops[fetcher], at_bottom = uint8_t(counter) == chip.myBottoms[fetcher];
  const uint8_t flag = chip.myFlags[fetcher] = (chip.myFlags[fetcher] & (at_bottom - 1)) | -at_top;
  cpu.dpc_accesses++;
  if (fetcher < kFirstVoice || !chip.myMusicMode[fetcher - kFirstVoice]) chip.myCounters[fetcher] = (counter - 1) & kLastByte;
  if (what == Fetch::Sound && fetcher < 4) return update_random_number(cpu), chip.myRandomNumber;
  if (what == Fetch::Sound) return mix_voices(chip, cycles);
  const uint8_t data = chip.myDisplayImage[kLastByte - counter];
  return what == Fetch::Data ? data : what == Fetch::MaskedData ? data & flag : what == Fetch::Flag ? flag : 0;
}

template <unsigned... address>
constexpr auto readers(std::integer_sequence<unsigned, address...>) {
  return std::array<jit::Reader*, sizeof...(address)>{fetch<address>...};
}
constexpr auto kDpcReaders = readers(std::make_integer_sequence<unsigned, 64>());

}  // namespace
}  // namespace srex::fast
