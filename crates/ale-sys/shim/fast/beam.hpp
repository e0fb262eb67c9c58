// The electron beam. ALE brings it up to date on every access to the TIA; here it moves only when something that it
// would draw or detect is about to change. Times are in ALE's colour clocks, three to a processor cycle.
#pragma once

#include <algorithm>
#include <climits>

#include "painter.hpp"

namespace srex::fast {
namespace {

// A line is a horizontal blank and then 160 pixels. An HMOVE can blacken the first 8 of those.
constexpr int kLine = 228, kBlank = 68, kHmoveBar = 8;

template <bool draw>
class Beam : public Scene {
 public:
  explicit Beam(TIA& tia) : Scene(tia) {
    if (tia.myHMOVEBlankEnabled) note_hmove_bar();
    // Makes ALE's own TIA::peek and TIA::poke draw nothing.
    tia.myClockAtLastUpdate = INT_MAX;
  }

  // Notes that everything before `clock` is drawn with the scene as it is now.
  void reach(int clock) { due = clock > due ? clock : due; }

  // Whether no work is due.
  [[gnu::always_inline]] bool is_up_to_date() {
    if (due <= done) return true;
    if (draw || due > styles_expire || possible_collisions()) return false;
    done = due;
    return true;
  }

  // Does the work that is due, before the scene changes in these cells. On the current line, work in other cells waits.
  [[gnu::always_inline]] void catch_up(Cells changing = kAllCells) {
    if (!is_up_to_date()) advance(changing);
  }

  [[gnu::noinline, gnu::flatten]] void advance(Cells changing) {
    const int to = now();
    // Under the score colours, one object's coming or going can change the playfield anywhere.
    if (to > styles_expire || due >= stop || (draw && registers[CTRLPF] & 2)) changing = kAllCells;
    while (__builtin_expect(to > styles_expire, 0)) renew_styles();
    if (done < to) sweep(to, changing);
    if (to == stop) done = INT_MAX;
  }

  // Whether a write has left a player, the playfield or the starfield in a form that lasts only to the end of the line.
  bool styles_are_temporary() const { return styles_expire != INT_MAX; }

  // Each of these is about a write that takes effect now.
  void note_temporary_styles() { styles_expire = now() == start ? start + kLine : line_of(now() - 1) + kLine; }
  void note_vblank() { vblank_changed = now(); }
  void note_hmove_bar() {
    bar_begun = now();
    if (draw) is_barred[barred_row()] = true;
  }

  // Ends the frame, and leaves the TIA as ALE would.
  [[gnu::noinline]] Frame finish() {
    catch_up();
    put_back();
    const int end = now(), along = end - line_of(end), x = along > kBlank ? along - kBlank : 0;
    const int pixels = (end - start) / kLine * kWidth + x, bar = bar_begun == kLongAgo ? kLongAgo : start + barred_row() * kLine;
    for (int row = 0; draw && row * kWidth < pixels; row++) {
      if (is_barred[row]) std::memset(screen + row * kWidth, 0, kHmoveBar);
    }
    tia.myPartialFrameFlag = false;
    tia.myClockAtLastUpdate = end;
    tia.myClocksToEndOfScanLine = end == start ? kLine : (kLine - along) % kLine;
    tia.myFramePointer = screen + pixels;
    tia.myHMOVEBlankEnabled = end < bar + kBlank + kHmoveBar;

    // ALE writes a little ahead of the beam: whole groups of four pixels, and up to 76 for an HMOVE's bar. That shows
    // only if the frame ends there.
    constexpr int kAhead = kBlank + kHmoveBar;
    const bool in_group = x % 4 != 0 && (!is_dark() || end - vblank_changed < 4);
    const bool in_bar = end > bar && end < bar + kBlank + kAhead;
    if (!draw) return {true, pixels + (in_group || in_bar ? kAhead : 0)};
    auto is_black = [](uint8_t pixel) { return pixel == 0; };
    return {!in_group && (!in_bar || std::all_of(screen + pixels, screen + pixels + kAhead, is_black)), pixels};
  }

 private:
  static constexpr int kLongAgo = INT_MIN / 2;

  int now() const { return due < stop ? due : stop; }
  // The clock at which the line of `clock` begins.
  int line_of(int clock) const { return clock - unsigned(clock - start) % kLine; }
  int barred_row() const { return unsigned(bar_begun - start + kLine - kBlank - kHmoveBar) / kLine; }

  // Finishes the line on which the styles expire, and gives the next its own.
  [[gnu::noinline, gnu::flatten]] void renew_styles() {
    if (done < styles_expire) sweep(styles_expire, kAllCells);
    styles_expire = tia.myM0CosmicArkMotionEnabled ? styles_expire + kLine : INT_MAX;
    for (int player : {P0, P1}) styles[player] = tables.player(registers[NUSIZ0 + player]);
    if (reflected != (registers[CTRLPF] & 1)) reflect_playfield(!reflected);
    if (!tia.myM0CosmicArkMotionEnabled) return;

    // The starfield of Cosmic Ark: in a cycle of four lines, a missile moves, is once stretched and once hidden.
    constexpr int kLeftward[] = {18, 33, 0, 17};
    const int turn = tia.myM0CosmicArkCounter = (tia.myM0CosmicArkCounter + 1) % 4;
    positions[M0] = (positions[M0] + kWidth - kLeftward[turn]) % kWidth;
    styles[M0] = turn == 2 ? &tables.hidden : tables.missile(registers[NUSIZ0] | (turn == 1) << 4);
  }

  void sweep(int to, Cells changing) {
    const unsigned row = unsigned(done - start) / kLine;
    uint8_t* line = screen + row * kWidth;
    // The clock of the line's first pixel.
    int first = start + row * kLine + kBlank;
    for (int from = std::max(done - first, 0); first < to; from = 0) {
      const int until = std::min(to - first, kWidth);
      if (to <= first + kWidth && !(changing & cells_between(from, until))) return void(done = first + from);
      if (draw) paint(*this, line, from, until);
      collide(*this, from, until);
      if (to <= first + kWidth) return void(done = to);
      // After one whole line, the others are the same.
      for (first += kLine, line += kWidth; from == 0 && first + kWidth < to; first += kLine, line += kWidth) {
        if (draw) unrolled<kVectors>([&](int i) { store(line + i * kLanes, load(line - kWidth + i * kLanes)); });
      }
    }
    // Within a horizontal blank, nothing is left to do before the next pixel.
    done = first;
  }

  uint8_t* const screen = tia.myCurrentFrameBuffer;
  // The visible lines.
  const int start = tia.myClockStartDisplay, stop = tia.myClockStopDisplay;
  // Work is done up to `done`, and may be put off up to `due`.
  int done = start, due = start;
  int styles_expire = start + kLine;
  int bar_begun = kLongAgo, vblank_changed = kLongAgo;
  // For each row, and the one after the last.
  bool is_barred[draw ? kMostRows + 1 : 1] = {};
};

}  // namespace
}  // namespace srex::fast
