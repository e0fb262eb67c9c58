// Bank switching. A mapping is one choice of the banks that a cartridge shows, and has a number below 512.
#pragma once

#include <cstdint>

#include "ale/emucore/Cart.hxx"
#include "cpu.hpp"

namespace srex::jit {

// What the cartridge's 4,096 addresses hold under one mapping.
struct Mapping {
  static constexpr int kSize = 4096, kLastPage = kSize - 64, kVaries = -1, kCounted = -2;

  // Whether a read always gives the same byte and changes nothing.
  bool is_constant(unsigned address) const { return address & kSize && after[address % kSize] == number; }
  // Whether it would be, but that a DPC chip counts it.
  bool is_counted(unsigned address) const { return address & kSize && after[address % kSize] == kCounted; }
  const uint8_t& operator[](unsigned address) const { return bytes[(address & lines) > kAddressLines][address % kSize]; }

  int number;
  // The bits of an address that decide its byte. An FE cartridge has one more than the others, which chooses its bank.
  int lines;
  uint8_t bytes[2][kSize];
  // The mapping after an access, or kCounted, or kVaries where the cartridge has RAM or a device.
  int16_t after[kSize];
  // The longest run of constant bytes.
  int first = 0, size = 0;
};

class Banks {
 public:
  Banks(ale::stella::System& system, ale::stella::Cartridge& cartridge);

  bool has_dpc() const { return is_dpc; }

  int current() const { return number_of(cartridge); }
  void select(int number) {
    if (number != current()) switch_to(cartridge, number);
  }

  // Tries out each address. It leaves the cartridge in that mapping.
  void describe(int number, Mapping& mapping);

  ale::stella::Cartridge& cartridge;

 private:
  template <class Kind>
  bool adopt();

  ale::stella::System& system;
  int (*number_of)(ale::stella::Cartridge&) = [](auto&) { return 0; };
  void (*switch_to)(ale::stella::Cartridge&, int) = nullptr;
  const uint8_t *image = nullptr, *image_end = nullptr;
  bool is_dpc = false, is_fe = false;
};

}  // namespace srex::jit
