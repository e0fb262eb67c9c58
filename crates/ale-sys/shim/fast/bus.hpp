// The processor's view of the address space. The interpreter makes every access here, and translated code those that
// reach a device.
#pragma once

#include "dpc.hpp"

namespace srex::fast {
namespace {

// `Chip` is the video chip.
template <class Chip>
struct Bus : Chip {
  explicit Bus(Chips& chips) : Chip(chips.system), system(chips.system), riot(chips.riot), banks(chips.banks) {
    this->cartridge = &banks.cartridge;
  }

  // `last` is the byte that was on the bus before.
  static unsigned peek(jit::Cpu& cpu, unsigned address, unsigned cycles, unsigned last) {
    Bus& bus = of(cpu);
    if (jit::is_ram(address)) return bus.ram[address % sizeof bus.ram];
    if (jit::is_tia(address)) return bus.read(address, cycles, last);
    const System::PageAccess& page = bus.system.myPageAccessTable[page_of(address)];
    if (page.directPeekBase) return page.directPeekBase[address % jit::kPage];
    bus.system.myCycles = cycles, update_random_number(cpu);
    return page.device->peek(address);
  }

  // Returns the cycles for which the processor waits, which it does only if its last access was a read.
  static unsigned poke(jit::Cpu& cpu, uint16_t address, uint8_t value, unsigned cycles, bool after_read) {
    Bus& bus = of(cpu);
    if (jit::is_tia(address)) return bus.write(address % jit::kTiaRegisters, value, cycles, after_read);
    const System::PageAccess& page = bus.system.myPageAccessTable[page_of(address)];
    if (jit::is_ram(address)) {
      bus.ram[address % sizeof bus.ram] = value;
    } else if (page.directPokeBase) {
      page.directPokeBase[address % jit::kPage] = value;
    } else {
      bus.system.myCycles = cycles, update_random_number(cpu);
      page.device->poke(address, value);
    }
    return 0;
  }

  static const jit::Devices kDevices;

 private:
  static Bus& of(jit::Cpu& cpu) { return static_cast<Bus&>(cpu); }

  // Translated code switches banks without telling the cartridge.
  static jit::Cpu& ready_for(jit::Cpu& cpu, unsigned access) {
    if (jit::is_cartridge(access)) of(cpu).banks.select(access >> 16);
    return cpu;
  }

  static unsigned read_any(jit::Cpu& cpu, unsigned access, unsigned cycles, unsigned last) {
    return peek(ready_for(cpu, access), uint16_t(access), cycles, last);
  }

  static unsigned write_any(jit::Cpu& cpu, unsigned value, unsigned cycles, unsigned access) {
    return poke(ready_for(cpu, access), access, value, cycles, true);
  }

  static unsigned read_video(jit::Cpu& cpu, unsigned access, unsigned cycles, unsigned last) {
    return of(cpu).read(access, cycles, last);
  }

  // The timer's count, which is negative once it has passed 0.
  int timer(unsigned cycles) const {
    return int(riot.myTimer - ((cycles - 1 - riot.myCyclesWhenTimerSet) >> riot.myIntervalShift) - 1);
  }

  static unsigned read_timer(jit::Cpu& cpu, unsigned access, unsigned cycles, unsigned last) {
    const int timer = of(cpu).timer(cycles);
    return timer >= 0 ? uint8_t(timer) : peek(cpu, uint16_t(access), cycles, last);
  }

  // The joysticks and the console's switches, which stay the same throughout a frame.
  static unsigned read_port(jit::Cpu& cpu, unsigned access, unsigned cycles, unsigned last) {
    int& port = of(cpu).ports[access / 2 % 2];
    if (port < 0) port = peek(cpu, uint16_t(access), cycles, last);
    return port;
  }

  static jit::Reader* reader_of(const jit::Banks& banks, unsigned address) {
    if (jit::is_tia(address)) return read_video;
    if (jit::is_riot(address) && address % 2 == 0) return jit::is_timer(address) ? read_timer : read_port;
    const unsigned offset = address % jit::Mapping::kSize;
    return banks.has_dpc() && jit::is_cartridge(address) && offset < kDpcReaders.size() ? kDpcReaders[offset] : read_any;
  }

  static unsigned idle_cycles(jit::Cpu& cpu, jit::TimerLoop loop, unsigned cycles, unsigned turn) {
    enum { BPL = 0x10, BIT = 0x2c, BMI = 0x30, BNE = 0xd0, BEQ = 0xf0 };
    const M6532& riot = of(cpu).riot;
    const unsigned elapsed = cycles - 1 - riot.myCyclesWhenTimerSet;
    const int timer = of(cpu).timer(cycles);

    // The loop goes on while the timer is at least this. Until it passes 0, reading it has no effect.
    int lowest;
    const uint8_t branch = loop.branch_opcode;
    const bool reads_flag = loop.address & 1;
    if (reads_flag ? branch == BPL || branch == BEQ : branch == BPL && timer < 128) {
      lowest = 0;
    } else if (!reads_flag && branch == BNE && loop.read_opcode != BIT) {
      lowest = 1;
    } else if (!reads_flag && branch == BMI) {
      lowest = 128;
    } else {
      return 0;
    }
    if (timer < lowest) return 0;
    const unsigned left = ((riot.myTimer - lowest) << riot.myIntervalShift) - 1 - elapsed;
    return left / turn * turn;
  }

  System& system;
  M6532& riot;
  jit::Banks& banks;
  // Negative until it is first read.
  int ports[2] = {-1, -1};
};

template <class Chip>
const jit::Devices Bus<Chip>::kDevices = {read_any, reader_of, write_any, idle_cycles, Chip::kQuickWrites};

}  // namespace
}  // namespace srex::fast
