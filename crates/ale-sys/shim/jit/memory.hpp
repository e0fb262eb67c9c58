// Translates an instruction's access to memory. A fixed address is resolved here and now. A computed one is tested
// against the one window of RAM or ROM in which it is likely to lie, and any other goes to the devices.
#pragma once

#include <optional>

#include "block.hpp"

namespace srex::jit {

constexpr Operand in_ram(unsigned address) { return in_cpu(address % sizeof Cpu::ram); }

// Each of these returns nothing, or false, before it emits anything if the access needs the interpreter.

// The byte that the current instruction reads. It may be in eax, or be addressed through rax and rdx.
std::optional<Operand> read(Block& block);
// `value` is one of the 6502's registers.
bool write(Block& block, Register value);
// The byte of RAM that the current instruction reads and writes back. It may be addressed through rax.
std::optional<Operand> modify(Block& block);

// `value` is one of the 6502's registers, or ecx.
void push(Block& block, Register value);
// The byte is in eax.
Operand pull(Block& block);
// Leaves the stack pointer in eax, or leaves the block unless it is in [lowest, highest].
void load_stack_pointer(Block& block, int lowest, int highest);

}  // namespace srex::jit
