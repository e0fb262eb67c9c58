#include "memory.hpp"

#include <algorithm>

namespace srex::jit {
namespace {

using C = Condition;

constexpr unsigned VSYNC = 0, WSYNC = 2;

bool is_fixed(Mode mode) { return mode == Mode::ZeroPage || mode == Mode::Absolute; }
bool is_indirect(Mode mode) { return mode == Mode::IndirectX || mode == Mode::IndirectY; }
bool wraps(Mode mode) { return mode == Mode::ZeroPageX || mode == Mode::ZeroPageY; }
bool in_last_page(unsigned address) { return is_cartridge(address) && address % Mapping::kSize >= Mapping::kLastPage; }

Register index_of(Mode mode) {
  return mode == Mode::ZeroPageX || mode == Mode::AbsoluteX || mode == Mode::IndirectX ? kX : kY;
}

// Whether the pointer of an instruction like LDA (zp),Y can be taken from RAM, where it uses one.
bool has_plain_pointer(const Block& block) {
  return block.mode != Mode::IndirectY || (block.argument >= kRamSize && block.argument < 0xff);
}

// The byte that is on the bus just before the access. For LDA (zp,X), rdx must hold the pointer's offset in RAM.
Operand last_byte(const Block& block) {
  // A pull from the TIA reads it twice, and the first read passes on the bits that matter.
  if (block.mode == Mode::Implied) return block.opcode;
  if (block.mode == Mode::IndirectX) return in_cpu(1, rdx);
  if (block.mode == Mode::IndirectY) return in_ram(block.argument + 1);
  return block.mode >= Mode::Absolute ? block.argument >> 8 : block.argument;
}

// Sets the first and the third argument of a call to the devices: the processor and the cycles.
void prepare_call(const Block& block, Assembler& code) {
  code.lea(Qword, rdi, in_cpu(0));
  code.lea(Dword, rdx, {kCycles, block.now.cycles});
}

struct Window {
  int first, size;
  // Null for RAM.
  const uint8_t* rom;
};

Window ram_window(int near) { return {(near & 0x100) + kRamSize, kRamSize, nullptr}; }

Window rom_window(const Mapping& mapping, int near) {
  const int first = (near & ~kAddressLines) + Mapping::kSize + mapping.first;
  return {first, mapping.size, &mapping[first]};
}

// Leaves in eax the address less `window.first`. For LDA (zp),Y it also leaves the pointer in ecx.
void compute_address(Block& block, Window window) {
  Assembler& hot = block.hot;
  if (block.mode == Mode::IndirectY) {
    hot.movzx(Word, rcx, in_ram(block.argument));
    hot.lea(Dword, rax, {rcx, -window.first, kY});
  } else if (block.mode == Mode::IndirectX) {
    hot.lea(Dword, rdx, {kX, block.argument - kRamSize});
    hot.movzx(Byte, rdx, rdx);
    hot.alu(Alu::Cmp, Dword, rdx, kRamSize - 1);
    hot.jump(C::NoCarry, block.side_exit());
    hot.movzx(Word, rax, in_cpu(0, rdx));
    hot.alu(Alu::Sub, Dword, rax, window.first);
  } else {
    hot.lea(Dword, rax, {index_of(block.mode), block.argument - window.first});
  }
  if (wraps(block.mode)) hot.movzx(Byte, rax, rax);
  if (is_indirect(block.mode)) hot.alu(Alu::And, Dword, rax, block.now.mapping->lines);
}

// Starts the cold path of an address outside the window, and leaves the access in eax. The hot path goes on.
void branch_outside(Block& block, Window window) {
  Assembler& cold = block.cold;
  const bool in_page_zero_or_one = wraps(block.mode) || block.mode == Mode::Implied;
  const uint8_t* exit = in_page_zero_or_one ? nullptr : block.side_exit();
  block.hot.alu(Alu::Cmp, Dword, rax, window.size);
  block.hot.jump(C::NoCarry, cold.here);
  cold.alu(Alu::Add, Dword, rax, window.first);
  cold.alu(Alu::And, Dword, rax, wraps(block.mode) ? 0xff : block.now.mapping->lines);
  if (in_page_zero_or_one) return;
  cold.mov(Dword, rsi, rax);
  cold.alu(Alu::And, Dword, rsi, kAddressLines);
  cold.alu(Alu::Cmp, Dword, rsi, Mapping::kSize + Mapping::kLastPage);
  cold.jump(C::NoCarry, exit);
  cold.alu(Alu::Or, Dword, rax, int(place_of(block.now.mapping->number, 0)));
}

// Adds the cycle that an indexed read takes if it crosses a page.
void count_crossing(const Block& block, Assembler& code) {
  const int low = block.argument & 0xff;
  if (block.mode == Mode::IndirectY) {
    code.alu(Alu::Add, Byte, rcx, kY);
    code.alu(Alu::Adc, Dword, kCycles, 0);
  } else if ((block.mode == Mode::AbsoluteX || block.mode == Mode::AbsoluteY) && low) {
    code.alu(Alu::Cmp, Byte, index_of(block.mode), 256 - low);
    code.alu(Alu::Sbb, Dword, kCycles, -1);
  }
}

// Skips the turns of a loop of the current instruction and a branch back to it, if there is one.
void skip_timer_loop(Block& block) {
  const Mapping& mapping = *block.now.mapping;
  const unsigned pc = block.now.pc;
  constexpr uint8_t kLoadsAndBit[] = {0xad, 0xae, 0xac, 0x2c};
  if (!std::count(std::begin(kLoadsAndBit), std::end(kLoadsAndBit), block.opcode)) return;
  if (!mapping.is_constant(pc) || !mapping.is_constant(pc + 1) || int8_t(mapping[pc + 1]) != -5) return;
  const TimerLoop loop = {uint16_t(block.argument), block.opcode, mapping[pc]};
  int packed;
  std::memcpy(&packed, &loop, sizeof packed);
  prepare_call(block, block.hot);
  block.hot.mov(Dword, rsi, packed);
  block.hot.mov(Dword, rcx, (pc + 2) >> 8 == (pc - 3) >> 8 ? 7 : 8);
  block.hot.call(block.devices.idle_cycles);
  block.hot.alu(Alu::Add, Dword, kCycles, rax);
  block.longest = kLongestBlock;
}

// Follows an access to the last page of the cartridge, which may switch banks.
bool switch_banks(Block& block) {
  const int after = block.now.mapping->after[block.argument % Mapping::kSize];
  if (after >= 0) block.now.mapping = &block.cache.mapping(after, block.banks);
  return after >= 0;
}

std::optional<Operand> read_fixed(Block& block) {
  const Mapping& mapping = *block.now.mapping;
  const int address = block.argument;
  if (is_ram(address)) return in_ram(address);
  if (mapping.is_constant(address)) return mapping[address];
  if (in_last_page(address)) return switch_banks(block) ? std::optional<Operand>(mapping[address]) : std::nullopt;
  if (is_timer(address) && block.devices.quick_writes) skip_timer_loop(block);
  prepare_call(block, block.hot);
  block.hot.mov(Dword, rsi, int(place_of(mapping.number, address)));
  block.hot.mov(Dword, rcx, last_byte(block));
  block.hot.call(block.devices.reader_of(block.banks, address));
  return rax;
}

// Reads the address that is `window.first` plus eax, into eax.
Operand read_computed(Block& block, Window window) {
  Assembler &hot = block.hot, &cold = block.cold;
  branch_outside(block, window);
  count_crossing(block, hot);
  if (window.rom) hot.mov_pointer(rdx, window.rom);
  hot.movzx(Byte, rax, window.rom ? Operand(rdx, 0, rax) : in_cpu(0, rax));

  count_crossing(block, cold);
  cold.mov(Dword, rsi, rax);
  cold.movzx(Byte, rcx, last_byte(block));
  prepare_call(block, cold);
  cold.call(block.devices.read);
  cold.jump(C::Always, hot.here);
  return rax;
}

// Rounds the cycles up to the start of a line.
void wait_for_line(Block& block) {
  // Dividing by multiplying is exact for the cycles of any frame.
  constexpr int kShift = 22, kReciprocal = (1 << kShift) / kLineCycles + 1;
  Assembler& hot = block.hot;
  hot.mov(Dword, rcx, CPU_FIELD(phase));
  hot.lea(Dword, rax, {kCycles, block.now.cycles + int(kLineCycles) - 1, rcx});
  hot.imul(rax, rax, kReciprocal);
  hot.shift(Shift::Shr, Dword, rax, kShift);
  hot.imul(kCycles, rax, kLineCycles);
  hot.alu(Alu::Sub, Dword, kCycles, rcx);
  block.now.cycles = 0;
  block.longest += kLineCycles;
}

// Calls the devices' `write` with the access in eax. Goes on at the next instruction in `code`, or at `halted`.
void call_write(Block& block, Assembler& code, Register value, const uint8_t* halted) {
  code.mov(Dword, rsi, value);
  code.mov(Dword, rcx, rax);
  prepare_call(block, code);
  code.call(block.devices.write);
  code.alu(Alu::Add, Dword, kCycles, rax);
  code.alu(Alu::Cmp, Byte, CPU_FIELD(halted), 0);
  code.jump(C::NotZero, halted);
  block.longest += kLineCycles;
}

void write_quickly(Block& block, int address, Register value) {
  Assembler& hot = block.hot;
  const auto [write, when] = (*block.devices.quick_writes)[address];
  if (!write) return;
  if (when == QuickWrite::When::Never) return hot.mov(Byte, in_cpu(offsetof(Cpu, registers) + address), value);
  uint8_t* skip = nullptr;
  if (when == QuickWrite::When::Changed) {
    hot.alu(Alu::Cmp, Word, in_cpu(offsetof(Cpu, idle_values) + 2 * address), value);
    skip = hot.jump(C::Zero, hot.here);
  }
  prepare_call(block, hot);
  hot.mov(Dword, rsi, value);
  hot.call(write);
  if (skip) Assembler::redirect(skip, hot.here);
}

bool write_fixed(Block& block, Register value) {
  Assembler& hot = block.hot;
  const int address = block.argument;
  if (in_last_page(address)) return switch_banks(block);
  if (is_ram(address)) {
    hot.mov(Byte, in_ram(address), value);
  } else if (!is_tia(address) || address % kTiaRegisters == VSYNC || !block.devices.quick_writes) {
    hot.mov(Dword, rax, int(place_of(block.now.mapping->number, address)));
    call_write(block, hot, value, block.side_exit(block.now));
  } else if (address % kTiaRegisters == WSYNC) {
    wait_for_line(block);
  } else {
    write_quickly(block, address % kTiaRegisters, value);
  }
  return true;
}

// Writes to the address that is `window.first` plus eax.
void write_computed(Block& block, Window window, Register value) {
  const uint8_t* halted = block.side_exit(block.now);
  branch_outside(block, window);
  block.hot.mov(Byte, in_cpu(0, rax), value);
  call_write(block, block.cold, value, halted);
  block.cold.jump(C::Always, block.hot.here);
}

}  // namespace

std::optional<Operand> read(Block& block) {
  if (block.mode == Mode::Immediate) return block.argument;
  if (is_fixed(block.mode)) return read_fixed(block);
  if (!has_plain_pointer(block)) return std::nullopt;

  const int base = is_indirect(block.mode) ? 0 : block.argument;
  // A pointer is likely to lead into the copy of the cartridge in which the code runs.
  const int likely = is_indirect(block.mode) ? block.now.pc : is_cartridge(base) ? base : base + 255;
  const bool in_rom = is_cartridge(likely);
  const Window window = in_rom ? rom_window(*block.now.mapping, likely) : ram_window(base);
  if (in_rom && !is_indirect(block.mode) && base >= window.first && base + 256 <= window.first + window.size) {
    count_crossing(block, block.hot);
    block.hot.mov_pointer(rdx, window.rom + (base - window.first));
    return Operand(rdx, 0, index_of(block.mode));
  }
  compute_address(block, window);
  return read_computed(block, window);
}

bool write(Block& block, Register value) {
  if (is_fixed(block.mode)) return write_fixed(block, value);
  if (!has_plain_pointer(block)) return false;
  const Window window = ram_window(is_indirect(block.mode) ? 0 : block.argument);
  compute_address(block, window);
  write_computed(block, window, value);
  return true;
}

std::optional<Operand> modify(Block& block) {
  if (is_fixed(block.mode)) return is_ram(block.argument) ? std::optional(in_ram(block.argument)) : std::nullopt;
  const Window window = ram_window(block.argument);
  compute_address(block, window);
  block.hot.alu(Alu::Cmp, Dword, rax, window.size);
  block.hot.jump(C::NoCarry, block.side_exit());
  return in_cpu(0, rax);
}

void push(Block& block, Register value) {
  block.hot.movzx(Byte, rax, CPU_FIELD(sp));
  block.hot.alu(Alu::Sub, Byte, CPU_FIELD(sp), 1);
  block.hot.alu(Alu::Sub, Dword, rax, kRamSize);
  write_computed(block, ram_window(0x100), value);
}

Operand pull(Block& block) {
  load_stack_pointer(block, 0, 0xfe);
  block.hot.alu(Alu::Add, Byte, CPU_FIELD(sp), 1);
  block.hot.alu(Alu::Add, Dword, rax, 1 - kRamSize);
  return read_computed(block, ram_window(0x100));
}

void load_stack_pointer(Block& block, int lowest, int highest) {
  block.hot.movzx(Byte, rax, CPU_FIELD(sp));
  block.hot.lea(Dword, rdx, {rax, -lowest});
  block.hot.alu(Alu::Cmp, Dword, rdx, highest - lowest + 1);
  block.hot.jump(C::NoCarry, block.side_exit());
}

}  // namespace srex::jit
