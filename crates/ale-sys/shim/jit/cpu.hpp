// What translated code and the rest of the fast core share: the 6502's state, and the calls that reach the devices.
#pragma once

#include <cstdint>

namespace srex::jit {

constexpr unsigned kLineCycles = 76;
constexpr unsigned kTiaRegisters = 64;
constexpr int kRamSize = 128;
// The bytes in a page of ALE's table of devices.
constexpr unsigned kPage = 64;
// A translated block takes fewer cycles than this, unless it ends in a wait on the timer.
constexpr unsigned kLongestBlock = 600;

constexpr bool is_ram(unsigned address) { return (address & 0x1280) == 0x80; }
constexpr bool is_tia(unsigned address) { return !(address & 0x1080); }
constexpr bool is_cartridge(unsigned address) { return address & 0x1000; }
constexpr bool is_timer(unsigned address) { return (address & 0x1284) == 0x0284; }

struct Cpu {
  enum Flag { kCarry = 1, kZero = 2, kInterrupt = 4, kDecimal = 8, kBreak = 16, kOverflow = 64, kNegative = 128 };
  static constexpr unsigned kSignBits = 0x180;

  uint8_t status() const {
    return seldom | carry | overflow * kOverflow | !(result & 0xff) * kZero | !!(result & kSignBits) * kNegative;
  }

  void set_status(uint8_t status) {
    seldom = status & ~(kCarry | kZero | kOverflow | kNegative);
    carry = status & kCarry, overflow = status & kOverflow;
    result = !(status & kZero) | (status & kNegative) << 1;
  }

  uint8_t ram[kRamSize];
  uint8_t a, x, y, sp;
  bool carry, overflow;
  // The bits of the status register that are kept nowhere else.
  uint8_t seldom;
  // Whether the frame has ended.
  bool halted = false;
  // The last result: the zero flag is set if its low byte is 0, and the negative flag if it has one of kSignBits.
  uint32_t result;
  uint32_t pc, cycles;
  // The cycle of its line on which the frame began.
  uint32_t phase;
  // No block starts from this cycle on.
  uint32_t limit;
};

// A loop of one read of the timer and one branch back to it.
struct TimerLoop {
  uint16_t address;
  uint8_t read_opcode, branch_opcode;
};

// An `access` is an address, with the number of the cartridge's mapping in its upper 16 bits. It is never in the last
// page of the cartridge, where it could switch banks.
struct Devices {
  // `last` is the byte that was on the bus before.
  unsigned (*read)(Cpu&, unsigned access, unsigned cycles, unsigned last);
  // Returns the cycles for which the processor waits.
  unsigned (*write)(Cpu&, unsigned value, unsigned cycles, unsigned access);
  // Null where a write has no effect on what srex keeps, and for WSYNC.
  void (*write_tia[kTiaRegisters])(Cpu&, unsigned value, unsigned cycles);
  // The cycles in those turns of the loop, of `turn` cycles each, that are sure to go round again.
  unsigned (*idle_cycles)(Cpu&, TimerLoop, unsigned cycles, unsigned turn);
};

}  // namespace srex::jit
