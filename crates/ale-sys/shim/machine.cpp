#include "machine.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "state.hpp"
#include "zlib.h"

namespace srex {
namespace {

// ALE tells PAL from NTSC by playing 60 frames on its stock core, which is most of the time that a game takes to load.
// Each thread keeps what those frames left of the last game that it loaded, and loads that game again without them.
thread_local struct {
  std::string game, rom, format;
  std::vector<uint8_t> state;
} last_loaded;

}  // namespace

Machine::Machine(std::string_view game, std::string_view rom, int seed, float sticky, bool wants_fast)
    : fast(wants_fast && fast::available()), rules(game) {
  static std::once_flag quiet;
  std::call_once(quiet, [] { ale::Logger::setMode(ale::Logger::Error); });

  settings.setInt("random_seed", seed);
  settings.validate();
  osystem.create();
  const bool is_known = last_loaded.game == game && last_loaded.rom == rom;
  if (is_known) settings.setExternal("format", last_loaded.format);
  rom_being_loaded = rom;
  if (!osystem.createConsole(game)) throw std::runtime_error("the ROM is not a cartridge");
  Console& console = osystem.console();
  osystem.colourPalette().setPalette("standard", console.getFormat());

  system = &console.system();
  riot = static_cast<M6532*>(system->myDevices[0]);
  tia = system->myTIA;
  cartridge = static_cast<Cartridge*>(system->myDevices[2]);
  const std::string& checksum = console.properties().get(Cartridge_MD5);
  cores = std::make_unique<Cores>(fast::Chips{*system, *riot, {*system, *cartridge}, checksum});
  console.myMediaSource = cores.get();
  cpu = system->myM6502;

  rules.settings->modifyEnvironmentSettings(settings);
  environment = std::make_unique<ale::StellaEnvironment>(&osystem, rules.settings);
  // Set directly, since ALE's settings round a float to six digits.
  environment->m_repeat_action_probability = sticky;
  environment->m_paddle_a_strength = environment->m_paddle_b_strength = 1;
  // The screen is read where it was drawn, so ALE's copy of each frame shrinks to one pixel. No sound is kept.
  environment->m_screen = ale::ALEScreen(1, 1);
  environment->m_sound.clear();

  checkpoint.resize(state_size(*this));
  if (is_known) {
    restore(*this, last_loaded.state.data(), Screens::With);
    environment->m_random.seed(seed);
  } else {
    save(*this, checkpoint.data(), Screens::With);
    last_loaded = {std::string(game), std::string(rom), console.getFormat(), checkpoint};
  }
  reset();
}

void Machine::reset() {
  run(plan_of_reset, [&] { environment->reset(); });
}

AlePlayed Machine::play(ale::Action action, unsigned frames, bool one_life) {
  AlePlayed played;
  Plan plan = {frames};
  run(plan, [&] { played = act(action, frames, one_life); });
  return played;
}

AlePlayed Machine::foresee(ale::Action action, unsigned frames, uint8_t* ram) {
  AlePlayed played;
  auto work = [&] {
    played = act(action, frames, false);
    std::memcpy(ram, riot->myRAM, sizeof riot->myRAM);
  };
  Plan plan = {frames, 0};
  // The rest of a broken-off frame would be drawn.
  if (fast && !tia->myPartialFrameFlag) {
    const bool completed = !attempt(plan, work);
    go_back();
    if (completed) return played;
  }
  save(*this, checkpoint.data(), Screens::With);
  plan.drawn = frames;
  run(plan, work);
  restore(*this, checkpoint.data(), Screens::With);
  return played;
}

AlePlayed Machine::act(ale::Action action, unsigned frames, bool one_life) {
  AlePlayed played = {};
  const int lives = rules.settings->lives();
  played.counter[0] = rules.counter();
  while (played.frames < frames && !played.game_over) {
    // A loaded state can hold a reward that the game repeats on every frame, so the sum must be free to wrap.
    played.reward += unsigned(environment->act(action, ale::PLAYER_B_NOOP));
    played.game_over = rules.settings->isTerminal();
    played.frames++;
    if (one_life && rules.settings->lives() > 0 && rules.settings->lives() < lives) break;
  }
  played.counter[1] = rules.counter();
  return played;
}

template <class Work>
void Machine::run(Plan& plan, Work work) {
  // Each frame that is declined makes twice as many unusual as the one before, so that there are few attempts.
  for (unsigned unusual = 1; fast;) {
    const auto declined = attempt(plan, work);
    const unsigned frames = cores->frames;
    if (!declined) {
      const bool as_planned = std::exchange(plan.frames, frames) == frames;
      if (!cores->screens_are_stale()) return;
      if (as_planned) plan.drawn *= 4;
    }
    go_back();
    if (declined == fast::Kind::Unusual) {
      fallbacks++;
      break;
    }
    if (declined) {
      plan.unusual.resize(std::max<std::size_t>(plan.unusual.size(), frames - 1 + unusual));
      std::fill_n(plan.unusual.begin() + frames - 1, unusual, true);
      unusual *= 2;
    }
  }
  cores->use_stock();
  work();
}

template <class Work>
std::optional<fast::Kind> Machine::attempt(const Plan& plan, Work work) {
  save(*this, checkpoint.data(), Screens::Without);
  checkpoint_screen = tia->myCurrentFrameBuffer;
  cores->use_fast(plan);
  try {
    work();
    return std::nullopt;
  } catch (Cores::Declined declined) {
    return declined.kind;
  }
}

void Machine::go_back() {
  cores->undo_continuation();
  if (tia->myCurrentFrameBuffer != checkpoint_screen) std::swap(tia->myCurrentFrameBuffer, tia->myPreviousFrameBuffer);
  restore(*this, checkpoint.data(), Screens::Without);
}

}  // namespace srex
