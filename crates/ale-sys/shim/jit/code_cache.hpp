// The x86-64 translation of one ROM, made block by block as the game first reaches each. A block is entered at its
// top only, and jumps straight to the blocks that follow it. It holds nothing of any one machine, so a thread's
// emulators share it.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "assembler.hpp"
#include "banks.hpp"
#include "code_memory.hpp"
#include "cpu.hpp"

namespace srex::jit {

// A point in the program: the program counter, with the number of the mapping in the upper 16 bits.
using Place = uint32_t;
constexpr Place place_of(int mapping, unsigned pc) { return mapping << 16 | (pc & 0xffff); }

// Where translated code keeps the 6502. Calls leave all of these registers alone. Each byte is widened with zeros.
constexpr Register kCpu = rbx, kCycles = rbp, kA = r12, kX = r13, kY = r14, kResult = r15;
// kCpu points just past the RAM, so that one byte of displacement reaches every field.
constexpr Operand in_cpu(int offset, Register index = rsp) { return {kCpu, offset - int(sizeof Cpu::ram), index}; }
#define CPU_FIELD(name) in_cpu(offsetof(Cpu, name))

class CodeCache {
 public:
  // This thread's translation of the ROM with that checksum, or null if the system refuses executable memory.
  static CodeCache* find(const std::string& checksum, const Devices& devices);

  CodeCache(const std::string& checksum, const Devices& devices);

  // How often one of this thread's caches was full, and so began again.
  static inline thread_local unsigned overflows = 0;

  // Runs up to an instruction that needs the interpreter, to `cpu.limit`, or to the end of the frame. Once the system
  // has refused executable memory, every instruction needs the interpreter.
  void run(Cpu& cpu, Banks& banks);

  // The rest serves the translator.

  const Mapping& mapping(int number, Banks& banks);
  bool has_block(Place place) const { return blocks.count(place); }

  // Each of these emits a way out of a block. kCycles, kResult and the carry must be up to date.
  void jump(Condition condition, Place target);
  void leave_to_interpreter(Assembler& code, Place place) const;

  // Emits the search for the block at the program counter in ecx, and leaves its address in rdx. It keeps eax.
  // Goes to `missing` unless the block is a recent one and reading the byte before it, as RTS does, has no effect.
  void look_up(int mapping, const uint8_t* missing);

  const Devices& devices;
  // The usual paths, and apart from them the rare ones.
  Assembler hot, cold;

 private:
  struct Recent {
    // The place plus 1, so that zeros are an empty entry.
    uint32_t key;
    // The block's distance from the start of `memory`.
    uint32_t offset;
  };

  static constexpr unsigned kRecent = 8192;
  // Spreads the mappings over the table of recent blocks.
  static constexpr int recent_start(int mapping) { return mapping * 5063 % kRecent; }

  // Null if the system refuses executable memory.
  const uint8_t* block(Place place, Banks& banks);
  // These two need the memory to be writable.
  void clear();
  void add_block(Place place, Banks& banks);

  const std::string checksum;
  // The hot code is in its first half, and the cold code in its second.
  CodeMemory memory;
  std::array<Recent, kRecent> recent;
  Place (*enter)(Cpu&, const uint8_t* block);
  const uint8_t* leave;
  std::unordered_map<int, Mapping> mappings;
  std::unordered_map<Place, const uint8_t*> blocks;
  // The jumps to each place that has no block yet.
  std::unordered_map<Place, std::vector<uint8_t*>> waiting;
};

}  // namespace srex::jit
