// Runs the instructions that are not translated, with ALE's own code for each.
#pragma once

#include "../jit/cpu.hpp"
#include "fast.hpp"

namespace srex::fast {
namespace {

// Its members have the names that ALE's instructions use.
class Interpreter {
 public:
  // The accesses of a `Bus`.
  struct Accesses {
    jit::Reader* peek;
    unsigned (*poke)(jit::Cpu&, uint16_t address, uint8_t value, unsigned cycles, bool after_read);
  };

  // It declines a frame that goes on after `last_cycle`.
  Interpreter(jit::Cpu& cpu, const Chips& chips, Accesses bus, unsigned last_cycle)
      : cpu(cpu), pages(chips.system.myPageAccessTable), bus(bus), last_cycle(last_cycle) {
    unpack(cpu.status());
  }

  // Runs one instruction, and then all that start from `cpu.limit` on or outside the cartridge.
  [[gnu::always_inline]] void run() {
    do {
      step();
    } while (++cpu.instructions < kMostInstructions && !cpu.halted && (cycles >= cpu.limit || !jit::is_cartridge(PC)));
    cpu.a = A, cpu.x = X, cpu.y = Y, cpu.sp = SP, cpu.pc = PC, cpu.cycles = cycles;
    cpu.set_status(PS());
  }

 private:
  [[gnu::always_inline]] void step() {
    const bool in_memory = jit::is_cartridge(PC) || jit::is_ram(PC);
    if (!in_memory || cycles > last_cycle) return cpu.decline();
    constexpr int mySystemCyclesPerProcessorCycle = 1;
    const auto& ourBCDTable = M6502::ourBCDTable;
    Interpreter* const mySystem = this;
    uint16_t operandAddress;
    uint8_t operand;

    const uint8_t opcode = peek(PC++);
    cycles += M6502::ourInstructionProcessorCycleTable[opcode];
    switch (opcode) {
#include "ale/emucore/M6502Low.ins"
      default: cpu.decline();
    }
  }

  void incrementCycles(unsigned count) { cycles += count; }

  [[gnu::always_inline]] uint8_t peek(uint16_t address) {
    after_read = true;
    if (jit::is_ram(address)) return last = cpu.ram[address % sizeof cpu.ram];
    return last = peek_beyond_ram(pages, address, cycles, last, cpu, bus.peek);
  }

  // It is static so that the members can stay in the host's registers.
  [[gnu::noinline]] static uint8_t peek_beyond_ram(const System::PageAccess* pages, uint16_t address, unsigned cycles,
                                                   uint8_t last, jit::Cpu& cpu, jit::Reader* peek) {
    const uint8_t* memory = pages[page_of(address)].directPeekBase;
    return memory ? memory[address % jit::kPage] : peek(cpu, address, cycles, last);
  }

  [[gnu::always_inline]] void poke(uint16_t address, uint8_t value) {
    cycles += bus.poke(cpu, address, value, cycles, after_read);
    last = value, after_read = false;
  }

  uint8_t PS() const { return N << 7 | V << 6 | 1 << 5 | B << 4 | D << 3 | I << 2 | !notZ << 1 | C; }
  void PS(uint8_t status) { unpack(status | jit::Cpu::kBreak); }
  void unpack(uint8_t s) { N = s & 0x80, V = s & 0x40, B = s & 0x10, D = s & 8, I = s & 4, notZ = !(s & 2), C = s & 1; }

  jit::Cpu& cpu;
  const System::PageAccess* pages;
  const Accesses bus;
  const unsigned last_cycle;
  uint8_t A = cpu.a, X = cpu.x, Y = cpu.y, SP = cpu.sp;
  bool N, V, B, D, I, notZ, C;
  uint16_t PC = cpu.pc;
  unsigned cycles = cpu.cycles;
  // The last byte on the bus, and whether it was read.
  uint8_t last = 0;
  bool after_read = true;
};

[[gnu::noinline, gnu::flatten]] void interpret(jit::Cpu& cpu, const Chips& chips, Interpreter::Accesses bus, unsigned last_cycle) {
  Interpreter(cpu, chips, bus, last_cycle).run();
}

}  // namespace
}  // namespace srex::fast
