// The TIA's registers. Those that games write on every line are handled here, and a write that changes nothing costs
// almost nothing. The others go to ALE's own TIA::poke, with all of its special cases.
#pragma once

#include <utility>

#include "../jit/cpu.hpp"
#include "beam.hpp"

namespace srex::fast {
namespace {

// clang-format off
enum Register {
  VSYNC, VBLANK, WSYNC, RSYNC, NUSIZ0, NUSIZ1, COLUP0, COLUP1, COLUPF, COLUBK, CTRLPF, REFP0, REFP1, PF0, PF1, PF2,
  RESP0, RESP1, RESM0, RESM1, RESBL, AUDC0, AUDC1, AUDF0, AUDF1, AUDV0, AUDV1, GRP0, GRP1, ENAM0, ENAM1, ENABL,
  HMP0, HMP1, HMM0, HMM1, HMBL, VDELP0, VDELP1, VDELBL, RESMP0, RESMP1, HMOVE, HMCLR, CXCLR
};
// clang-format on

using jit::kLineCycles;

// The processor comes first, so that translated code can hand it to a register's writer.
struct Video : jit::Cpu {
  Video(System& system, TIA& tia)
      : beam(tia),
        system(system),
        colour_loss(tia.myColorLossEnabled && tia.myScanlineCountForLastFrame & 1) {
    phase = -tia.myClockWhenFrameStarted / 3;
    overrun = (tia.myMaximumNumberOfScanlines + 1) * kLineCycles - phase;
  }

  // Ends the frame after the current instruction.
  void halt(unsigned cycles) {
    beam.reach(3 * cycles);
    halted = true;
  }

  void decline() {
    declined = true;
    halt(0);
  }

  unsigned cycle_in_line(unsigned cycles) const { return (cycles + phase) % kLineCycles; }

  Beam beam;
  System& system;
  // A write from this cycle on ends a frame that has had no vertical sync.
  unsigned overrun;
  const uint8_t colour_loss;
  bool declined = false;
};

// The colour clocks from a write to its effect.
template <int address>
int delay(const Video& video, unsigned cycles) {
  if (address >= PF0 && address <= PF2) return 2 + (cycles + video.phase + 2) % 4;
  if (address == NUSIZ0 || address == NUSIZ1 || address == RESM0 || address == RESM1) return 8;
  return address == VBLANK || address == REFP0 || address == REFP1 || address == GRP0 || address == GRP1;
}

template <bool draw>
void write_through_ale(Video& video, int address, uint8_t value, unsigned cycles) {
  video.beam.catch_up<draw>();
  video.system.myCycles = cycles;
  video.beam.tia.TIA::poke(address, value);
}

template <bool draw>
[[gnu::always_inline]] inline void show(Beam& beam, uint8_t objects, uint8_t shown) {
  const uint8_t enabled = (beam.tia.myEnabledObjects & ~objects) | shown;
  if (enabled == beam.tia.myEnabledObjects) return;
  beam.catch_up<draw>();
  beam.tia.myEnabledObjects = enabled;
}

template <bool draw>
[[gnu::always_inline]] inline void show_ball(Beam& beam) {
  const TIA& tia = beam.tia;
  show<draw>(beam, TIA::myBLBit, (tia.myVDELBL ? tia.myDENABL : tia.myENABL) * TIA::myBLBit);
}

template <bool draw>
[[gnu::always_inline]] inline void show_players(Beam& beam) {
  TIA& tia = beam.tia;
  auto facing = [](uint8_t graphics, bool reflected) {
    return reflected ? TIA::ourPlayerReflectTable[graphics] : graphics;
  };
  const uint8_t zero = facing(tia.myVDELP0 ? tia.myDGRP0 : tia.myGRP0, tia.myREFP0);
  const uint8_t one = facing(tia.myVDELP1 ? tia.myDGRP1 : tia.myGRP1, tia.myREFP1);
  if (zero == tia.myCurrentGRP0 && one == tia.myCurrentGRP1) return;
  beam.catch_up<draw>();
  tia.myCurrentGRP0 = zero;
  tia.myCurrentGRP1 = one;
  tia.myEnabledObjects &= ~(TIA::myP0Bit | TIA::myP1Bit);
  tia.myEnabledObjects |= (zero != 0) * TIA::myP0Bit | (one != 0) * TIA::myP1Bit;
}

template <bool draw>
[[gnu::always_inline]] inline void set_playfield(Beam& beam, uint32_t field, uint32_t bits) {
  TIA& tia = beam.tia;
  const uint32_t playfield = (tia.myPF & ~field) | bits;
  if (playfield == tia.myPF) return;
  beam.catch_up<draw>();
  tia.myPF = playfield;
  tia.myEnabledObjects = (tia.myEnabledObjects & ~TIA::myPFBit) | (playfield != 0) * TIA::myPFBit;
}

template <bool draw>
[[gnu::always_inline]] inline void set_colour(Video& video, int which, uint8_t value) {
  const uint32_t colour = ((value & 0xfe) | video.colour_loss) * 0x01010101u;
  uint32_t& current = video.beam.tia.myColor[which];
  if (draw && colour != current) video.beam.catch_up<draw>();
  current = colour;
}

template <bool draw>
void reset_player(Video& video, int address, uint8_t copies, int position, unsigned cycles) {
  const int x = 3 * video.cycle_in_line(cycles) - kBlank;
  const int new_position = x < 0 ? 3 : (x + 5) % kWidth;
  // A copy that is being drawn gets 11 more clocks.
  if (TIA::ourPlayerPositionResetWhenTable[copies & 7][position][new_position] == 1) video.beam.reach(3 * cycles + 11);
  write_through_ale<draw>(video, address, 0, cycles);
  video.beam.note_temporary_masks();
}

template <bool draw>
void move_objects(Video& video, unsigned cycles) {
  Beam& beam = video.beam;
  TIA& tia = beam.tia;
  const unsigned cycle = video.cycle_in_line(cycles);
  const int* motion = TIA::ourCompleteMotionTable[cycle];
  const bool moves = tia.myHMP0 | tia.myHMP1 | tia.myHMM0 | tia.myHMM1 | tia.myHMBL | motion[0];
  if (moves || beam.masks_are_temporary()) {
    beam.catch_up<draw>();
    auto move = [=](int16_t& position, int speed) {
      const int moved = position + motion[speed];
      return position = moved < 0 ? moved + kWidth : moved >= kWidth ? moved - kWidth : moved;
    };
    tia.myCurrentP0Mask = player_mask(move(tia.myPOSP0, tia.myHMP0), tia.myNUSIZ0);
    tia.myCurrentP1Mask = player_mask(move(tia.myPOSP1, tia.myHMP1), tia.myNUSIZ1);
    tia.myCurrentM0Mask = missile_mask(move(tia.myPOSM0, tia.myHMM0), tia.myNUSIZ0);
    tia.myCurrentM1Mask = missile_mask(move(tia.myPOSM1, tia.myHMM1), tia.myNUSIZ1);
    tia.myCurrentBLMask = ball_mask(move(tia.myPOSBL, tia.myHMBL), tia.myCTRLPF);
  } else if (draw) {
    beam.catch_up<draw>();
  }
  tia.myLastHMOVEClock = 3 * cycles;
  if (tia.myAllowHMOVEBlanks && TIA::ourHMOVEBlankEnableCycles[cycle]) beam.note_hmove_bar();
}

// WSYNC is the processor's business, and no sound is made.
constexpr bool has_effect(int address) {
  return address != WSYNC && address != RSYNC && (address < AUDC0 || address > AUDV1) && address <= CXCLR;
}

template <bool draw, int address>
void write(jit::Cpu& cpu, unsigned value, unsigned cycles) {
  Video& video = static_cast<Video&>(cpu);
  Beam& beam = video.beam;
  TIA& tia = beam.tia;
  beam.reach(3 * cycles + delay<address>(video, cycles));

  switch (address) {
    case VSYNC:
      write_through_ale<draw>(video, address, value, cycles);
      if (!tia.myPartialFrameFlag) video.halt(cycles);
      return;
    case VBLANK:
      if ((value ^ tia.myVBLANK) & 2) beam.note_vblank();
      return write_through_ale<draw>(video, address, value, cycles);

    case COLUBK: return set_colour<draw>(video, 0, value);
    case COLUPF: return set_colour<draw>(video, 1, value);
    case COLUP0: return set_colour<draw>(video, 2, value);
    case COLUP1: return set_colour<draw>(video, 3, value);

    case PF0: return set_playfield<draw>(beam, 0x0000f, value >> 4);
    case PF1: return set_playfield<draw>(beam, 0x00ff0, value << 4);
    case PF2: return set_playfield<draw>(beam, 0xff000, value << 12);
    case CTRLPF:
      if (value == tia.myCTRLPF && !beam.masks_are_temporary()) return;
      write_through_ale<draw>(video, address, value, cycles);
      if (tia.myCurrentPFMask != TIA::ourPlayfieldTable[value & 1]) beam.note_temporary_masks();
      return;

    case GRP0:
      tia.myGRP0 = value;
      tia.myDGRP1 = tia.myGRP1;
      return show_players<draw>(beam);
    case GRP1:
      tia.myGRP1 = value;
      tia.myDGRP0 = tia.myGRP0;
      tia.myDENABL = tia.myENABL;
      if (tia.myVDELBL) show_ball<draw>(beam);
      return show_players<draw>(beam);
    case REFP0: tia.myREFP0 = value & 8; return show_players<draw>(beam);
    case REFP1: tia.myREFP1 = value & 8; return show_players<draw>(beam);
    case VDELP0: tia.myVDELP0 = value & 1; return show_players<draw>(beam);
    case VDELP1: tia.myVDELP1 = value & 1; return show_players<draw>(beam);
    case RESP0: return reset_player<draw>(video, address, tia.myNUSIZ0, tia.myPOSP0, cycles);
    case RESP1: return reset_player<draw>(video, address, tia.myNUSIZ1, tia.myPOSP1, cycles);
    case NUSIZ0:
    case NUSIZ1:
      if (value == (address == NUSIZ0 ? tia.myNUSIZ0 : tia.myNUSIZ1) && !beam.masks_are_temporary()) return;
      return write_through_ale<draw>(video, address, value, cycles);

    case ENAM0:
      tia.myENAM0 = value & 2;
      return show<draw>(beam, TIA::myM0Bit, (tia.myENAM0 & !tia.myRESMP0) * TIA::myM0Bit);
    case ENAM1:
      tia.myENAM1 = value & 2;
      return show<draw>(beam, TIA::myM1Bit, (tia.myENAM1 & !tia.myRESMP1) * TIA::myM1Bit);
    case ENABL: tia.myENABL = value & 2; return show_ball<draw>(beam);
    case VDELBL: tia.myVDELBL = value & 1; return show_ball<draw>(beam);

    case HMP0: tia.myHMP0 = value >> 4; return;
    case HMP1: tia.myHMP1 = value >> 4; return;
    case HMM0:
      // This timing starts the starfield effect of Cosmic Ark, which moves a missile on every line.
      if (int(3 * cycles) - 63 == tia.myLastHMOVEClock && tia.myHMM0 == 7 && value >> 4 == 6) video.decline();
      tia.myHMM0 = value >> 4;
      return;
    case HMM1: tia.myHMM1 = value >> 4; return;
    case HMBL: tia.myHMBL = value >> 4; return;
    case HMCLR: tia.myHMP0 = tia.myHMP1 = tia.myHMM0 = tia.myHMM1 = tia.myHMBL = 0; return;
    case HMOVE: return move_objects<draw>(video, cycles);

    case RESM0:
    case RESM1:
    case RESBL:
    case RESMP0:
    case RESMP1:
    case CXCLR: return write_through_ale<draw>(video, address, value, cycles);
  }
}

// A read of a register. Its six low bits are those that were last on the bus.
template <bool draw>
uint8_t read(Video& video, unsigned address, unsigned cycles, uint8_t bus) {
  video.beam.reach(3 * cycles);
  const bool collisions = !(address & 8);
  if (collisions) video.beam.catch_up<draw>();
  video.system.myCycles = cycles;
  video.system.myDataBusState = bus;
  return video.beam.tia.TIA::peek(address);
}

}  // namespace
}  // namespace srex::fast
