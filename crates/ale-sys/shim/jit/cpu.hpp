// What translated code and the rest of the fast core share: the 6502's state, and the calls that reach the devices.
#pragma once

#include <array>
#include <cstdint>

namespace ale::stella {
class Cartridge;
}

namespace srex::jit {

class Banks;

constexpr unsigned kLineCycles = 76;
constexpr unsigned kTiaRegisters = 64;
// The bits of an address that the console decodes.
constexpr int kAddressLines = 0x1fff;
constexpr int kRamSize = 128;
// The bytes in a page of ALE's table of devices.
constexpr unsigned kPage = 64;
// A translated block takes fewer cycles than this, unless it ends in a wait on the timer.
constexpr unsigned kLongestBlock = 600;

constexpr bool is_ram(unsigned address) { return (address & 0x1280) == 0x80; }
constexpr bool is_tia(unsigned address) { return !(address & 0x1080); }
constexpr bool is_cartridge(unsigned address) { return address & 0x1000; }
constexpr bool is_riot(unsigned address) { return (address & 0x1280) == 0x0280; }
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

  // Ends the frame, which must then be played in another way.
  void decline() { declined = halted = true; }

  uint8_t ram[kRamSize];
  uint8_t a, x, y, sp;
  bool carry, overflow;
  // The bits of the status register that are kept nowhere else.
  uint8_t seldom;
  // Whether the frame has ended.
  bool halted = false, declined = false;
  // The last result: the zero flag is set if its low byte is 0, and the negative flag if it has one of kSignBits.
  uint32_t result;
  uint32_t pc, cycles;
  // The cycle of its line on which the frame began.
  uint32_t phase;
  // No block starts from this cycle on.
  uint32_t limit;
  // Those of this frame. Translated code counts its own only where it has no `QuickWrites`.
  int32_t instructions = 0;
  // The accesses to a DPC chip that it has not yet been told of.
  uint32_t dpc_accesses = 0;
  // What was last written to those of the TIA's registers that hold a value.
  uint8_t registers[kTiaRegisters] = {};
  // For each of them, a value whose write is known to do nothing, or else kNoValue.
  static constexpr uint16_t kNoValue = 0x100;
  uint16_t idle_values[kTiaRegisters];
  ale::stella::Cartridge* cartridge;
};

// A loop of one read of the timer and one branch back to it.
struct TimerLoop {
  uint16_t address;
  uint8_t read_opcode, branch_opcode;
};

// An `access` is an address, with the number of the cartridge's mapping in its upper 16 bits. It is never in the last
// page of the cartridge, where it could switch banks. `last` is the byte that was on the bus before.
using Reader = unsigned(Cpu&, unsigned access, unsigned cycles, unsigned last);

// A write to one of the TIA's registers that does not look for the end of the frame.
struct QuickWrite {
  // When `write` must be called: always, only for another value than the one in `Cpu::idle_values`, or never, since it
  // would just store the value in `Cpu::registers`.
  enum class When { Always, Changed, Never };

  // Null where a write has no effect on what srex keeps, and for WSYNC.
  void (*write)(Cpu&, unsigned value, unsigned cycles);
  When when;
};
using QuickWrites = std::array<QuickWrite, kTiaRegisters>;

struct Devices {
  Reader* read;
  // One that is quicker than `read` for this address, or else `read`.
  Reader* (*reader_of)(const Banks&, unsigned address);
  // Returns the cycles for which the processor waits.
  unsigned (*write)(Cpu&, unsigned value, unsigned cycles, unsigned access);
  // The cycles in those turns of the loop, of `turn` cycles each, that are sure to go round again.
  unsigned (*idle_cycles)(Cpu&, TimerLoop, unsigned cycles, unsigned turn);
  // If this is null, translated code takes no shortcuts: it passes on every write, and runs and counts every instruction.
  const QuickWrites* quick_writes;
};

}  // namespace srex::jit
