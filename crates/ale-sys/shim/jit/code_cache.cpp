#include "code_cache.hpp"

#include <algorithm>
#include <deque>

#include "translator.hpp"

namespace srex::jit {
namespace {

// A thread keeps this many caches, and drops the oldest. A game needs up to three: one for each kind of frame.
constexpr std::size_t kCaches = 24;
// Set in the place at which code leaves, unless it leaves to have that place translated.
constexpr Place kInterpret = 1u << 31;

}  // namespace

CodeCache* CodeCache::find(const std::string& checksum, const Devices& devices) {
  thread_local std::deque<CodeCache> caches;
  auto matches = [&](const CodeCache& cache) { return &cache.devices == &devices && cache.checksum == checksum; };
  auto found = std::find_if(caches.begin(), caches.end(), matches);
  if (found == caches.end() && caches.size() == kCaches) caches.pop_back(), found = caches.end();
  CodeCache& cache = found == caches.end() ? caches.emplace_front(checksum, devices) : *found;
  return cache.memory.is_usable() ? &cache : nullptr;
}

CodeCache::CodeCache(const std::string& checksum, const Devices& devices) : devices(devices), checksum(checksum) {
  memory.write([&] { clear(); });
}

void CodeCache::clear() {
  blocks.clear(), waiting.clear(), recent.fill({});
  constexpr std::size_t kHalf = CodeMemory::kBytes / 2;
  hot = {memory.start, kHalf}, cold = {memory.start + kHalf, kHalf};

  // The seventh keeps the stack aligned for calls.
  constexpr Register kSaved[] = {rbx, rbp, r12, r13, r14, r15, rcx};
  constexpr std::pair<Register, Operand> kFields[] = {{kA, CPU_FIELD(a)}, {kX, CPU_FIELD(x)}, {kY, CPU_FIELD(y)}};
  enter = reinterpret_cast<decltype(enter)>(hot.here);
  for (Register saved : kSaved) hot.push(saved);
  hot.lea(Qword, kCpu, {rdi, sizeof Cpu::ram});
  for (auto [reg, field] : kFields) hot.movzx(Byte, reg, field);
  hot.mov(Dword, kResult, CPU_FIELD(result));
  hot.mov(Dword, kCycles, CPU_FIELD(cycles));
  hot.jump(rsi);

  leave = hot.here;
  for (auto [reg, field] : kFields) hot.mov(Byte, field, reg);
  hot.mov(Dword, CPU_FIELD(result), kResult);
  hot.mov(Dword, CPU_FIELD(cycles), kCycles);
  std::for_each(std::rbegin(kSaved), std::rend(kSaved), [&](Register saved) { hot.pop(saved); });
  hot.ret();
}

void CodeCache::run(Cpu& cpu, Banks& banks) {
  if (!memory.is_usable()) return;
  Place place = place_of(banks.current(), cpu.pc);
  while (!(place & kInterpret)) {
    const uint8_t* code = block(place, banks);
    if (!code) break;
    place = enter(cpu, code);
  }
  banks.select((place & ~kInterpret) >> 16);
  cpu.pc = place & 0xffff;
}

const uint8_t* CodeCache::block(Place place, Banks& banks) {
  Recent& entry = recent[(recent_start(place >> 16) + place) % kRecent];
  if (entry.key == place + 1) return memory.start + entry.offset;

  auto add = [&] {
    try {
      add_block(place, banks);
    } catch (const Assembler::Full&) {
      overflows++;
      clear();
      add_block(place, banks);
    }
  };
  if (!has_block(place) && !memory.write(add)) return nullptr;
  const uint8_t* code = blocks.at(place);
  if (is_ram(place - 1) || mapping(place >> 16, banks).is_constant(place - 1)) entry = {place + 1, uint32_t(code - memory.start)};
  return code;
}

void CodeCache::add_block(Place place, Banks& banks) {
  const uint8_t* code = blocks[place] = hot.here;
  translate(*this, banks, place);
  if (auto jumps = waiting.extract(place)) {
    for (uint8_t* jump : jumps.mapped()) Assembler::redirect(jump, code);
  }
}

const Mapping& CodeCache::mapping(int number, Banks& banks) {
  const auto [found, is_new] = mappings.try_emplace(number);
  if (is_new) banks.describe(number, found->second);
  return found->second;
}

void CodeCache::jump(Condition condition, Place target) {
  if (const auto found = blocks.find(target); found != blocks.end()) {
    hot.jump(condition, found->second);
    return;
  }
  waiting[target].push_back(hot.jump(condition, cold.here));
  cold.mov(Dword, rax, int(target));
  cold.jump(Condition::Always, leave);
}

void CodeCache::leave_to_interpreter(Assembler& code, Place place) const {
  code.mov(Dword, rax, int(place | kInterpret));
  code.jump(Condition::Always, leave);
}

void CodeCache::look_up(int mapping, const uint8_t* missing) {
  hot.lea(Dword, rdx, {rcx, recent_start(mapping)});
  hot.alu(Alu::And, Dword, rdx, int(kRecent - 1));
  hot.alu(Alu::Add, Dword, rcx, int(place_of(mapping, 0) + 1));
  hot.mov_pointer(rsi, recent.data());
  hot.alu(Alu::Cmp, Dword, rcx, {rsi, offsetof(Recent, key), rdx, 3});
  hot.jump(Condition::NotZero, missing);
  hot.mov(Dword, rdx, {rsi, offsetof(Recent, offset), rdx, 3});
  hot.mov_pointer(rsi, memory.start);
  hot.alu(Alu::Add, Qword, rdx, rsi);
}

}  // namespace srex::jit
