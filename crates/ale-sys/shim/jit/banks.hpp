// Bank switching. A mapping is one choice of the banks that a cartridge shows, and has a number below 512.
#pragma once

#include <cstdint>

#include "ale/emucore/Cart.hxx"

namespace srex::jit {

// What the cartridge's 4,096 addresses hold under one mapping.
struct Mapping {
  static constexpr int kSize = 4096, kLastPage = kSize - 64, kVaries = -1;

  // Whether a read always gives the same byte and changes nothing.
  bool is_constant(unsigned address) const { return address & kSize && after[address % kSize] == number; }
  uint8_t operator[](unsigned address) const { return bytes[address % kSize]; }

  int number;
  uint8_t bytes[kSize];
  // The mapping after an access, or kVaries where the cartridge has RAM or a device.
  int16_t after[kSize];
  // The longest run of constant bytes.
  int first = 0, size = 0;
};

class Banks {
 public:
  Banks(ale::stella::System& system, ale::stella::Cartridge& cartridge);

  // False for a cartridge that ALE maps as a device throughout.
  bool can_be_translated() const { return image != nullptr; }

  int current() const { return number_of(cartridge); }
  void select(int number) {
    if (number != current()) switch_to(cartridge, number);
  }

  // Tries out each address. It leaves the cartridge in that mapping.
  void describe(int number, Mapping& mapping);

 private:
  template <class Kind>
  bool adopt();

  ale::stella::System& system;
  ale::stella::Cartridge& cartridge;
  int (*number_of)(ale::stella::Cartridge&) = [](auto&) { return 0; };
  void (*switch_to)(ale::stella::Cartridge&, int) = nullptr;
  const uint8_t *image = nullptr, *image_end = nullptr;
  // Whether an access to the last page does nothing other than switch banks.
  bool only_switches = true;
};

}  // namespace srex::jit
