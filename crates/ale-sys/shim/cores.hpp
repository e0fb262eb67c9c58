#pragma once

#include <optional>
#include <vector>

#include "ale/emucore/M6502Low.hxx"
#include "fast/fast.hpp"

namespace srex {

using namespace ale::stella;

// How the fast core is to play the frames of a step or a reset.
struct Plan {
  bool is_unusual(unsigned frame) const { return frame < unusual.size() && unusual[frame]; }

  // The frames expected, and how many of the last are drawn.
  uint64_t frames = 0, drawn = 2;
  // Those that need ALE's video chip.
  std::vector<bool> unusual;
};

// Takes the place of a console's video source and of its processor, so that it can give each frame that ALE asks for,
// those of a reset included, to either core.
class Cores final : public MediaSource {
 public:
  // Thrown when the fast core declines a frame, to leave whatever loop of ALE's was playing it.
  struct Declined {
    fast::Kind kind;
  };

  explicit Cores(fast::Chips chips);

  // Uses the fast core from now on. The plan must last while frames are played.
  void use_fast(const Plan& plan) { attempt = Attempt{&plan}, frames = 0; }
  // Uses the stock core from now on.
  void use_stock() { attempt.reset(), frames = 0; }
  // Whether frames that were left undrawn since use_fast would show on any screen.
  bool screens_are_stale() const { return attempt->stale_now || attempt->stale_before || attempt->stale_interrupted; }
  // If the last frame was a continuation, takes back its pixels, which would else be in the next `interrupted`.
  void undo_continuation();

  // The screen before the last frame.
  const uint8_t* previous_screen() const { return continued ? interrupted.data() : tia.previousFrameBuffer(); }

  fast::Chips chips;
  // Those begun since a core was chosen.
  unsigned frames = 0;
  // Those that the fast core has ever begun on ALE's video chip.
  unsigned long long unusual_frames = 0;

 private:
  class Processor;

  struct Attempt {
    const Plan* plan;
    // How many pixels of the TIA's two buffers, and of `interrupted`, lack what undrawn frames would have written.
    int stale_now = 0, stale_before = 0, stale_interrupted = 0;
  };

  void run_fast_frame();

  void update() override;
  uint8_t* currentFrameBuffer() const override { return tia.currentFrameBuffer(); }
  uint8_t* previousFrameBuffer() const override { return tia.previousFrameBuffer(); }
  uint32_t height() const override { return tia.height(); }
  uint32_t width() const override { return tia.width(); }
  uint32_t scanlines() const override { return tia.scanlines(); }
  void setSound(Sound& sound) override { tia.setSound(sound); }

  TIA& tia;
  std::optional<Attempt> attempt;

  // ALE breaks off a frame after 25,000 instructions, and the next one goes on in the same buffer. If the last frame
  // was such a continuation, `interrupted` is the screen before it.
  bool continued = false;
  std::vector<uint8_t> interrupted;
};

}  // namespace srex
