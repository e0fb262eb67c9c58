// The TIA's registers, for an ordinary frame. A write that changes nothing costs almost nothing.
#pragma once

#include <utility>

#include "beam.hpp"

namespace srex::fast {
namespace {

using jit::kLineCycles;

template <bool draw>
class Video : public Beam<draw> {
  using Base = Beam<draw>;
  using Base::catch_up, Base::cells_of, Base::graphics, Base::positions, Base::reach, Base::registers, Base::styles,
      Base::tables, Base::tia;

 public:
  explicit Video(System& system) : Base(*system.myTIA), system(system) {
    this->phase = -tia.myClockWhenFrameStarted / 3;
    overrun = (tia.myMaximumNumberOfScanlines + 1) * kLineCycles - this->phase;
    std::fill_n(this->idle_values, jit::kTiaRegisters, this->kNoValue);
  }

  static const jit::QuickWrites kWrites;
  static constexpr const jit::QuickWrites* kQuickWrites = &kWrites;

  // Translated code does not look for the overrun, so the interpreter runs the end of a long frame. One that goes on
  // for some lines more is declined, well before its instructions could need counting.
  unsigned last_safe_block() const { return overrun - jit::kLongestBlock; }
  unsigned last_cycle() const { return overrun + 10 * kLineCycles; }

  // A register's six low bits are those that were last on the bus.
  uint8_t read(unsigned address, unsigned cycles, uint8_t last) {
    reach(3 * cycles);
    if (address & 8) {
      system.myCycles = cycles, system.myDataBusState = last;
      return tia.TIA::peek(address);
    }
    // The collisions behind each register's two high bits.
    static constexpr uint16_t kBit7[] = {0x01, 0x04, 0x10, 0x40, 0x100, 0x400, 0x1000, 0x2000};
    static constexpr uint16_t kBit6[] = {0x02, 0x08, 0x20, 0x80, 0x200, 0x800, 0, 0x4000};
    const unsigned bit7 = kBit7[address % 8], bit6 = kBit6[address % 8];
    if (this->possible_collisions() & (bit7 | bit6)) catch_up();
    return !!(this->collisions & bit7) << 7 | !!(this->collisions & bit6) << 6 | (last & 0x3f);
  }

  unsigned write(unsigned address, uint8_t value, unsigned cycles, bool after_read) {
    // Even a write that changes nothing holds back a second one by the same instruction.
    reach(effect_of(address, cycles));
    if (const auto write = kWrites[address].write) write(*this, value, cycles);
    if (cycles >= overrun) this->halted = true;
    return address == WSYNC && after_read ? kLineCycles - 1 - cycle_in_line(cycles + kLineCycles - 1) : 0;
  }

 private:
  unsigned cycle_in_line(unsigned cycles) const { return (cycles + this->phase) % kLineCycles; }

  // The clock at which a write takes effect.
  [[gnu::always_inline]] int effect_of(int address, unsigned cycles) const {
    if (address >= PF0 && address <= PF2) return 3 * cycles + 2 + (cycles + this->phase + 2) % 4;
    if (address == NUSIZ0 || address == NUSIZ1 || address == RESM0 || address == RESM1) return 3 * cycles + 8;
    return 3 * cycles + (address == VBLANK || address == REFP0 || address == REFP1 || address == GRP0 || address == GRP1);
  }

  // For the writes that have many special cases, and are rare.
  void write_through_ale(int address, uint8_t value, unsigned cycles) {
    system.myCycles = cycles;
    tia.TIA::poke(address, value);
  }

  Cells cells_if_shown(int object) const { return graphics[object] ? cells_of(object) : 0; }

  // Lets these objects show what the registers now give them. The usual path makes no call, and so saves nothing.
  template <int... object>
  [[gnu::always_inline]] void show(int clock) {
    if (((graphics[object] == this->graphics_due(object)) && ...)) return;
    reach(clock);
    if (!this->is_up_to_date()) return advance_and_show<object...>();
    (this->set_graphics(object, this->graphics_due(object)), ...);
  }

  template <int... object>
  [[gnu::noinline]] void advance_and_show() {
    this->advance(((graphics[object] == this->graphics_due(object) ? 0 : cells_of(object)) | ...));
    (this->set_graphics(object, this->graphics_due(object)), ...);
  }

  [[gnu::always_inline]] void place(int object, const Style* style, int position) {
    catch_up(graphics[object] ? cells_of(object) | style->cells(position) : 0);
    styles[object] = style, positions[object] = position;
  }

  [[gnu::always_inline]] void reset_player(int player, unsigned cycles) {
    const int x = 3 * cycle_in_line(cycles) - kBlank, nusiz = registers[NUSIZ0 + player];
    const int position = x < 0 ? 3 : (x + 5) % kWidth;
    // A copy that is being drawn gets 11 more clocks. Unless one is about to be, the first copy waits for the next line.
    const int when = TIA::ourPlayerPositionResetWhenTable[nusiz & 7][positions[player]][position];
    reach(3 * cycles + (when == 1 ? 11 : 0));
    place(player, tables.player(nusiz, when != -1), position);
    this->note_temporary_styles();
  }

  // Gives a player and its missile the styles of their register.
  void restyle(int player) {
    styles[player] = tables.player(registers[NUSIZ0 + player]);
    styles[M0 + player] = tables.missile(registers[NUSIZ0 + player]);
  }

  [[gnu::always_inline]] void move_objects(unsigned cycles) {
    const unsigned cycle = cycle_in_line(cycles);
    reach(3 * cycles);
    tia.myLastHMOVEClock = 3 * cycles;
    if (tia.myAllowHMOVEBlanks && TIA::ourHMOVEBlankEnableCycles[cycle]) this->note_hmove_bar();
    const int speeds = registers[HMP0] | registers[HMP1] | registers[HMM0] | registers[HMM1] | registers[HMBL];
    if (speeds >> 4 || tables.motion[cycle][0] || this->styles_are_temporary()) move_objects_by(tables.motion[cycle]);
  }

  [[gnu::noinline]] void move_objects_by(const int8_t* motion) {
    using Bytes = uint8_t __attribute__((vector_size(kLanes)));
    catch_up();
    const Pixels speeds = load(registers + HMP0) >> 4 & each_byte(15);
    Bytes moved = Bytes(load(positions)) + Bytes(look_up(load_twice(motion), speeds));
    // No move is of more than 15 pixels, so one past the left edge has wrapped around to far above the width.
    moved += Bytes(moved >= 200) & uint8_t(kWidth);
    moved -= Bytes(moved >= kWidth) & uint8_t(kWidth);
    store(positions, Pixels(moved));
    if (this->styles_are_temporary()) restyle(P0), restyle(P1), tia.myM0CosmicArkMotionEnabled = false;
  }

  template <int address>
  [[gnu::always_inline]] void write(uint8_t value, unsigned cycles) {
    const int clock = effect_of(address, cycles);
    uint8_t& stored = registers[address];
    if (quick_write<address>().when == jit::QuickWrite::When::Changed) this->idle_values[address] = value;
    // A write of one player's graphics copies the other's, and player 1's copies the ball's.
    if (address == GRP0 || address == GRP1 || address == ENABL) {
      if (value != stored) this->idle_values[address == GRP1 ? GRP0 : GRP1] = this->kNoValue;
    }
    switch (address) {
      case VSYNC:
        write_through_ale(address, value, cycles);
        this->halted = !tia.myPartialFrameFlag;
        return;
      case VBLANK:
        reach(clock);
        if ((value ^ stored) & 2) catch_up(), this->note_vblank();
        write_through_ale(address, value, cycles);
        break;

      case COLUP0:
      case COLUP1:
      case COLUPF:
      case COLUBK:
        if (!draw) break;
        reach(clock);
        catch_up(address == COLUBK   ? kAllCells
                 : address == COLUPF ? this->playfield | cells_if_shown(BL)
                                     : cells_if_shown(address % 2) | cells_if_shown(M0 + address % 2));
        break;

      case PF0:
      case PF1:
      case PF2: {
        reach(clock);
        auto changing = [&] { return tables.playfield[this->reflected][(address - PF0) & 3][value ^ stored]; };
        catch_up(changing());
        this->set_playfield(this->playfield ^ changing());
        break;
      }
      case CTRLPF:
        if (value == stored && !this->styles_are_temporary()) return;
        reach(clock), catch_up();
        styles[BL] = tables.ball(value);
        // A change of reflection in the right half of a line waits for the next.
        if (this->reflected == (value & 1)) break;
        3 * cycle_in_line(cycles) < kBlank + 79 ? this->reflect_playfield(value & 1) : this->note_temporary_styles();
        break;

      case GRP0:
        stored = value, this->delayed[P1] = registers[GRP1];
        return registers[VDELP1] & 1 ? show<P0, P1>(clock) : show<P0>(clock);
      case GRP1:
        stored = value, this->delayed[P0] = registers[GRP0], this->delayed_ball = registers[ENABL];
        if (registers[VDELBL] & 1) return show<P0, P1, BL>(clock);
        return registers[VDELP0] & 1 ? show<P0, P1>(clock) : show<P1>(clock);
      case REFP0:
      case VDELP0: return stored = value, show<P0>(clock);
      case REFP1:
      case VDELP1: return stored = value, show<P1>(clock);
      case ENAM0: return stored = value, show<M0>(clock);
      case ENAM1: return stored = value, show<M1>(clock);
      case ENABL:
      case VDELBL: return stored = value, show<BL>(clock);

      case NUSIZ0:
      case NUSIZ1: {
        if (value == stored && !this->styles_are_temporary()) return;
        constexpr int player = address % 2;
        const Cells copies = cells_if_shown(player) | tables.player(value)->cells(positions[player]);
        reach(clock), catch_up(graphics[M0 + player] ? kAllCells : graphics[player] ? copies : 0);
        return stored = value, restyle(player);
      }
      case RESP0:
      case RESP1: return reset_player(address % 2, cycles);
      case RESM0:
      case RESM1:
        reach(clock), write_through_ale(address, value, cycles);
        return place(M0 + address % 2, tables.missile(registers[NUSIZ0 + address % 2]), address % 2 ? tia.myPOSM1 : tia.myPOSM0);
      case RESBL:
        reach(clock), write_through_ale(address, value, cycles);
        return place(BL, styles[BL], tia.myPOSBL);
      case RESMP0:
      case RESMP1: {
        // A missile that is let go starts from the middle of its player.
        constexpr int player = address % 2;
        const int nusiz = registers[NUSIZ0 + player], middle = nusiz % 8 == 7 ? 16 : nusiz % 8 == 5 ? 8 : 4;
        if (stored & ~value & 2) reach(clock), place(M0 + player, tables.missile(nusiz), (positions[player] + middle) % kWidth);
        return stored = value, show<M0 + player>(clock);
      }

      case HMM0:
        // This timing starts the starfield.
        if (clock - 63 != tia.myLastHMOVEClock || stored >> 4 != 7 || value >> 4 != 6) break;
        reach(clock), catch_up(), this->note_temporary_styles();
        tia.myM0CosmicArkMotionEnabled = true, tia.myM0CosmicArkCounter = 0;
        break;
      case HMCLR: return void(std::memset(registers + HMP0, 0, kObjects));
      case HMOVE: return move_objects(cycles);
      case CXCLR:
        // The collisions that are due would be forgotten at once, so none need be looked for.
        this->collisions = 0x7fff;
        reach(clock), catch_up();
        this->collisions = 0;
        return;
    }
    stored = value;
  }

  template <int address>
  static void write_of(jit::Cpu& cpu, unsigned value, unsigned cycles) {
    static_cast<Video&>(cpu).write<address>(value, cycles);
  }

  template <int address>
  static constexpr jit::QuickWrite quick_write() {
    using When = jit::QuickWrite::When;
    constexpr auto in = [](int first, int last) { return address >= first && address <= last; };
    // WSYNC is the processor's business, and no sound is made.
    if constexpr (in(WSYNC, RSYNC) || in(AUDC0, AUDV1) || address > CXCLR) {
      return {};
    } else {
      const bool only_stores = in(HMP0, HMP1) || in(HMM1, HMBL) || (!draw && in(COLUP0, COLUBK));
      const bool is_plain = address == VBLANK || in(COLUP0, COLUBK) || in(REFP0, PF2) || in(GRP0, ENABL) || in(VDELP0, RESMP1);
      return {write_of<address>, only_stores ? When::Never : is_plain ? When::Changed : When::Always};
    }
  }

  template <int... address>
  static constexpr jit::QuickWrites quick_writes(std::integer_sequence<int, address...>) {
    return {quick_write<address>()...};
  }

  System& system;
  // A write from this cycle on ends a frame that has had no vertical sync.
  unsigned overrun;
};

template <bool draw>
const jit::QuickWrites Video<draw>::kWrites = quick_writes(std::make_integer_sequence<int, jit::kTiaRegisters>());

}  // namespace
}  // namespace srex::fast
