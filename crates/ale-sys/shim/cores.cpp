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
  if (continued) std::copy_n(tia.currentFrameBuffer(), interrupted.size(), interrupted.begin());
  tia.update();
}

void Cores::undo_continuation() {
  if (frames > 0 && continued) std::copy(interrupted.begin(), interrupted.end(), tia.currentFrameBuffer());
}

void Cores::run_fast_frame() {
  using fast::Kind;
  const Plan& plan = *attempt->plan;
  const Kind usual = frames + plan.drawn > plan.frames ? Kind::Drawn : Kind::Undrawn;
  const Kind kind = continued || plan.is_unusual(frames - 1) ? Kind::Unusual : usual;
  unusual_frames += kind == Kind::Unusual;
  fast::Frame frame = {};
  if constexpr (fast::kBuilt) frame = fast::run_frame(chips, kind);
  if (!frame.completed) throw Declined{kind};

  // The TIA swaps its buffers as a new frame begins.
  if (!continued) std::swap(attempt->stale_now, attempt->stale_before);
  attempt->stale_interrupted = continued ? attempt->stale_now : 0;
  if (kind == Kind::Undrawn) {
    attempt->stale_now = std::max(attempt->stale_now, frame.extent);
  } else if (frame.extent >= attempt->stale_now) {
    attempt->stale_now = 0;
  }
}

}  // namespace srex
