// One frame: translated code runs as far as it can, and the interpreter takes it over each obstacle.

#include <cstring>

#include "../jit/code_cache.hpp"
#include "interpreter.hpp"

namespace srex::fast {
namespace {

template <bool draw>
Frame run(Chips& chips) {
  System& system = chips.system;
  M6502& cpu = *system.myM6502;
  Bus<draw> bus(system, chips.riot, chips.banks);
  std::memcpy(bus.ram, chips.riot.myRAM, sizeof bus.ram);
  bus.a = cpu.A, bus.x = cpu.X, bus.y = cpu.Y, bus.sp = cpu.SP, bus.pc = cpu.PC, bus.cycles = system.myCycles;
  bus.set_status(cpu.PS());

  const bool translates = kIsX86 && chips.banks.can_be_translated();
  auto* code = translates ? jit::CodeCache::find(chips.checksum, bus.kDevices) : nullptr;
  chips.lacks_executable_memory = translates && !code;
  // Translated code does not look for the overrun.
  bus.limit = code ? bus.overrun - jit::kLongestBlock : 0;
  while (!bus.halted) {
    if (code) code->run(bus, chips.banks);
    if (!bus.halted) Interpreter<draw>(bus).run();
  }
  if (bus.declined) return {};

  std::memcpy(chips.riot.myRAM, bus.ram, sizeof bus.ram);
  cpu.A = bus.a, cpu.X = bus.x, cpu.Y = bus.y, cpu.SP = bus.sp, cpu.PC = bus.pc, system.myCycles = bus.cycles;
  cpu.PS(bus.status());
  cpu.myExecutionStatus = M6502::StopExecutionBit;
  system.myTIA->myPartialFrameFlag = false;
  return bus.beam.template finish<draw>();
}

}  // namespace

Frame run_frame(Chips& chips, bool draw) {
  if (chips.system.myM6502->fatalError() || chips.system.myTIA->myM0CosmicArkMotionEnabled) return {};
  return draw ? run<true>(chips) : run<false>(chips);
}

}  // namespace srex::fast
