#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ale/emucore/Cart.hxx"
#include "ale/emucore/OSystem.hxx"
#include "ale/emucore/Settings.hxx"
#include "ale/environment/stella_environment.hpp"
#include "cores.hpp"
#include "games.hpp"
#include "shim.h"

namespace srex {

// One console with a game in it.
//
// With the fast core, a step or a reset is first tried with only its last two frames drawn. If an undrawn frame would
// have left pixels on the screen, the machine goes back and draws more. If the fast core declines a frame, the machine
// goes back and plays that one with ALE's video chip, or failing that all on the stock core. The result is thus always
// that of the stock core.
class Machine {
 public:
  Machine(std::string_view game, std::string_view rom, int seed, float sticky, bool fast);

  void reset();
  AlePlayed play(ale::Action action, unsigned frames, bool one_life);
  AlePlayed foresee(ale::Action action, unsigned frames, uint8_t* ram);

  const uint8_t* previous_screen() const { return cores->previous_screen(); }
  std::size_t screen_bytes() const { return 160 * tia->myFrameHeight; }

  const bool fast;
  OSystem osystem;
  Settings settings{&osystem};
  Rules rules;
  std::unique_ptr<ale::StellaEnvironment> environment;
  System* system;
  M6502* cpu;
  M6532* riot;
  TIA* tia;
  Cartridge* cartridge;
  std::unique_ptr<Cores> cores;

  // Room for one saved state, to come back to.
  std::vector<uint8_t> checkpoint;
  // The steps and resets that the fast core handed to the stock core.
  unsigned long long fallbacks = 0;

 private:
  AlePlayed act(ale::Action action, unsigned frames, bool one_life);

  // Runs `work`, and mends the plan wherever it fails.
  template <class Work>
  void run(Plan& plan, Work work);
  // Runs `work` on the fast core, and gives the kind of any frame that it declined. Either way, go_back undoes it, but
  // for the pixels of drawn frames.
  template <class Work>
  std::optional<fast::Kind> attempt(const Plan& plan, Work work);
  void go_back();

  uint8_t* checkpoint_screen = nullptr;
  // One reset is much like the next.
  Plan plan_of_reset;
};

}  // namespace srex
