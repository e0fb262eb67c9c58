#include "shim.h"

#include <algorithm>
#include <cstdio>

#include "jit/code_cache.hpp"
#include "machine.hpp"
#include "state.hpp"

struct AleMachine : srex::Machine {
  using Machine::Machine;
};

namespace {

thread_local char last_error[256];

// Runs `work`, and turns whatever it throws into 0 and a message.
template <class Work>
int guarded(Work work) {
  auto note = [](const char* message) { std::snprintf(last_error, sizeof last_error, "%s", message); };
  try {
    work();
    return 1;
  } catch (const std::exception& error) {
    note(error.what());
  } catch (const char* message) {
    note(message);
  } catch (...) {
    note("an unknown exception");
  }
  return 0;
}

// A bit for each legal action that passes `test`.
template <class Test>
unsigned actions_where(const AleMachine& machine, Test test) {
  unsigned bits = 0;
  for (int action = 0; action < ale::PLAYER_B_NOOP; action++) {
    bits |= unsigned(test(ale::Action(action)) && machine.rules.settings->isLegal(ale::Action(action))) << action;
  }
  return bits;
}

}  // namespace

const char* ale_error() { return last_error; }

AleMachine* ale_open(const char* game, const unsigned char* rom, unsigned size, int seed, float sticky, int fast) {
  AleMachine* machine = nullptr;
  guarded([&] { machine = new AleMachine(game, {reinterpret_cast<const char*>(rom), size}, seed, sticky, fast); });
  return machine;
}

void ale_close(AleMachine* machine) { delete machine; }

unsigned ale_variants(const char* game, int difficulties, unsigned* numbers, unsigned room) {
  unsigned count = 0;
  guarded([&] {
    const srex::Rules rules(game);
    const auto all = difficulties ? rules.settings->getAvailableDifficulties() : rules.settings->getAvailableModes();
    count = all.size();
    std::copy_n(all.begin(), std::min(count, room), numbers);
  });
  return count;
}

void ale_set_mode(AleMachine* machine, unsigned mode) { machine->environment->setMode(mode); }

void ale_set_difficulty(AleMachine* machine, unsigned difficulty) { machine->environment->setDifficulty(difficulty); }

int ale_reset(AleMachine* machine) {
  return guarded([&] { machine->reset(); });
}

unsigned ale_frames_of_reset(const AleMachine* machine) { return machine->environment->getEpisodeFrameNumber(); }

int ale_play(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played) {
  return guarded([&] { *played = machine->play(ale::Action(action), frames, false); });
}

int ale_play_life(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played) {
  return guarded([&] { *played = machine->play(ale::Action(action), frames, true); });
}

int ale_foresee(AleMachine* machine, unsigned char action, unsigned frames, AlePlayed* played, unsigned char* ram) {
  return guarded([&] { *played = machine->foresee(ale::Action(action), frames, ram); });
}

const unsigned char* ale_ram(const AleMachine* machine) { return machine->riot->myRAM; }

int ale_game_over(const AleMachine* machine) { return machine->rules.settings->isTerminal(); }

int ale_lives(const AleMachine* machine) { return machine->rules.settings->lives(); }

unsigned ale_minimal_actions(const AleMachine* machine) {
  return actions_where(*machine, [&](ale::Action action) { return machine->rules.settings->isMinimal(action); });
}

unsigned ale_legal_actions(const AleMachine* machine) {
  return actions_where(*machine, [](ale::Action) { return true; });
}

unsigned ale_height(const AleMachine* machine) { return machine->tia->myFrameHeight; }

const unsigned char* ale_screen(const AleMachine* machine) { return machine->tia->myCurrentFrameBuffer; }

const unsigned char* ale_previous_screen(const AleMachine* machine) { return machine->previous_screen(); }

const unsigned* ale_palette(const AleMachine* machine) { return machine->osystem.m_colour_palette.m_palette; }

int ale_observe(const AleMachine* machine, const unsigned char* greys, int two_frames, unsigned char* observation) {
  if constexpr (srex::fast::kIsX86) {
    const unsigned char* other = two_frames ? ale_previous_screen(machine) : ale_screen(machine);
    if (machine->fast) srex::fast::observe(greys, ale_screen(machine), other, ale_height(machine), observation);
  }
  return srex::fast::kIsX86 && machine->fast;
}

int ale_is_fast(const AleMachine* machine) { return machine->fast; }

int ale_lacks_executable_memory(const AleMachine* machine) { return machine->cores->chips.lacks_executable_memory; }

unsigned ale_translation_overflows() { return srex::jit::CodeCache::overflows; }

unsigned long long ale_fallbacks(const AleMachine* machine) { return machine->fallbacks; }

unsigned long long ale_unusual_frames(const AleMachine* machine) { return machine->cores->unusual_frames; }

unsigned ale_state_size(const AleMachine* machine) { return machine->checkpoint.size(); }

void ale_save(const AleMachine* machine, unsigned char* state) { srex::save(*machine, state, srex::Screens::With); }

int ale_restore(AleMachine* machine, const unsigned char* state) {
  return guarded([&] { srex::load(*machine, state); });
}

void ale_reseed_sticky_actions(AleMachine* machine, unsigned seed) { machine->environment->m_random.seed(seed); }
