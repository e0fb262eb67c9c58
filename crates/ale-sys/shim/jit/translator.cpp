// What each of the 6502's operations becomes. It must do exactly what ALE's M6502Low.ins does.

#include "translator.hpp"

#include <utility>

#include "ale/emucore/M6502.hxx"
#include "memory.hpp"

namespace srex::jit {
namespace {

using C = Condition;
using O = Operation;

constexpr Operand kCarry = CPU_FIELD(carry), kOverflow = CPU_FIELD(overflow), kSeldom = CPU_FIELD(seldom);
constexpr Operand kStackPointer = CPU_FIELD(sp);

// What x86's flags still tell of the 6502's, which saves a test before a branch.
struct HostFlags {
  bool has_result = false;
  // The condition that holds if the carry is set.
  std::optional<Condition> carry;
};

class Translator : Block {
 public:
  using Block::Block;

  void translate_block() {
    hot.alu(Alu::Cmp, Dword, kCycles, CPU_FIELD(limit));
    hot.jump(C::NoCarry, side_exit());
    while (true) {
      before = now;
      earlier = std::exchange(flags, {});
      if (!translate_instruction()) give_up();
      if (ended) return;
      // An instruction takes at most 8 cycles and a wait for the line.
      if (longest + 8 + kLineCycles >= kLongestBlock || cache.has_block(now.place())) return end();
    }
  }

 private:
  bool translate_instruction() {
    const Mapping& mapping = *now.mapping;
    auto is_known = [&](unsigned address) { return mapping.is_constant(address) || mapping.is_counted(address); };
    if (!is_known(now.pc)) return false;
    opcode = mapping[now.pc];
    const Opcode decoded = kOpcodes[opcode];
    mode = decoded.mode, argument = 0;
    int counted = mapping.is_counted(now.pc);
    for (int i = decoded.length() - 1; i > 0; i--) {
      if (!is_known(now.pc + i)) return false;
      argument = argument << 8 | mapping[now.pc + i], counted += mapping.is_counted(now.pc + i);
    }
    // The instruction may read the DPC chip, so its own bytes are counted first, and taken back if it is not run.
    add_to(hot, CPU_FIELD(dpc_accesses), counted);
    before.dpc_accesses = -counted;
    const int least = ale::stella::M6502::ourInstructionProcessorCycleTable[opcode];
    now.pc += decoded.length(), now.cycles += least, longest += least + 1;
    now.instructions += !devices.quick_writes;
    return translate_operation(decoded.operation);
  }

  bool translate_operation(Operation operation) {
    switch (operation) {
      case O::LDA: return load(kA);
      case O::LDX: return load(kX);
      case O::LDY: return load(kY);
      case O::LAX: return load(kA) && copy(kX, kA);
      case O::STA: return store(kA);
      case O::STX: return store(kX);
      case O::STY: return store(kY);
      case O::NOP: return mode == Mode::Implied || read(*this);

      case O::ORA: return combine(Alu::Or);
      case O::AND: return combine(Alu::And);
      case O::EOR: return combine(Alu::Xor);
      case O::ADC: return add(false);
      case O::SBC: return add(true);
      case O::CMP: return compare(kA, read(*this));
      case O::CPX: return compare(kX, read(*this));
      case O::CPY: return compare(kY, read(*this));
      case O::BIT: return test_bits();

      case O::ASL: return shift(Shift::Shl);
      case O::LSR: return shift(Shift::Shr);
      case O::ROL: return shift(Shift::Rcl);
      case O::ROR: return shift(Shift::Rcr);
      case O::INC: return change_memory([&] { count(kResult, 1); });
      case O::DEC: return change_memory([&] { count(kResult, -1); });
      case O::DCP: return change_memory([&] { count(kResult, -1); }) && copy(rax, kResult) && compare(kA, rax);
      case O::INX: return count(kX, 1);
      case O::INY: return count(kY, 1);
      case O::DEX: return count(kX, -1);
      case O::DEY: return count(kY, -1);

      case O::TAX: return copy(kX, kA);
      case O::TAY: return copy(kY, kA);
      case O::TXA: return copy(kA, kX);
      case O::TYA: return copy(kA, kY);
      case O::TSX: return copy(kX, kStackPointer);
      case O::TXS: return hot.mov(Byte, kStackPointer, kX), true;
      case O::PHA: return push(*this, kA), true;
      case O::PLA: return copy(kA, pull(*this));
      case O::PHP: return push_status();
      case O::PLP: return pull_status();

      case O::CLC: return now.carry = 0, true;
      case O::SEC: return now.carry = 1, true;
      case O::CLV: return hot.mov(Byte, kOverflow, 0), true;
      case O::CLD: return now.is_binary = true, set_flag(Cpu::kDecimal, false);
      case O::SED: return now.is_binary = false, set_flag(Cpu::kDecimal, true);
      case O::CLI: return set_flag(Cpu::kInterrupt, false);
      case O::SEI: return set_flag(Cpu::kInterrupt, true);

      case O::BPL: return branch(!if_negative());
      case O::BMI: return branch(if_negative());
      case O::BNE: return branch(!if_zero());
      case O::BEQ: return branch(if_zero());
      case O::BVC: return branch(!if_set(kOverflow));
      case O::BVS: return branch(if_set(kOverflow));
      case O::BCC: return branch_on_carry(false);
      case O::BCS: return branch_on_carry(true);
      case O::JMP: return now.pc = argument, end(), true;
      case O::JMPIndirect: return jump_indirect();
      case O::JSR: return call();
      case O::RTS: return return_from_call();
      case O::Other: return false;
    }
    return false;
  }

  bool copy(Register to, Operand from) {
    from.kind == Operand::InRegister ? hot.mov(Dword, to, from) : hot.movzx(Byte, to, from);
    now.result = to;
    return true;
  }

  bool load(Register to) {
    const auto operand = read(*this);
    return operand && copy(to, *operand);
  }

  bool store(Register from) {
    if (mode == Mode::ZeroPage && is_ram(argument)) flags = earlier;
    return write(*this, from);
  }

  // After an x86 instruction that has set its flags by `result`.
  bool computed(Register result) {
    now.result = result;
    return flags.has_result = true;
  }

  void store_carry(Condition is_set) {
    hot.set(is_set, kCarry);
    now.carry = State::kStored;
    flags.carry = is_set;
  }

  // Sets x86's carry to the 6502's, or to its opposite.
  void load_carry(bool opposite) {
    if (now.carry != State::kStored) return now.carry != opposite ? hot.stc() : hot.test(Dword, rax, rax);
    hot.alu(Alu::Cmp, Byte, kCarry, 1);
    if (!opposite) hot.cmc();
  }

  bool combine(Alu operation) {
    const auto operand = read(*this);
    if (!operand) return false;
    hot.alu(operation, Byte, kA, *operand);
    return computed(kA);
  }

  bool add(bool subtracts) {
    if (!now.is_binary) {
      hot.test(Byte, kSeldom, Cpu::kDecimal);
      hot.jump(C::NotZero, side_exit());
      now.is_binary = true;
    }
    const auto operand = read(*this);
    if (!operand) return false;
    if (now.carry == subtracts) {
      hot.alu(subtracts ? Alu::Sub : Alu::Add, Byte, kA, *operand);
    } else {
      load_carry(subtracts);
      hot.alu(subtracts ? Alu::Sbb : Alu::Adc, Byte, kA, *operand);
    }
    store_carry(subtracts ? C::NoCarry : C::Carry);
    hot.set(C::Overflow, kOverflow);
    return computed(kA);
  }

  bool compare(Register with, std::optional<Operand> operand) {
    if (!operand) return false;
    hot.mov(Dword, kResult, with);
    hot.alu(Alu::Sub, Byte, kResult, *operand);
    store_carry(C::NoCarry);
    return computed(kResult);
  }

  bool test_bits() {
    const auto operand = read(*this);
    if (!operand) return false;
    copy(kResult, *operand);
    hot.test(Byte, kResult, Cpu::kOverflow);
    hot.set(C::NotZero, kOverflow);
    // The result is the bits shared with A, and above them the operand's sign.
    hot.lea(Dword, rax, {kResult, 0, kResult});
    hot.alu(Alu::And, Dword, rax, 0x100);
    hot.alu(Alu::And, Dword, kResult, kA);
    hot.alu(Alu::Or, Dword, kResult, rax);
    return true;
  }

  bool count(Register what, int step) {
    hot.alu(Alu::Add, Byte, what, step);
    return computed(what);
  }

  // Reads a byte into kResult, runs `change`, and writes it back.
  template <class Change>
  bool change_memory(Change change) {
    const auto operand = modify(*this);
    if (!operand) return false;
    copy(kResult, *operand);
    change();
    hot.mov(Byte, *operand, kResult);
    return true;
  }

  bool shift(Shift operation) {
    auto change = [&](Register what) {
      const bool rotates = operation == Shift::Rcl || operation == Shift::Rcr;
      if (rotates) load_carry(false);
      hot.shift(operation, Byte, what);
      store_carry(C::Carry);
      now.result = what, flags.has_result = !rotates;
    };
    return mode == Mode::Implied ? (change(kA), true) : change_memory([&] { change(kResult); });
  }

  bool set_flag(int flag, bool value) {
    hot.alu(value ? Alu::Or : Alu::And, Byte, kSeldom, value ? flag : ~flag);
    return true;
  }

  bool push_status() {
    settle(hot, now);
    hot.movzx(Byte, rcx, kOverflow);
    hot.shift(Shift::Shl, Dword, rcx, 6);
    hot.alu(Alu::Or, Byte, rcx, kSeldom);
    hot.alu(Alu::Or, Byte, rcx, kCarry);
    hot.test(Byte, kResult, kResult);
    hot.set(C::Zero, rax);
    hot.alu(Alu::Add, Byte, rax, rax);
    hot.alu(Alu::Or, Byte, rcx, rax);
    hot.test(Dword, kResult, int(Cpu::kSignBits));
    hot.set(C::NotZero, rax);
    hot.shift(Shift::Shl, Byte, rax, 7);
    hot.alu(Alu::Or, Byte, rcx, rax);
    push(*this, rcx);
    return true;
  }

  bool pull_status() {
    pull(*this);
    for (auto [flag, field] : {std::pair(Cpu::kCarry, kCarry), std::pair(Cpu::kOverflow, kOverflow)}) {
      hot.test(Byte, rax, flag);
      hot.set(C::NotZero, field);
    }
    hot.lea(Dword, kResult, {rax, 0, rax});
    hot.alu(Alu::And, Dword, kResult, (Cpu::kNegative | Cpu::kZero) << 1);
    hot.alu(Alu::Xor, Dword, kResult, Cpu::kZero << 1);
    // The break flag and the unused bit are always set.
    hot.alu(Alu::And, Dword, rax, Cpu::kDecimal | Cpu::kInterrupt);
    hot.alu(Alu::Or, Dword, rax, Cpu::kBreak | 0x20);
    hot.mov(Byte, kSeldom, rax);
    now.result = kResult, now.carry = State::kStored, now.is_binary = false;
    return true;
  }

  // Each of these three emits any test that is needed, and returns x86's condition.

  Condition if_zero() {
    earlier.has_result ? void(flags = earlier) : hot.test(Byte, now.result, now.result);
    return C::Zero;
  }

  Condition if_negative() {
    if (earlier.has_result || now.result != kResult) return if_zero(), C::Sign;
    hot.test(Dword, kResult, int(Cpu::kSignBits));
    return C::NotZero;
  }

  Condition if_set(Operand flag) {
    hot.alu(Alu::Cmp, Byte, flag, 0);
    return C::NotZero;
  }

  bool branch_on_carry(bool wanted) {
    if (now.carry != State::kStored) return now.carry != wanted || branch(C::Always);
    if (earlier.carry) flags = earlier;
    const Condition is_set = earlier.carry ? *earlier.carry : if_set(kCarry);
    return branch(wanted ? is_set : !is_set);
  }

  bool branch(Condition condition) {
    const uint16_t target = now.pc + int8_t(argument);
    const int extra = target >> 8 == now.pc >> 8 ? 1 : 2;
    // The jump goes straight to its block, so the cycles of taking it are added first, and taken back if it is not.
    now.cycles += extra;
    settle(hot, now);
    cache.jump(condition, place_of(now.mapping->number, target));
    now.cycles = -extra;
    ended = condition == C::Always;
    return true;
  }

  // Ends the block with a jump to the program counter in ecx. `commit` emits the instruction's other effects.
  template <class Commit>
  bool jump_computed(Commit commit) {
    cache.look_up(now.mapping->number, side_exit());
    commit();
    settle(hot, now);
    hot.jump(rdx);
    return ended = true;
  }

  bool jump_indirect() {
    if (!is_ram(argument) || !is_ram(argument + 1)) return false;
    hot.movzx(Word, rcx, in_ram(argument));
    return jump_computed([] {});
  }

  bool call() {
    load_stack_pointer(*this, kRamSize + 1, 0xff);
    hot.mov(Word, in_cpu(-kRamSize - 1, rax), now.pc - 1);
    hot.alu(Alu::Sub, Byte, kStackPointer, 2);
    now.pc = argument;
    end();
    return true;
  }

  bool return_from_call() {
    load_stack_pointer(*this, kRamSize, 0xfd);
    hot.movzx(Word, rcx, in_cpu(1 - kRamSize, rax));
    hot.alu(Alu::Add, Dword, rcx, 1);
    return jump_computed([&] { hot.alu(Alu::Add, Byte, kStackPointer, 2); });
  }

  // After the instruction before, and after the current one.
  HostFlags earlier, flags;
};

}  // namespace

void translate(CodeCache& cache, Banks& banks, Place place) { Translator(cache, banks, place).translate_block(); }

}  // namespace srex::jit
