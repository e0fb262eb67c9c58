// A block while it is being translated: what is known at the current instruction, and the ways out.
//
// Cycles and flags are brought up to date only where the block is left. An instruction that meets anything unusual
// leaves before it has changed anything, and the interpreter runs it.
#pragma once

#include "code_cache.hpp"
#include "opcodes.hpp"

namespace srex::jit {

struct State {
  static constexpr int kStored = -1;

  Place place() const { return place_of(mapping->number, pc); }

  const Mapping* mapping;
  uint16_t pc;
  // The cycles not yet added to kCycles.
  int cycles = 0;
  // What is not yet added to the processor's counts.
  int instructions = 0, dpc_accesses = 0;
  // The register that holds the last result.
  Register result = kResult;
  // 0 or 1 where that is known and not yet stored.
  int carry = kStored;
  bool is_binary = false;
};

struct Block {
  Block(CodeCache& cache, Banks& banks, Place place)
      : cache(cache), banks(banks), hot(cache.hot), cold(cache.cold), devices(cache.devices) {
    before = now = {&cache.mapping(place >> 16, banks), uint16_t(place)};
  }

  // Adds to a counter, and leaves x86's flags alone.
  static void add_to(Assembler& code, Operand counter, int more) {
    if (!more) return;
    code.mov(Dword, r8, counter);
    code.lea(Dword, r8, {r8, more});
    code.mov(Dword, counter, r8);
  }

  // Brings the cycles and flags up to date. It leaves x86's flags alone.
  static void settle(Assembler& code, State& state) {
    if (state.cycles) code.lea(Dword, kCycles, {kCycles, state.cycles});
    if (state.result != kResult) code.mov(Dword, kResult, state.result);
    if (state.carry != State::kStored) code.mov(Byte, CPU_FIELD(carry), state.carry);
    add_to(code, CPU_FIELD(instructions), state.instructions);
    add_to(code, CPU_FIELD(dpc_accesses), state.dpc_accesses);
    state.cycles = state.instructions = state.dpc_accesses = 0, state.result = kResult, state.carry = State::kStored;
  }

  void leave(Assembler& code, State state) const {
    settle(code, state);
    cache.leave_to_interpreter(code, state.place());
  }

  // Emits cold code that hands over to the interpreter in this state, and returns its address.
  const uint8_t* side_exit(State state) const {
    const uint8_t* start = cold.here;
    leave(cold, state);
    return start;
  }

  // The same, with the current instruction still to do.
  const uint8_t* side_exit() const { return side_exit(before); }

  // Ends the block with the current instruction untranslated.
  void give_up() {
    leave(hot, before);
    ended = true;
  }

  // Ends the block, and goes on at `now`.
  void end() {
    settle(hot, now);
    cache.jump(Condition::Always, now.place());
    ended = true;
  }

  CodeCache& cache;
  Banks& banks;
  Assembler &hot, &cold;
  const Devices& devices;

  // Before the current instruction, and with its bytes read and its least cycles counted.
  State before, now;
  uint8_t opcode;
  Mode mode;
  // The bytes after the opcode, as a number.
  int argument;
  // The most cycles that the block can have taken.
  unsigned longest = 0;
  bool ended = false;
};

}  // namespace srex::jit
