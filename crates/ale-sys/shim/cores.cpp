#include "cores.hpp"

#include <algorithm>

namespace srex {

class Cores::Processor final : public M6502Low {
 public:
  explicit Processor(Cores& cores) : M6502Low(1), cores(cores) {}

  // The TIA calls this once a frame.
  bool execute(uint32_t instructions) override {
    if (!cores.attempt) return M6502Low::execute(instructions);
    cores.run_fast_frame();
    return true;
  }

 private:
  Cores& cores;
};

Cores::Cores(fast::Chips chips) : chips(chips), tia(chips.system.tia()), interrupted(tia.width() * tia.height()) {
  System& system = chips.system;
  auto* processor = new Processor(*this);
  delete system.myM6502;
  system.attach(processor);
  processor->reset();
}

void Cores::update() {
  frames++;
  continued = tia.myPartialFrameFlag;
  if (continued && attempt) throw Declined();
  if (continued) std::copy_n(tia.currentFrameBuffer(), interrupted.size(), interrupted.begin());
  tia.update();
}

void Cores::run_fast_frame() {
  const bool draw = attempt->undrawn == 0;
  fast::Frame frame = {};
  if constexpr (fast::kBuilt) frame = fast::run_frame(chips, draw);
  if (!frame.completed) throw Declined();

  // The TIA swapped its buffers as the frame began.
  std::swap(attempt->stale_now, attempt->stale_before);
  if (!draw) {
    attempt->undrawn--;
    attempt->stale_now = std::max(attempt->stale_now, frame.extent);
  } else if (frame.extent >= attempt->stale_now) {
    attempt->stale_now = 0;
  }
}

}  // namespace srex
