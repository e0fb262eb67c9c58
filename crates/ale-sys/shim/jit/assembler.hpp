// Encodes the few x86-64 instructions that translated code is made of. The destination comes first, as in Intel's
// manuals.
#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>

namespace srex::jit {

enum Register : uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r12 = 12, r13, r14, r15 };

// A register, a constant, or the memory at base + index × 2^shift + number.
struct Operand {
  enum Kind : uint8_t { InRegister, Constant, InMemory };

  constexpr Operand(Register reg) : kind(InRegister), base(reg) {}
  constexpr Operand(int constant) : kind(Constant), number(constant) {}
  constexpr Operand(Register base, int offset, Register index = rsp, uint8_t shift = 0)
      : kind(InMemory), base(base), index(index), shift(shift), number(offset) {}

  Kind kind;
  // An index of rsp is x86's way to say that there is none.
  Register base = rax, index = rsp;
  uint8_t shift = 0;
  int number = 0;
};

// Byte operations must not name rsp, rbp, rsi or rdi.
enum Size { Byte = 1, Word = 2, Dword = 4, Qword = 8 };
enum class Alu { Add, Or, Adc, Sbb, And, Sub, Xor, Cmp };
enum class Shift { Rcl = 2, Rcr, Shl, Shr };
enum class Condition { Overflow, Carry = 2, NoCarry, Zero, NotZero, Sign = 8, NoSign, Always = 16 };

constexpr Condition operator!(Condition condition) { return Condition(int(condition) ^ 1); }

class Assembler {
 public:
  // Thrown in place of a write past the end.
  struct Full : std::length_error {
    Full() : length_error("there is no room for translated code") {}
  };

  Assembler() = default;
  Assembler(uint8_t* start, std::size_t bytes) : here(start), end(start + bytes) {}

  void mov(Size size, Operand to, Operand from) {
    if (from.kind != Operand::Constant) return binary(size, 0x88, to, from);
    if (to.kind == Operand::InRegister && size == Dword) {
      opcode_with_register(0xb8, to.base);
    } else {
      encode(size, 0xc6 + (size != Byte), 0, to);
    }
    immediate(size, from.number);
  }

  void mov_pointer(Register to, const void* pointer) {
    put(0x48 | to >> 3), put(0xb8 | (to & 7));
    put(pointer);
  }

  // Widens a byte or a word with zeros.
  void movzx(Size size, Register to, Operand from) {
    from.kind == Operand::Constant ? mov(Dword, to, from) : encode(Dword, size == Byte ? 0x0fb6 : 0x0fb7, to, from);
  }

  void alu(Alu operation, Size size, Operand to, Operand from) {
    if (from.kind != Operand::Constant) return binary(size, 8 * int(operation), to, from);
    const bool is_short = size == Byte || fits_a_byte(from.number);
    encode(size, size == Byte ? 0x80 : is_short ? 0x83 : 0x81, int(operation), to);
    immediate(is_short ? Byte : size, from.number);
  }

  void test(Size size, Operand a, Operand b) {
    if (b.kind != Operand::Constant) return encode(size, 0x84 + (size != Byte), b.base, a);
    encode(size, 0xf6 + (size != Byte), 0, a);
    immediate(size, b.number);
  }

  void shift(Shift operation, Size size, Operand what, int places = 1) {
    encode(size, (places == 1 ? 0xd0 : 0xc0) + (size != Byte), int(operation), what);
    if (places != 1) put(places);
  }

  void imul(Register to, Operand from, int factor) { encode(Dword, 0x69, to, from), immediate(Dword, factor); }
  void lea(Size size, Register to, Operand address) { encode(size, 0x8d, to, address); }
  void set(Condition condition, Operand byte) { encode(Byte, 0x0f90 + int(condition), 0, byte); }
  void stc() { put(0xf9); }
  void cmc() { put(0xf5); }
  void push(Register reg) { opcode_with_register(0x50, reg); }
  void pop(Register reg) { opcode_with_register(0x58, reg); }
  void ret() { put(0xc3); }

  // Returns the jump's end, by which `redirect` knows it.
  uint8_t* jump(Condition condition, const uint8_t* target) {
    condition == Condition::Always ? put(0xe9) : (put(0x0f), put(0x80 + int(condition)));
    immediate(Dword, 0);
    redirect(here, target);
    return here;
  }

  static void redirect(uint8_t* jump, const uint8_t* target) {
    const int32_t distance = target - jump;
    std::memcpy(jump - 4, &distance, 4);
  }

  void jump(Operand target) { encode(Dword, 0xff, 4, target); }

  template <class Function>
  void call(Function* function) {
    const intptr_t distance = reinterpret_cast<intptr_t>(function) - reinterpret_cast<intptr_t>(here + 5);
    if (distance == int32_t(distance)) return put(0xe8), immediate(Dword, distance);
    mov_pointer(rax, reinterpret_cast<const void*>(function));
    encode(Dword, 0xff, 2, rax);
  }

  // Where the next instruction goes.
  uint8_t* here = nullptr;

 private:
  static bool fits_a_byte(int number) { return number == int8_t(number); }

  // Every byte of code is written here.
  void append(const void* bytes, int count) {
    if (end - here < count) throw Full();
    std::memcpy(here, bytes, count), here += count;
  }

  void put(int byte) { immediate(Byte, byte); }
  void put(const void* pointer) { append(&pointer, sizeof pointer); }
  void immediate(Size size, int32_t number) { append(&number, size == Qword ? 4 : size); }

  void opcode_with_register(int opcode, Register reg) {
    if (reg > 7) put(0x41);
    put(opcode | (reg & 7));
  }

  // The opcode's two low bits say which operand is the register, and whether it is wider than a byte.
  void binary(Size size, int opcode, Operand to, Operand from) {
    opcode += size != Byte;
    to.kind == Operand::InRegister ? encode(size, opcode + 2, to.base, from) : encode(size, opcode, from.base, to);
  }

  // The prefixes, the opcode, and the ModRM, SIB and displacement bytes. `field` is a register or more of the opcode.
  void encode(Size size, int opcode, int field, Operand operand) {
    if (size == Word) put(0x66);
    const int rex = (size == Qword) << 3 | field >> 3 << 2 | operand.index >> 3 << 1 | operand.base >> 3;
    if (rex) put(0x40 | rex);
    if (opcode > 0xff) put(opcode >> 8);
    put(opcode);

    const int base = operand.base & 7, middle = (field & 7) << 3;
    if (operand.kind == Operand::InRegister) return put(0xc0 | middle | base);
    const int mode = operand.number == 0 && base != rbp ? 0 : fits_a_byte(operand.number) ? 0x40 : 0x80;
    if (operand.index == rsp && base != rsp) {
      put(mode | middle | base);
    } else {
      put(mode | middle | rsp), put(operand.shift << 6 | (operand.index & 7) << 3 | base);
    }
    if (mode) immediate(mode == 0x40 ? Byte : Dword, operand.number);
  }

  const uint8_t* end = nullptr;
};

}  // namespace srex::jit
