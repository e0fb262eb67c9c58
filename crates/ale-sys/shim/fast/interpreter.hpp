// Runs the instructions that are not translated, with ALE's own code for each.
#pragma once

#include "bus.hpp"

namespace srex::fast {
namespace {

// ALE breaks off a frame after 25,000 instructions, of at least two cycles each. A frame that is still going at this
// cycle is declined, so that instructions need no counting. An ordinary frame has 20,000.
constexpr unsigned kLongestFrame = 45'000;

// Its members have the names that ALE's instructions use.
template <bool draw>
class Interpreter {
 public:
  explicit Interpreter(Bus<draw>& bus) : bus(bus) { unpack(bus.status()); }

  // Runs one instruction, and then all that start from `bus.limit` on.
  void run() {
    do {
      step();
    } while (!bus.halted && cycles >= bus.limit);
    bus.a = A, bus.x = X, bus.y = Y, bus.sp = SP, bus.pc = PC, bus.cycles = cycles;
    bus.set_status(PS());
  }

 private:
  [[gnu::always_inline]] void step() {
    const bool in_memory = jit::is_cartridge(PC) || jit::is_ram(PC);
    if (!in_memory || cycles > kLongestFrame) return bus.decline();
    constexpr int mySystemCyclesPerProcessorCycle = 1;
    const auto& ourBCDTable = M6502::ourBCDTable;
    Interpreter* const mySystem = this;
    uint16_t operandAddress;
    uint8_t operand;

    const uint8_t opcode = peek(PC++);
    cycles += M6502::ourInstructionProcessorCycleTable[opcode];
    switch (opcode) {
#include "ale/emucore/M6502Low.ins"
      default: bus.decline();
    }
  }

  void incrementCycles(unsigned count) { cycles += count; }

  [[gnu::noinline]] uint8_t peek(uint16_t address) {
    after_read = true;
    return last = bus.peek(address, cycles, last);
  }

  [[gnu::noinline]] void poke(uint16_t address, uint8_t value) {
    cycles += bus.poke(address, value, cycles, after_read);
    last = value, after_read = false;
  }

  uint8_t PS() const { return N << 7 | V << 6 | 1 << 5 | B << 4 | D << 3 | I << 2 | !notZ << 1 | C; }
  void PS(uint8_t status) { unpack(status | jit::Cpu::kBreak); }
  void unpack(uint8_t s) { N = s & 0x80, V = s & 0x40, B = s & 0x10, D = s & 8, I = s & 4, notZ = !(s & 2), C = s & 1; }

  Bus<draw>& bus;
  uint8_t A = bus.a, X = bus.x, Y = bus.y, SP = bus.sp;
  bool N, V, B, D, I, notZ, C;
  uint16_t PC = bus.pc;
  unsigned cycles = bus.cycles;
  // The last byte on the bus, and whether it was read.
  uint8_t last = 0;
  bool after_read = true;
};

}  // namespace
}  // namespace srex::fast
