// What the video chip shows. It is taken from ALE's TIA as a frame begins, and put back as it ends.
#pragma once

#include <cstring>

#include "../jit/cpu.hpp"
#include "tables.hpp"

namespace srex::fast {
namespace {

// clang-format off
enum Register {
  VSYNC, VBLANK, WSYNC, RSYNC, NUSIZ0, NUSIZ1, COLUP0, COLUP1, COLUPF, COLUBK, CTRLPF, REFP0, REFP1, PF0, PF1, PF2,
  RESP0, RESP1, RESM0, RESM1, RESBL, AUDC0, AUDC1, AUDF0, AUDF1, AUDV0, AUDV1, GRP0, GRP1, ENAM0, ENAM1, ENABL,
  HMP0, HMP1, HMM0, HMM1, HMBL, VDELP0, VDELP1, VDELBL, RESMP0, RESMP1, HMOVE, HMCLR, CXCLR
};
// clang-format on

// The objects that move, in the order of their registers, and their bits in ALE's sets of objects.
enum Object { P0, P1, M0, M1, BL, kObjects };
constexpr uint8_t kBit[kObjects] = {TIA::myP0Bit, TIA::myP1Bit, TIA::myM0Bit, TIA::myM1Bit, TIA::myBLBit};

// The processor comes first, so that translated code reaches `registers` and can hand all of this to a write.
struct Scene : jit::Cpu {
  explicit Scene(TIA& tia) : tia(tia) {
    each_field([](auto& theirs, uint8_t& ours, int shift, int) { ours = unsigned(theirs) << shift; });
    registers[PF0] = tia.myPF << 4, registers[PF1] = tia.myPF >> 4, registers[PF2] = tia.myPF >> 12;
    for (int i = 0; i < 4; i++) registers[COLUP0 + i] = tia.myColor[kAlesColour[i]];
    styles[P0] = tables.players + row_of(tia.myCurrentP0Mask, TIA::ourPlayerMaskTable);
    styles[P1] = tables.players + row_of(tia.myCurrentP1Mask, TIA::ourPlayerMaskTable);
    const bool hidden = tia.myCurrentM0Mask == TIA::ourDisabledMaskTable;
    styles[M0] = hidden ? &tables.hidden : tables.missiles + row_of(tia.myCurrentM0Mask, TIA::ourMissleMaskTable);
    styles[M1] = tables.missile(registers[NUSIZ1]), styles[BL] = tables.ball(registers[CTRLPF]);
    for (int object = 0; object < kObjects; object++) set_graphics(object, graphics_due(object));
    reflect_playfield(tia.myCurrentPFMask != TIA::ourPlayfieldTable[0]);
  }

  void put_back() {
    each_field([](auto& theirs, uint8_t ours, int shift, int bits) { theirs = ours >> shift & bits; });
    tia.myPF = registers[PF0] >> 4 | registers[PF1] << 4 | registers[PF2] << 12;
    for (int i = 0; i < 4; i++) tia.myColor[kAlesColour[i]] = (colours() >> 8 * i & 0xff) * 0x01010101;
    tia.myPlayfieldPriorityAndScore = (registers[CTRLPF] & 6) << 5;
    tia.myEnabledObjects = enabled, tia.myCollision = collisions;
    tia.myCurrentGRP0 = graphics[P0], tia.myCurrentGRP1 = graphics[P1];
    tia.myCurrentPFMask = TIA::ourPlayfieldTable[reflected];
    tia.myCurrentP0Mask = ales_mask(P0, tables.players, TIA::ourPlayerMaskTable);
    tia.myCurrentP1Mask = ales_mask(P1, tables.players, TIA::ourPlayerMaskTable);
    const bool hidden = styles[M0] == &tables.hidden;
    tia.myCurrentM0Mask = hidden ? TIA::ourDisabledMaskTable : ales_mask(M0, tables.missiles, TIA::ourMissleMaskTable);
    tia.myCurrentM1Mask = ales_mask(M1, tables.missiles, TIA::ourMissleMaskTable);
    tia.myCurrentBLMask = ales_mask(BL, tables.missiles, TIA::ourBallMaskTable);
  }

  // What the registers now give an object to show: a player's 8 pixels, or else 0 or 1.
  [[gnu::always_inline]] uint8_t graphics_due(int object) const {
    if (object == BL) return (registers[VDELBL] & 1 ? delayed_ball : registers[ENABL]) >> 1 & 1;
    if (object >= M0) return (registers[ENAM0 + object - M0] & ~registers[RESMP0 + object - M0]) >> 1 & 1;
    const uint8_t pixels = registers[VDELP0 + object] & 1 ? delayed[object] : registers[GRP0 + object];
    return registers[REFP0 + object] & 8 ? TIA::ourPlayerReflectTable[pixels] : pixels;
  }

  [[gnu::always_inline]] void set_graphics(int object, uint8_t value) {
    graphics[object] = value;
    enable(kBit[object], value);
  }

  void set_playfield(Cells cells) { playfield = cells, enable(TIA::myPFBit, cells); }
  Cells playfield_due() const {
    const auto& cells = tables.playfield[reflected];
    return cells[0][registers[PF0]] | cells[1][registers[PF1]] | cells[2][registers[PF2]];
  }
  void reflect_playfield(bool reflects) { reflected = reflects, set_playfield(playfield_due()); }

  Cells cells_of(int object) const { return styles[object]->cells(positions[object]); }
  const uint8_t* mask_of(int object) const { return styles[object]->mask(positions[object]); }
  // A byte each for the players, the playfield and the background.
  uint32_t colours() const {
    uint32_t four;
    std::memcpy(&four, registers + COLUP0, sizeof four);
    return (four & 0xfefefefe) | colour_loss;
  }
  bool is_dark() const { return registers[VBLANK] & 2; }
  // The collisions that are not yet latched, and could happen among the objects now enabled.
  unsigned possible_collisions() const { return TIA::ourCollisionTable[enabled] & ~collisions; }

  TIA& tia;
  const Tables& tables = Tables::get();
  // An HMOVE moves all at once, as a vector.
  alignas(32) uint8_t positions[32] = {};
  const Style* styles[kObjects];
  uint8_t graphics[kObjects];
  // The earlier graphics, which an object shows under vertical delay.
  uint8_t delayed[2], delayed_ball;
  Cells playfield;
  bool reflected;
  uint8_t enabled = 0;
  uint16_t collisions = tia.myCollision;

 private:
  static constexpr int kAlesColour[] = {2, 3, 1, 0};
  static constexpr int kRow = 2 * kWidth;

  [[gnu::always_inline]] void enable(uint8_t bit, bool is_on) { enabled = (enabled & ~bit) | is_on * bit; }

  // Visits each field of the TIA that is some bits of one byte here, from the bit `shift` on.
  template <class Visit>
  void each_field(Visit visit) {
    auto bytes = [&](uint8_t* ours, int shift, int bits, auto&... theirs) { (visit(theirs, *ours++, shift, bits), ...); };
    bytes(registers + VBLANK, 0, 0xff, tia.myVBLANK);
    bytes(registers + NUSIZ0, 0, 0xff, tia.myNUSIZ0, tia.myNUSIZ1);
    bytes(registers + CTRLPF, 0, 0xff, tia.myCTRLPF);
    bytes(registers + REFP0, 3, 1, tia.myREFP0, tia.myREFP1);
    bytes(registers + GRP0, 0, 0xff, tia.myGRP0, tia.myGRP1);
    bytes(registers + ENAM0, 1, 1, tia.myENAM0, tia.myENAM1, tia.myENABL);
    bytes(registers + HMP0, 4, 15, tia.myHMP0, tia.myHMP1, tia.myHMM0, tia.myHMM1, tia.myHMBL);
    bytes(registers + VDELP0, 0, 1, tia.myVDELP0, tia.myVDELP1, tia.myVDELBL);
    bytes(registers + RESMP0, 1, 1, tia.myRESMP0, tia.myRESMP1);
    bytes(positions, 0, 0xff, tia.myPOSP0, tia.myPOSP1, tia.myPOSM0, tia.myPOSM1, tia.myPOSBL);
    bytes(delayed, 0, 0xff, tia.myDGRP0, tia.myDGRP1);
    bytes(&delayed_ball, 1, 1, tia.myDENABL);
  }

  // ALE's tables of masks have all their rows once for each of an object's four places in a cell.
  template <class Table>
  static int row_of(const uint8_t* mask, const Table& table) {
    return (mask - reinterpret_cast<const uint8_t*>(&table)) % sizeof table[0] / kRow;
  }
  template <class Table>
  const uint8_t* ales_mask(int object, const Style* first, const Table& table) const {
    const uint8_t* rows = reinterpret_cast<const uint8_t*>(&table[positions[object] & 3]);
    return rows + (styles[object] - first) * kRow + kWidth - (positions[object] & ~3);
  }

  const uint32_t colour_loss = tia.myColorLossEnabled && tia.myScanlineCountForLastFrame & 1 ? 0x01010101 : 0;
};

}  // namespace
}  // namespace srex::fast
