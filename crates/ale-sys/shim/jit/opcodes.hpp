// The 6502's opcodes that are translated. The interpreter runs the others.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

namespace srex::jit {

// clang-format off
enum class Operation : uint8_t {
  Other,
  ORA, AND, EOR, ADC, STA, LDA, CMP, SBC, ASL, ROL, LSR, ROR, DEC, INC, LDX, LDY, STX, STY, CPX, CPY, BIT, LAX, DCP, NOP,
  TAX, TAY, TXA, TYA, TSX, TXS, INX, INY, DEX, DEY, CLC, SEC, CLV, CLD, SED, CLI, SEI, PHA, PHP, PLA, PLP,
  BPL, BMI, BVC, BVS, BCC, BCS, BNE, BEQ, JMP, JMPIndirect, JSR, RTS
};

enum class Mode : uint8_t {
  Implied, Immediate, ZeroPage, ZeroPageX, ZeroPageY, Absolute, AbsoluteX, AbsoluteY, IndirectX, IndirectY
};
// clang-format on

struct Opcode {
  Operation operation = Operation::Other;
  Mode mode = Mode::Implied;

  constexpr int length() const {
    return mode == Mode::Implied ? 1 : mode >= Mode::Absolute && mode <= Mode::AbsoluteY ? 3 : 2;
  }
};

constexpr std::array<Opcode, 256> kOpcodes = [] {
  using O = Operation;
  using M = Mode;
  std::array<Opcode, 256> table;
  // An operation's opcodes are mostly its first one plus these offsets.
  constexpr uint8_t kOffsets[] = {8, 0, 4, 20, 20, 12, 28, 24, 0, 16};
  auto family = [&](O operation, int first, std::initializer_list<M> modes) {
    for (M mode : modes) table[first + kOffsets[int(mode)]] = {operation, mode};
  };
  for (int i = 0; i < 8; i++) {
    const O arithmetic = O(int(O::ORA) + i);
    family(arithmetic, 32 * i + 1, {M::ZeroPage, M::ZeroPageX, M::Absolute, M::AbsoluteX, M::AbsoluteY});
    family(arithmetic, 32 * i + 1, {M::IndirectX, M::IndirectY});
    table[32 * i + 9] = {arithmetic == O::STA ? O::NOP : arithmetic, M::Immediate};
    table[32 * i + 16] = {O(int(O::BPL) + i), M::Immediate};
  }
  for (int i = 0; i < 4; i++) {
    family(O(int(O::ASL) + i), 32 * i + 2, {M::Implied, M::ZeroPage, M::ZeroPageX, M::Absolute, M::AbsoluteX});
  }
  family(O::DEC, 0xc2, {M::ZeroPage, M::ZeroPageX, M::Absolute, M::AbsoluteX});
  family(O::INC, 0xe2, {M::ZeroPage, M::ZeroPageX, M::Absolute, M::AbsoluteX});
  family(O::LDX, 0xa2, {M::Immediate, M::ZeroPage, M::ZeroPageY, M::Absolute});
  family(O::LDY, 0xa0, {M::Immediate, M::ZeroPage, M::ZeroPageX, M::Absolute, M::AbsoluteX});
  family(O::STX, 0x82, {M::ZeroPage, M::ZeroPageY, M::Absolute});
  family(O::STY, 0x80, {M::ZeroPage, M::ZeroPageX, M::Absolute});
  family(O::CPX, 0xe0, {M::Immediate, M::ZeroPage, M::Absolute});
  family(O::CPY, 0xc0, {M::Immediate, M::ZeroPage, M::Absolute});
  family(O::BIT, 0x20, {M::ZeroPage, M::Absolute});
  family(O::LAX, 0xa3, {M::ZeroPage, M::ZeroPageY, M::Absolute, M::IndirectY});
  family(O::DCP, 0xc3, {M::ZeroPage, M::ZeroPageX, M::Absolute});
  family(O::NOP, 0x00, {M::ZeroPage, M::ZeroPageX, M::Absolute});
  table[0xbe] = {O::LDX, M::AbsoluteY};
  table[0x4c] = {O::JMP, M::Absolute};
  table[0x6c] = {O::JMPIndirect, M::Absolute};
  table[0x20] = {O::JSR, M::Absolute};

  // clang-format off
  constexpr struct { uint8_t opcode; O operation; } kImplied[] = {
    {0xaa, O::TAX}, {0xa8, O::TAY}, {0x8a, O::TXA}, {0x98, O::TYA}, {0xba, O::TSX}, {0x9a, O::TXS},
    {0xe8, O::INX}, {0xc8, O::INY}, {0xca, O::DEX}, {0x88, O::DEY}, {0xea, O::NOP}, {0x60, O::RTS},
    {0x18, O::CLC}, {0x38, O::SEC}, {0xb8, O::CLV}, {0xd8, O::CLD}, {0xf8, O::SED}, {0x58, O::CLI}, {0x78, O::SEI},
    {0x48, O::PHA}, {0x08, O::PHP}, {0x68, O::PLA}, {0x28, O::PLP}};
  // clang-format on
  for (auto [opcode, operation] : kImplied) table[opcode] = {operation, M::Implied};
  return table;
}();

}  // namespace srex::jit
