// One frame: translated code runs as far as it can, and the interpreter takes it over each obstacle.

#include <cstring>

#include "../jit/code_cache.hpp"
#include "bus.hpp"
#include "interpreter.hpp"
#include "stock_video.hpp"
#include "video.hpp"

namespace srex::fast {
namespace {

template <class Chip>
Frame run(Chips& chips) {
  System& system = chips.system;
  M6502& cpu = *system.myM6502;
  Bus<Chip> bus(chips);
  std::memcpy(bus.ram, chips.riot.myRAM, sizeof bus.ram);
  bus.a = cpu.A, bus.x = cpu.X, bus.y = cpu.Y, bus.sp = cpu.SP, bus.pc = cpu.PC, bus.cycles = system.myCycles;
  bus.set_status(cpu.PS());

  auto* code = kIsX86 ? jit::CodeCache::find(chips.checksum, bus.kDevices) : nullptr;
  chips.lacks_executable_memory = kIsX86 && !code;
  auto goes_on = [&] {
    bus.limit = code ? bus.last_safe_block() : 0;
    return !bus.halted && bus.instructions < kMostInstructions;
  };
  while (goes_on()) {
    if (code) code->run(bus, chips.banks);
    if (goes_on()) interpret(bus, chips, {bus.peek, bus.poke}, bus.last_cycle());
  }
  if (bus.declined) return {};

  std::memcpy(chips.riot.myRAM, bus.ram, sizeof bus.ram);
  cpu.A = bus.a, cpu.X = bus.x, cpu.Y = bus.y, cpu.SP = bus.sp, cpu.PC = bus.pc, system.myCycles = bus.cycles;
  cpu.PS(bus.status());
  cpu.myExecutionStatus = bus.halted ? M6502::StopExecutionBit : 0;
  update_random_number(bus);
  return bus.finish();
}

}  // namespace

Frame run_frame(Chips& chips, Kind kind) {
  if (chips.system.myM6502->fatalError()) return {};
  if (kind == Kind::Unusual) return run<StockVideo>(chips);
  return kind == Kind::Drawn ? run<Video<true>>(chips) : run<Video<false>>(chips);
}

}  // namespace srex::fast
