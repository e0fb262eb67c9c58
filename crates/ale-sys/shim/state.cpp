#include "state.hpp"

#include <cstring>
#include <stdexcept>
#include <type_traits>
#include <typeinfo>

#include "ale/emucore/Cart2K.hxx"
#include "ale/emucore/Cart4K.hxx"
#include "ale/emucore/CartDPC.hxx"
#include "ale/emucore/CartE0.hxx"
#include "ale/emucore/CartE7.hxx"
#include "ale/emucore/CartF6.hxx"
#include "ale/emucore/CartF6SC.hxx"
#include "ale/emucore/CartF8.hxx"
#include "ale/emucore/CartF8SC.hxx"
#include "ale/emucore/CartFE.hxx"
#include "twister.hpp"

namespace srex {
namespace {

// A load is a restore that checks each value before it is used.
enum class Pass { Measure, Save, Restore, Load };

// Moves fields to or from consecutive bytes, so that one list of fields serves every pass.
template <Pass pass>
struct Archive {
  static constexpr bool restoring = pass == Pass::Restore || pass == Pass::Load;
  uint8_t* state;
  std::size_t size = 0;

  void bytes(void* field, std::size_t count) {
    if (pass == Pass::Save) std::memcpy(state + size, field, count);
    if (restoring) std::memcpy(field, state + size, count);
    size += count;
  }

  // In a load, throws unless `holds()`.
  template <class Test>
  void require(const char* what, Test holds) const {
    if (pass == Pass::Load && !holds()) throw std::out_of_range(std::string(what) + " is out of range");
  }

  // Bools, and fields for which any value is safe.
  template <class... Fields>
  void operator()(Fields&... fields) {
    (one(fields), ...);
  }

  template <class Field>
  void one(Field& field) {
    if constexpr (std::is_same_v<Field, bool>) require("a flag", [&] { return state[size] <= 1; });
    bytes(&field, sizeof field);
  }

  // Numbers from `least` to `most`.
  template <class... Fields>
  void within(const char* what, int64_t least, int64_t most, Fields&... fields) {
    (*this)(fields...);
    require(what, [&] { return ((int64_t(fields) >= least && int64_t(fields) <= most) && ...); });
  }

  void generator(Random& random) {
    (*this)(random.m_pimpl->words);
    within("a random generator's position", 0, Random::Impl::kWords - 1, random.m_pimpl->position);
  }

  // A pointer into `table`, stored as an index that passes `is_valid`.
  template <class T, class Test>
  void pointer(T*& field, T* table, Test is_valid) {
    int32_t index = restoring ? 0 : field - table;
    (*this)(index);
    require("a place in the video chip's tables", [&] { return index >= 0 && is_valid(std::size_t(index)); });
    if (restoring) field = table + index;
  }

  // A pointer into a table whose rows hold a line of 160 pixels twice. Both starts of a row are stored as the second.
  template <class Table>
  void mask(const uint8_t*& field, const Table& rows) {
    const uint8_t* table = reinterpret_cast<const uint8_t*>(&rows);
    const uint8_t* canonical = (field - table) % 320 == 0 ? field + 160 : field;
    auto starts_a_line = [](std::size_t index) { return index < sizeof(Table) && index % 320 <= 160 && index % 4 == 0; };
    pointer(restoring ? field : canonical, table, starts_a_line);
  }
};

template <class Kind>
Kind* as(Cartridge* cartridge) {
  return typeid(*cartridge) == typeid(Kind) ? static_cast<Kind*>(cartridge) : nullptr;
}

template <class Archive, class Kind>
void visit_bank(Archive& archive, Kind& cartridge) {
  archive.within("a bank", 0, cartridge.Kind::bankCount() - 1, cartridge.myCurrentBank);
  if (archive.restoring) cartridge.bank(cartridge.myCurrentBank);
}

template <class Archive>
void visit_cartridge(Archive& archive, Cartridge* any) {
  if (as<Cartridge4K>(any) || as<Cartridge2K>(any)) return;
  if (auto* c = as<CartridgeF8>(any)) return visit_bank(archive, *c);
  if (auto* c = as<CartridgeF6>(any)) return visit_bank(archive, *c);
  if (auto* c = as<CartridgeE0>(any)) {
    archive.within("a bank", 0, 7, c->myCurrentSlice[0], c->myCurrentSlice[1], c->myCurrentSlice[2]);
    archive.within("a bank", 7, 7, c->myCurrentSlice[3]);
    if (!archive.restoring) return;
    c->segmentZero(c->myCurrentSlice[0]);
    c->segmentOne(c->myCurrentSlice[1]);
    c->segmentTwo(c->myCurrentSlice[2]);
  } else if (auto* c = as<CartridgeF8SC>(any)) {
    visit_bank(archive, *c);
    archive(c->myRAM);
  } else if (auto* c = as<CartridgeF6SC>(any)) {
    visit_bank(archive, *c);
    archive(c->myRAM);
  } else if (auto* c = as<CartridgeE7>(any)) {
    archive.within("a bank", 0, 7, c->myCurrentSlice[0]);
    archive.within("a bank", 7, 7, c->myCurrentSlice[1]);
    archive.within("a bank", 0, 3, c->myCurrentRAM);
    archive(c->myRAM);
    if (!archive.restoring) return;
    c->bankRAM(c->myCurrentRAM);
    c->bank(c->myCurrentSlice[0]);
  } else if (auto* c = as<CartridgeDPC>(any)) {
    visit_bank(archive, *c);
    archive(c->myTops, c->myBottoms);
    for (uint16_t& counter : c->myCounters) archive.within("a cartridge's counter", 0, 0x7ff, counter);
    archive(c->myFlags, c->myMusicMode[0], c->myMusicMode[1], c->myMusicMode[2], c->myRandomNumber);
    archive(c->mySystemCycles, c->myFractionalClocks);
    archive.require("a cartridge's clock", [&] { return c->myFractionalClocks > -1 && c->myFractionalClocks < 1; });
  } else if (!as<CartridgeFE>(any)) {
    throw std::runtime_error(std::string(any->name()) + " is not a supported kind of cartridge");
  }
}

constexpr int kScreenRoom = 160 * fast::kMostRows;

// Whether the clocks and the next pixel agree, so that the rest of a broken-off frame is drawn within the screen.
bool beam_is_consistent(const TIA& t) {
  constexpr int kLine = 228;
  const int64_t started = t.myClockWhenFrameStarted, now = t.myClockAtLastUpdate, to_end = t.myClocksToEndOfScanLine;
  const int64_t pixel = t.myFramePointer - t.myCurrentFrameBuffer, lines_left = (t.myClockStopDisplay - now) / kLine + 2;
  return started > -kLine && started <= 0 && started % 3 == 0 &&
         t.myClockStartDisplay == started + t.myStartDisplayOffset &&
         t.myClockStopDisplay == started + t.myStopDisplayOffset && now >= started && now <= t.myClockStopDisplay &&
         to_end >= 0 && to_end <= kLine && (now - started + to_end) % kLine == 0 &&
         pixel % 160 == (to_end < 160 ? 160 - to_end : 0) % 160 && pixel + 160 * lines_left <= kScreenRoom;
}

template <class Archive>
void visit_tia(Archive& archive, TIA& t) {
  auto motion = [&](int8_t& speed, int16_t& position) {
    archive.within("an object's motion", 0, 15, speed);
    archive.within("an object's position", 0, 159, position);
  };
  archive(t.myClockWhenFrameStarted, t.myClockStartDisplay, t.myClockStopDisplay, t.myClockAtLastUpdate);
  archive(t.myClocksToEndOfScanLine, t.myScanlineCountForLastFrame, t.myVSYNCFinishClock, t.myLastHMOVEClock);
  archive(t.myPartialFrameFlag, t.myFrameGreyed, t.myVSYNC, t.myVBLANK, t.myDumpEnabled, t.myDumpDisabledCycle);
  archive.within("the set of objects shown", 0, 63, t.myEnabledObjects);
  archive(t.myCollision, t.myColor, t.myCTRLPF, t.myPlayfieldPriorityAndScore, t.myPF);
  archive.require("the playfield's priority", [&] { return t.myPlayfieldPriorityAndScore % 64 == 0; });
  archive(t.myNUSIZ0, t.myREFP0, t.myGRP0, t.myDGRP0, t.myCurrentGRP0, t.myVDELP0), motion(t.myHMP0, t.myPOSP0);
  archive(t.myNUSIZ1, t.myREFP1, t.myGRP1, t.myDGRP1, t.myCurrentGRP1, t.myVDELP1), motion(t.myHMP1, t.myPOSP1);
  archive(t.myENAM0, t.myRESMP0), motion(t.myHMM0, t.myPOSM0);
  archive(t.myENAM1, t.myRESMP1), motion(t.myHMM1, t.myPOSM1);
  archive(t.myENABL, t.myDENABL, t.myVDELBL), motion(t.myHMBL, t.myPOSBL);
  archive(t.myHMOVEBlankEnabled, t.myM0CosmicArkMotionEnabled);
  archive.within("the starfield's counter", 0, 3, t.myM0CosmicArkCounter);

  archive.pointer(t.myFramePointer, t.myCurrentFrameBuffer, [](std::size_t index) { return index <= kScreenRoom; });
  archive.require("the beam's position", [&] { return beam_is_consistent(t); });
  const auto* playfields = reinterpret_cast<const uint32_t*>(&TIA::ourPlayfieldTable);
  archive.pointer(t.myCurrentPFMask, playfields, [](std::size_t index) { return index == 0 || index == 160; });
  archive.mask(t.myCurrentBLMask, TIA::ourBallMaskTable);
  archive.mask(t.myCurrentP0Mask, TIA::ourPlayerMaskTable);
  archive.mask(t.myCurrentP1Mask, TIA::ourPlayerMaskTable);
  archive.mask(t.myCurrentM1Mask, TIA::ourMissleMaskTable);
  bool hidden = t.myCurrentM0Mask == TIA::ourDisabledMaskTable;
  archive(hidden);
  if (!hidden) return archive.mask(t.myCurrentM0Mask, TIA::ourMissleMaskTable);
  archive.mask(t.myCurrentM0Mask, TIA::ourDisabledMaskTable);
  // The next save knows a hidden missile by this very address.
  if (archive.restoring) t.myCurrentM0Mask = TIA::ourDisabledMaskTable;
}

template <Pass pass>
std::size_t visit(Machine& machine, uint8_t* state, Screens screens) {
  Archive<pass> archive{state};

  ale::StellaEnvironment& e = *machine.environment;
  archive.generator(e.m_random);
  int32_t action = e.m_player_a_action;
  archive.within("the sticky action", 0, ale::PLAYER_B_NOOP - 1, action);
  if (archive.restoring) e.m_player_a_action = ale::Action(action);
  archive.within("a paddle's position", 0, 1 << 24, e.m_state.m_left_paddle, e.m_state.m_right_paddle);
  archive.bytes(machine.rules.fields, machine.rules.field_bytes);
  archive.require("the game's score or progress", [&] { return machine.rules.is_in_range(); });

  System& s = *machine.system;
  archive.generator(s.myRandom);
  // The video chip counts three clocks to a cycle in an int.
  archive.within("the count of cycles", 0, 1 << 29, s.myCycles);
  // The byte on the bus, which no frame inherits. In ale-py it is always the last of the RAM.
  uint8_t on_the_bus = machine.riot->myRAM[127];
  archive(on_the_bus);
  M6502& c = *machine.cpu;
  archive(c.A, c.X, c.Y, c.SP, c.PC, c.N, c.V, c.B, c.D, c.I, c.notZ, c.C);
  archive.within("the processor's status", 0, M6502::StopExecutionBit | M6502::FatalErrorBit, c.myExecutionStatus);
  M6532& r = *machine.riot;
  archive(r.myRAM);
  archive.within("the timer", 0, 255, r.myTimer);
  archive.within("the timer's interval", 0, 10, r.myIntervalShift);
  archive(r.myCyclesWhenTimerSet, r.myCyclesWhenInterruptReset, r.myTimerReadAfterInterrupt, r.myDDRA, r.myDDRB);
  visit_cartridge(archive, machine.cartridge);
  visit_tia(archive, *machine.tia);

  if (screens == Screens::With) {
    archive.bytes(machine.tia->myCurrentFrameBuffer, machine.screen_bytes());
    archive.bytes(machine.tia->myPreviousFrameBuffer, machine.screen_bytes());
  }
  return archive.size;
}

}  // namespace

// The casts are sound: only a restore writes to the machine, and only a save to the state.

std::size_t state_size(const Machine& machine) {
  return visit<Pass::Measure>(const_cast<Machine&>(machine), nullptr, Screens::With);
}

void save(const Machine& machine, uint8_t* state, Screens screens) {
  visit<Pass::Save>(const_cast<Machine&>(machine), state, screens);
}

void restore(Machine& machine, const uint8_t* state, Screens screens) {
  visit<Pass::Restore>(machine, const_cast<uint8_t*>(state), screens);
}

void load(Machine& machine, const uint8_t* state) {
  // The screens come after every check.
  save(machine, machine.checkpoint.data(), Screens::Without);
  try {
    visit<Pass::Load>(machine, const_cast<uint8_t*>(state), Screens::With);
  } catch (...) {
    restore(machine, machine.checkpoint.data(), Screens::Without);
    throw;
  }
}

}  // namespace srex
